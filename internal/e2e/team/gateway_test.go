package team

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

const named = `name = "My Shop"
tasks.label = "echo ${instance.label}"
[services.web]
command = "fixture serve"
ports.http = "auto"
sources = []
env.PUBLIC = "${services.web.browser_url}"
`

func startGateway(p *testenv.Project) { p.OK("gateway", "start", "--port", p.Expand("@P8@")) }

// at asks the gateway for a path of SERVICE.LABEL.PROJECT.
func at(p *testenv.Project, name, path string, headers ...string) testenv.Reply {
	return through(p, "@P8@", name+".localhost", path, headers...)
}

func gatewayPID(t *testing.T, p *testenv.Project) int {
	var status struct{ PID int }
	testenv.Must(t, json.Unmarshal([]byte(p.OK("gateway", "status", "--json")), &status))
	return status.PID
}

func TestEachWorktreeHasItsOwnNameAtTheGateway(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, named)
	tree := filepath.Join(filepath.Dir(p.Dir), "Fix_Login")
	p.Git("init", "-q")
	p.Git("add", ".")
	p.Git("commit", "-qm", "first")
	p.Git("worktree", "add", "-q", tree)
	equal(t, "the label before any up", p.OK("run", "-C", tree, "label"), "fix-login\n")

	p.OK("up")
	startGateway(p)
	equal(t, "a stack that was up before it", at(p, "web.default.my-shop", "/env/DEVCTL_ROOT").Body, filepath.ToSlash(p.Dir))
	equal(t, "its browser_url is out of date", p.Status().Service("web").RestartRequired, true)
	address := p.Expand("http://web.fix-login.my-shop.localhost:@P8@")
	testenv.Has(t, p.OK("up", "-C", tree), address)
	testenv.Has(t, p.OK("status", "-C", tree), address, "label fix-login")
	equal(t, "the worktree's browser_url", at(p, "web.fix-login.my-shop", "/env/PUBLIC").Body, address)
	testenv.Has(t, through(p, "@P8@", "localhost", "/").Body, `href="`+address+`/"`, "web.default.my-shop")

	p.OK("down", "-C", tree)
	down := at(p, "web.fix-login.my-shop", "/")
	equal(t, "a stack that is down", down.Status, 502)
	testenv.Has(t, down.Body, "devctl up -C ", "Fix_Login")
	p.OK("up", "--instance", "b") // it takes the worktree's slot
	p.Git("-C", tree, "switch", "-qc", "another")
	testenv.Has(t, p.OK("up", "-C", tree), address)
	equal(t, "a named instance", at(p, "web.b.my-shop", "/").Body, "web of b")
}

func TestBrowserURLFallsBackToTheProxyAndThenToThePort(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, strings.Replace(named, `"auto"`, "@P1@", 1))
	p.OK("up")
	equal(t, "with neither", variableOf(p, "@P1@", "PUBLIC"), p.Expand("http://localhost:@P1@"))
	p.Write("devctl.local.toml", "proxy.port = @P0@")
	address := p.Expand("http://web.default.localhost:@P0@")
	testenv.Has(t, p.OK("up"), address)
	equal(t, "with a proxy", variableOf(p, "@P1@", "PUBLIC"), address)
}

func TestTheGatewayComesBackWithUpUntilItIsStopped(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, named)
	p.Env = append(p.Env, "API_TOKEN=hush")
	startGateway(p)
	first := gatewayPID(t, p)
	p.OK("gateway", "start")
	p.OK("up")
	equal(t, "the pid after another start", gatewayPID(t, p), first)
	for _, process := range p.Processes() {
		if process.PID == first {
			testenv.Lacks(t, strings.Join(process.Env, " "), "hush")
		}
	}
	web := at(p, "web.default.my-shop", "/pid")
	equal(t, "the service's answer", web.Status, 200)

	p.Kill(first)
	testenv.Has(t, p.OK("status"), "the gateway is not running")
	p.OK("up")
	equal(t, "the service after the gateway's death", at(p, "web.default.my-shop", "/pid"), web)

	taken := p.Expand("@P0@")
	p.Write("devctl.local.toml", "proxy.port = @P0@")
	p.OK("up")
	testenv.Has(t, fails(t, p, 1, "gateway", "start", "--port", taken), "cannot listen on port "+taken, "--port N")
	testenv.Has(t, fails(t, p, 2, "gateway", "start", "--port", "0"), "from 1 to 65535")
	equal(t, "the service after starts that failed", at(p, "web.default.my-shop", "/pid"), web)
	p.OK("gateway", "start", "--port", p.Expand("@P7@"))
	equal(t, "the old port is open", testenv.Listening(p.Port+8), false)
	equal(t, "at the new port", through(p, "@P7@", "web.default.my-shop.localhost", "/pid"), web)

	p.OK("gateway", "stop")
	p.OK("up")
	equal(t, "the port is open after stop and up", testenv.Listening(p.Port+7), false)
}

func TestAGatewayWhoseHomeIsDeletedExits(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, "")
	startGateway(p)
	testenv.Must(t, os.RemoveAll(p.Home))
	testenv.Eventually(t, "its port is free", func() bool { return !testenv.Listening(p.Port + 8) })
}
