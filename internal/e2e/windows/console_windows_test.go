package windows

import (
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"

	"devctl/internal/testenv"
)

const consoleRole = "console"

// inConsole starts devctl in a console of its own, which closes when it exits.
// press sends a break, as the keyboard would.
func (p project) inConsole(args ...string) (press func(), wait func() int) {
	p.t.Helper()
	self, err := os.Executable()
	testenv.Must(p.t, err)
	console := exec.Command(self, append([]string{consoleRole}, p.Command(args...).Args...)...)
	console.Dir, console.Env = p.Dir, p.Env
	console.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	keyboard, err := console.StdinPipe()
	testenv.Must(p.t, err)
	testenv.Must(p.t, console.Start())
	return func() { keyboard.Close() }, func() int {
		_ = console.Wait() // the code says how it ended
		return console.ProcessState.ExitCode()
	}
}

// init makes the test binary what inConsole starts: only a process in a console
// can send a break there. It does so at the end of its stdin.
func init() {
	if len(os.Args) < 3 || os.Args[1] != consoleRole {
		return
	}
	cmd := exec.Command(os.Args[2], os.Args[3:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	if err := cmd.Start(); err != nil {
		panic(err)
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		if err := windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(cmd.Process.Pid)); err != nil {
			panic(err)
		}
	}()
	_ = cmd.Wait()
	os.Exit(cmd.ProcessState.ExitCode())
}
