//go:build unix

package core

import (
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"devctl/internal/testenv"
	"devctl/internal/testenv/terminal"
)

const interruptible = `
[env]
JOURNAL = "journal"

[services.db]
command = "fixture serve"
ports = { http = "auto" }

[tasks.alone]
dependencies = ["db"]
command = "fixture idle -name alone $FLAGS; echo further >> journal"
cleanup = "echo cleanup >> journal"

[tasks]
a = "fixture idle -name a $FLAGS; echo further >> journal"
b = "fixture idle -name b $FLAGS; echo further >> journal"
parallel = { dependencies = ["a", "b"], command = "echo further >> journal" }
`

func TestASignalReachesTheCommandOnce(t *testing.T) {
	t.Parallel()
	signals := map[string]struct {
		send func(*terminal.Terminal)
		code int
	}{
		"int":  {func(term *terminal.Terminal) { term.Press(terminal.CtrlC) }, 130},
		"term": {func(term *terminal.Terminal) { term.Signal(syscall.SIGTERM) }, 143},
	}
	for name, signal := range signals {
		for goal, commands := range map[string][]string{"alone": {"alone"}, "parallel": {"a", "b"}} {
			for _, stubborn := range []bool{false, true} {
				t.Run(name+"/"+goal+map[bool]string{true: "/stubborn"}[stubborn], func(t *testing.T) {
					t.Parallel()
					p := testenv.NewProject(t, interruptible)
					term := terminal.Start(t, p.Command("run", "-j2", goal, "-e", "FLAGS="+map[bool]string{true: "-stubborn"}[stubborn]))
					for _, command := range commands {
						p.AwaitFile("journal", "start "+command+"\n")
					}
					signal.send(term)
					for _, command := range commands {
						p.AwaitFile("journal", name+" "+command+"\n")
					}
					if stubborn {
						term.AwaitRest() // the terminal tells the fixture itself, so devctl may not have heard yet
						term.Signal(syscall.SIGINT)
					}
					term.Exits(signal.code)

					journal := p.Read("journal")
					for _, command := range commands {
						if got := regexp.MustCompile(`(?m)^(int|term) `+command+`$`).FindAllString(journal, -1); len(got) != 1 {
							t.Errorf("%s got %q", command, got)
						}
					}
					if strings.Contains(journal, "further") || goal == "alone" && !strings.HasSuffix(journal, "cleanup\nterm db\n") {
						t.Errorf("want cleanup, then the service's stop, and no further command:\n%s", journal)
					}
				})
			}
		}
	}
}

// The program signals its whole group, as the terminal does, and exits 0 in the same instant.
func TestCtrlCCountsThoughTheProgramExitsZeroAtOnce(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
[tasks.quick]
command = """/bin/sh -c 'trap "" INT; sleep 2; kill -INT 0'; echo further >> journal"""
cleanup = "echo cleanup >> journal"
`)
	var terms []*terminal.Terminal
	for range 8 {
		terms = append(terms, terminal.Start(t, p.Command("run", "quick")))
	}
	for _, term := range terms {
		term.Exits(130)
	}
	if journal := p.Read("journal"); journal != strings.Repeat("cleanup\n", len(terms)) {
		t.Errorf("want each run's cleanup, and no further command:\n%s", journal)
	}
}

func TestALoneTaskHasTheTerminal(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
[tasks]
ask = { command = ["sh", "-c", 'test -t 0 && test -t 1 && printf "password: " && read answer </dev/tty && printf "got $answer"'] }
busy = "echo busy; test ! -t 1"
both = { dependencies = ["busy", "prompt"] }
prompt = { interactive = true, command = 'printf "name: "; read -r name; echo "hello $name"' }
`)
	term := terminal.Start(t, p.Command("run", "ask"))
	term.Shows("^password:")
	term.Press("sesame\n")
	term.Shows(`^got sesame *\n✓ ask done`)
	term.Exits(0)

	term = terminal.Start(t, p.Command("run", "both", "-j2"))
	term.Shows("^name:")
	term.Press("you\n")
	term.Shows(`^hello you`)
	term.Shows(`busy \| busy`)
	term.Exits(0)
}

func TestAPromptBesideOtherTasksFailsInsteadOfHanging(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
[tasks]
other = "true"
read = { command = ["sh", "-c", "cat /dev/tty; exit 0"] }
quiet = { command = ["sh", "-c", "stty -echo </dev/tty; exit 0"] }
deaf = { command = ["sh", "-c", "trap '' TERM; cat /dev/tty; exit 0"] }
tidy = { command = ["sh", "-c", "trap 'echo tidied > journal; exit 0' TERM; cat /dev/tty"] }
all = { dependencies = ["other", "read", "quiet", "deaf", "tidy"] }
`)
	term := terminal.Start(t, p.Command("run", "all", "-k", "-j5"))
	term.Exits(143)
	for _, task := range []string{"read", "quiet", "deaf", "tidy"} {
		testenv.Eventually(t, task+" has failed for want of the terminal", func() bool {
			written := term.Written()
			return strings.Contains(written, task+": sh needs the terminal") && strings.Contains(written, task+" failed: exit status 143")
		})
	}
	if got := p.Read("journal"); got != "tidied\n" {
		t.Errorf("the trap wrote %q", got)
	}
}

func TestUpShowsLiveProgress(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `services.api = { command = "fixture serve -gate gate", ports = { http = @P0@ } }`)
	term := terminal.Start(t, p.Command("up", "--foreground"))
	term.Shows(`[⠀-⣿] api starting \(nothing listens on port \d+\) \d+\.\ds`)
	p.Write("gate", "")
	term.Shows(`✓ api ready in`)
	term.Shows(p.Expand(`api +running +http://localhost:@P0@`))
	testenv.Get(p.Port, "/say/followed")
	term.Shows(`api \| followed`)
	term.Press(terminal.CtrlC)
	term.Exits(130)
	if testenv.Listening(p.Port) {
		t.Error("Ctrl-C left the service up")
	}
}

func TestCleanupRunsWhenTheReaderGoes(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
[tasks]
a = { command = "while :; do echo y; done", cleanup = "echo a >> cleaned" }
b = "fixture idle"
both.dependencies = ["a", "b"]
`)
	// A task that has the stream to itself ends as in bash, by SIGPIPE.
	for goal, want := range map[string]int{"a": 141, "both": 1} {
		p.Write("cleaned", "")
		cmd := p.Command("run", "-j2", goal)
		stdout, err := cmd.StdoutPipe()
		if err != nil || cmd.Start() != nil {
			t.Fatal("cannot start", err)
		}
		for seen, buffer := "", make([]byte, 64); !strings.Contains(seen, "y\n"); {
			n, err := stdout.Read(buffer)
			if seen += string(buffer[:n]); err != nil {
				t.Fatal(err)
			}
		}
		stdout.Close()
		timer := time.AfterFunc(testenv.Patience, func() { _ = cmd.Process.Kill() })
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != want || p.Read("cleaned") != "a\n" {
			t.Errorf("%s: %v, cleaned %q", goal, cmd.ProcessState, p.Read("cleaned"))
		}
		timer.Stop()
	}
}
