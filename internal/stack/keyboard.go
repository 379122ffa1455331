package stack

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/muesli/cancelreader"
	"golang.org/x/term"

	"devctl/containers"
	"devctl/runner"
)

const ctrlC = 3

// A keyboard is this process's input, while a task's container has it. A raw terminal
// sends no signals, so here Ctrl-C is given the meaning that it has for any task.
type keyboard struct {
	reader      io.Reader // nil if there is nothing to read
	terminal    *Terminal // nil unless the container is to have one
	signals     *runner.Signals
	interactive bool // Ctrl-C is the program's own key, as in a shell

	reading    sync.Mutex // closing the reader under a Read would lose its cancellation
	interrupts atomic.Int32
	insisted   chan struct{} // closed at the second
	pressed    atomic.Bool   // by the user of an interactive task
}

// takeInput takes a job's Stdin, which may be nil.
func (c Console) takeInput(stdin *os.File, interactive bool) *keyboard {
	k := &keyboard{signals: c.Signals, interactive: interactive || c.Signals == nil, insisted: make(chan struct{})}
	if stdin == nil || term.IsTerminal(int(stdin.Fd())) && runner.InBackground() {
		return k
	}
	// A read that is left waiting would take what is typed for the next task. One of
	// a plain file can't be cancelled, and never waits.
	k.reader = stdin
	if reader, err := cancelreader.NewReader(stdin); err == nil {
		k.reader = reader
	}
	if c.RawTerminal != nil {
		k.terminal = c.RawTerminal()
	}
	return k
}

func (k *keyboard) input() containers.TaskInput {
	switch {
	case k.reader == nil:
		return containers.TaskInput{}
	case k.terminal == nil:
		return containers.TaskInput{Stdin: k}
	}
	return containers.TaskInput{Stdin: k, Size: k.terminal.Size, Resized: k.terminal.Resized}
}

func (k *keyboard) Read(p []byte) (int, error) {
	k.reading.Lock()
	defer k.reading.Unlock()
	n, err := k.reader.Read(p)
	if k.terminal == nil {
		return n, err
	}
	for range bytes.Count(p[:n], []byte{ctrlC}) {
		switch {
		case k.interactive:
			k.pressed.Store(true)
		case k.interrupts.Add(1) == 2:
			close(k.insisted)
		default:
			k.signals.Cancel(runner.Interrupt{Signal: syscall.SIGINT})
		}
	}
	return n, err
}

// settle interrupts the run if an interactive task has died of Ctrl-C.
func (k *keyboard) settle(outcome error) {
	interrupt := runner.Interrupt{Signal: syscall.SIGINT}
	if k.signals != nil && k.pressed.Load() && errors.Is(outcome, runner.ExitError(interrupt.Status())) {
		k.signals.Cancel(interrupt)
	}
}

func (k *keyboard) close() {
	if reader, ok := k.reader.(cancelreader.CancelReader); ok && reader.Cancel() {
		k.reading.Lock()
		defer k.reading.Unlock()
		reader.Close()
	}
	if k.terminal != nil {
		k.terminal.Restore()
	}
}
