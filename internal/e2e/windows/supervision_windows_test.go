package windows

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"devctl/internal/testenv"
	"devctl/sys/proc"
)

const oneService = `
[services.api]
command = "fixture serve -pid api.pid"
ports = { http = @P0@ }
`

func (p project) gone(ids ...proc.ID) {
	p.t.Helper()
	for _, id := range ids {
		if id.Alive() {
			p.t.Errorf("still running: %s", proc.CommandLine(id.PID))
		}
	}
}

// keeper finds the only one.
func (p project) keeper() proc.ID {
	p.t.Helper()
	for _, id := range p.processes() {
		if strings.Contains(proc.CommandLine(id.PID), " __keeper ") {
			return id
		}
	}
	p.t.Fatal("no keeper runs")
	return proc.ID{}
}

func TestStopIsABreakThenTheGraceThenTheJob(t *testing.T) {
	p := newProject(t, `
[services.polite]
command = "fixture serve"
ports = { http = @P0@ }
shutdown.grace_seconds = 600

[services.tree]
command = '''
cmd /c start /b fixture idle -name orphan -stubborn -pid orphan.pid
fixture idle -name job -stubborn -pid job.pid &
fixture idle -name main -stubborn -pid main.pid
'''
shutdown.grace_seconds = 3

[services.pair]
command = "fixture idle -name back -pid back.pid & fixture idle -name front -pid front.pid"
shutdown.grace_seconds = 600
`)
	p.OK("up")
	tree := []proc.ID{p.fixture("orphan.pid"), p.fixture("job.pid"), p.fixture("main.pid"), p.fixture("back.pid"), p.fixture("front.pid")}
	p.OK("stop")
	p.gone(tree...)
	logs := p.OK("logs", "--raw")
	for name, least := range map[string]int{"polite": 1, "back": 1, "front": 1, "job": 0, "main": 0} { // the short grace may end first
		if got := strings.Count(logs, "int "+name+"\n"); got < least || got > 1 {
			t.Errorf("%s did not get one break:\n%s", name, logs)
		}
	}
	p.holds(p.OK("logs", "tree"), "killing what still runs after the grace of 3s")
}

func TestTreeEndsWithItsKeeper(t *testing.T) {
	p := newProject(t, `services.tree.command = "cmd /c start /b fixture idle -pid orphan.pid; fixture idle -pid main.pid"`)
	p.OK("up")
	orphan, main := p.fixture("orphan.pid"), p.fixture("main.pid")
	p.kill(p.identify(p.Status().Supervisor.PID)) // so that only the job object is left to do it
	p.kill(p.keeper())
	testenv.Eventually(t, "the tree is gone", func() bool { return !orphan.Alive() && !main.Alive() })
}

// Here and below, the script goes on to sleep because a console may tell the fixture
// of the break any time before it tells devctl.
func TestStackOutlivesTheConsoleAndJobThatStartedIt(t *testing.T) {
	p := newProject(t, oneService+`
[tasks.session]
command = "devctl up; fixture idle -name session -pid session.pid; sleep 600"
`)
	press, wait := p.inConsole("run", "session")
	session, api := p.fixture("session.pid"), p.fixture("api.pid")
	press()
	if code := wait(); code != 130 {
		t.Errorf("exit code %d", code)
	}
	p.gone(session)
	if status := p.Status(); status.Supervisor == nil || status.Service("api").PID != api.PID || !testenv.Listening(p.Port) {
		t.Errorf("the stack ended with the console: %+v", status)
	}
}

func TestBreakEndsARunAndWhatItStarted(t *testing.T) {
	p := newProject(t, oneService+`
[tasks.test]
dependencies = ["api"]
command = "fixture idle -name test -pid test.pid; sleep 600"
cleanup = "echo cleanup >> journal"
`)
	press, wait := p.inConsole("run", "test")
	test, api := p.fixture("test.pid"), p.fixture("api.pid")
	press()
	if code := wait(); code != 130 {
		t.Errorf("exit code %d", code)
	}
	p.gone(test, api)
	p.holds(p.Read("journal"), "^start api\nstart test\nint test\ncleanup\nint api\n$")
}

func TestTimeoutEndsATasksTree(t *testing.T) {
	p := newProject(t, `
[tasks.hang]
command = "cmd /c start /b fixture idle -stubborn; fixture idle -stubborn"
timeout_seconds = 1
`)
	p.holds(p.Run("run", "hang").Stderr, "timed out after 1s")
	p.gone(p.processes()...)
}

func TestHealthCommandAndRestartPolicy(t *testing.T) {
	p := newProject(t, oneService+`
health = { command = 'fixture get "http://127.0.0.1:$PORT/" | grep -q "api of default"' }
restart = { policy = "on_failure", backoff_seconds = 0.01 }
`)
	p.OK("up")
	p.OK("exec", "api", "--", `fixture get "http://127.0.0.1:$PORT/exit/256" || true`)
	testenv.Eventually(t, "it is back after an exit code that is 0 in a byte", func() bool {
		api := p.Status().Service("api")
		return api.Restarts == 1 && api.Health == "healthy"
	})
}

func TestStrangerWithARecordedPIDIsLeftAlone(t *testing.T) {
	p := newProject(t, oneService)
	p.OK("up")
	ours := []proc.ID{p.identify(p.Status().Supervisor.PID), p.keeper(), p.fixture("api.pid")}
	for _, id := range ours {
		p.kill(id)
	}
	stranger := exec.Command(filepath.Join(testenv.Bin(t), "fixture"), "idle")
	testenv.Must(t, stranger.Start())
	id, err := proc.Identify(stranger.Process.Pid)
	testenv.Must(t, err)
	defer func() { p.kill(id); _ = stranger.Wait() }()

	replaced, pid := 0, regexp.MustCompile(`"pid": ?[1-9]\d*`)
	testenv.Must(t, filepath.WalkDir(p.Home, func(path string, _ fs.DirEntry, err error) error {
		if text, _ := os.ReadFile(path); pid.Match(text) {
			replaced += len(pid.FindAll(text, -1))
			return os.WriteFile(path, pid.ReplaceAll(text, []byte(`"pid":`+strconv.Itoa(id.PID))), 0o600)
		}
		return err
	}))
	p.OK("up")
	p.OK("down")
	if replaced < len(ours) || !id.Alive() {
		t.Errorf("with its pid in %d records, the stranger is alive: %t", replaced, id.Alive())
	}
}

func TestStateIsReplacedWhileOthersReadIt(t *testing.T) {
	p := newProject(t, oneService)
	p.OK("up")
	files, _ := filepath.Glob(filepath.Join(p.Home, "stacks", "*", "state.json"))
	if len(files) != 1 {
		t.Fatalf("state files: %q", files)
	}
	var over atomic.Bool
	var readers sync.WaitGroup
	readers.Go(func() {
		for !over.Load() {
			if result := p.Run("instances", "--json"); result.Code != 0 || result.Stderr != "" {
				t.Error(result)
			}
			// A plain open, like an editor's or a virus scanner's, forbids replacing the file.
			if text, err := os.ReadFile(files[0]); err == nil && !bytes.HasSuffix(bytes.TrimSpace(text), []byte("}")) {
				t.Errorf("read half a file: %q", text)
			}
		}
	})
	defer readers.Wait()
	defer over.Store(true)
	for range 3 {
		p.OK("stop")
		p.OK("up")
	}
}
