package shell_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"devctl/internal/testenv"
	"devctl/shell"
	"devctl/sys/proc"
)

const windows = runtime.GOOS == "windows"

// TestMain makes the test binary the external program that scripts call as "$HELPER".
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		helper(os.Args[1], os.Args[2:])
		syscall.Exit(0) // os.Exit would linger for the race detector
	}
	testenv.ResetSignals()
	os.Exit(m.Run())
}

func helper(role string, args []string) {
	switch role {
	case "args":
		fmt.Printf("%q\n", args)
	case "getenv":
		fmt.Println(os.Getenv(args[0]))
	case "exit":
		code, _ := strconv.Atoi(args[0])
		os.Exit(code)
	case "print":
		fmt.Print(args[0])
		fmt.Fprint(os.Stderr, args[1])
	case "write":
		if _, err := os.OpenFile(args[0], os.O_WRONLY, 0); err != nil {
			os.Exit(1)
		}
	case "flood":
		for {
			fmt.Println("more")
		}
	case "stubborn":
		signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT)
		fallthrough
	case "idle":
		fmt.Println(os.Getpid())
		time.Sleep(time.Hour)
	case "graceful": // reports each signal after its arguments, and ends with its stdin
		signals := make(chan os.Signal, 8)
		signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
		fmt.Println(os.Getpid())
		go func() {
			for sig := range signals {
				fmt.Println(strings.Join(args, "") + sig.String())
			}
		}()
		_, _ = io.Copy(io.Discard, os.Stdin)
	case "leave", "detach": // starts another role and exits
		child := exec.Command(self(), args...)
		child.Stdin, child.Stdout = os.Stdin, os.Stdout
		if role == "detach" && !windows {
			proc.Detach(child)
		}
		if child.Start() != nil {
			os.Exit(1)
		}
	case "keep":
		keep(args[0], args[1] == "true")
	case "parent", "supervise":
		child := exec.Command(self(), args...)
		child.Stdin, child.Stdout = os.Stdin, os.Stdout
		if role == "supervise" {
			fmt.Println(os.Getpid())
			proc.Detach(child)
		}
		signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM)
		_ = child.Run()
	}
}

// keep runs a script in a container. At each HUP it takes the next step of stopping it.
func keep(text string, foreground bool) {
	steps := make(chan os.Signal, 1)
	signal.Notify(steps, syscall.SIGHUP)
	container, err := proc.Contain()
	if err != nil {
		panic(err)
	}
	p, err := shell.Start(shell.Job{Command: shell.Command{Script: text}, Env: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Foreground: foreground})
	if err != nil {
		panic(err)
	}
	<-steps
	p.Signal(syscall.SIGTERM, false)
	p.SignalStrays(container, syscall.SIGTERM)
	fmt.Println("asked")
	<-steps
	p.Wait()
	p.SignalStrays(container, syscall.SIGTERM)
	fmt.Println("swept")
	_ = container.WaitEmpty(context.Background())
}

func self() string {
	path, _ := os.Executable()
	return path
}

// tempDir is t.TempDir, whose cleanup fails under Wine.
func tempDir(t testing.TB) string {
	dir, err := os.MkdirTemp("", "shell test")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_, _ = shell.Run(context.Background(), shell.Job{Command: shell.Command{Argv: []string{"rm", "-rf", dir}}})
	})
	return dir
}

func writeFile(t *testing.T, dir, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}

func script(t testing.TB, text string) shell.Job {
	return shell.Job{
		Name:    "job",
		Command: shell.Command{Script: text},
		Dir:     tempDir(t),
		Env:     append(os.Environ(), "HELPER="+self()),
	}
}

type result struct {
	stdout, stderr string
	status         int
}

// patience bounds what should end by itself, so that a hang names its test.
const patience = 2 * time.Minute

func run(t *testing.T, job shell.Job) result {
	t.Helper()
	var stdout, stderr strings.Builder
	job.Stdout, job.Stderr = &stdout, &stderr
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	status, err := shell.Run(ctx, job)
	if err != nil {
		t.Fatalf("%s: %v", job.Command, err)
	}
	return result{stdout.String(), stderr.String(), status}
}

func expect(t *testing.T, job shell.Job, stdout string, status int) result {
	t.Helper()
	got := run(t, job)
	if got.stdout != stdout || got.status != status {
		t.Errorf("%s\n got %q, status %d, stderr %q\nwant %q, status %d", job.Command, got.stdout, got.status, got.stderr, stdout, status)
	}
	return got
}

// live is a running job whose stdin and stdout the test holds.
type live struct {
	*shell.Process
	t      *testing.T
	stdin  *os.File
	stdout *os.File
	lines  *bufio.Reader
}

func start(t *testing.T, job shell.Job) *live {
	t.Helper()
	pipe := func() (*os.File, *os.File) {
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { w.Close(); r.Close() })
		return r, w
	}
	l := &live{t: t}
	job.Stdin, l.stdin = pipe()
	reader, writer := pipe()
	l.lines, l.stdout, job.Stdout = bufio.NewReader(reader), writer, writer
	var err error
	if l.Process, err = shell.Start(job); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Kill(); l.Wait() })
	return l
}

func (l *live) line() string {
	l.t.Helper()
	line, err := l.lines.ReadString('\n')
	if err != nil {
		l.t.Fatal(err)
	}
	return strings.TrimSpace(line)
}

// process reads the pid that a helper prints once it is ready.
func (l *live) process() proc.ID {
	l.t.Helper()
	pid, _ := strconv.Atoi(l.line())
	id, err := proc.Identify(pid)
	if err != nil {
		l.t.Fatal(err)
	}
	return id
}

// ends waits for the job, and checks its status and the rest of its output.
func (l *live) ends(status int, rest string) {
	l.t.Helper()
	got := l.Wait()
	l.stdout.Close()
	if text, _ := io.ReadAll(l.lines); got != status || string(text) != rest {
		l.t.Errorf("ended with %d and %q, want %d and %q", got, text, status, rest)
	}
}
