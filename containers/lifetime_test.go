package containers

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"devctl/containers/mounts"
)

func execCutShort(r *rig) {
	c := r.start(r.spec("box", idle))
	for _, distant := range []bool{false, true} {
		r.engine.distant = distant
		// One child has left its parent, and ignores TERM.
		script := `(trap '' TERM; sleep 7771 >/dev/null 2>&1 &); trap 'touch /cleaned; exit' TERM; sleep 7772 & echo; wait`
		ctx, cancel := context.WithCancel(r.ctx)
		_, err := c.Exec(ctx, ExecOptions{Argv: []string{"sh", "-c", script}, Stdout: writerFunc(cancel)})
		equal(r, err, context.Canceled)
		r.eventually("the command gone", func() bool { return !strings.Contains(r.exec(c, "ps"), "sleep 777") })
		r.exec(c, "rm /cleaned")
	}

	_, err := c.Exec(r.ctx, ExecOptions{Argv: []string{"true"}, Env: []string{"ODD=\xff"}})
	r.fails(err, `the variable "ODD" is not UTF-8`)
}

func openInput(r *rig) {
	output := r.run(r.spec("app", "timeout 1 cat || echo still open"))
	equal(r, strings.Contains(output, "still open"), true)
}

func cappedLog(r *rig) {
	const lines = 30000
	r.engine.maxOutage, r.engine.logCap = time.Hour, 256<<10
	dir := r.TempDir()
	script := fmt.Sprintf(`await() { until [ -e /steps/$1 ]; do sleep 0.02; done; }
		echo E1 >&2; seq %d; echo counted; await 1; echo away; echo E2 >&2; touch /steps/said; await 2; echo back`, lines)
	c := r.start(r.spec("app", script, mounts.Mount{Kind: mounts.Bind, Source: dir, Target: "/steps"}))
	w := r.watch(c)
	r.sees(w, "counted")
	var kept string
	r.eventually("the engine's log complete", func() bool {
		kept = r.real.CLI(r, "logs", c.ID())
		return strings.HasSuffix(kept, "counted")
	})
	if strings.Count(kept, "\n") > lines/2 {
		r.Fatalf("the engine keeps %d lines", strings.Count(kept, "\n"))
	}

	r.real.Kill()
	writeFile(r, filepath.Join(dir, "1"), "")
	r.eventually("output during the outage", func() bool {
		_, err := os.Stat(filepath.Join(dir, "said"))
		return err == nil
	})
	r.real.Serve(r)
	r.sees(w, "away")
	writeFile(r, filepath.Join(dir, "2"), "")
	r.exits(w, 0)
	var want strings.Builder
	for i := range lines {
		fmt.Fprintln(&want, i+1)
	}
	if got := w.stdout.String(); got != want.String()+"counted\naway\nback\n" {
		r.Errorf("got %d bytes, which end with %q", len(got), got[max(0, len(got)-60):])
	}
	equal(r, w.stderr.String(), "E1\nE2\n")
}
