package enginetest

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"devctl/internal/testenv"
)

// With a bridge and a containerd of its own and no firewall rules, the daemon
// leaves a Docker that the machine may be running alone.
const daemonJSON = `{
	"hosts": ["unix://DIR/api.sock"],
	"containerd": "DIR/containerd.sock",
	"data-root": "DIR/docker-data",
	"exec-root": "DIR/docker-run",
	"pidfile": "DIR/docker.pid",
	"bridge": "devctl-testLANE",
	"default-address-pools": [{"base": "10.22LANE.0.0/16", "size": 24}],
	"iptables": false,
	"ip-masq": false,
	"ip-forward": false,
	"live-restore": true
}`

const containerdConf = `
version = 2
root = "DIR/containerd-data"
state = "DIR/containerd-run"
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
[grpc]
address = "DIR/containerd.sock"
`

func (e *Engine) startDocker(t testing.TB) {
	t.Helper()
	dockerd, containerd := testenv.Program(t, "dockerd"), testenv.Program(t, "containerd")
	e.Env = append(slices.Clone(e.settings), "DOCKER_HOST=unix://"+e.Socket)

	bridge := fmt.Sprint("devctl-test", e.lane)
	_ = exec.Command("busybox", "brctl", "addbr", bridge).Run() // a killed test leaves it
	t.Cleanup(func() { must(t, exec.Command("busybox", "ip", "link", "delete", bridge).Run()) })
	must(t, exec.Command("busybox", "ifconfig", bridge, fmt.Sprintf("10.229.%d.1", e.lane), "netmask", "255.255.255.0").Run())

	runtime := e.spawn(t, e.path("containerd.sock"), containerd, "--config", e.write(t, "containerd.toml", containerdConf))
	t.Cleanup(func() { runtime.stop(syscall.SIGTERM) })
	e.serve = []string{dockerd, "--config-file", e.write(t, "daemon.json", daemonJSON)}
	t.Cleanup(func() {
		if e.server != nil {
			e.server.stop(syscall.SIGTERM)
		}
	})
	e.Serve(t)
	t.Cleanup(func() {
		e.Serve(t)
		if ids := strings.Fields(e.CLI(t, "ps", "--all", "--quiet")); len(ids) > 0 {
			e.CLI(t, append([]string{"rm", "--force"}, ids...)...)
		}
		e.CLI(t, "network", "prune", "--force")
	})
}
