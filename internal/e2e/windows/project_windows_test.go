package windows

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"devctl/internal/testenv"
	"devctl/sys/proc"
)

// A project has a space in its path, and no sh on its PATH. A process that is
// left when the test ends fails it.
type project struct {
	*testenv.Project
	t *testing.T
}

type spacious struct {
	*testing.T
	dir string
}

func (s spacious) TempDir() string { return s.dir }

func newProject(t *testing.T, config string) project {
	t.Helper()
	t.Parallel()
	p, dir := project{t: t}, filepath.Join(t.TempDir(), "my café")
	testenv.Must(t, os.Mkdir(dir, 0o755))
	t.Cleanup(func() { p.endLeftovers() })
	p.Project = testenv.NewProject(spacious{t, dir}, config)
	path := []string{testenv.Bin(t), filepath.Join(os.Getenv("SystemRoot"), "System32")}
	if compiler, err := exec.LookPath("go"); err == nil {
		path = append(path, filepath.Dir(compiler))
	}
	// The journal is for events that come in turn: of two appends at once, Wine may lose one.
	p.Env = append(p.Env, "PATH="+strings.Join(path, ";"), "JOURNAL="+filepath.Join(p.Dir, "journal"))
	return p
}

// processes lists those that run with the project's DEVCTL_HOME.
func (p project) processes() (found []proc.ID) {
	pids, err := process.Pids()
	testenv.Must(p.t, err)
	for _, pid := range pids {
		id, _ := proc.Identify(int(pid))
		if env, _ := (&process.Process{Pid: pid}).Environ(); slices.Contains(env, "DEVCTL_HOME="+p.Home) && id.Alive() {
			found = append(found, id)
		}
	}
	return found
}

func (p project) endLeftovers() {
	if p.Project == nil || testenv.Await(func() bool { return len(p.processes()) == 0 }) {
		return
	}
	for _, id := range p.processes() {
		p.t.Errorf("left running: %s", proc.CommandLine(id.PID))
		p.kill(id)
	}
}

func (p project) kill(id proc.ID) {
	p.t.Helper()
	testenv.Must(p.t, id.Kill())
	testenv.Must(p.t, id.Wait(p.t.Context()))
}

// identify returns one of the project's processes.
func (p project) identify(pid int) proc.ID {
	p.t.Helper()
	id, err := proc.Identify(pid)
	if err != nil || !slices.Contains(p.processes(), id) {
		p.t.Fatalf("pid %d is not one of the project's: %v", pid, err)
	}
	return id
}

// fixture waits for the process that was given -pid file.
func (p project) fixture(file string) proc.ID {
	p.t.Helper()
	testenv.Eventually(p.t, file+" is written", func() bool { return p.Read(file) != "" })
	pid, _ := strconv.Atoi(p.Read(file))
	return p.identify(pid)
}

// holds checks that text matches a pattern in which . takes newlines too.
func (p project) holds(text, pattern string) {
	p.t.Helper()
	if !regexp.MustCompile("(?s)" + pattern).MatchString(text) {
		p.t.Errorf("no match for %s in:\n%s", pattern, text)
	}
}

// prints runs devctl, and checks its exit code and all of its stdout.
func (p project) prints(code int, stdout string, args ...string) testenv.Result {
	p.t.Helper()
	result := p.Run(args...)
	if result.Code != code || result.Stdout != stdout {
		p.t.Errorf("devctl %q: want exit code %d and %q, got %v", args, code, stdout, result)
	}
	return result
}
