package enginetest

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"

	"devctl/internal/testenv"
)

// crun refuses hybrid cgroups, and the default limits may exceed the hard ones.
// Versions differ on the table for init_path.
const containersConf = `
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
init_path = "DIR/init"
[network]
network_backend = "netavark"
network_config_dir = "DIR/networks"
default_subnet = "10.239.LANE.0/24"
default_subnet_pools = [{ base = "10.23LANE.0.0/16", size = 24 }]
[engine]
init_path = "DIR/init"
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
tmp_dir = "DIR/podman-tmp"
`

const storageConf = `
[storage]
driver = "overlay"
graphroot = "DIR/podman-data"
runroot = "DIR/podman-run"
`

const registriesConf = `
[[registry]]
location = "127.0.0.1"
insecure = true
`

func (e *Engine) configurePodman(t testing.TB) {
	t.Helper()
	e.settings = append(e.settings,
		"CONTAINERS_CONF="+e.write(t, "containers.conf", containersConf),
		"CONTAINERS_STORAGE_CONF="+e.write(t, "storage.conf", storageConf),
		"CONTAINERS_REGISTRIES_CONF="+e.write(t, "registries.conf", registriesConf),
	)
}

// InitPath is the link to Podman's init program. Without it, Podman has none.
func (e *Engine) InitPath() string { return e.path("init") }

func (e *Engine) linkInit(t testing.TB) {
	t.Helper()
	program, err := exec.LookPath("catatonit")
	if err != nil {
		program = testenv.Program(t, "tini-static")
	}
	must(t, os.Symlink(program, e.InitPath()))
}

// bridgesPerLane is more than any test has networks at once.
const bridgesPerLane = 16

// skipBridges gives the bridges of the lanes below to networks that are never used, since
// Podman takes the first name that none of its own networks has.
func (e *Engine) skipBridges(t testing.TB) {
	t.Helper()
	must(t, os.Mkdir(e.path("networks"), 0o700))
	for i := 1; i <= e.lane*bridgesPerLane; i++ {
		e.write(t, fmt.Sprintf("networks/unused%d.json", i), fmt.Sprintf(
			`{"name": "unused%d", "id": "%064[1]d", "driver": "bridge", "network_interface": "podman%[1]d", "ipam_options": {"driver": "none"}}`, i))
	}
}

func (e *Engine) startPodman(t testing.TB) {
	t.Helper()
	testenv.Program(t, "runc")
	e.linkInit(t)
	e.skipBridges(t)
	e.Env = append(slices.Clone(e.settings), "CONTAINER_HOST=unix://"+e.Socket)
	e.serve = []string{"podman", "system", "service", "--time", "0", "unix://" + e.Socket}
	e.Serve(t)
	t.Cleanup(func() {
		e.Kill()
		e.CLI(t, "rm", "--all", "--force", "--time", "0")
	})
}
