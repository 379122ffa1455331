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
	"devctl/sys/prose"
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
	RunTask Verb = "run"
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

// Begin starts an operation, and returns its number at once. How it goes shows in
// later Snapshots.
func (b *Board) Begin(request Request) (id int, err error) {
	node, _ := b.Snapshot().Node(request.Name)
	switch {
	case !slices.Contains([]Verb{Start, Stop, Restart, RunTask}, request.Verb):
		return 0, fmt.Errorf("%q is not one of start, stop, restart and run", request.Verb)
	case request.Verb != RunTask && len(request.Params) > 0:
		return 0, errors.New("only run takes params")
	case request.Verb == RunTask && node.Interactive:
		return 0, fmt.Errorf("%s is interactive; use `devctl run %[1]s` in a terminal", node.Name)
	}
	ctx, op, err := b.log.begin(request.Name, request.title(node))
	if err != nil {
		return 0, err
	}
	go b.carryOut(ctx, op, request)
	return op.Operation, nil
}

func (b *Board) carryOut(ctx context.Context, op *operation, request Request) {
	o := observer{b, op}
	console := stack.Console{Observer: o, Signals: b.signals, Confirm: o.confirm, Recorded: o.recorded, Unfinished: o.unfinished}
	detail, err := b.perform(redact.Collect(ctx, &b.secrets), request, console)
	state := runner.Done
	switch {
	case err == nil:
	case ctx.Err() == nil:
		state, detail = runner.Failed, err.Error()
		o.notice(cmp.Or(request.Name, devctlSource), op.Title+" failed: "+detail)
	case request.Verb == RunTask:
		state, detail = runner.Cancelled, ""
	default:
		state, detail = runner.Cancelled, b.whatIsLeft(request.Name)
	}
	b.log.end(op, state, detail)
}

// whatIsLeft says what became of a service, and of the others, after a cancel. That
// ends only the wait: what the supervisor has launched goes on.
func (b *Board) whatIsLeft(name string) string {
	ctx, cancel := context.WithTimeout(context.Background(), pollTimeout)
	defer cancel()
	status, err := b.stack.BriefStatus(ctx)
	if err != nil {
		return "cannot tell what is left running: " + err.Error()
	}
	var said, others []string
	for _, service := range status.Services {
		switch active := !service.State.Idle(); {
		case service.Name == name && active:
			said = append(said, fmt.Sprintf("%s was left %s", name, service.State))
		case service.Name == name:
			said = append(said, name+" was left down")
		case active:
			others = append(others, service.Name)
		}
	}
	if len(others) > 0 {
		said = append(said, "still up or starting: "+prose.List(others, 4))
	}
	return cmp.Or(strings.Join(said, "; "), "no service was left running")
}

// Cancel interrupts an operation, if it is still in progress.
func (b *Board) Cancel(operation int) { b.log.cancel(operation) }

// Confirm answers yes to a Question, if it is still open. Cancel is the way to say no.
func (b *Board) Confirm(question int) { b.log.confirm(question) }

// Busy reports whether any operation is in progress, which a Snapshot may not
// show yet.
func (b *Board) Busy() bool {
	return slices.ContainsFunc(b.log.copy().operations, Run.InProgress)
}

// perform carries out a request. remark is a note for the user about a success.
func (b *Board) perform(ctx context.Context, request Request, console stack.Console) (remark string, err error) {
	switch words := request.Words(); request.Verb {
	case Start:
		_, err = b.stack.Up(ctx, stack.UpRequest{Services: words}, console)
	case RunTask:
		_, err = b.stack.Run(ctx, stack.RunRequest{Goals: words}, console)
	case Restart:
		var scheduled []string
		_, scheduled, err = b.stack.Restart(ctx, stack.RestartRequest{Services: words}, console)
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
	return remark, err
}

// An observer passes one operation's events and output to the board.
type observer struct {
	board *Board
	op    *operation
}

func (o observer) recorded(id string) { o.board.log.edit(o.op, func(run *Run) { run.recordID = id }) }

func (o observer) notice(source, text string) {
	o.board.inbox.put(notices(source, o.board.log.recordOf(o.op), time.Now(), text)...)
}

func (o observer) Event(e runner.Event) {
	remark := e.State == runner.Warning || e.State == stack.Note
	if remark || e.Kind == runner.TaskNode { // a service's log has its own notices
		o.notice(cmp.Or(configName(e.Node), devctlSource), describeState(e.Node, string(e.State), e.Detail))
	}
	switch {
	case e.State == runner.Warning:
		o.board.log.edit(o.op, func(run *Run) {
			if len(run.Warnings) < maxWarnings {
				run.Warnings = append(run.Warnings, labelled(e.Node, e.Detail))
			}
		})
	case e.State == runner.Running && e.Node == o.op.Name:
		o.board.log.edit(o.op, func(run *Run) { run.Detail = e.Detail })
	case e.State == runner.Running:
		o.board.log.edit(o.op, func(run *Run) { run.Detail = labelled(e.Node, e.Detail) })
	}
}

// describeState words a node's state for its task's log.
func describeState(node, state, detail string) string {
	if configName(node) != node {
		state = node + " " + state
	}
	return labelled(state, detail)
}

// labelled joins a label and a text, either of which may be "".
func labelled(label, text string) string {
	if label == "" || text == "" {
		return label + text
	}
	return label + ": " + text
}

func (o observer) channel(node string, stderr bool) channel {
	return channel{source: configName(node), run: o.board.log.recordOf(o.op), node: node, stderr: stderr}
}

func (o observer) Output(node string, stderr bool, lines []byte) {
	from, now := o.channel(node, stderr), time.Now()
	for line := range bytes.Lines(lines) {
		o.board.inbox.put(entry{channel: from, time: now, text: string(bytes.TrimSuffix(line, []byte("\n"))), restates: true})
	}
}

func (o observer) unfinished(node string, stderr bool, text []byte) {
	// Only the end is searched for a return, as this is called for every write.
	end := max(len(text)-maxEntryBytes, 0)
	if i := bytes.IndexByte(text[end:], '\r'); end > 0 && i >= 0 {
		text = text[end+i:]
	}
	text = text[:min(len(text), maxEntryBytes)]
	o.board.inbox.put(entry{channel: o.channel(node, stderr), time: time.Now(), text: string(text), partial: true, restates: true})
}

func (o observer) confirm(ctx context.Context, question string) bool {
	select {
	case <-o.board.log.ask(o.op, question):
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
