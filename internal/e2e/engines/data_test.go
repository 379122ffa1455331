package engines

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

func instances(r *rig) {
	r.Write("conf/motd", "hello")
	r.config(`
[services.db]
command = "SERVE"
ports = { http = @P0@ }
container = { image = "box", volumes = ["data:/data", "./conf:/conf:ro"], shared_volumes = ["downloads:/shared"] }
`)
	r.ok("up")
	r.ok("up --instance b")
	same(r.T, testenv.Get(r.Port, "/"), "db of default")
	same(r.T, testenv.Get(r.Port+100, "/"), "db of b")
	same(r.T, testenv.Get(r.Port+100, "/env/PORT"), r.Expand("@P0@"))

	same(r.T, r.sh("db", "touch /data/a /shared/s; touch /conf/new 2>/dev/null || cat /conf/motd"), "hello")
	same(r.T, r.sh("db --instance b", "touch /data/b; echo /data/* /shared/*; fixture get http://db:$PORT"), "/data/b /shared/s\ndb of b")

	r.ok("down")
	r.ok("down --volumes --instance b")
	left := strings.Fields(inventory(r.T, r.engine))
	same(r.T, len(left), 1)
	testenv.Has(r.T, left[0], "devctl-shop-default-", "-data")
	r.ok("up")
	same(r.T, r.sh("db", "echo /data/* /shared/*"), "/data/a /shared/s")

	// A checkout that is deleted takes no volume with it, and yet they can be found.
	r.ok("down")
	testenv.Must(r.T, os.RemoveAll(r.Dir))
	r.Dir = r.Home
	r.ok("instances prune")
	same(r.T, inventory(r.T, r.engine), left[0])
	r.ok("instances prune --volumes")
	same(r.T, r.cli("volume ls --quiet"), "downloads")
	r.cli("volume rm downloads")
}

func seeds(r *rig) {
	r.engine.Import(r, "bare", fixtureAlone(r.T))
	r.config(`
[services.bare]
command = "/fixture idle"
container = { image = "bare", volumes = ["files:/files", "copy:/copy"], seed = { files = "./seed", copy = "golden" } }

[services.db]
dependencies = ["bare"]
command = "fixture idle"
container = { image = "box", volumes = ["files:/files", "copy:/copy"] }
`)
	r.says(1, "up", "cannot seed volume files", "does not exist")

	r.Write("seed/base/rows", "first")
	for name, mode := range map[string]os.FileMode{"seed": 0o750, "seed/base": 0o700, "seed/base/rows": 0o640} {
		testenv.Must(r.T, os.Chown(filepath.Join(r.Dir, name), 70, 71))
		testenv.Must(r.T, os.Chmod(filepath.Join(r.Dir, name), mode))
	}
	r.says(1, "up", "cannot seed volume copy", "has a volume of that name")
	r.engine.CLI(r, "run", "--rm", "--network", "none", "--volume", "golden:/g", "box", "sh", "-c", "echo gold > /g/bar; chown 80:81 /g/bar; chmod 600 /g/bar")
	r.ok("up")
	same(r.T, r.sh("db", "stat -c '%u:%g %a' /files /files/base /files/base/rows /copy/bar; cat /copy/bar /files/base/rows"),
		"70:71 750\n70:71 700\n70:71 640\n80:81 600\ngold\nfirst")

	r.Write("seed/base/rows", "second")
	r.ok("restart db")
	same(r.T, r.sh("db", "cat /files/base/rows"), "first")
	r.ok("down --volumes")
	r.cli("volume rm golden")
}

func killedSeed(r *rig) {
	const size = 4 * trapAllowance
	r.Write("seed/rows", strings.Repeat("x", size))
	r.config(`
[services.db]
command = "fixture idle"
container = { image = "box", volumes = ["data:/data"], seed.data = "./seed" }
`)
	r.layTrap().killDuringFill("up", true)
	testenv.Has(r.T, inventory(r.T, r.engine), "-data")
	r.ok("up")
	same(r.T, r.sh("db", "wc -c < /data/rows"), strconv.Itoa(size))
}

// hostData is a host service with a data folder, which a task fills once.
const hostData = `
[services.store]
command = "fixture idle"
health.log = "start"

[tasks.fill]
once = true
command = 'echo $DEVCTL_INSTANCE >> fills; mkdir -p "$DEVCTL_DATA_DIR/rows"; echo "from $DEVCTL_INSTANCE" > "$DEVCTL_DATA_DIR/rows/1"'

[tasks.show]
dependencies = ["fill"]
command = 'cat "$DEVCTL_DATA_DIR/rows/1"'
`

func from(r *rig) {
	trap := r.layTrap()
	r.config(hostData + `
[services.db]
dependencies = ["fill"]
command = "fixture idle"
container = { image = "box", volumes = ["data:/data", "wal:/wal"] }
`)
	r.ok("up db")
	r.sh("db", "head -c "+strconv.Itoa(4*trapAllowance)+" /dev/zero > /data/rows; chown 70:71 /data /data/rows; chmod 700 /data; ln -s ../data/rows /wal/link")
	const survey = "stat -c '%u:%g %a %N' /data /data/rows /wal/link; md5sum /wal/link"
	original := r.sh("db", survey)

	r.ok("up db --instance b --from default", "copying volume data from default")
	same(r.T, r.sh("db --instance b", survey), original)
	same(r.T, r.OK("run", "show", "--instance", "b"), "from default\n")
	same(r.T, r.Read("fills"), "default\n")
	r.sh("db --instance b", "echo changed > /data/rows")

	// With only its volumes left, b still has data to lose.
	r.ok("down --instance b")
	for _, folder := range []string{"data", "once"} {
		testenv.Must(r.T, os.RemoveAll(filepath.Join(r.Home, "stacks", r.Status("--instance", "b").Instance.ID, folder)))
	}
	r.says(1, "up --instance b --from default", "won't overwrite")

	trap.killDuringFill("up db --instance c --from default", false)
	r.says(1, "up db --instance c", "unfinished copy")
	r.ok("up db --instance c --from default")
	same(r.T, r.sh("db --instance c", survey), original)
	same(r.T, r.sh("db", survey), original) // it was frozen for each copy, and for the one that was killed
}

// fromFolder has a server that keeps its data in the checkout, as many Compose files do.
func fromFolder(r *rig) {
	r.config(`
[services.db]
command = "fixture idle"
container = { image = "box", network = "none", volumes = ["./rows:/data:create,default-only"] }
`)
	second := filepath.Join(filepath.Dir(r.Dir), "second")
	r.Git("init")
	r.Git("add", ".")
	r.Git("commit", "-m", "first")
	r.Git("worktree", "add", second)
	r.ok("up")
	r.sh("db", "echo one > /data/row; chown -R 70:71 /data; chmod 700 /data")

	r.ok("up --from default -C "+second, "copying "+filepath.Join(r.Dir, "rows"))
	same(r.T, r.sh("db -C "+second, "stat -c '%u:%g %a' /data /data/row; cat /data/row; echo two > /data/row"), "70:71 700\n70:71 644\none")
	same(r.T, r.Read("rows/row"), "one\n")
	r.says(1, "up --from "+r.Status("-C", second).Instance.ID, "db keeps its data in rows")
	r.ok("down --volumes -C " + second)
}

// TestFromOnTheHost needs no engine.
func TestFromOnTheHost(t *testing.T) {
	r := newRig(t, nil)
	r.config(hostData)
	r.says(2, "up --instance b --from default", "names no one stack")
	r.ok("up")
	r.ok("run fill")
	r.says(2, "up --from default", "this very stack")
	r.ok("stop")

	r.ok("up --instance b --from default")
	same(t, r.OK("run", "show", "--instance", "b"), "from default\n")
	same(t, r.Read("fills"), "default\n")
	r.says(1, "up --instance b --from default", "won't overwrite")
	r.ok("down --instance b")
	r.says(1, "up --instance b --from default", "won't overwrite")

	r.ok("down --volumes --instance b")
	same(t, r.OK("run", "show", "--instance", "b"), "from b\n")
	same(t, r.OK("run", "show"), "from default\n")
}
