// Package engines tests container services in the real binary, on a real Podman
// and a real Docker.
package engines

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"devctl/containers/enginetest"
	"devctl/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// TestEngines runs each scenario in a project of its own. They take turns on one
// engine of each kind, since that is slow to start and some of them kill it.
func TestEngines(t *testing.T) {
	scenarios := []struct {
		name string
		run  func(*rig)
	}{
		{"task", taskBootsContainer},
		{"settings", settings},
		{"network", network},
		{"readiness", readiness},
		{"any port", anyPort},
		{"lingering port", lingeringPort},
		{"keys", keys},
		{"mount options", mountOptions},
		{"container task", containerTask},
		{"cached test", cachedTest},
		{"ended task", endedTask},
		{"task terminal", taskTerminal},
		{"build", build},
		{"host services", hostServices},
		{"pull", pull},
		{"host command", hostCommand},
		{"interrupted exec", interruptedExec},
		{"data server", dataServer},
		{"instances", instances},
		{"worktrees build one name", worktreesBuildOneName},
		{"lost home", lostHome},
		{"renamed checkout", renamedCheckout},
		{"seeds", seeds},
		{"killed seed", killedSeed},
		{"from", from},
		{"from a folder", fromFolder},
		{"crashes", crashes},
		{"strangers", strangers},
		{"lost sockets", lostSockets},
		{"outage", outage},
		{"group member", groupMember},
		{"another user", anotherUser},
		{"discovery", discovery},
		{"example", example},
	}
	for _, kind := range []string{"podman", "docker"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			engine := startEngine(t, kind)
			for _, scenario := range scenarios {
				t.Run(scenario.name, func(t *testing.T) {
					// Registered first, so that it looks once the project has been taken down.
					t.Cleanup(func() { same(t, inventory(t, engine), "") })
					scenario.run(newRig(t, engine))
				})
			}
		})
	}
}

// startEngine returns an engine with the image "box", which holds busybox and fixture.
func startEngine(t *testing.T, kind string) *enginetest.Engine {
	engine := enginetest.Start(t, kind)
	addBox(t, engine)
	return engine
}

func addBox(t *testing.T, engine *enginetest.Engine) {
	testenv.Must(t, os.CopyFS(filepath.Join(engine.Root(), "app"), os.DirFS(fixtureAlone(t))))
	engine.Import(t, "box", engine.Root(), "ENV PATH=/bin:/app")
}

// fixtureAlone returns a folder that holds only fixture.
func fixtureAlone(t *testing.T) string {
	program, err := os.ReadFile(filepath.Join(testenv.Bin(t), "fixture"))
	testenv.Must(t, err)
	dir := t.TempDir()
	testenv.Must(t, os.WriteFile(filepath.Join(dir, "fixture"), program, 0o755))
	return dir
}

// inventory lists the containers, networks and volumes that stacks have in an engine.
func inventory(t *testing.T, engine *enginetest.Engine) string {
	t.Helper()
	return strings.Join(engine.Labelled(t, "devctl.stack"), " ")
}

// A rig is a project, and unless engine is nil, the engine that it leads devctl to.
type rig struct {
	*testing.T
	*testenv.Project
	engine *enginetest.Engine
}

func newRig(t *testing.T, engine *enginetest.Engine) *rig {
	r := &rig{t, testenv.NewProject(t, ""), engine}
	if engine != nil {
		r.Env = append(r.Env, engine.Env...)
	}
	return r
}

// config writes devctl.toml, in which SERVE is the command of a server on $PORT.
func (r *rig) config(text string) {
	r.Write("devctl.toml", "name = \"shop\"\n"+strings.ReplaceAll(text, "SERVE", "fixture serve -host 0.0.0.0"))
}

// says runs devctl, which must exit with code and print each of parts.
func (r *rig) says(code int, command string, parts ...string) string {
	r.Helper()
	result := r.Project.Run(strings.Fields(command)...)
	if result.Code != code {
		r.Fatalf("devctl %s: %v\nwant exit code %d", command, result, code)
	}
	testenv.Has(r.T, result.Stdout+result.Stderr, parts...)
	return result.Stdout + result.Stderr
}

func (r *rig) ok(command string, parts ...string) string {
	r.Helper()
	return r.says(0, command, parts...)
}

// sh runs a script in a service's container. service may go on with flags.
func (r *rig) sh(service, script string) string {
	r.Helper()
	return strings.TrimSpace(r.OK(slices.Concat([]string{"exec"}, strings.Fields(service), []string{"--", "sh", "-ec", script})...))
}

func (r *rig) cli(command string) string {
	r.Helper()
	return r.engine.CLI(r, strings.Fields(command)...)
}

// containerOf returns the id of the one container that is labelled as a service's, or "".
func (r *rig) containerOf(service string) string {
	r.Helper()
	return r.cli("ps --all --quiet --no-trunc --filter label=devctl.service=" + service)
}

func (r *rig) await(service, what string, holds func(testenv.ServiceStatus) bool) (last testenv.ServiceStatus) {
	r.Helper()
	if !testenv.Await(func() bool { last = r.Status().Service(service); return holds(last) }) {
		r.Fatalf("waited in vain until %s %s: %+v\n%s", service, what, last, r.OK("logs", service))
	}
	return last
}

func (r *rig) awaitLog(service, text string) {
	r.Helper()
	if !testenv.Await(func() bool { return strings.Contains(r.OK("logs", service), text) }) {
		r.Fatalf("the log of %s never had %q:\n%s", service, text, r.OK("logs", service))
	}
}

// killRole kills the project's one process of a role, such as "keeper".
func (r *rig) killRole(role string) {
	r.Helper()
	found := slices.DeleteFunc(r.Processes(), func(p testenv.Process) bool { return !slices.Contains(p.Args, "__"+role) })
	if len(found) != 1 {
		r.Fatalf("there are %d processes of the role %s", len(found), role)
	}
	r.Kill(found[0].PID)
}

func same[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}
