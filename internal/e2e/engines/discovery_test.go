package engines

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"devctl/containers"
	"devctl/internal/testenv"
)

// discovery takes away the variable that names the engine.
func discovery(r *rig) {
	r.config(server)
	r.Env = append(r.Env, r.engine.Unserved()...)
	if r.engine.Kind == "docker" {
		r.Write("docker/config.json", `{"currentContext": "desktop"}`)
		r.Write(fmt.Sprintf("docker/contexts/meta/%x/meta.json", sha256.Sum256([]byte("desktop"))),
			`{"Endpoints": {"docker": {"Host": "unix://`+r.engine.Socket+`"}}}`)
		r.Env = append(r.Env, "DOCKER_CONFIG="+filepath.Join(r.Dir, "docker"))
	} // and for Podman, devctl starts a service of its own
	r.ok("up")
	same(r.T, r.containerOf("db") != "", true)
	same(r.T, r.sh("db", "fixture get http://db:$PORT"), "db of default")
}

func TestNoEngine(t *testing.T) {
	var calls atomic.Int32
	impostor := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer impostor.Close()
	r := newRig(t, nil)
	sockets := filepath.Dir(r.Home)
	r.Env = append(r.Env, "PATH="+testenv.Bin(t), containers.SocketsVariable+"="+sockets, "DOCKER_CONFIG="+sockets,
		"CONTAINER_HOST=", "DOCKER_HOST=", "DOCKER_CONTEXT=", "DOCKER_TLS_VERIFY=")
	r.config(server + `
[services.api]
dependencies = ["db"]
command = "fixture idle"

[services.web]
command = "fixture serve"
ports = { http = @P1@ }

[tasks.lint]
command = "echo clean"
`)
	r.says(1, "up", "none answers", filepath.Join(sockets, "podman.sock"), filepath.Join(sockets, "docker.sock"), "api")
	same(t, testenv.Get(r.Port+1, "/"), "web of default")
	same(t, r.Status().Service("api").State, "stopped")
	testenv.Has(t, r.Project.Run("plan", "--json").Stdout, "none answers")

	r.Env = append(r.Env, "DOCKER_HOST=tcp://"+impostor.Listener.Addr().String())
	for _, command := range []string{"run lint", "restart web", "status", "validate", "down --volumes"} {
		r.ok(command)
	}
	same(t, calls.Load(), 0)
	r.says(1, "up db", "DOCKER_HOST", "neither Podman nor Docker")
}

// TestBothEngines is a machine with Docker at its usual socket and Podman installed.
func TestBothEngines(t *testing.T) {
	podman, docker := startEngine(t, "podman"), startEngine(t, "docker")
	r := newRig(t, docker)
	sockets := filepath.Dir(r.Home)
	testenv.Must(t, os.Symlink(docker.Socket, filepath.Join(sockets, "docker.sock")))
	r.Env = append(append(r.Env, podman.Unserved()...), containers.SocketsVariable+"="+sockets)
	r.config(server + `
container.volumes = ["data:/data"]

[services.api]
command = "fixture idle"
env = { DB = "${services.db.url}" }
container = { image = "box", engine = "podman" }
`)
	r.says(1, "up", "db runs on another engine")
	r.sh("db", "touch /data/rows")
	r.ok("down")

	// Neither a Podman that answers first nor a Docker that is away gives db an empty volume.
	testenv.Must(t, os.Symlink(podman.Socket, filepath.Join(sockets, "podman.sock")))
	r.ok("up db")
	same(t, r.sh("db", "ls /data"), "rows")
	r.ok("down")
	docker.Kill()
	r.says(1, "up db", "this stack's containers and volumes are in docker")
	docker.Serve(t)
	same(t, inventory(t, podman), "")

	r.ok("down --volumes")
	r.ok("up")
	same(t, r.sh("api", "fixture get $DB"), "db of default")
	same(t, len(strings.Fields(podman.CLI(t, "ps", "--quiet"))), 2)
}
