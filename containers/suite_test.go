package containers

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"devctl/containers/enginetest"
	"devctl/containers/mounts"
)

// TestEngines runs each scenario on a stack of its own. They share one engine
// of each kind, which is slow to start.
func TestEngines(t *testing.T) {
	scenarios := []struct {
		name string
		run  func(*rig)
	}{
		{"output and status", outputAndStatus},
		{"settings", settings},
		{"signals", signals},
		{"no init program", noInitProgram},
		{"out of memory", outOfMemory},
		{"listening", listening},
		{"network", network},
		{"interfaces in flux", interfacesInFlux},
		{"odd names", oddNames},
		{"exec", execCommands},
		{"exec cut short", execCutShort},
		{"open input", openInput},
		{"capped log", cappedLog},
		{"terminal", terminal},
		{"leftovers and strangers", leftoversAndStrangers},
		{"guest", guest},
		{"failed starts", failedStarts},
		{"removed while followed", removedWhileFollowed},
		{"volumes", volumes},
		{"binds", binds},
		{"seeds", seeds},
		{"concurrent prepare", concurrentPrepare},
		{"broken seeds", brokenSeeds},
		{"torn seeds", tornSeeds},
		{"copy", copyVolumes},
		{"broken copy", brokenCopy},
		{"pull", pull},
		{"rebuilt image", rebuiltImage},
		{"discovery", discovery},
		{"slow reader", slowReader},
		{"engine away", engineAway},
		{"engine restart", engineRestart},
	}
	for _, kind := range []string{Podman, Docker} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			real := enginetest.Start(t, kind)
			for _, scenario := range scenarios {
				t.Run(scenario.name, func(t *testing.T) { scenario.run(newRig(t, real)) })
			}
			if kind == Podman {
				t.Run("private service", func(t *testing.T) { privateService(newRig(t, real)) })
			}
		})
	}
}

// A rig is one stack on a real engine.
type rig struct {
	*testing.T
	real   *enginetest.Engine
	engine *Engine
	ctx    context.Context
	owner  Owner
	state  string
}

func newRig(t *testing.T, real *enginetest.Engine) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	engine, err := Connect(ctx, real.Kind, real.Env, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return (&rig{T: t, real: real, engine: engine, ctx: ctx, owner: Owner{Project: "My Shop", Home: t.TempDir()}}).instance("default")
}

// instance returns another stack of the same project.
func (r *rig) instance(name string) *rig {
	other := *r
	other.owner.Instance, other.owner.StackID, other.state = name, digest(name)[:12], r.TempDir()
	r.Cleanup(func() { r.ok(r.engine.Down(context.Background(), other.owner, true)) })
	return &other
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) fails(err error, want string) {
	r.Helper()
	wantError(r.T, err, want)
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want one with %q", err, want)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}

func (r *rig) spec(service, script string, list ...mounts.Mount) Spec {
	return Spec{Owner: r.owner, Service: service, Image: r.real.Image, Command: []string{"sh", "-ec", script}, Mounts: list}
}

func (r *rig) prepare(spec Spec) error {
	_, err := r.engine.Prepare(r.ctx, spec, r.real.Env, r.state, nil)
	return err
}

func (r *rig) start(spec Spec) *Container {
	r.Helper()
	spec, err := r.engine.Prepare(r.ctx, spec, r.real.Env, r.state, nil)
	r.ok(err)
	c, err := r.engine.Start(r.ctx, spec)
	r.ok(err)
	return c
}

// run returns the output of a container that must succeed.
func (r *rig) run(spec Spec) string {
	r.Helper()
	var output bytes.Buffer
	c := r.start(spec)
	status, err := c.Follow(r.ctx, &output, &output)
	if status != 0 || err != nil {
		r.Fatalf("status %d, error %v, output:\n%s", status, err, &output)
	}
	r.ok(c.Remove(r.ctx))
	return output.String()
}

// exec returns the output of a script that must succeed in a running container.
func (r *rig) exec(c *Container, script string) string {
	r.Helper()
	var output bytes.Buffer
	status, err := c.Exec(r.ctx, ExecOptions{Argv: []string{"sh", "-ec", script}, Stdout: &output, Stderr: &output})
	if status != 0 || err != nil {
		r.Fatalf("status %d, error %v, output:\n%s", status, err, &output)
	}
	return output.String()
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for !holds() {
		if pause(r.ctx, 5*time.Millisecond) != nil {
			r.Fatalf("never saw %s", what)
		}
	}
}

// inventory lists what the engine holds with the stack's name in it, that part cut off.
func (r *rig) inventory() string {
	r.Helper()
	var found []string
	for kind, args := range map[string][]string{
		"container": {"ps", "--all", "--format", "{{.Names}}"},
		"network":   {"network", "ls", "--format", "{{.Name}}"},
		"volume":    {"volume", "ls", "--quiet"},
	} {
		for name := range strings.FieldsSeq(r.real.CLI(r, args...)) {
			if rest, ours := strings.CutPrefix(name, r.owner.name()); ours {
				found = append(found, kind+rest)
			}
		}
	}
	slices.Sort(found)
	return strings.Join(found, " ")
}

// A watch is a Follow in the background.
type watch struct {
	stdout, stderr lockedBuffer
	done           chan struct{}
	status         int
	err            error
}

func (r *rig) watch(c *Container) *watch {
	w := &watch{done: make(chan struct{})}
	go func() {
		defer close(w.done)
		w.status, w.err = c.Follow(r.ctx, &w.stdout, &w.stderr)
	}()
	return w
}

func (r *rig) sees(w *watch, text string) {
	r.Helper()
	r.eventually(text, func() bool { return strings.Contains(w.stdout.String(), text) })
}

func (r *rig) exits(w *watch, status int) {
	r.Helper()
	<-w.done
	r.ok(w.err)
	equal(r, w.status, status)
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

func writeFile(t testing.TB, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// shortDir is a temporary folder that leaves room for a socket's name.
func shortDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "s")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}
