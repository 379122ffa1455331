package engines

import (
	"os"
	"path/filepath"
	"strings"

	"devctl/internal/testenv"
)

// example runs examples/containers with nothing on the PATH but Go and one engine's command.
func example(r *rig) {
	r.CopyExample("containers")
	r.Write("devctl.local.toml", "services.front.ports.http = @P0@")
	tools := r.TempDir()
	for _, program := range []string{"go", r.engine.Kind} {
		testenv.Must(r.T, os.Symlink(testenv.Program(r, program), filepath.Join(tools, program)))
	}
	r.Env = append(r.Env, "PATH="+tools)

	r.ok("run test", "visit 101")
	r.ok("up")
	same(r.T, testenv.Get(r.Port, "/"), "visit 102 of default")
	r.ok("up --instance b --from default")
	same(r.T, testenv.Get(r.Port+100, "/"), "visit 103 of b")

	_, here := r.Start("run", "test")
	_, there := r.Start("run", "test", "--instance", "b")
	for want, result := range map[string]testenv.Result{"visit 103 of default": here(), "visit 104 of b": there()} {
		if result.Code != 0 || !strings.Contains(result.Stdout, want) {
			r.Fatalf("%v\nwant %q", result, want)
		}
	}

	r.Write("cmd/visits/main.go", strings.Replace(r.Read("cmd/visits/main.go"), "visit %s", "call %s", 1))
	r.ok("up --instance b", "its image")
	same(r.T, testenv.Get(r.Port+100, "/"), "call 105 of b")
}
