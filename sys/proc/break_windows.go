package proc

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

// A console break can be sent only from inside the console, and a process that
// joins another's loses its own. So a copy of this executable, under
// breakerName, does it.
const breakerName = "devctl-breaker"

// breakerWait bounds its work, since a console's host may never answer.
const breakerWait = 10 * time.Second

// AskToEnd sends a console break to a process that Daemon started.
func (id ID) AskToEnd() error {
	handle, err := id.open(0)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(handle)
	path, err := executable()
	if err != nil {
		return err
	}
	breaker := exec.Cmd{
		Path: path, Args: []string{breakerName, strconv.Itoa(id.PID)},
		SysProcAttr: &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS},
	}
	if err := breaker.Start(); err != nil {
		return err
	}
	defer time.AfterFunc(breakerWait, func() { _ = breaker.Process.Kill() }).Stop()
	return breaker.Wait()
}

func init() {
	if len(os.Args) != 2 || os.Args[0] != breakerName {
		return
	}
	pid, _ := strconv.Atoi(os.Args[1])
	attached, _, _ := windows.NewLazySystemDLL("kernel32.dll").NewProc("AttachConsole").Call(uintptr(pid))
	if attached == 0 || windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(pid)) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}
