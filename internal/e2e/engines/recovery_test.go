package engines

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"devctl/internal/testenv"
)

const server = `
[services.db]
command = "SERVE"
ports = { http = @P0@ }
container.image = "box"
`

func isRunning(s testenv.ServiceStatus) bool { return s.State == "running" }
func isFailed(s testenv.ServiceStatus) bool  { return s.State == "failed" }

func crashes(r *rig) {
	r.config(server + `restart = { policy = "on_failure", backoff_seconds = 0.01, max_retries = 9 }`)
	restarted := func(times int) {
		r.Helper()
		r.await("db", "has restarted", func(s testenv.ServiceStatus) bool { return isRunning(s) && s.Restarts == times })
		same(r.T, testenv.Get(r.Port, "/"), "db of default")
		same(r.T, len(strings.Fields(r.containerOf("db"))), 1)
	}
	r.ok("up")
	testenv.Get(r.Port, "/exit/3")
	restarted(1)
	r.ok("logs db", "exited with status 3")
	r.ok("up", "already up") // it returns once the restart is on disk, for the next supervisor to count

	id := r.containerOf("db")
	testenv.Get(r.Port, "/say/before")
	r.killRole("supervisor")
	testenv.Get(r.Port, "/say/during")
	same(r.T, r.Status().Service("db").State, "running")
	r.ok("up", "already up")
	same(r.T, r.containerOf("db"), id)
	testenv.Get(r.Port, "/say/after")
	r.awaitLog("db", "after")
	same(r.T, r.OK("logs", "db", "--raw"), "start db\nstart db\nbefore\nduring\nafter\n")

	r.killRole("keeper")
	restarted(2)
	r.cli("kill " + r.containerOf("db"))
	restarted(3)

	r.killRole("supervisor")
	r.killRole("keeper")
	r.ok("up")
	restarted(0)
	r.killRole("supervisor")
	r.killRole("keeper")
	r.ok("stop")
	same(r.T, r.containerOf("db"), "")
}

// strangers has a container take the name, and all the labels that can be guessed, of a service's.
func strangers(r *rig) {
	r.config(server)
	r.ok("up")
	name := r.cli("ps --format {{.Names}}")
	r.killRole("supervisor")
	r.killRole("keeper")
	r.cli("kill " + name)
	r.cli("rm " + name)
	id := r.cli("run --detach --network none --name " + name + " --label devctl.service=db --label devctl.stack=" + r.Status().Instance.ID + " box fixture idle")

	r.says(1, "up", name+" that this stack did not create")
	r.ok("down --volumes")
	same(r.T, r.cli("ps --quiet --no-trunc"), id)
	r.cli("rm --force " + id)
}

// lostSockets leaves keepers that can't be reached, whose containers are not stranded for that.
func lostSockets(r *rig) {
	r.config(server + `
[services.cache]
command = "SERVE"
ports = { http = "auto" }
container.image = "box"
`)
	r.ok("up")
	id := r.containerOf("db")
	if err := os.RemoveAll(filepath.Join(r.Home, "run")); !errors.Is(err, syscall.ENOTEMPTY) { // the supervisor may listen anew by then
		testenv.Must(r.T, err)
	}
	r.ok("stop cache")
	same(r.T, r.containerOf("cache"), "")
	same(r.T, r.containerOf("db"), id)
	same(r.T, testenv.Get(r.Port, "/"), "db of default")
}

func outage(r *rig) {
	r.Cleanup(func() { r.engine.Serve(r) })
	r.Write("steps/0", "")
	r.config(`
[services.db]
command = ["sh", "-c", '''
	trap 'touch /steps/stopped; exit' TERM
	for step in 0 1 2; do
		until [ -e /steps/$step ]; do sleep 0.02; done
		echo step $step; touch /steps/said$step
	done
	sleep 1000 & wait''']
health.log = "step 0"
shutdown.grace_seconds = 120
container = { image = "box", volumes = ["./steps:/steps", "data:/data"] }
`)
	exists := func(name string) func() bool {
		return func() bool { _, err := os.Stat(filepath.Join(r.Dir, "steps", name)); return err == nil }
	}
	r.ok("up")
	id := r.containerOf("db")
	r.engine.Kill()
	r.awaitLog("db", "the container engine does not answer")
	r.Write("steps/1", "")
	testenv.Eventually(r.T, "it has printed during the outage", exists("said1"))
	same(r.T, r.Status().Service("db").State, "running")
	r.says(1, "exec db -- true", "does not answer")
	r.engine.Serve(r)
	r.Write("steps/2", "")
	r.awaitLog("db", "step 2")
	same(r.T, r.OK("logs", "db", "--raw"), "step 0\nstep 1\nstep 2\n")
	same(r.T, r.containerOf("db"), id)

	pid := r.Status().Service("db").PID
	r.engine.Kill()
	r.ok("down")
	same(r.T, exists("stopped")(), true)
	same(r.T, runs(pid), false)
	r.says(1, "up", "this stack's containers and volumes are in "+r.engine.Kind)
	r.says(1, "down --volumes", "does not answer")
	r.engine.Serve(r)
	r.ok("up")

	r.cli("rm --force " + r.containerOf("db"))
	r.await("db", "has ended", func(s testenv.ServiceStatus) bool { return isFailed(s) || s.State == "stopped" })
}

// runs reports whether a pid is a process's that has not exited.
func runs(pid int) bool {
	argv, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), "cmdline"))
	return len(argv) > 0
}
