package team

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"devctl/internal/testenv"
)

// An agent is the Go SDK's client, connected to devctl.
type agent struct {
	*mcp.ClientSession
	t        *testing.T
	progress chan string
}

// connect speaks a revision of the protocol, or with "", the latest.
func connect(t *testing.T, transport mcp.Transport, revision string) *agent {
	t.Helper()
	a := &agent{t: t, progress: make(chan string, 1000)}
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { a.progress <- r.Params.Message },
	})
	var err error
	a.ClientSession, err = client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	testenv.Must(t, err)
	t.Cleanup(func() { a.Close() })
	return a
}

func overStdio(t *testing.T, p *testenv.Project, flags ...string) *agent {
	t.Helper()
	cmd := p.Command(append([]string{"mcp"}, flags...)...)
	cmd.Stderr = os.Stderr
	return connect(t, &mcp.CommandTransport{Command: cmd, TerminateDuration: testenv.Patience}, "")
}

// A door is a running `devctl mcp --http`.
type door struct {
	URL, Token string
	cmd        *exec.Cmd
}

func listen(t *testing.T, p *testenv.Project, flags ...string) door {
	t.Helper()
	d := door{cmd: p.Command(append([]string{"mcp", "--http", "--json"}, flags...)...)}
	stdout, err := d.cmd.StdoutPipe()
	testenv.Must(t, err)
	d.cmd.Stderr = os.Stderr
	testenv.Must(t, d.cmd.Start())
	t.Cleanup(d.kill)
	testenv.Must(t, json.NewDecoder(stdout).Decode(&d))
	return d
}

func (d door) kill() {
	_ = d.cmd.Process.Kill() // it may have ended
	_ = d.cmd.Wait()
}

func (d door) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+d.Token)
	return http.DefaultTransport.RoundTrip(r)
}

func (d door) connect(t *testing.T, revision string) *agent {
	t.Helper()
	return connect(t, &mcp.StreamableClientTransport{Endpoint: d.URL, HTTPClient: &http.Client{Transport: d}, MaxRetries: -1}, revision)
}

// An answer has the fields of every tool's result.
type answer struct {
	text   string
	failed bool

	ExitCode       int `json:"exit_code"`
	Error          string
	Stdout, Stderr string
	Nodes          []node
	Services       []testenv.ServiceStatus
	Lines          []struct {
		Service, Stream, Line string
		Truncated             bool
	}
	Cursor  string
	More    bool
	Omitted int
}

type node struct {
	Node, State, Output string
	Truncated           bool
}

func (a answer) node(name string) node {
	for _, n := range a.Nodes {
		if n.Node == name {
			return n
		}
	}
	return node{}
}

func toolCall(tool, arguments string) *mcp.CallToolParams {
	return &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments), Meta: mcp.Meta{"progressToken": "p"}}
}

func (a *agent) call(tool, arguments string) answer {
	a.t.Helper()
	ctx, cancel := context.WithTimeout(a.t.Context(), 2*testenv.Patience)
	defer cancel()
	result, err := a.CallTool(ctx, toolCall(tool, arguments))
	testenv.Must(a.t, err)
	got := answer{text: result.Content[0].(*mcp.TextContent).Text, failed: result.IsError}
	if result.StructuredContent != nil {
		structured, err := json.Marshal(result.StructuredContent)
		testenv.Must(a.t, errors.Join(err, json.Unmarshal(structured, &got)))
	}
	return got
}

func (a *agent) ok(tool, arguments string) answer {
	a.t.Helper()
	got := a.call(tool, arguments)
	if got.failed {
		a.t.Fatalf("%s %s: %s", tool, arguments, got.text)
	}
	return got
}

func (a *agent) fails(tool, arguments string) answer {
	a.t.Helper()
	got := a.call(tool, arguments)
	if !got.failed {
		a.t.Fatalf("%s %s should fail: %s", tool, arguments, got.text)
	}
	return got
}

func (a *agent) tools() string {
	a.t.Helper()
	var names []string
	for tool, err := range a.Tools(a.t.Context(), nil) {
		testenv.Must(a.t, err)
		names = append(names, tool.Name)
	}
	return strings.Join(slices.Sorted(slices.Values(names)), " ")
}
