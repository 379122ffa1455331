package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"devctl/bench/interrupt"
)

// A workspace is the checkout and DEVCTL_HOME of one devctl in one benchmark.
type workspace struct {
	ctx                        context.Context // cancelled by a signal, after which commands and waits fail
	devctl, fixture, dir, home string
	yield                      func() // gives the other devctl, if there is one, its turn
	rows                       []row
}

// A failure ends a benchmark, by a panic that attempt recovers.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// attempt runs a benchmark, and then removes its checkout and so its stacks.
func (w *workspace) attempt(run func(*workspace)) (err error) {
	defer func() {
		stopped := recover()
		err = w.remove()
		failed, ok := stopped.(failure)
		if !ok && stopped != nil {
			panic(stopped)
		}
		if w.ctx.Err() == nil {
			err = errors.Join(failed.error, err)
		}
	}()
	check(os.MkdirAll(w.dir, 0o755))
	run(w)
	return nil
}

func (w *workspace) remove() error {
	removal := os.RemoveAll(w.dir)
	prune := interrupt.Cleanup(w.devctl, "instances", "prune", "--volumes")
	prune.Env = w.environ()
	if output, err := prune.CombinedOutput(); err != nil {
		return errors.Join(removal, fmt.Errorf("removing its stacks: %w\n%s", err, output))
	}
	return removal
}

func (w *workspace) environ() []string {
	return append(os.Environ(), "DEVCTL_HOME="+w.home, "DEVCTL_INSTANCE=")
}

func (w *workspace) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-w.ctx.Done():
		check(w.ctx.Err())
	}
}

func (w *workspace) write(name, text string) {
	check(w.ctx.Err())
	path := filepath.Join(w.dir, name)
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, []byte(text), 0o644))
}

func (w *workspace) command(argv ...string) *exec.Cmd {
	cmd := interrupt.Command(w.ctx, argv...)
	cmd.Dir, cmd.Env = w.dir, w.environ()
	return cmd
}

// timed runs a program, which must succeed, with its output going to a file.
func (w *workspace) timed(argv ...string) time.Duration {
	out, err := os.Create(w.dir + ".out")
	check(err)
	defer out.Close()
	cmd := w.command(argv...)
	cmd.Stdout, cmd.Stderr = out, out
	start := time.Now()
	if err := cmd.Run(); err != nil {
		check(fmt.Errorf("%q: %w\n%.2000s", argv, err, w.lastOutput()))
	}
	return time.Since(start)
}

// run is timed for devctl.
func (w *workspace) run(args ...string) time.Duration {
	return w.timed(append([]string{w.devctl}, args...)...)
}

func (w *workspace) lastOutput() string {
	text, err := os.ReadFile(w.dir + ".out")
	check(err)
	return string(text)
}

// await polls a file until it holds some text, and returns all of it.
func (w *workspace) await(name string, enough func(text string) bool) string {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); w.sleep(time.Millisecond) {
		if text, _ := os.ReadFile(filepath.Join(w.dir, name)); enough(string(text)) {
			return string(text)
		}
	}
	panic(failure{fmt.Errorf("waited in vain for %s", name)})
}

func hasLines(n int) func(string) bool {
	return func(text string) bool { return strings.Count(text, "\n") >= n }
}

// repeat joins the texts for 0 to n-1.
func repeat(n int, text func(i int) string) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(text(i))
	}
	return all.String()
}
