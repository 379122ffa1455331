package proc_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"devctl/sys/proc"
)

// TestMain lets the test binary play the other processes.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		play(os.Args[1], os.Args[2:])
		syscall.Exit(0) // os.Exit would linger for the race detector
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func command(args ...string) *exec.Cmd { return exec.Command(must(os.Executable()), args...) }

func play(role string, args []string) {
	spawn := func(cmd *exec.Cmd) {
		cmd.Stdout = os.Stdout
		must(0, cmd.Start())
	}
	switch role {
	case "idle", "__idle":
		fmt.Println(os.Getpid())
		if len(args) > 0 {
			spawn(command(args...))
		}
		time.Sleep(time.Hour)
	case "daemon":
		fmt.Println(os.Getpid())
		_, _ = io.Copy(io.Discard, os.Stdin)
		spawn(must(proc.Daemon(os.Environ(), "idle", args...)))
		time.Sleep(time.Hour)
	case "leave":
		cmd := command(args...)
		if runtime.GOOS != "windows" { // where it would leave the job
			proc.Detach(cmd)
		}
		spawn(cmd)
	case "shed":
		fmt.Println(os.Getpid())
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Clearenv()
		play("leave", args)
	case "hop": // a process that never keeps its pid for long
		if n := must(strconv.Atoi(args[0])); n > 0 {
			spawn(command("hop", strconv.Itoa(n-1)))
		}
	case "end":
		fmt.Println(must(proc.EndLeftovers(context.Background(), args[0])))
	case "keep":
		keep(args)
	}
}

// keep runs a program in a Container, and then obeys one line of stdin.
func keep(args []string) {
	container := must(proc.Contain())
	fmt.Println(container.Empty())
	var tree proc.Tree
	cmd := command(args...)
	null := must(os.Open(os.DevNull))
	child := must(tree.Start(proc.Program{Path: cmd.Path, Args: cmd.Args, Env: os.Environ(), Stdio: [3]*os.File{null, os.Stdout, os.Stderr}}))
	status := child.Wait()
	order, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	fmt.Println(status, container.Empty())
	if order == "kill\n" {
		must(0, container.KillAll(context.Background()))
	} else {
		must(0, container.WaitEmpty(context.Background()))
	}
	fmt.Println(container.Empty())
}

type actor struct {
	t     *testing.T
	stdin io.WriteCloser
	lines *bufio.Scanner
}

func start(t *testing.T, cmd *exec.Cmd) actor {
	reader, writer, err := os.Pipe()
	must(0, err)
	defer writer.Close()
	cmd.Stdout, cmd.Stderr = writer, writer
	a := actor{t, must(cmd.StdinPipe()), bufio.NewScanner(reader)}
	must(0, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait(); reader.Close() })
	return a
}

func (a actor) line() string {
	a.lines.Scan()
	return a.lines.Text()
}

func (a actor) says(want string) {
	a.t.Helper()
	if got := a.line(); got != want {
		a.t.Fatalf("got %q, want %q", got, want)
	}
}

func (a actor) process() proc.ID {
	id := must(proc.Identify(must(strconv.Atoi(a.line()))))
	a.t.Cleanup(func() { _ = id.Kill(); _ = id.Wait(context.Background()) })
	return id
}

// tempDir is t.TempDir, whose cleanup fails under Wine.
func tempDir(t *testing.T) string {
	dir := must(os.MkdirTemp("", "proc"))
	t.Cleanup(func() {
		for _, path := range append(must(filepath.Glob(filepath.Join(dir, "*"))), dir) {
			_ = os.Remove(path)
		}
	})
	return dir
}

func TestIdentity(t *testing.T) {
	id := start(t, command("idle")).process()
	recycled := proc.ID{PID: id.PID, Start: id.Start + "1"}
	for _, stranger := range []proc.ID{recycled, {}, {PID: id.PID}, {PID: -1}} {
		if stranger.Alive() || stranger.Kill() != nil || stranger.Wait(t.Context()) != nil {
			t.Errorf("%v is taken for a process", stranger)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := id.Wait(ctx); !errors.Is(err, context.DeadlineExceeded) || !id.Alive() || !proc.Self().Alive() {
		t.Fatalf("Wait gave %v; alive: %v", err, id.Alive())
	}
	waited := make(chan error)
	go func() { waited <- id.Wait(t.Context()) }()
	if err := errors.Join(id.Kill(), <-waited); err != nil || id.Alive() { // a zombie, until the cleanup
		t.Errorf("got %v; alive: %v", err, id.Alive())
	}
}

func TestTreeQueries(t *testing.T) {
	a := start(t, command("idle", "idle", "needle", strconv.Itoa(os.Getpid())))
	parent, child := a.process(), a.process()
	if !child.Descends(parent) || !child.Descends(proc.Self()) || !child.Descends(child) || parent.Descends(child) {
		t.Error("Descends is wrong")
	}
	matches := must(proc.Find(regexp.MustCompile(fmt.Sprintf(" idle idle needle %d$", os.Getpid()))))
	if len(matches) != 1 || matches[0].ID != parent || matches[0].Command != proc.CommandLine(parent.PID) {
		t.Errorf("found %v", matches)
	}
	if proc.TreeUsage(parent).Memory == 0 || proc.TreeUsage(proc.ID{PID: parent.PID}) != (proc.Usage{}) {
		t.Errorf("usage is %v", proc.TreeUsage(parent))
	}
}

func TestContainerKillsOrphans(t *testing.T) {
	a := start(t, command("keep", "leave", "idle", "leave", "idle"))
	a.says("true")
	first, second := a.process(), a.process()
	fmt.Fprintln(a.stdin, "kill")
	a.says("0 false")
	a.says("true")
	if first.Alive() || second.Alive() {
		t.Error("an orphan is alive")
	}
}

func TestContainerCatchesAForkLoop(t *testing.T) {
	a := start(t, command("keep", "hop", "5000"))
	a.says("true")
	fmt.Fprintln(a.stdin, "kill")
	a.says("0 false")
	a.says("true")
	a.says("") // nothing holds the pipe any more
}

func TestContainerWaitsForOrphans(t *testing.T) {
	a := start(t, command("keep", "leave", "idle"))
	a.says("true")
	orphan := a.process()
	fmt.Fprintln(a.stdin, "wait")
	a.says("0 false")
	must(0, orphan.Kill())
	a.says("true")
}

func TestContainerSparesDaemons(t *testing.T) {
	a := start(t, command("keep", "leave", "daemon", "idle"))
	a.says("true")
	caller, daemon, service := a.process(), a.process(), a.process()
	fmt.Fprintln(a.stdin, "kill")
	a.says("0 false")
	a.says("true")
	if caller.Alive() || !daemon.Alive() || !service.Alive() {
		t.Errorf("alive: %v, %v, %v", caller.Alive(), daemon.Alive(), service.Alive())
	}
}

func TestADaemonsArgumentsAloneProveNothing(t *testing.T) {
	a := start(t, command("keep", "leave", "__idle"))
	a.says("true")
	lookalike := a.process()
	fmt.Fprintln(a.stdin, "kill")
	a.says("0 false")
	a.says("true")
	if lookalike.Alive() {
		t.Error("it was spared")
	}
}

func TestADaemonsChildIsNoDaemon(t *testing.T) {
	args := []string{"leave", "__idle", "idle", "idle", strconv.Itoa(os.Getpid())}
	a := start(t, must(proc.Daemon(os.Environ(), "idle", args...)))
	daemon, heir := a.process(), a.process()
	a.process()
	a.process()
	if found, _ := proc.FindDaemon("idle", args...); found != daemon {
		t.Errorf("found %v, want %v", found, daemon)
	}
	if found, ok := proc.FindDaemon("idle", args[2:]...); ok {
		t.Errorf("found %v; the child is %v", found, heir)
	}
}

func TestDevctlIsKnownByItsExecutable(t *testing.T) {
	if !start(t, command("idle")).process().IsDevctl() {
		t.Error("this executable is taken for another")
	}
	namesake := filepath.Join(tempDir(t), filepath.Base(must(os.Executable())))
	must(0, os.WriteFile(namesake, must(os.ReadFile(must(os.Executable()))), 0o700))
	if start(t, exec.Command(namesake, "idle")).process().IsDevctl() {
		t.Error("another file of the same name is taken for this one")
	}
}

func TestDaemonStartsFromADeletedExecutable(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can")
	}
	path := filepath.Join(tempDir(t), "copy")
	must(0, exec.Command("cp", must(os.Executable()), path).Run())
	a := start(t, exec.Command(path, "daemon"))
	a.process()
	must(0, os.Remove(path))
	a.stdin.Close()
	if got := proc.CommandLine(a.process().PID); got != path+" __idle" {
		t.Errorf("got %q", got)
	}
}

func marked(ledger *proc.Ledger, args ...string) *exec.Cmd {
	cmd := command(args...)
	cmd.Env = append(os.Environ(), ledger.Env())
	return cmd
}

func TestEndLeftovers(t *testing.T) {
	path := filepath.Join(tempDir(t), "ledger")
	ledger := proc.NewLedger(path)
	tree := start(t, command("idle", "idle"))
	recorded, child := tree.process(), tree.process()
	orphan := start(t, marked(ledger, "leave", "idle")).process()
	up := start(t, marked(ledger, "daemon", "idle"))
	up.stdin.Close()
	caller, daemon, service := up.process(), up.process(), up.process()
	other := proc.NewLedger(path + "2")
	defer other.Close()
	bystander := start(t, marked(other, "idle")).process()
	if service.Descends(caller) || !service.Descends(daemon) {
		t.Error("a daemon's tree is taken for its caller's")
	}
	ledger.Add(recorded)
	ledger.Add(proc.Self())
	ledger.Add(proc.ID{PID: bystander.PID, Start: "recycled"})
	content := must(os.ReadFile(path))
	ledger.Close()
	must(0, os.WriteFile(path, append(content, `{"pid":12`...), 0o600)) // torn by the owner's death

	start(t, marked(ledger, "end", path)).says("4")
	for id, want := range map[proc.ID]bool{recorded: false, child: false, orphan: false, caller: false, daemon: true, service: true, bystander: true} {
		if id.Alive() != want {
			t.Errorf("%q alive: %v", proc.CommandLine(id.PID), !want)
		}
	}
	if _, err := os.Stat(path); err == nil {
		t.Error("the ledger is still there")
	}
}

func TestAChildThatWasNeverAddedIsEnded(t *testing.T) {
	path := filepath.Join(tempDir(t), "ledger")
	ledger := proc.NewLedger(path)
	child := start(t, marked(ledger, "idle")).process()
	content := must(os.ReadFile(path))
	ledger.Close() // Windows won't remove an open file
	must(0, os.WriteFile(path, content, 0o600))
	if ended, err := proc.EndLeftovers(t.Context(), path); ended != 1 || err != nil || child.Alive() {
		t.Errorf("got %d, %v; alive: %v", ended, err, child.Alive())
	}
}

func TestADaemonThatShedsItsEnvironmentIsEnded(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can")
	}
	path := filepath.Join(tempDir(t), "ledger")
	ledger := proc.NewLedger(path)
	defer ledger.Close()
	bystander := start(t, command("idle")).process()
	cmd := marked(ledger, "shed", "idle")
	a := start(t, cmd)
	parent := a.process()
	ledger.Add(parent)
	a.stdin.Close()
	daemon := a.process()
	must(0, parent.Wait(t.Context()))
	if got := proc.Claimed(path); len(got) != 1 || got[0] != daemon {
		t.Errorf("it claims %v, want %v", got, daemon)
	}
	if ended, err := proc.EndLeftovers(t.Context(), path); ended != 1 || err != nil || daemon.Alive() || !bystander.Alive() {
		t.Errorf("got %d, %v; alive: %v, %v", ended, err, daemon.Alive(), bystander.Alive())
	}
}

func TestWhatADaemonLeavesIsNotItsCallers(t *testing.T) {
	path := filepath.Join(tempDir(t), "ledger")
	ledger := proc.NewLedger(path)
	defer ledger.Close()
	a := start(t, command("daemon", "idle"))
	caller := a.process()
	ledger.Add(caller)
	a.stdin.Close()
	daemon, child := a.process(), a.process()
	must(0, errors.Join(daemon.Kill(), daemon.Wait(t.Context())))
	if got := proc.Claimed(path); slices.Contains(got, child) || !slices.Contains(got, caller) {
		t.Errorf("it claims %v; the caller is %v", got, caller)
	}
}

func TestLedgerStaysSmall(t *testing.T) {
	path := filepath.Join(tempDir(t), "ledger")
	ledger := proc.NewLedger(path)
	if _, err := os.Stat(path); err == nil {
		t.Error("the file is there before Add")
	}
	ledger.Add(proc.Self())
	for i := range 2000 {
		ledger.Add(proc.ID{PID: 1<<30 + i, Start: "gone"})
	}
	info, text := must(os.Stat(path)), string(must(os.ReadFile(path)))
	if info.Size() > 20<<10 || !strings.Contains(text, proc.Self().Start) || runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Errorf("mode %v:\n%s", info.Mode(), text)
	}
	ledger.Close()
	if ended, err := proc.EndLeftovers(t.Context(), path); ended != 0 || err != nil {
		t.Errorf("with no file, got %d, %v", ended, err)
	}
}

func TestLedgerThatProvesNothing(t *testing.T) {
	id := start(t, command("idle")).process()
	record := fmt.Sprintf("\n{\"pid\":%d,\"start\":%q}\n", id.PID, id.Start)
	for header, refused := range map[string]bool{`{"vers`: false, `{}`: false, `{"version":2}`: true} {
		path := filepath.Join(tempDir(t), "ledger")
		must(0, os.WriteFile(path, []byte(header+record), 0o600))
		ended, err := proc.EndLeftovers(t.Context(), path)
		_, statErr := os.Stat(path)
		if ended != 0 || !id.Alive() || (err != nil) != refused || (statErr == nil) != refused {
			t.Errorf("%s: got %d, %v; file: %v", header, ended, err, statErr)
		}
	}
}
