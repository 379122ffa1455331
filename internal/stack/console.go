package stack

import (
	"context"
	"time"

	"devctl/internal/supervisor/client"
	"devctl/runner"
)

// StopNode is the Kind of events about a service that is stopping.
const StopNode runner.Kind = "stop"

// Note is the State of an event that is about no node, and is no warning.
const Note runner.State = "note"

// A Console is how an operation shows its work, and hears from the user.
type Console struct {
	Observer runner.Observer
	Signals  *runner.Signals // may be nil
	// Terminal lets a task have this process's own stdin, stdout and stderr.
	Terminal bool
	// OneStream is set if tasks' stderr is shown as part of their stdout.
	OneStream bool
	// RawTerminal, which may be nil, is as ExecRequest.Terminal, for a task in a container.
	RawTerminal func() *Terminal
	// Confirm asks the user a question. It is nil if there is nobody to ask.
	Confirm func(ctx context.Context, question string) bool
	// Recorded, which may be nil, is told a walk's id in the History before its first event.
	Recorded func(id string)
	// Unfinished is as runner.Options.Unfinished.
	Unfinished func(node string, stderr bool, text []byte)
}

func (c Console) warn(text string) {
	c.Observer.Event(runner.Event{Time: time.Now(), State: runner.Warning, Detail: text})
}

func (c Console) note(text string) {
	c.Observer.Event(runner.Event{Time: time.Now(), State: Note, Detail: text})
}

func (c Console) stopping(p client.Progress) {
	if p.Service == "" {
		c.note(p.Text)
		return
	}
	event := runner.Event{Time: time.Now(), Node: p.Service, Kind: StopNode, State: runner.Running, Detail: p.Text, Waiting: !p.Done}
	if p.Done {
		event.State, event.Detail = runner.Done, ""
	}
	c.Observer.Event(event)
	if p.Killed {
		c.warn(p.Service + " " + p.Text)
	}
}
