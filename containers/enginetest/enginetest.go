// Package enginetest gives a test a real Podman and a real Docker of its own.
package enginetest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"devctl/internal/testenv"
	"devctl/sys/statefile"
)

// Engine is a running engine, with storage that is deleted after the test.
type Engine struct {
	Kind string // "podman" or "docker"
	// Env holds the variables that lead devctl and the engine's CLI to this
	// engine, and away from all others. Append it to a whole environment.
	Env []string
	// Image holds busybox, with its commands in /bin, and no default command.
	Image string
	// Socket is where the engine listens.
	Socket string

	dir      string
	lane     int
	settings []string // Env, without the variable that names Socket
	serve    []string // the server's command line
	server   *daemon
	adjust   func(*exec.Cmd) // if set, for each of the engine's commands
}

// Each runs test against Podman, then Docker. Starting one takes a second or two.
func Each(t *testing.T, test func(t *testing.T, e *Engine)) {
	t.Helper()
	for _, kind := range []string{"podman", "docker"} {
		t.Run(kind, func(t *testing.T) { test(t, Start(t, kind)) })
	}
}

// Start returns an engine of one kind, which lasts until the end of the test.
func Start(t testing.TB, kind string) *Engine {
	t.Helper()
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		testenv.Missing(t, "root on Linux, to start "+kind)
	}
	testenv.Program(t, kind)
	busybox := testenv.Program(t, "busybox")

	lane := takeLane(t, kind)
	e := newEngine(t, kind, lane)
	if kind == "podman" {
		e.startPodman(t)
	} else {
		e.startDocker(t)
	}
	e.importBusybox(t, busybox)
	return e
}

// lanes is how many engines of a kind may run on the machine at once.
const lanes = 4

// takeLane gives a number that no other engine of the kind has, in any process. It
// keeps their bridges and subnets apart.
func takeLane(t testing.TB, kind string) int {
	t.Helper()
	for lane := 0; ; lane++ {
		ctx, giveUp := context.WithCancel(context.Background())
		waiting := giveUp
		if lane == lanes-1 {
			waiting = nil
		}
		unlock, err := statefile.Lock(ctx, "/run/devctl-enginetest/"+kind+strings.Repeat("+", lane), waiting)
		taken := ctx.Err() != nil
		giveUp()
		if err == nil || !taken {
			must(t, err)
			t.Cleanup(unlock)
			return lane
		}
	}
}

// newEngine returns one with its folder and settings, and nothing running.
func newEngine(t testing.TB, kind string, lane int) *Engine {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "engine") // short, for the sockets' sake
	must(t, err)
	e := &Engine{Kind: kind, Image: "localhost/busybox:test", Socket: filepath.Join(dir, "api.sock"), dir: dir, lane: lane}
	t.Cleanup(func() { sweep(t, dir) })
	e.settings = []string{
		"CONTAINER_HOST=", "DOCKER_DEFAULT_PLATFORM=", "DOCKER_HOST=", "DOCKER_CONTEXT=", "DOCKER_TLS_VERIFY=",
		"DEVCTL_ENGINE_SOCKETS=" + e.path("no-sockets"),
		"DOCKER_CONFIG=" + e.path("docker-config"),
		"REGISTRY_AUTH_FILE=" + e.write(t, "auth.json", "{}"),
	}
	e.configurePodman(t) // even beside Docker, lest a test start the machine's
	return e
}

// Unserved is Env without the variable that names the engine's socket. Given
// it, devctl starts a service of its own on a Podman engine's storage.
func (e *Engine) Unserved() []string { return e.settings }

// CLI runs the engine's own command, and returns its trimmed standard output.
func (e *Engine) CLI(t testing.TB, args ...string) string {
	t.Helper()
	return e.cli(t, nil, args...)
}

func (e *Engine) cli(t testing.TB, stdin io.Reader, args ...string) string {
	t.Helper()
	output, err := e.run(stdin, args...)
	must(t, err)
	return output
}

func (e *Engine) run(stdin io.Reader, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, e.Kind, args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = e.dir, e.Environment(), stdin, &stderr
	if e.adjust != nil {
		e.adjust(cmd)
	}
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", e.Kind, strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(output)), nil
}

// Environment is all of one for the engine's own programs. Podman takes even an empty
// CONTAINER_HOST for an order to be a client, and works without its service.
func (e *Engine) Environment() (env []string) {
	for _, entry := range append(os.Environ(), e.Env...) {
		if !strings.HasPrefix(entry, "CONTAINER_HOST=") && !strings.HasPrefix(entry, "CONTAINER_CONNECTION=") {
			env = append(env, entry)
		}
	}
	return env
}

// Import makes an image from a folder. Each change is a line of a Dockerfile, such as `CMD ["/app"]`.
func (e *Engine) Import(t testing.TB, name, dir string, changes ...string) {
	t.Helper()
	args := []string{"import"}
	for _, change := range changes {
		args = append(args, "--change", change)
	}
	e.cli(t, bytes.NewReader(pack(t, dir)), append(args, "-", name)...)
}

// Root returns the folder that Image is made from, for Import to make others like it.
func (e *Engine) Root() string { return e.path("busybox") }

func (e *Engine) importBusybox(t testing.TB, busybox string) {
	t.Helper()
	program, err := os.ReadFile(busybox)
	must(t, err)
	commands, err := exec.Command(busybox, "--list").Output()
	must(t, err)
	bin := filepath.Join(e.Root(), "bin")
	must(t, os.MkdirAll(bin, 0o755))
	must(t, os.Mkdir(filepath.Join(e.Root(), "tmp"), 0o755))
	must(t, os.Chmod(filepath.Join(e.Root(), "tmp"), 0o777|os.ModeSticky))
	must(t, os.WriteFile(filepath.Join(bin, "busybox"), program, 0o755))
	for command := range strings.FieldsSeq(string(commands)) {
		if command != "busybox" {
			must(t, os.Symlink("busybox", filepath.Join(bin, command)))
		}
	}
	e.Import(t, e.Image, e.Root(), "ENV PATH=/bin")
}

// Kill ends the engine's server as a crash would. Its containers run on.
func (e *Engine) Kill() { e.server.stop(os.Kill) }

// Serve starts the engine's server, unless it is running.
func (e *Engine) Serve(t testing.TB) {
	t.Helper()
	if e.server != nil && !e.server.ended() {
		return
	}
	e.server = e.spawn(t, e.Socket, e.serve...)
	if e.Kind == "docker" { // it listens long before it answers
		e.CLI(t, "version")
	}
}

// A daemon is a server that the test has started.
type daemon struct {
	process *os.Process
	done    chan struct{}
}

func (e *Engine) spawn(t testing.TB, socket string, argv ...string) *daemon {
	t.Helper()
	log, err := os.Create(socket + ".log")
	must(t, err)
	defer log.Close()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = e.dir, e.Environment(), log, log
	endWithParent(cmd)
	must(t, cmd.Start())
	d := &daemon{cmd.Process, make(chan struct{})}
	go func() {
		_ = cmd.Wait() // it ends by a signal
		close(d.done)
	}()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(5 * time.Millisecond) {
		if conn, err := net.Dial("unix", socket); err == nil {
			conn.Close()
			return d
		}
		if d.ended() || time.Now().After(deadline) {
			d.stop(os.Kill)
			said, _ := os.ReadFile(log.Name())
			t.Fatalf("%s did not start:\n%s", argv[0], said)
		}
	}
}

func (d *daemon) ended() bool {
	select {
	case <-d.done:
		return true
	default:
		return false
	}
}

func (d *daemon) stop(signal os.Signal) {
	_ = d.process.Signal(signal) // it may have ended
	select {
	case <-d.done:
	case <-time.After(20 * time.Second):
		d.stop(os.Kill)
	}
}

func (e *Engine) path(name string) string { return filepath.Join(e.dir, name) }

// write makes a file in the engine's folder, for which DIR stands in text. LANE is its lane.
func (e *Engine) write(t testing.TB, name, text string) string {
	t.Helper()
	must(t, os.WriteFile(e.path(name), []byte(strings.NewReplacer("DIR", e.dir, "LANE", strconv.Itoa(e.lane)).Replace(text)), 0o600))
	return e.path(name)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
