// Package mcp offers one stack's operations as Model Context Protocol tools. Like
// the command line, it only calls package stack and shows the results.
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"devctl/internal/stack"
	"devctl/runner"
	"devctl/sys/proc"
	"devctl/sys/redact"
)

// Options say which stack is served, and what its clients may do.
type Options struct {
	Stack     stack.Options
	Version   string
	AllowExec bool
	Reveal    bool            // leave secrets unmasked
	Signals   *runner.Signals // a repeated one kills the tasks that are still ending
}

const instructions = `These tools operate one local development stack, defined in %s.
Tasks run to their end (run); services stay up in the background (up), and are shared with the user's terminal.
Begin with list or status. Take ports from status, since they differ between checkouts.
When something fails, read logs for a service, and ask why. After changing code or config, call up: it restarts only what is stale.`

type server struct {
	Options
	protocol *sdk.Server
	known    redact.Known

	// Ending life cancels every call. Each call holds a read lock on calls, so that close
	// can wait for tasks to clean up and release their leases.
	life  context.Context
	end   context.CancelCauseFunc
	calls sync.RWMutex
}

func newServer(ctx context.Context, root string, options Options) *server {
	s := &server{Options: options}
	s.life, s.end = context.WithCancelCause(ctx)
	s.protocol = sdk.NewServer(&sdk.Implementation{Name: "devctl", Version: options.Version}, &sdk.ServerOptions{
		Instructions: fmt.Sprintf(instructions, root),
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	s.addInspections()
	s.addLogs()
	s.addOperations()
	if options.AllowExec {
		s.addExec()
	}
	return s
}

func (s *server) close() {
	s.end(errors.New("devctl mcp is ending"))
	s.calls.Lock()
	defer s.calls.Unlock()
}

// ServeStdio serves one client until it closes either pipe, or ctx ends.
func ServeStdio(ctx context.Context, options Options) error {
	found, err := stack.Open(ctx, options.Stack)
	if err != nil {
		return err
	}
	s := newServer(ctx, found.Root, options)
	defer s.close()
	err = s.protocol.Run(ctx, &sdk.StdioTransport{})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if proc.IsBrokenPipe(err) { // the client has gone, and a write was the first to find out
		return nil
	}
	return err
}

// A call is one use of a tool.
type call struct {
	*server
	ctx     context.Context
	request *sdk.CallToolRequest
	stack   *stack.Stack
}

// useProfile makes the call see the stack under a profile, unless that is "".
func (c *call) useProfile(profile string) (err error) {
	options := c.Stack
	if profile != "" {
		options.Profile = &profile
	}
	c.stack, err = stack.Open(c.ctx, options)
	return err
}

// learnSecrets notes the stack's secrets. A failure matters only where a service's
// own output is shown, as devctl's messages are masked where they are made.
func (c *call) learnSecrets() error {
	if c.Reveal {
		return nil
	}
	values, err := c.stack.Hidden(context.WithoutCancel(c.ctx))
	c.known.Add(values...)
	return err
}

// mask hides the secrets that are known by now.
func (c *call) mask() mask {
	if c.Reveal {
		return func(text string) string { return text }
	}
	redactor := redact.NewRedactor(c.known.Values()...)
	return func(text string) string { return redact.MaskURLs(redactor.Redact(text)) }
}

// A failure is a result that can describe a failed operation, along with its partial
// progress.
type failure interface{ failed() bool }

// add offers a tool. Its schemas come from In and Out; limits, which may be nil,
// adds to the properties of In what a struct tag can't say.
func add[In, Out any](s *server, tool sdk.Tool, limits func(properties), handle func(*call, In) (*Out, error)) {
	input := inputSchema[In]()
	tool.InputSchema = input
	if limits != nil {
		limits(input.Properties)
	}
	sdk.AddTool(s.protocol, &tool, func(ctx context.Context, request *sdk.CallToolRequest, in In) (*sdk.CallToolResult, *Out, error) {
		s.calls.RLock()
		defer s.calls.RUnlock()
		if s.life.Err() != nil {
			return nil, nil, context.Cause(s.life)
		}
		ctx, cancel := context.WithCancelCause(redact.Collect(ctx, &s.known))
		defer cancel(nil)
		defer context.AfterFunc(s.life, func() { cancel(context.Cause(s.life)) })()

		c := &call{server: s, ctx: ctx, request: request}
		if err := c.useProfile(""); err != nil {
			return nil, nil, err
		}
		_ = c.learnSecrets() // before a stop or a restart takes them away
		out, err := handle(c, in)
		if err != nil {
			return nil, nil, errors.New(c.mask()(err.Error()))
		}
		result, err := resultOf(out)
		return result, out, err
	})
}

// resultOf spells the result out, since the SDK would drop a failed one's content.
func resultOf[Out any](out *Out) (*sdk.CallToolResult, error) {
	text, err := marshal(out)
	report, reports := any(out).(failure)
	return &sdk.CallToolResult{
		Content:           []sdk.Content{&sdk.TextContent{Text: text}},
		StructuredContent: json.RawMessage(text),
		IsError:           reports && report.failed(),
	}, err
}

type properties = map[string]*jsonschema.Schema

func inputSchema[In any]() *jsonschema.Schema {
	// By default a list may be null too, and some models take no union of types.
	lists := map[reflect.Type]*jsonschema.Schema{reflect.TypeFor[[]string](): {Type: "array", Items: &jsonschema.Schema{Type: "string"}}}
	schema, err := jsonschema.For[In](&jsonschema.ForOptions{TypeSchemas: lists})
	if err != nil {
		panic(err) // In is one of this package's types
	}
	return schema
}

func between(property *jsonschema.Schema, least, most float64) {
	property.Minimum, property.Maximum = &least, &most
}
