package shell_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"devctl/shell"
	"devctl/sys/proc"
)

func TestMissingDir(t *testing.T) {
	job := script(t, "true")
	job.Dir = filepath.Join(job.Dir, "gone")
	if _, err := shell.Start(job); err == nil || !strings.Contains(err.Error(), job.Dir) {
		t.Errorf("got %v", err)
	}
}

func TestOneWriterKeepsTheOrder(t *testing.T) {
	var both strings.Builder
	job := script(t, `echo a; "$HELPER" print b c; echo d >&2; "$HELPER" print e f`)
	job.Stdout, job.Stderr = &both, &both
	if status, err := shell.Run(t.Context(), job); status != 0 || err != nil || both.String() != "a\nbcd\nef" {
		t.Errorf("got %q, %d, %v", both.String(), status, err)
	}
}

func TestAllOutputIsCopied(t *testing.T) {
	job := script(t, `"$HELPER" print a ''; cat big`)
	big := strings.Repeat("0123456789", 300_000)
	writeFile(t, job.Dir, "big", big)
	if got := run(t, job); got.stdout != "a"+big {
		t.Errorf("got %d bytes", len(got.stdout))
	}
}

func TestWaitDoesNotStallOnAGrandchild(t *testing.T) {
	for _, role := range []string{"idle", "flood"} {
		var out strings.Builder
		job := script(t, `"$HELPER" leave `+role+`; echo last`)
		job.Stdout = &out
		p, err := shell.Start(job)
		if err != nil {
			t.Fatal(err)
		}
		if status := p.Wait(); status != 0 || !strings.Contains(out.String(), "last\n") {
			t.Errorf("%s: status %d, and no last line", role, status)
		}
		p.Kill()
	}
}

func TestStartedReportsEachProgram(t *testing.T) {
	var ids []proc.ID
	job := script(t, `"$HELPER" exit 0 | "$HELPER" exit 0; echo builtin; "$HELPER" idle`)
	reported := make(chan bool, 3)
	job.Started = func(id proc.ID) { ids = append(ids, id); reported <- true }
	l := start(t, job)
	l.line()
	last := l.process()
	for range 3 {
		<-reported
	}
	if ids[2] != last {
		t.Errorf("got %v, want %v last", ids, last)
	}
}

func TestHaltEndsWhatRunsInTheShell(t *testing.T) {
	for _, blocked := range []string{
		"while :; do :; done", "for ((;;)); do :; done", "read x", "mapfile x", "cat", "sleep 600",
		"sleep 600 & wait", "x=$(sleep 600)", "export x=$(sleep 600)", "sleep 600 | cat", "(read x) || true",
	} {
		job := script(t, "trap 'echo int' INT; trap 'echo exit $?' EXIT; echo ready; "+blocked)
		job.Env = append(job.Env, "DEVCTL_PORTABLE=1")
		l := start(t, job)
		l.line()
		l.Halt()
		if status, lines := l.Wait(), l.line()+" "+l.line(); status != 130 || !strings.HasPrefix(lines, "int exit") {
			t.Errorf("%s: got %d and %q", blocked, status, lines)
		}
	}
}

func TestHaltIfIdleLeavesAProgramToDecide(t *testing.T) {
	l := start(t, script(t, `"$HELPER" graceful; echo next; while :; do :; done`))
	l.process()
	l.HaltIfIdle()
	l.stdin.Close()
	if line := l.line(); line != "next" {
		t.Fatalf("got %q", line)
	}
	l.HaltIfIdle()
	l.ends(130, "")
}

func TestHaltWaitsForTheProgramAndStartsNoOther(t *testing.T) {
	l := start(t, script(t, `trap '"$HELPER" print bye ""' EXIT; "$HELPER" graceful; echo no`))
	l.process()
	l.Halt()
	l.stdin.Close()
	l.ends(130, "bye")
}

func TestAnInterruptLearntAsAProgramEndsStartsNoOther(t *testing.T) {
	job := script(t, `trap 'echo bye' INT; "$HELPER" graceful; echo no`)
	job.Interrupted = func(status int, _ time.Duration) bool { return status == 0 }
	l := start(t, job)
	l.process()
	l.stdin.Close()
	l.ends(130, "bye\n")
}

func TestKillTakesTheWholeTree(t *testing.T) {
	for _, foreground := range []bool{false, true} {
		job := script(t, `trap 'echo no' EXIT; "$HELPER" leave stubborn; "$HELPER" detach stubborn
			"$HELPER" stubborn & "$HELPER" parent stubborn`)
		job.Foreground = foreground
		l := start(t, job)
		tree := []proc.ID{l.process(), l.process(), l.process(), l.process()}
		bystander := start(t, script(t, `"$HELPER" idle`)).process()
		l.Kill()
		for _, id := range tree {
			if id.Alive() {
				t.Errorf("foreground %v: %v is alive", foreground, id)
			}
		}
		if l.ends(137, ""); !bystander.Alive() {
			t.Error("another job's program was killed")
		}
	}
}

func TestDaemonOutlivesTheScriptUntilKill(t *testing.T) {
	for _, text := range []string{`env -i "$HELPER" leave idle`, `"$HELPER" idle & : $!; disown; read x || true`} {
		l := start(t, script(t, text))
		daemon := l.process()
		l.stdin.Close()
		if l.Wait(); !daemon.Alive() {
			t.Errorf("%s: it ended with the script", text)
		}
		if l.Kill(); daemon.Alive() {
			t.Errorf("%s: it outlived Kill", text)
		}
	}
}

func TestJobsEndWithTheScript(t *testing.T) {
	t.Parallel()
	l := start(t, script(t, `"$HELPER" idle & "$HELPER" stubborn & while :; do sleep 600; done & read x || true`))
	polite, stubborn := l.process(), l.process()
	l.stdin.Close()
	if status := l.Wait(); status != 0 || polite.Alive() || stubborn.Alive() {
		t.Errorf("status %d; alive: %v, %v", status, polite.Alive(), stubborn.Alive())
	}
}

func TestLastJobIsThePID(t *testing.T) {
	t.Parallel()
	l := start(t, script(t, `"$HELPER" idle & read x || true; echo $!; kill -KILL $!; wait $!`))
	program := l.process()
	l.stdin.Close()
	l.ends(137, strconv.Itoa(program.PID)+"\n")
}

func TestRunKillsWhenTheContextEnds(t *testing.T) {
	cause := errors.New("too slow")
	ctx, cancel := context.WithCancelCause(t.Context())
	var program proc.ID
	job := script(t, `"$HELPER" stubborn`)
	job.Started = func(id proc.ID) { program = id; cancel(cause) }
	if status, err := shell.Run(ctx, job); status != 137 || !errors.Is(err, cause) || program.Alive() {
		t.Errorf("got %d, %v; alive: %v", status, err, program.Alive())
	}
}

func TestKillOfOwnPIDStopsTheScriptAlone(t *testing.T) {
	expect(t, script(t, `trap 'echo bye' EXIT; kill $$; echo no`), "bye\n", 128+int(syscall.SIGTERM))
	expect(t, script(t, `sleep 600 & trap 'kill 0; wait' EXIT`), "", 0)
}

func TestEchoIntoAPipeThatNobodyReads(t *testing.T) {
	expect(t, script(t, `{ sleep 0.01; echo y; } | true`), "", 0)
}

func BenchmarkJob(b *testing.B) {
	for _, text := range []string{"echo hi", "/bin/true"} {
		b.Run(filepath.Base(text), func(b *testing.B) {
			job := shell.Job{Command: shell.Command{Script: text}, Dir: os.TempDir(), Env: os.Environ()}
			job.Stdout, job.Stderr = struct{ io.Writer }{io.Discard}, &strings.Builder{}
			for b.Loop() {
				_, _ = shell.Run(b.Context(), job)
			}
		})
	}
}

func BenchmarkCheck(b *testing.B) {
	command := shell.Command{Script: `go build -o bin/api ./cmd/api && ./seed --port ${db.port}`, Values: map[string]string{"${db.port}": ""}}
	for b.Loop() {
		_ = command.Check()
	}
}

func TestOwnMessagesAreRedacted(t *testing.T) {
	for _, command := range []shell.Command{
		{Argv: []string{"s3cr3t"}},
		{Script: "./s3cr3t*"},
		{Script: "x=s3cr3t; (: | $x)"},
		{Script: "true <s3cr3t"},
		{Script: "source s3cr3t"},
	} {
		job := script(t, "")
		job.Command, job.Redact = command, strings.NewReplacer("s3cr3t", "MASK").Replace
		if got := run(t, job); got.status == 0 || !strings.Contains(got.stderr, "MASK") || strings.Contains(got.stderr, "s3cr3t") {
			t.Errorf("%s: %+v", command, got)
		}
	}
}
