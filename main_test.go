package main

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"devctl/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// TestScripts runs testdata/*.txtar against the real binary; testdata/README.md
// describes what they can use.
func TestScripts(t *testing.T) {
	files, err := filepath.Glob(filepath.Join("testdata", "*.txtar"))
	if err != nil || len(files) == 0 {
		t.Fatal("no scripts", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			t.Parallel()
			s := script{testenv.NewProject(t, "")}
			testscript.RunT(inline{t}, testscript.Params{
				Files: []string{file}, WorkdirRoot: filepath.Dir(s.Home), Setup: s.setup, RequireExplicitExec: true,
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"devctl": s.devctl, "exits": s.exits, "until": s.until, "await": s.await,
					"pid": s.pid, "kill9": s.kill9, "alive": s.alive, "listening": s.listening, "save": save,
					"needs": func(_ *testscript.TestScript, _ bool, args []string) { testenv.Program(t, args[0]) },
				},
			})
		})
	}
}

// inline runs a script in the test that owns its project, not in a parallel one of its own.
type inline struct{ *testing.T }

func (inline) Parallel()                                   {}
func (inline) Verbose() bool                               { return testing.Verbose() }
func (i inline) Run(_ string, script func(t testscript.T)) { script(i) }

type script struct{ *testenv.Project }

func (s script) setup(env *testscript.Env) error {
	env.Vars = slices.Concat(s.Env, []string{"WORK=" + env.WorkDir, "JOURNAL=" + filepath.Join(env.WorkDir, "journal"), "$=$"})
	for i := range 9 {
		for slot, suffix := range []string{"", "B", "C"} {
			env.Setenv("P"+strconv.Itoa(i)+suffix, strconv.Itoa(s.Port+i+100*slot))
		}
	}
	return filepath.WalkDir(env.WorkDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		return errors.Join(err, os.WriteFile(path, []byte(s.Expand(string(text))), 0o644))
	})
}

func (script) devctl(ts *testscript.TestScript, neg bool, args []string) {
	if neg {
		ts.Fatalf("say which code it exits with: exits N devctl ...")
	}
	ts.Check(ts.Exec("devctl", args...))
}

func (script) exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("want exit status %s, got %v", args[0], err)
	}
}

func (script) until(ts *testscript.TestScript, neg bool, args []string) {
	pattern, output := regexp.MustCompile("(?m)"+args[0]), []byte{}
	held := testenv.Await(func() bool {
		cmd := exec.Command(filepath.Join(filepath.SplitList(ts.Getenv("PATH"))[0], args[1]), args[2:]...)
		cmd.Dir, cmd.Env = ts.MkAbs("."), append(os.Environ(), "DEVCTL_HOME="+ts.Getenv("DEVCTL_HOME"), "GORACE="+ts.Getenv("GORACE"), "DEVCTL_INSTANCE=", "JOURNAL="+ts.Getenv("JOURNAL"))
		var err error
		output, err = cmd.CombinedOutput()
		return err == nil && pattern.Match(output) != neg
	})
	if !held {
		ts.Fatalf("waited in vain; the last output was:\n%s", output)
	}
	_, _ = ts.Stdout().Write(output)
}

func (script) await(ts *testscript.TestScript, _ bool, args []string) {
	var text []byte
	pattern := regexp.MustCompile("(?m)" + strings.Join(args[1:], ""))
	held := testenv.Await(func() bool {
		var err error
		text, err = os.ReadFile(ts.MkAbs(args[0]))
		return err == nil && pattern.Match(text)
	})
	if !held {
		ts.Fatalf("waited in vain; the file holds:\n%s", text)
	}
}

func (s script) pid(ts *testscript.TestScript, _ bool, args []string) {
	pid := 0
	if file, ok := strings.CutPrefix(args[1], "<"); ok {
		s.await(ts, false, []string{file, `\d`}) // a redirection creates it empty
		pid, _ = strconv.Atoi(strings.TrimSpace(ts.ReadFile(file)))
	} else if status := s.Status(append([]string{"-C", ts.MkAbs(".")}, args[2:]...)...); args[1] != "supervisor" {
		pid = status.Service(args[1]).PID
	} else if status.Supervisor != nil {
		pid = status.Supervisor.PID
	}
	if pid == 0 {
		ts.Fatalf("%s has no pid", args[1])
	}
	ts.Setenv(args[0], strconv.Itoa(pid))
}

func number(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}

func (s script) kill9(ts *testscript.TestScript, _ bool, args []string) {
	s.alive(ts, false, args)
	s.Kill(number(ts, args[0]))
}

func (s script) alive(ts *testscript.TestScript, neg bool, args []string) {
	if s.Alive(number(ts, args[0])) == neg {
		ts.Fatalf("pid %s: alive is %t", args[0], neg)
	}
}

func (script) listening(ts *testscript.TestScript, neg bool, args []string) {
	if testenv.Listening(number(ts, args[0])) == neg {
		ts.Fatalf("port %s: listening is %t", args[0], neg)
	}
}

// save SOURCE TARGET is cp in one step. A watcher may take cp's truncating and writing for two saves.
func save(ts *testscript.TestScript, _ bool, args []string) {
	draft := ts.MkAbs("draft")
	ts.Check(os.WriteFile(draft, []byte(ts.ReadFile(args[0])), 0o644))
	ts.Check(os.Rename(draft, ts.MkAbs(args[1])))
}
