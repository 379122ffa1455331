//go:build unix

// Package terminal runs a program on a pty, as a user would. It is apart from
// testenv so that only the tests that use it link an emulator.
package terminal

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/term"

	"devctl/internal/testenv"
)

// Keys, as an xterm sends them.
const (
	Enter  = "\r"
	Escape = "\x1b[27u" // unlike a lone ESC, it can't be taken with the next key for Alt
	PageUp = "\x1b[5~"
	Down   = "\x1b[B"
	CtrlC  = "\x03"
	CtrlU  = "\x15"
)

// A Terminal is a program on a pty of 80 by 24, with an emulator to say what shows.
type Terminal struct {
	t             testing.TB
	cmd           *exec.Cmd
	master, slave *os.File
	modes         *term.State // before the program

	mu       sync.Mutex
	emulator *vt.Emulator
	written  strings.Builder
}

// Start starts a command, which is killed when the test ends.
func Start(t testing.TB, cmd *exec.Cmd) *Terminal {
	t.Helper()
	tty := &Terminal{t: t, cmd: cmd, emulator: vt.NewEmulator(80, 24)}
	var err error
	tty.master, tty.slave, err = pty.Open()
	testenv.Must(t, err)
	testenv.Must(t, pty.Setsize(tty.master, &pty.Winsize{Cols: 80, Rows: 24}))
	tty.modes, err = term.GetState(int(tty.master.Fd()))
	testenv.Must(t, err)
	cmd.Env = append(slices.Clip(cmd.Env), "TERM=xterm-256color")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty.slave, tty.slave, tty.slave
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	testenv.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		tty.slave.Close()
		tty.master.Close()
	})
	go func() { _, _ = io.Copy(tty, tty.master) }()
	go func() { _, _ = io.Copy(tty.master, tty.emulator) }() // its answers to questions
	return tty
}

// Write takes the program's output.
func (tty *Terminal) Write(p []byte) (int, error) {
	tty.mu.Lock()
	defer tty.mu.Unlock()
	tty.written.Write(p)
	return tty.emulator.Write(p)
}

// Screen is the text that shows now.
func (tty *Terminal) Screen() string {
	tty.mu.Lock()
	defer tty.mu.Unlock()
	return tty.emulator.String()
}

// Written is all that the program has written.
func (tty *Terminal) Written() string {
	tty.mu.Lock()
	defer tty.mu.Unlock()
	return tty.written.String()
}

// Shows waits for a screen that matches every pattern, except those that begin with "!".
func (tty *Terminal) Shows(patterns ...string) {
	tty.t.Helper()
	var screen, missing string
	if !testenv.Await(func() bool {
		screen = tty.Screen()
		for _, missing = range patterns {
			pattern, negated := strings.CutPrefix(missing, "!")
			if regexp.MustCompile("(?m)"+pattern).MatchString(screen) == negated {
				return false
			}
		}
		return true
	}) {
		tty.t.Fatalf("the screen never matched %q:\n%s", missing, screen)
	}
}

// Press types keys.
func (tty *Terminal) Press(keys string) {
	tty.t.Helper()
	_, err := tty.master.WriteString(keys)
	testenv.Must(tty.t, err)
}

// Signal signals the program alone.
func (tty *Terminal) Signal(signal os.Signal) {
	tty.t.Helper()
	testenv.Must(tty.t, tty.cmd.Process.Signal(signal))
}

// Resize changes the window's size.
func (tty *Terminal) Resize(columns, rows int) {
	tty.mu.Lock()
	defer tty.mu.Unlock()
	tty.emulator.Resize(columns, rows)
	testenv.Must(tty.t, pty.Setsize(tty.master, &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)}))
}

// Exits waits for an exit status, and checks that the terminal is left as it was found.
func (tty *Terminal) Exits(code int) {
	tty.t.Helper()
	defer time.AfterFunc(testenv.Patience, func() { _ = tty.cmd.Process.Kill() }).Stop()
	_ = tty.cmd.Wait()
	if tty.cmd.ProcessState.ExitCode() != code {
		tty.t.Fatalf("%v, want exit status %d:\n%s", tty.cmd.ProcessState, code, tty.Screen())
	}
	if modes, err := term.GetState(int(tty.master.Fd())); err != nil || *modes != *tty.modes {
		tty.t.Errorf("the terminal was left as %+v (%v), not %+v", modes, err, tty.modes)
	}
	testenv.Eventually(tty.t, "the main screen is back", func() bool {
		tty.mu.Lock()
		defer tty.mu.Unlock()
		return !tty.emulator.IsAltScreen()
	})
}
