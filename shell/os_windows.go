package shell

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/windows"

	"devctl/shell/compat"
	"devctl/sys/env"
	"devctl/sys/proc"
)

// unixSignals have Linux's numbers, so that the same names are valid here.
func unixSignals() []namedSignal {
	return []namedSignal{
		{"USR1", 10}, {"USR2", 12}, {"CHLD", 17}, {"CONT", 18}, {"STOP", 19}, {"TSTP", 20},
		{"TTIN", 21}, {"TTOU", 22}, {"WINCH", 28}, {"URG", 23}, {"XCPU", 24}, {"XFSZ", 25},
		{"VTALRM", 26}, {"PROF", 27}, {"IO", 29}, {"SYS", 31},
	}
}

func hasExtension(path string, extensions ...string) bool {
	// Windows ignores dots and spaces at the end of a name.
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(strings.TrimRight(path, ". "))))
}

func isBatchFile(path string) bool { return hasExtension(path, ".bat", ".cmd") }

// findProgram prefers npm.cmd to the sh script called npm that lies beside it.
func findProgram(path string) (string, error) {
	path = filepath.Clean(path)
	extensions := []string{".com", ".exe", ".bat", ".cmd"}
	if !hasExtension(path, extensions...) {
		for _, extension := range extensions {
			if info, err := os.Stat(path + extension); err == nil && !info.IsDir() {
				return path + extension, nil
			}
		}
	}
	switch info, err := os.Stat(path); {
	case err != nil:
		return "", fs.ErrNotExist
	case info.IsDir():
		return "", errFolder
	case hasExtension(path, append(extensions, ".sh", "")...):
		return path, nil
	}
	if interpreter, _ := sniff(path); len(interpreter) == 0 {
		return "", errNotExecutable
	}
	return path, nil
}

var errNotExecutable = errors.New("not a program, nor a script with a #! line")

func (s *shell) adaptProgram(program *proc.Program) error {
	// A console break can only be aimed at a group, and a job must be able to get one.
	program.Foreground = program.Foreground && s.job == nil
	if env.List(program.Env).Get("SystemRoot") == "" { // without it, Winsock doesn't start
		program.Env = append(slices.Clip(program.Env), "SystemRoot="+os.Getenv("SystemRoot"))
	}
	program.Args = slices.Clone(program.Args)
	program.Args[0] = filepath.FromSlash(program.Args[0])
	for i, arg := range program.Args {
		if arg == "/dev/null" {
			program.Args[i] = os.DevNull
		}
	}
	if !isBatchFile(program.Path) {
		return nil
	}
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return err
	}
	program.CommandLine, err = batchCommandLine(program.Path, program.Args[1:])
	program.Env = append(slices.Clip(program.Env), percentVariable+"=%")
	program.Path = filepath.Join(system, "cmd.exe")
	return err
}

func duplicate(file *os.File) (*os.File, error) {
	var handle windows.Handle
	self := windows.CurrentProcess()
	if err := windows.DuplicateHandle(self, windows.Handle(file.Fd()), self, &handle, 0, false, windows.DUPLICATE_SAME_ACCESS); err != nil {
		return nil, &fs.PathError{Op: "dup", Path: file.Name(), Err: err}
	}
	return os.NewFile(uintptr(handle), file.Name()), nil
}

func (*shell) open(path string, flag int) (*os.File, error) { return os.OpenFile(path, flag, 0o666) }

// readUntilDone reads in another goroutine, since a console or a pipe can't be polled.
func readUntilDone(ctx context.Context, file *os.File, buffer []byte) (int, error) {
	type result struct {
		data []byte
		err  error
	}
	done := make(chan result, 1)
	go func() {
		data := make([]byte, len(buffer))
		n, err := file.Read(data)
		done <- result{data[:n], err}
	}()
	select {
	case r := <-done:
		return copy(buffer, r.data), r.err
	case <-ctx.Done():
		if raw, err := file.SyscallConn(); err == nil { // by now the file may be closed
			_ = raw.Control(func(handle uintptr) { _ = syscall.CancelIoEx(syscall.Handle(handle), nil) })
		}
		return 0, ctx.Err()
	}
}

// setTerminal turns echo or line editing off, and returns a function that undoes it.
func setTerminal(terminal *os.File, echo, lines bool) (restore func()) {
	console := windows.Handle(terminal.Fd())
	var before uint32
	if windows.GetConsoleMode(console, &before) != nil {
		return func() {}
	}
	mode := before
	if !echo || !lines { // the console echoes only whole lines
		mode &^= windows.ENABLE_ECHO_INPUT
	}
	if !lines {
		mode &^= windows.ENABLE_LINE_INPUT
	}
	_ = windows.SetConsoleMode(console, mode)
	return func() { _ = windows.SetConsoleMode(console, before) }
}

// substitutions are the temporary files of a Process's <(...), by path.
type substitutions struct{ files sync.Map }

func (s *substitutions) removeFiles() {
	for path := range s.files.Range {
		_ = os.Remove(path.(string))
	}
}

// Substitute runs the body of <(...) to its end, into a temporary file.
func (s *shell) Substitute(work compat.Work, writes bool) (string, error) {
	if !writes {
		s.in.Refuse(">(...) does not work on Windows; use a pipe or a file")
		return "", nil
	}
	file, err := os.CreateTemp("", "devctl-pipe-")
	if err != nil {
		return "", fmt.Errorf("cannot make a file for <(...): %w", err)
	}
	defer file.Close()
	s.process.substitutions.files.Store(file.Name(), true)
	sub := s.subshell(s.current)
	sub.current.stdout = file
	sub.run(work)
	return filepath.ToSlash(file.Name()), nil
}
