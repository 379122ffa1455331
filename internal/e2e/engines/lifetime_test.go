package engines

import (
	"os"
	"slices"
	"strings"

	"devctl/internal/testenv"
)

// hostCommand has the engine hold a host service's port.
func hostCommand(r *rig) {
	r.config(`
[services.api]
command = "env -u CONTAINER_HOST ` + r.engine.Kind + ` run --rm -p 127.0.0.1:$PORT:80 box SERVE -port 80 -name inside"
ports = { http = @P0@ }
health = { http = "/healthz" }
`)
	r.ok("up")
	r.ok("up", "already up")
	same(r.T, testenv.Get(r.Port, "/"), "inside of")
	r.ok("down")
}

func interruptedExec(r *rig) {
	r.config(`
[services.box]
command = "fixture idle"
container.image = "box"

[services.hung]
command = "fixture idle"
container.image = "box"
health = { command = ["sh", "-c", "[ ! -e /hang ] || exec sleep 7772"], timeout_seconds = 1, interval_seconds = 0.05, unhealthy_threshold = 1 }
`)
	r.ok("up")
	process, wait := r.Start("exec", "box", "--", "sleep", "7771")
	testenv.Eventually(r, "the command runs", func() bool { return strings.Contains(r.sh("box", "ps"), "sleep 7771") })
	testenv.Must(r, process.Signal(os.Interrupt))
	same(r.T, wait().Code == 0, false)
	testenv.Lacks(r, r.sh("box", "ps"), "sleep 7771")

	r.sh("hung", "touch /hang")
	r.await("hung", "is unhealthy", func(s testenv.ServiceStatus) bool { return s.Health == "unhealthy" })
	r.sh("hung", "rm /hang")
	r.await("hung", "is healthy", func(s testenv.ServiceStatus) bool { return s.Health == "healthy" })
	testenv.Lacks(r, r.sh("hung", "ps"), "sleep 7772")
}

// dataServer has a script play one, since it is known by its image's name.
func dataServer(r *rig) {
	r.cli("tag box localhost/redis:7")
	r.Write("data/keep", "")
	r.config(`
[services.cache]
command = ["sh", "-c", "trap 'sleep 0.3; echo saved >> /data/saves; exit' TERM; echo up; sleep 600 & wait"]
container = { image = "localhost/redis:7", volumes = ["./data:/data"] }
health = { log = "up" }
`)
	r.ok("up")
	r.ok("stop")
	r.ok("logs", "waiting up to 60s for Redis to save its data")
	r.ok("up")
	r.killRole("keeper")
	r.ok("down")
	same(r.T, slices.Equal(strings.Fields(r.Read("data/saves")), []string{"saved", "saved"}), true)
}
