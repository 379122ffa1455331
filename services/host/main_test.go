package host

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"devctl/internal/testenv"
	"devctl/services"
	"devctl/services/keeper"
	"devctl/services/logs"
	"devctl/shell"
	"devctl/slots"
	"devctl/sys/proc"
)

// TestMain lets the test binary play the keeper, and a service.
func TestMain(m *testing.M) {
	switch os.Args[min(1, len(os.Args)-1)] {
	case "__" + keeper.Role:
		syscall.Exit(keeper.Main()) // os.Exit would linger for the race detector
	case "listen":
		listenOnFirstFree(os.Args[2], os.Args[3:])
	}
	os.Exit(m.Run())
}

// listenOnFirstFree begins once the file gate exists, and never returns.
func listenOnFirstFree(gate string, numbers []string) {
	testenv.Await(func() bool { _, err := os.Stat(gate); return err == nil })
	for _, number := range numbers {
		if listener, err := net.Listen("tcp", "127.0.0.1:"+number); err == nil {
			fmt.Println("listening")
			for {
				if conn, err := listener.Accept(); err == nil {
					conn.Close()
				}
			}
		}
	}
	syscall.Exit(1)
}

// A rig is a stack with one service, whose processes are real.
type rig struct {
	*testing.T
	*Host
	spec *services.Spec
	port int
}

func newRig(t *testing.T) *rig {
	if runtime.GOOS == "windows" {
		t.Skip("its scripts and signals are Unix's")
	}
	t.Parallel()
	stack, err := slots.Identify(t.TempDir(), t.TempDir(), "")
	testenv.Must(t, err)
	testenv.Must(t, stack.Create())
	self, err := os.Executable()
	testenv.Must(t, err)
	return &rig{T: t, Host: New(stack, "api", Options{}), port: testenv.Ports(t, 1), spec: &services.Spec{
		Name: "api", Dir: stack.Root, Env: append(os.Environ(), "SELF="+self), Shutdown: services.Shutdown{Grace: time.Minute},
	}}
}

// serve makes the service listen, once the file gate exists, on its port or else the next.
func (r *rig) serve(gate string) {
	r.spec.Ports, r.spec.Check.Port = map[string]int{"http": r.port}, "http"
	r.spec.Command.Script = fmt.Sprintf(`"$SELF" listen %s %d %d; true`, gate, r.port, r.port+1)
}

func (r *rig) tryLaunch(ctx context.Context) (services.Process, error) {
	process, err := r.Launch(ctx, r.spec, func(string) {})
	if err == nil {
		r.Cleanup(func() {
			process.Stop(true)
			process.Wait()
			process.Release()
		})
	}
	return process, err
}

// launch runs a script or, for "", the command that the spec has.
func (r *rig) launch(script string) services.Process {
	r.Helper()
	if script != "" {
		r.spec.Command = shell.Command{Script: script}
	}
	process, err := r.tryLaunch(r.Context())
	testenv.Must(r, err)
	return process
}

func (r *rig) log() (text string) {
	_ = keeper.Logs(r.site.Stack).Read(context.Background(), logs.Query{Last: -1}, func(line logs.Line) error {
		text += string(line.Text) + "\n"
		return nil
	})
	return text
}

// stranger listens on the service's port, from outside the service.
func (r *rig) stranger(host string) net.Listener {
	r.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(r.port)))
	if err != nil && host == "::1" {
		r.Skip("needs IPv6")
	}
	testenv.Must(r, err)
	r.Cleanup(func() { listener.Close() })
	return listener
}

// dismiss returns once a stranger has gone. A child that another test is starting holds its socket until then.
func (r *rig) dismiss(stranger net.Listener) {
	r.Helper()
	stranger.Close()
	testenv.Eventually(r, "the stranger has gone", func() bool { return !testenv.Listening(r.port) })
}

// start runs a program outside the service.
func (r *rig) start(cmd *exec.Cmd) proc.ID {
	r.Helper()
	testenv.Must(r, cmd.Start())
	r.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	id, err := proc.Identify(cmd.Process.Pid)
	testenv.Must(r, err)
	return id
}

// copyOfSelf returns the test binary under another name.
func (r *rig) copyOfSelf(name string) string {
	r.Helper()
	self, err := os.Executable()
	testenv.Must(r, err)
	path := r.TempDir() + "/" + name
	testenv.Must(r, exec.Command("cp", self, path).Run()) // a file written here could be open in a fork
	return path
}

func (r *rig) awaitPass(process services.Process) {
	r.Helper()
	testenv.Eventually(r, "a check passes", func() bool { return process.Check(r.Context()) == nil })
}
