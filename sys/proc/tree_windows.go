package proc

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Detach sets cmd up to outlive its parent, its console and its job. It gets
// a hidden console of its own, through which it can send console breaks.
func Detach(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.CreationFlags |= windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW
	if mayBreakAway() {
		cmd.SysProcAttr.CreationFlags |= windows.CREATE_BREAKAWAY_FROM_JOB
	}
}

// mayBreakAway is false in a job that forbids it, as a CI runner's may: there, asking fails the start.
func mayBreakAway() bool {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	err := windows.QueryInformationJobObject(0, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)), nil)
	untold := err != nil || limits == windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION{} // Wine fills in nothing
	return untold || limits.BasicLimitInformation.LimitFlags&windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK != 0
}

// Tree is the programs that one owner starts, and all that they start in turn.
// The zero value is ready, and safe for concurrent use.
type Tree struct {
	mu        sync.Mutex
	container *Container
}

// Child is a started program.
type Child struct {
	PID     int
	id      ID
	process *os.Process
	leader  bool
}

// ID identifies the program.
func (c *Child) ID() ID { return c.id }

func (t *Tree) job() (windows.Handle, error) {
	if t.container == nil {
		job, err := newJob(0)
		if err != nil {
			return 0, err
		}
		t.container = &Container{job}
		runtime.AddCleanup(t.container, func(job windows.Handle) { _ = windows.CloseHandle(job) }, job)
	}
	return t.container.job, nil
}

var ntResumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// Start starts a program. The caller must Wait for it.
func (t *Tree) Start(p Program) (*Child, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	job, err := t.job()
	if err != nil {
		return nil, err
	}
	// It starts suspended, so that it is in the job before it can have children.
	attr := &syscall.SysProcAttr{CmdLine: p.CommandLine, CreationFlags: windows.CREATE_SUSPENDED}
	if !p.Foreground {
		attr.CreationFlags |= windows.CREATE_NEW_PROCESS_GROUP
	}
	process, err := os.StartProcess(p.Path, p.Args, &os.ProcAttr{Dir: p.Dir, Env: p.Env, Files: p.Stdio[:], Sys: attr})
	if err != nil {
		return nil, err
	}
	child := &Child{PID: process.Pid, process: process, leader: !p.Foreground}
	if handleErr := process.WithHandle(func(handle uintptr) { child.id, err = admit(job, windows.Handle(handle)) }); handleErr != nil {
		err = handleErr
	}
	if err != nil {
		_ = process.Kill()
		_, _ = process.Wait()
		return nil, err
	}
	return child, nil
}

func admit(job, process windows.Handle) (ID, error) {
	e, err := entryOf(process)
	if err == nil {
		err = windows.AssignProcessToJobObject(job, process)
	}
	if err != nil {
		return ID{}, err
	}
	if status, _, _ := ntResumeProcess.Call(uintptr(process)); status != 0 {
		return ID{}, windows.NTStatus(status)
	}
	return e.ID, nil
}

// Wait returns the program's exit status. One that doesn't fit a byte is 255,
// except that a program ended by Ctrl-C or a console break gives 130.
func (c *Child) Wait() int {
	state, err := c.process.Wait()
	if err != nil {
		return 1
	}
	code := uint32(state.ExitCode())
	if windows.NTStatus(code) == windows.STATUS_CONTROL_C_EXIT {
		return 128 + int(syscall.SIGINT)
	}
	return int(min(code, 255))
}

// Signal sends a console break to the program's group. Where none can be sent,
// for want of a group or a console, and for KILL, it ends the program and,
// unless alone, its descendants.
func (c *Child) Signal(sig syscall.Signal, alone bool) {
	e, alive := c.id.look()
	if !alive || sig != syscall.SIGKILL && c.leader && windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(c.PID)) == nil {
		return
	}
	targets := []entry{e}
	if !alone {
		targets = withDescendants(childFinder(), e)
	}
	for _, target := range targets {
		_ = target.signal(sig)
	}
}

// SignalStrays does nothing. A console break is aimed at a group's leader, and
// no system call tells which group an orphan is in.
func (*Tree) SignalStrays(*Container, syscall.Signal) {}

// Kill ends the program and its descendants, and waits until they are gone.
func (c *Child) Kill() {
	_, _ = claim{among: list, ids: []ID{c.id}}.end(context.Background())
}

// Kill ends the whole tree, and waits until it is gone.
func (t *Tree) Kill() {
	t.mu.Lock()
	container := t.container
	t.mu.Unlock()
	if container == nil {
		return
	}
	// The job stops listing a process before it has let go of its ports and files.
	live, _ := container.members()
	_ = windows.TerminateJobObject(container.job, 128+uint32(syscall.SIGKILL))
	_, _ = killAndWait(context.Background(), live)
	_ = container.KillAll(context.Background())
	runtime.KeepAlive(container)
}

// Send ends a pid that the user chose, as kill(1) would. Signal 0 only checks for it.
func Send(pid int, sig syscall.Signal) error {
	e, err := inspect(pid)
	switch {
	case err != nil:
		return err
	case e.dead:
		return syscall.ESRCH
	case sig == 0:
		return nil
	}
	return e.signal(sig)
}
