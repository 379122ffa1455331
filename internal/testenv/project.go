package testenv

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A Project is a checkout with a DEVCTL_HOME and ports of its own, for the real
// binary to work on. When the test ends its stacks are taken down, and any process
// that is left, crash or data race fails the test.
type Project struct {
	Dir, Home  string
	Port       int                  // the first of nine
	Env        []string             // has devctl and fixture on its PATH
	Attributes *syscall.SysProcAttr // for each devctl, such as another user; may be nil
	t          testing.TB
}

// NewProject makes a project with ports for slots 0 to 3, and unless config is "",
// a devctl.toml.
func NewProject(t testing.TB, config string) *Project {
	t.Helper()
	return NewProjectWithSlots(t, config, 4)
}

// NewProjectWithSlots is NewProject for a test that has more stacks.
func NewProjectWithSlots(t testing.TB, config string, slots int) *Project {
	t.Helper()
	base, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	p := &Project{Dir: filepath.Join(base, "project"), Home: filepath.Join(base, "home"), Port: Ports(t, slots), t: t}
	p.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "DEVCTL_") || strings.HasPrefix(pair, "NO_COLOR=") || strings.HasPrefix(pair, "GITHUB_ACTIONS=")
	})
	p.Env = append(p.Env,
		"DEVCTL_HOME="+p.Home,
		"CGO_ENABLED=0", // so that an example is built from the packages that devctl was
		"PATH="+Bin(t)+string(os.PathListSeparator)+os.Getenv("PATH"),
		"GORACE=atexit_sleep_ms=0 log_path="+filepath.Join(base, "race"),
	)
	if err := os.Mkdir(p.Dir, 0o755); err != nil {
		t.Fatal(err)
	}
	if config != "" {
		p.Write("devctl.toml", config)
	}
	t.Cleanup(p.clean)
	return p
}

// Expand replaces @P0@ to @P8@ with the project's ports, and @P0+100@ and so on
// with what they are in slots 1 to 3.
func (p *Project) Expand(text string) string {
	for i := range laneWidth - 1 {
		text = strings.ReplaceAll(text, "@P"+strconv.Itoa(i)+"@", strconv.Itoa(p.Port+i))
		for shift := 100; shift <= 300; shift += 100 {
			text = strings.ReplaceAll(text, "@P"+strconv.Itoa(i)+"+"+strconv.Itoa(shift)+"@", strconv.Itoa(p.Port+i+shift))
		}
	}
	return text
}

// Write saves a file in the checkout, expanded, by a rename as editors do.
func (p *Project) Write(name, text string) {
	p.t.Helper()
	path, draft := filepath.Join(p.Dir, name), filepath.Join(filepath.Dir(p.Home), "draft")
	err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(draft, []byte(p.Expand(text)), 0o644))
	Must(p.t, err)
	// Windows replaces no file that is open, as one is while a watch's build reads it.
	Await(func() bool { err = os.Rename(draft, path); return err == nil || runtime.GOOS != "windows" })
	Must(p.t, err)
}

// Read returns a file of the checkout, or "" if there is none.
func (p *Project) Read(name string) string {
	text, _ := os.ReadFile(filepath.Join(p.Dir, name))
	return string(text)
}

// AwaitFile waits until a file of the checkout has some text in it.
func (p *Project) AwaitFile(name, text string) {
	p.t.Helper()
	Eventually(p.t, fmt.Sprintf("%s has %q", name, text), func() bool { return strings.Contains(p.Read(name), text) })
}

// CopyExample fills the checkout from a folder of examples/.
func (p *Project) CopyExample(name string) {
	p.t.Helper()
	Must(p.t, os.CopyFS(p.Dir, os.DirFS(filepath.Join(Root(), "examples", name))))
}

// Git runs git in the checkout, free of the user's settings.
func (p *Project) Git(args ...string) {
	p.t.Helper()
	cmd := exec.Command(Program(p.t, "git"), append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = p.Dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	if output, err := cmd.CombinedOutput(); err != nil {
		p.t.Fatalf("git %q: %v\n%s", args, err, output)
	}
}

// Command returns devctl with some arguments, not yet started.
func (p *Project) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(binDir, "devctl"), args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = p.Dir, p.Env, p.Attributes
	return cmd
}

// A Result is how a command went.
type Result struct {
	Code           int // -1 if a signal killed it
	Stdout, Stderr string
}

func (r Result) String() string {
	return "exit code " + strconv.Itoa(r.Code) + "\nstdout:\n" + r.Stdout + "stderr:\n" + r.Stderr
}

// Start starts devctl. Its wait may be called on any goroutine, and kills it once
// Patience has run out.
func (p *Project) Start(args ...string) (process *os.Process, wait func() Result) {
	p.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := p.Command(args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { _ = cmd.Process.Kill() })
	return cmd.Process, func() Result {
		defer time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait() // the code says how it ended
		return Result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	}
}

// Run runs devctl to its end.
func (p *Project) Run(args ...string) Result {
	p.t.Helper()
	_, wait := p.Start(args...)
	return wait()
}

// OK runs devctl, which must succeed, and returns its stdout.
func (p *Project) OK(args ...string) string {
	p.t.Helper()
	result := p.Run(args...)
	if result.Code != 0 {
		p.t.Fatalf("devctl %q: %v", args, result)
	}
	return result.Stdout
}

// Status is `status --json`, as a script of a user's would read it.
type Status struct {
	Instance struct {
		Name, ID, Root string
		Slot           int
	}
	Supervisor *struct{ PID int }
	Services   []ServiceStatus
}

// ServiceStatus is one of Status's.
type ServiceStatus struct {
	Name, State, Health string
	PID, Restarts       int
	Ports               map[string]int
	RestartRequired     bool   `json:"restart_required"`
	LastError           string `json:"last_error"`
}

// Service finds one by name, or returns the zero value.
func (s Status) Service(name string) ServiceStatus {
	for _, service := range s.Services {
		if service.Name == name {
			return service
		}
	}
	return ServiceStatus{}
}

// Status asks for it, with flags such as --instance.
func (p *Project) Status(flags ...string) (status Status) {
	p.t.Helper()
	if err := json.Unmarshal([]byte(p.OK(append([]string{"status", "--json"}, flags...)...)), &status); err != nil {
		p.t.Fatal(err)
	}
	return status
}
