package engines

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devctl/internal/testenv"
)

func worktreesBuildOneName(r *rig) {
	r.config(`
[tasks.image]
sources = ["Dockerfile", "build.sh"]
command = "sh build.sh"

[tasks.other]
dependencies = ["image"]
command = "true"

[services.api]
dependencies = ["other"]
command = "SERVE"
ports = { http = @P0@ }
container = { image = "localhost/shop", pull = "never" }
`)
	r.Write("build.sh", "unset CONTAINER_HOST; "+r.engine.Kind+" build -q -t localhost/shop . && echo >> builds")
	r.Write("Dockerfile", "FROM box\nENV BUILD=main\n")
	second := filepath.Join(filepath.Dir(r.Dir), "second")
	r.Git("init")
	r.Git("add", ".")
	r.Git("commit", "-m", "first")
	r.Git("worktree", "add", second)
	r.Write("../second/Dockerfile", "FROM box\nENV BUILD=second\n")
	served := func() string { return testenv.Get(r.Port, "/env/BUILD") + " " + testenv.Get(r.Port+100, "/env/BUILD") }

	r.ok("run image")
	r.ok("up -C " + second)
	r.ok("up", "image: up to date")
	same(r.T, served(), "main second")

	r.Write("../second/Dockerfile", "FROM box\nENV BUILD=edited\n")
	r.ok("up -C "+second, "its image")
	r.ok("up", "api: already up")
	r.ok("restart api")
	same(r.T, served(), "main edited")
	same(r.T, r.Read("builds"), "\n")

	// Builds at the same time take turns, so that neither keeps the other's image.
	for dir, build := range map[string]string{".": "main2", "../second": "second2"} {
		r.Write(dir+"/Dockerfile", "FROM box\nENV BUILD="+build+"\n")
		r.Write(dir+"/build.sh", r.Read(dir+"/build.sh")+" && sleep 0.5")
	}
	_, wait := r.Start("up", "-C", second)
	r.ok("up")
	same(r.T, wait().Code, 0)
	same(r.T, served(), "main2 second2")

	// An image that has been removed is built again.
	r.ok("down")
	r.ok("down -C " + second)
	own := func() []string {
		names := strings.Fields(r.cli("images --format {{.Repository}}"))
		return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, "localhost/devctl-build-") })
	}
	for _, name := range own() {
		if strings.Contains(r.cli("inspect --format {{.Config.Env}} "+name), "BUILD=main2") {
			r.cli("rmi " + name)
		}
	}
	testenv.Must(r, os.RemoveAll(second))
	r.ok("up")
	same(r.T, testenv.Get(r.Port, "/env/BUILD"), "main2")
	same(r.T, len(own()), 1) // the worktree's has gone with it
}

func lostHome(r *rig) {
	r.config(`
[services.db]
command = "fixture idle"
container = { image = "box", volumes = ["data:/data"] }
`)
	r.ok("down --volumes", "no data to delete")
	r.ok("up")
	r.ok("down")
	testenv.Must(r, os.RemoveAll(r.Home))

	r.engine.Kill()
	reachable := r.Env
	r.Env = append(r.Env[:len(r.Env):len(r.Env)], "PATH="+onlyOnPath(r, r.engine.Kind))
	testenv.Lacks(r, r.says(1, "down --volumes", "cannot look for the stack's volumes"), "deleted")
	r.Env = reachable
	r.engine.Serve(r)

	r.ok("down --volumes", "deleted the stack's data")
	same(r.T, inventory(r.T, r.engine), "")
}

// onlyOnPath returns a folder that holds one program.
func onlyOnPath(r *rig, program string) string {
	dir := r.TempDir()
	testenv.Must(r, os.Symlink(testenv.Program(r, program), filepath.Join(dir, program)))
	return dir
}
