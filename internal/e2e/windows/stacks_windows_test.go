package windows

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"devctl/internal/testenv"
)

// Windows deletes no folder in which a process has a file open.
func TestRemovedStacksLeaveNothing(t *testing.T) {
	p := newProject(t, oneService+`
hooks.pre_start = 'touch "$DEVCTL_DATA_DIR/file"; chmod a-w "$DEVCTL_DATA_DIR/file"'

[tasks.test]
dependencies = ["api"]
command = "fixture get http://127.0.0.1:${services.api.port}"
`)
	empty := func(after string) {
		t.Helper()
		if left, _ := filepath.Glob(filepath.Join(p.Home, "stacks", "*")); len(left) > 0 {
			t.Fatalf("%s left %q", after, left)
		}
	}
	p.holds(p.OK("run", "--isolated", "test"), "api of ")
	empty("run --isolated")

	p.Write("copy/devctl.toml", p.Read("devctl.toml"))
	p.OK("run", "-C", "copy", "test")
	testenv.Must(t, os.RemoveAll(filepath.Join(p.Dir, "copy")))
	p.OK("instances", "prune", "--volumes")
	empty("instances prune")
}

func TestPortThatAnotherHoldsBlocksTheStart(t *testing.T) {
	p := newProject(t, `
[services.api]
command = "fixture serve"
ports = { http = { port = @P0@, shift = false } }
`)
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(p.Port))
	testenv.Must(t, err)
	defer listener.Close()
	if result := p.Run("up"); result.Code != 1 || p.Read("journal") != "" {
		t.Errorf("%v\n%s", result, p.Read("journal"))
	} else {
		p.holds(result.Stderr, "port "+strconv.Itoa(p.Port)+" is ")
	}
}

func TestForegroundEndsAtABreak(t *testing.T) {
	p := newProject(t, oneService)
	press, wait := p.inConsole("up", "--foreground")
	api := p.fixture("api.pid")
	testenv.Eventually(t, "it is ready", func() bool { return p.Status().Service("api").Health == "healthy" })
	press()
	if code := wait(); code != 130 {
		t.Errorf("exit code %d", code)
	}
	p.gone(api)
}
