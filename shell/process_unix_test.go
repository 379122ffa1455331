//go:build unix

package shell_test

import (
	"bufio"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"devctl/shell"
	"devctl/sys/proc"
)

func TestSignalArrivesOnce(t *testing.T) {
	for _, c := range []struct {
		script                 string
		foreground, parentOnly bool
		status                 int
		rest                   string
	}{
		{script: `"$HELPER" graceful`},
		{script: `"$HELPER" parent graceful`},
		{script: `"$HELPER" parent graceful`, foreground: true},
		{script: `exec "$HELPER" graceful`, parentOnly: true},
		{script: `"$HELPER" graceful; echo no`, status: 143},
		{script: `trap 'echo term; exit 0' TERM; "$HELPER" graceful; echo no`, status: 143, rest: "term\n"},
	} {
		job := script(t, c.script)
		job.Foreground = c.foreground
		l := start(t, job)
		l.process()
		l.Signal(syscall.SIGTERM, c.parentOnly)
		if got := l.line(); got != "terminated" {
			t.Errorf("%s: got %q", c.script, got)
		}
		l.stdin.Close()
		l.ends(c.status, c.rest)
	}
}

func TestParentOnlySparesGrandchildren(t *testing.T) {
	l := start(t, script(t, `sh -c '"$HELPER" idle; :'`))
	grandchild := l.process()
	l.Signal(syscall.SIGTERM, true)
	if status := l.Wait(); status != 143 || !grandchild.Alive() {
		t.Errorf("status %d; alive: %v", status, grandchild.Alive())
	}
}

func TestSignalledJobIsWaitedForWithoutASecondSignal(t *testing.T) {
	job := script(t, `mkfifo in; echo made; "$HELPER" graceful <in & wait`)
	l := start(t, job)
	l.line()
	in, err := os.OpenFile(job.Dir+"/in", os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	l.process()
	l.Signal(syscall.SIGINT, false)
	l.line()
	in.Close()
	l.ends(130, "")
}

func TestEachStrayIsSignalledOnce(t *testing.T) {
	for _, foreground := range []bool{false, true} {
		job := script(t, "")
		job.Command = shell.Command{Argv: []string{self(), "keep", `"$HELPER" leave graceful left-
			"$HELPER" detach graceful detached-
			sh -c '"$HELPER" graceful child-; :'`, strconv.FormatBool(foreground)}}
		keepers := make(chan proc.ID, 1)
		job.Started = func(id proc.ID) { keepers <- id }
		l := start(t, job)
		keeper := <-keepers
		l.process()
		l.process()
		l.process()
		_ = syscall.Kill(keeper.PID, syscall.SIGHUP)
		got := []string{l.line(), l.line(), l.line(), l.line()}
		if slices.Sort(got); !slices.Equal(got, []string{"asked", "child-terminated", "detached-terminated", "left-terminated"}) {
			t.Errorf("foreground %v: got %q", foreground, got)
		}
		_ = syscall.Kill(keeper.PID, syscall.SIGHUP)
		if got := l.line(); got != "swept" {
			t.Errorf("foreground %v: got %q", foreground, got)
		}
		l.stdin.Close()
		l.ends(0, "")
	}
}

func TestAnotherGroupIsLeftToItsParentUntilThatEnds(t *testing.T) {
	job := script(t, "")
	job.Command = shell.Command{Argv: []string{self(), "keep", `"$HELPER" supervise graceful child-`, "false"}}
	keepers := make(chan proc.ID, 1)
	job.Started = func(id proc.ID) { keepers <- id }
	l := start(t, job)
	keeper, parent := <-keepers, l.process()
	l.process()
	_ = syscall.Kill(keeper.PID, syscall.SIGHUP)
	if got := l.line(); got != "asked" {
		t.Errorf("got %q", got)
	}
	_ = parent.Kill()
	_ = syscall.Kill(keeper.PID, syscall.SIGHUP)
	got := []string{l.line(), l.line()}
	if slices.Sort(got); !slices.Equal(got, []string{"child-terminated", "swept"}) {
		t.Errorf("got %q", got)
	}
	l.stdin.Close()
	l.ends(0, "")
}

func TestProcessGroups(t *testing.T) {
	for _, foreground := range []bool{false, true} {
		job := script(t, `"$HELPER" idle`)
		job.Foreground = foreground
		group, err := syscall.Getpgid(start(t, job).process().PID)
		if err != nil || (group == syscall.Getpgrp()) != foreground {
			t.Errorf("foreground %v: group %d, %v", foreground, group, err)
		}
	}
}

func TestHaltLeavesStdinUnread(t *testing.T) {
	l := start(t, script(t, `trap 'echo trapped; read x; echo $x' EXIT; echo ready; read x`))
	l.line()
	l.Halt()
	l.line()
	_, _ = l.stdin.WriteString("whole\n")
	l.ends(130, "whole\n")
}

func TestHaltEndsABlockedOpen(t *testing.T) {
	l := start(t, script(t, `mkfifo p; echo ready; read x <p`))
	l.line()
	l.Halt()
	l.ends(130, "")
}

func TestTerminalIsPassedOn(t *testing.T) {
	control, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer control.Close()
	defer terminal.Close()
	job := script(t, `[ -t 0 ]; sh -c 'test -t 0 -a -t 1'; read -sp 'secret:' x; echo "<${#x}>"`)
	job.Stdin, job.Stdout, job.Stderr = terminal, terminal, terminal
	p, err := shell.Start(job)
	if err != nil {
		t.Fatal(err)
	}
	screen := bufio.NewReader(control)
	_, _ = screen.ReadString(':')
	_, _ = control.WriteString("abc\n")
	if shown, _ := screen.ReadString('>'); p.Wait() != 0 || shown != "<3>" {
		t.Errorf("status %d, shown %q", p.Wait(), shown)
	}
}

func TestLimitsStayInTheirJob(t *testing.T) {
	const show = `umask; sh -c 'umask; ulimit -n'`
	before := run(t, script(t, show))
	expect(t, script(t, "umask 0; ulimit -n 50; "+show), "0000\n0000\n50\n", 0)
	expect(t, script(t, show), before.stdout, 0)
}

func TestBusyProgramIsRetried(t *testing.T) {
	job := script(t, `echo ready; ./s`)
	writeFile(t, job.Dir, "s", "#!/bin/sh\necho ran\n")
	writing, err := os.OpenFile(job.Dir+"/s", os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	l := start(t, job)
	l.line()
	run(t, script(t, "sleep 0.02")) // lets it meet the open file
	writing.Close()
	l.ends(0, "ran\n")
}

func TestStartErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		`touch f; ./f`: "job: ./f: not executable; try chmod +x\n",
		`echo '#!/no/python9' >f; chmod +x f; ./f`: "job: ./f: its interpreter, python9, was not found\n",
		`mkdir d; cd d; rmdir ../d; cat`:           "/d does not exist\n",
	} {
		if got := run(t, script(t, text)); !strings.HasSuffix(got.stderr, want) {
			t.Errorf("%s: got %q", text, got.stderr)
		}
	}
}
