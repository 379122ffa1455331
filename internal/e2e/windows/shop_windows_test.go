package windows

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

func newShop(t *testing.T) project {
	p := newProject(t, "")
	p.CopyExample("shop")
	local := "services.api.ports.http = @P0@\ntasks.test.cache = false\ntasks.test.sources = []\n" // each run must place an order
	if bin := os.Getenv(testenv.Prebuilt); bin != "" {
		p.Env = append(p.Env, "PREBUILT="+bin)
		local += `tasks.build.command = 'mkdir -p bin && cp "$PREBUILT/shop.exe" bin/'
tasks.test.command = "shop-e2e"`
	}
	p.Write("devctl.local.toml", local)
	return p
}

func TestShop(t *testing.T) {
	p := newShop(t)
	orders := func(instance string) int {
		return strings.Count(p.OK("exec", "--instance", instance, "api", "--", `fixture get "http://127.0.0.1:$PORT/orders"`), "teapot")
	}

	p.OK("up")
	first := p.Status()
	for _, name := range []string{"store", "api", "worker"} {
		if service := first.Service(name); service.State != "running" || service.Health != "healthy" {
			t.Fatalf("after up: %+v", service)
		}
	}
	p.OK("run", "test")
	if got := orders("default"); got != 1 {
		t.Errorf("the test placed %d orders", got)
	}
	// The pre_start hook made the folder, and the seed filled it.
	p.holds(p.OK("exec", "store", "--", `ls "$STORE_DIR"`), `\w`)
	p.prints(3, "", "exec", "api", "--", "cmd", "/c", "exit", "3")

	p.OK("restart", "api")
	second := p.Status()
	if second.Service("api").PID == first.Service("api").PID || second.Service("store").PID != first.Service("store").PID {
		t.Errorf("restart api made\n%+v of\n%+v", second, first)
	}

	p.OK("up", "--instance", "b")
	if b := p.Status("--instance", "b"); b.Service("api").Ports["http"] != p.Port+100 || orders("b") != 0 {
		t.Errorf("b shares a port or data: %+v", b)
	}
	p.OK("down", "--instance", "b", "--volumes")

	p.kill(p.identify(second.Supervisor.PID))
	p.OK("run", "test")
	third := p.Status()
	for _, service := range second.Services {
		if now := third.Service(service.Name); now.PID != service.PID || now.State != "running" {
			t.Errorf("a new supervisor made %+v of %+v", now, service)
		}
	}
	if got := orders("default"); got != 2 {
		t.Errorf("two tests placed %d orders", got)
	}

	p.OK("down")
	if left := p.Status(); left.Supervisor != nil || testenv.Listening(p.Port) || testenv.Listening(p.Port+100) {
		t.Errorf("after down: %+v", left)
	}
	life := "listening on .*open for business on port " + strconv.Itoa(p.Port) + "\n.*closing\n.*closed\n"
	p.holds(p.OK("logs", "api", "--raw", "-n", "1000"), life+".*"+life)

	data := func() []string {
		files, _ := filepath.Glob(filepath.Join(p.Home, "stacks", "*", "data", "store", "*"))
		return files
	}
	if len(data()) == 0 {
		t.Error("down deleted the data")
	}
	if p.OK("down", "--volumes"); len(data()) > 0 {
		t.Errorf("down --volumes left %q", data())
	}
}
