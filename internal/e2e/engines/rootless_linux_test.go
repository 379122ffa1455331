package engines

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"devctl/containers/enginetest"
	"devctl/internal/testenv"
)

// become has the rig run devctl as another user, who is given the project.
func (r *rig) become(user *syscall.Credential) {
	base := filepath.Dir(r.Home)
	testenv.Must(r.T, filepath.WalkDir(base, func(path string, _ os.DirEntry, _ error) error { return os.Lchown(path, int(user.Uid), int(user.Gid)) }))
	for _, dir := range []string{filepath.Dir(base), testenv.Bin(r)} {
		testenv.Must(r.T, os.Chmod(dir, 0o711))
	}
	r.Attributes = &syscall.SysProcAttr{Credential: user}
}

func (r *rig) ownerOf(name string) uint32 {
	r.Helper()
	info, err := os.Stat(filepath.Join(r.Dir, name))
	testenv.Must(r.T, err)
	return info.Sys().(*syscall.Stat_t).Uid
}

// writingTasks is a config whose image has a user of its own.
const writingTasks = `
[tasks.write]
command = ["sh", "-c", "touch /src/mine /cache/file $HOME/file"]
container = { engine = "ENGINE", build = "image", volumes = [".:/src", "cache:/cache"], network = "none" }

[tasks.other]
command = "touch /src/open/theirs"
container = { image = "box", user = "4321", volumes = [".:/src"], network = "none" }
`

func (r *rig) checkWhoOwnsWrites(user *syscall.Credential, more string) {
	r.Write("image/Dockerfile", "FROM box\nUSER 1234\n")
	r.Write("open/file", "")
	testenv.Must(r.T, os.Chmod(filepath.Join(r.Dir, "open"), 0o777))
	r.config(strings.ReplaceAll(writingTasks, "ENGINE", r.engine.Kind) + more)
	r.become(user)
	r.ok("run write other")
	same(r.T, r.ownerOf("mine"), user.Uid)
	same(r.T, r.ownerOf("open/theirs") != user.Uid, true)
}

const callsHost = `
[services.api]
command = "fixture serve"
ports.http = @P0@

[tasks.call]
dependencies = ["api"]
command = "fixture get ${services.api.url}"
container.image = "box"
`

// groupMember runs tasks as a user who may use the socket of root's engine.
func groupMember(r *rig) {
	user := &syscall.Credential{Uid: 65534, Gid: 65534}
	testenv.Must(r.T, os.Chown(r.engine.Socket, 65534, 65534))
	testenv.Must(r.T, os.Chmod(filepath.Dir(r.engine.Socket), 0o711))
	// In the engine's folder, so that what a rootless Podman leaves running is swept with it.
	home, conf := filepath.Dir(r.Home), filepath.Join(filepath.Dir(r.engine.Socket), "member.conf")
	testenv.Must(r.T, os.WriteFile(conf, nil, 0o644))
	r.Env = append(r.Env, "HOME="+home, "XDG_RUNTIME_DIR="+home, "DOCKER_CONFIG="+home, "CONTAINERS_CONF="+conf, "CONTAINERS_STORAGE_CONF="+os.DevNull, "REGISTRY_AUTH_FILE=")
	r.checkWhoOwnsWrites(user, callsHost)
	r.ok("run call", "api of default")
}

func TestRootlessPodman(t *testing.T) {
	t.Parallel()
	engine, user := enginetest.StartRootless(t)
	addBox(t, engine)
	scenario := func(name string, run func(*rig)) {
		t.Run(name, func(t *testing.T) {
			t.Cleanup(func() { same(t, inventory(t, engine), "") })
			run(newRig(t, engine))
		})
	}
	scenario("with no network", func(r *rig) {
		r.Write("seed/file", "seeded")
		r.checkWhoOwnsWrites(user, `
[services.idle]
command = "fixture idle"
health.command = "test -e /data/file"
container = { image = "box", network = "none", volumes = ["data:/data"], seed.data = "./seed" }
`)
		r.ok("up")
		same(r.T, r.sh("idle", "cat /data/file"), "seeded")
		r.awaitLog("idle", "start idle") // it catches signals from then on
		r.ok("stop")
		r.ok("logs idle", "term idle")
	})
	scenario("with a network", func(r *rig) {
		open := exec.Command("sh", "-c", ": <>/dev/net/tun")
		open.SysProcAttr = &syscall.SysProcAttr{Credential: user}
		denied, err := open.CombinedOutput()
		r.config(callsHost + strings.ReplaceAll(server, "@P0@", "@P1@"))
		r.become(user)
		if err != nil {
			refused := r.says(1, "run call", "/dev/net/tun")
			r.Skipf("an ordinary user cannot have a network here: %s%s", denied, refused)
		}
		r.ok("run call", "api of default")
		r.ok("up")
		same(r.T, testenv.Get(r.Port+1, "/"), "db of default")
	})
}
