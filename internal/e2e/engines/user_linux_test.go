package engines

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"devctl/internal/testenv"
)

// anotherUser runs devctl as a user who may use the engine's socket, as one in
// the docker group does, and so can't signal a container when the engine is away.
func anotherUser(r *rig) {
	const nobody = 65534
	r.config(server + "shutdown.grace_seconds = 0.2")
	base := filepath.Dir(r.Home)
	testenv.Must(r.T, os.Chown(base, nobody, nobody))
	admit := func() {
		r.engine.Serve(r)
		testenv.Must(r.T, os.Chown(r.engine.Socket, nobody, nobody))
	}
	for _, dir := range []string{filepath.Dir(base), testenv.Bin(r), filepath.Dir(r.engine.Socket)} {
		testenv.Must(r.T, os.Chmod(dir, 0o711))
	}
	says := func(code int, command string, parts ...string) {
		r.Helper()
		cmd := r.Command(strings.Fields(command)...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		output, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != code {
			r.Fatalf("devctl %s: %v, want exit code %d\n%s", command, err, code, output)
		}
		testenv.Has(r.T, string(output), parts...)
	}
	r.Cleanup(func() {
		admit()
		says(0, "down")
		testenv.Must(r.T, os.RemoveAll(r.Home))
	})
	admit()
	says(0, "up")
	same(r.T, testenv.Get(r.Port, "/"), "db of default")

	r.engine.Kill()
	r.killRole("keeper")
	says(1, "stop", "cannot stop db", "still runs")
	says(1, "down", "still runs")
	checkout := r.Dir
	r.Dir = checkout + ".moved"
	testenv.Must(r.T, os.Rename(checkout, r.Dir))
	says(1, "instances prune", "still runs", "keeps its slot")
	says(0, "instances --json", `"slot": 0`)
	testenv.Must(r.T, os.Rename(r.Dir, checkout))
	r.Dir = checkout
	admit()
	says(0, "up")
	same(r.T, testenv.Get(r.Port, "/"), "db of default")
}
