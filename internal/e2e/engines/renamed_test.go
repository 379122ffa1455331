package engines

import (
	"os"

	"devctl/internal/testenv"
)

// With no `name`, the project is called after its folder, and so changes with it.
func renamedCheckout(r *rig) {
	r.Write("devctl.toml", `services.db = { command = "fixture idle", container = { image = "box", volumes = ["data:/data"] } }`)
	r.ok("up")
	r.sh("db", "echo kept > /data/row")
	testenv.Must(r, os.Rename(r.Dir, r.Dir+"-renamed"))
	r.Dir += "-renamed"
	r.ok("status", "running")
	r.ok("up", "restarted: its checkout's path changed")
	same(r.T, r.sh("db", "cat /data/row"), "kept")
	r.ok("down --volumes", "deleted the stack's data")
	same(r.T, inventory(r.T, r.engine), "")
}
