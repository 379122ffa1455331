package board

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"devctl/internal/config"
	"devctl/internal/stack"
	"devctl/runner"
	"devctl/services/logs"
	"devctl/sys/redact"
)

// devctlSource is the source of lines that belong to no task or service.
const devctlSource = "devctl"

// A Verb is what a Request asks for. Each does as the command of its name.
type Verb string

// The verbs.
const (
	Start   Verb = "start"
	Stop    Verb = "stop"
	Restart Verb = "restart"
	Run     Verb = "run"
)

// A Request asks for an operation.
type Request struct {
	Verb   Verb              `json:"verb"`
	Name   string            `json:"name"`   // "": the whole stack
	Params map[string]string `json:"params"` // a task's
}

// Words are the request's operands, as the command line has them.
func (r Request) Words() (words []string) {
	if r.Name != "" {
		words = append(words, r.Name)
	}
	for _, name := range config.Keys(r.Params) {
		words = append(words, name+"="+r.Params[name])
	}
	return words
}

// title names the request, which is for node, with its secrets masked.
func (r Request) title(node Node) string {
	if r.Name == "" {
		return string(r.Verb) + " all"
	}
	shown := Request{Name: r.Name, Params: map[string]string{}}
	for name, value := range r.Params {
		shown.Params[name] = redact.Value(name, value)
		if slices.ContainsFunc(node.Params, func(param stack.ListedParam) bool { return param.Name == name && param.Secret }) {
			shown.Params[name] = redact.Mask
		}
	}
	return string(r.Verb) + " " + strings.Join(shown.Words(), " ")
}

// Begin starts an operation, and returns its ID at once. How it goes shows in
// later Snapshots.
func (b *Board) Begin(request Request) (id int, err error) {
	node, _ := b.Snapshot().Node(request.Name)
	switch {
	case !slices.Contains([]Verb{Start, Stop, Restart, Run}, request.Verb):
		return 0, fmt.Errorf("%q is not one of start, stop, restart and run", request.Verb)
	case request.Verb != Run && len(request.Params) > 0:
		return 0, errors.New("only run takes params")
	case request.Verb == Run && node.Interactive:
		return 0, fmt.Errorf("%s is interactive; use `devctl run %[1]s` in a terminal", node.Name)
	}
	ctx, op, err := b.log.begin(request.Name, request.title(node))
	if err != nil {
		return 0, err
	}
	b.inbox.markChanged()
	go func() {
		console := stack.Console{Observer: observer{b, op}, Signals: b.signals, Confirm: observer{b, op}.confirm}
		outcome, remark, err := b.perform(redact.Collect(ctx, &b.masker.known), request, console)
		if err != nil && ctx.Err() == nil {
			b.addNotice(cmp.Or(request.Name, devctlSource), op.Title+" failed: "+err.Error())
		}
		b.log.end(ctx, op, outcome.Nodes, remark, err)
		b.inbox.markChanged()
	}()
	return op.ID, nil
}

// Cancel interrupts an operation, if it is still in progress.
func (b *Board) Cancel(id int) { b.log.cancel(id) }

// Confirm answers yes to a Question, if it is still open. Cancel is the way to say no.
func (b *Board) Confirm(question int) {
	b.log.confirm(question)
	b.inbox.markChanged()
}

// Busy reports whether any operation is in progress, which a Snapshot may not
// show yet.
func (b *Board) Busy() bool {
	return slices.ContainsFunc(b.log.copy().operations, func(op Operation) bool { return op.State == runner.Running })
}

// perform carries out a request. remark is a note for the user about a success.
func (b *Board) perform(ctx context.Context, request Request, console stack.Console) (outcome stack.Outcome, remark string, err error) {
	switch words := request.Words(); request.Verb {
	case Start:
		outcome, err = b.stack.Up(ctx, stack.UpRequest{Services: words}, console)
	case Run:
		outcome, err = b.stack.Run(ctx, stack.RunRequest{Goals: words}, console)
	case Restart:
		var scheduled []string
		outcome, scheduled, err = b.stack.Restart(ctx, stack.RestartRequest{Services: words}, console)
		if len(scheduled) > 0 {
			remark = "scheduled for " + strings.Join(scheduled, ", ")
		}
	case Stop:
		var stopped stack.Stopped
		stopped, err = b.stack.Stop(ctx, words, false, console)
		if len(stopped.Dependents) > 0 {
			remark = "still running without it: " + strings.Join(stopped.Dependents, ", ")
		} else if len(stopped.Services) == 0 {
			remark = "nothing was running"
		}
	}
	return outcome, remark, err
}

func (b *Board) addNotice(source, text string) {
	now := time.Now()
	for line := range strings.SplitSeq(text, "\n") {
		b.inbox.put(entry{source: source, stream: logs.Notice, time: now, text: line})
	}
}

// An observer passes one operation's events and output to the board.
type observer struct {
	board *Board
	op    *operation
}

func (o observer) Event(e runner.Event) {
	remark := e.State == runner.Warning || e.State == stack.Note
	switch {
	case remark && e.Node == "":
		o.board.addNotice(devctlSource, string(e.State)+": "+e.Detail)
	case remark || e.Kind == runner.TaskNode: // a service's log has its own notices
		text := string(e.State)
		if configName(e.Node) != e.Node {
			text = e.Node + " " + text
		}
		if e.Detail != "" {
			text += ": " + e.Detail
		}
		o.board.addNotice(configName(e.Node), text)
	}
	if !remark {
		o.board.log.recordEvent(o.op, e)
		o.board.inbox.markChanged()
	}
}

func (o observer) Output(node string, _ bool, lines []byte) {
	source, now := configName(node), time.Now()
	for line := range bytes.Lines(lines) {
		o.board.inbox.put(entry{source: source, time: now, text: clip(bytes.TrimSuffix(line, []byte("\n")))})
	}
}

func (o observer) confirm(ctx context.Context, question string) bool {
	confirmed := o.board.log.ask(o.op, question)
	o.board.inbox.markChanged()
	select {
	case <-confirmed:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Lend is never called, as no operation is given the terminal.
func (observer) Lend(string) func() { return func() {} }

// configName strips the hook, params or file from the name of a plan's node.
func configName(node string) string {
	if i := strings.IndexAny(node, "#["); i > 0 {
		return node[:i]
	}
	return node
}
