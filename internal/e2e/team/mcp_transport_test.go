package team

import (
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"devctl/internal/testenv"
)

// keptOpen hides a pipe's Close from the SDK's client, which would call it once reading fails.
type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }

func TestAServerThatEndsCleansUpFirst(t *testing.T) {
	t.Parallel()
	for name, code := range map[string]int{"its client goes": 0, "its reader goes first": 0, "TERM": 143} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "TERM" && runtime.GOOS == "windows" {
				t.Skip("Windows has no TERM")
			}
			p := testenv.NewProject(t, shop)
			cmd := p.Command("mcp")
			stdin, err1 := cmd.StdinPipe()
			stdout, err2 := cmd.StdoutPipe()
			testenv.Must(t, errors.Join(err1, err2, cmd.Start()))
			interrupt(t, p, connect(t, &mcp.IOTransport{Reader: stdout, Writer: keptOpen{stdin}}, ""), func(func()) {
				switch name {
				case "TERM":
					testenv.Must(t, cmd.Process.Signal(syscall.SIGTERM))
				case "its client goes":
					testenv.Must(t, errors.Join(stdin.Close(), stdout.Close()))
				default:
					testenv.Must(t, stdout.Close())
					_, _ = io.WriteString(stdin, `{"jsonrpc":"2.0","id":"last","method":"tools/list"}`+"\n") // it may have gone already
				}
				_ = cmd.Wait()
				equal(t, "the exit code", cmd.ProcessState.ExitCode(), code)
				equal(t, "what the cleanup wrote", p.Read("cleaned"), "\n")
			})
		})
	}
}

func TestHTTPIsTheStacksOwnAndNeedsItsToken(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, shop)
	first, other := listen(t, p), listen(t, p, "--instance", "b")
	if first.URL == other.URL || first.Token == other.Token || !strings.HasPrefix(first.URL, "http://127.0.0.1:") {
		t.Errorf("two stacks have %v and %v", first, other)
	}
	testenv.Has(t, other.connect(t, "").ok("status", `{}`).text, `"instance":{"name":"b"`)
	for revision, spoken := range map[string]string{"": "2026-07-28", "2025-03-26": "2025-03-26"} {
		a := first.connect(t, revision)
		equal(t, "the revision", a.InitializeResult().ProtocolVersion, spoken)
		equal(t, "the tools", a.tools(), everyTool)
		testenv.Must(t, a.Close())
	}

	post := func(d door, headers ...string) int {
		const hello = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`
		headers = append(headers, "Content-Type", "application/json", "Accept", "application/json, text/event-stream")
		return testenv.Send(http.MethodPost, d.URL, strings.NewReader(hello), headers...).Status
	}
	bearer := "Bearer " + first.Token
	equal(t, "with the token", post(first, "Authorization", bearer), 200)
	equal(t, "with none", post(first), 401)
	equal(t, "with another stack's", post(other, "Authorization", bearer), 401)
	equal(t, "from a page", post(first, "Authorization", bearer, "Origin", "http://site.example"), 403)
	equal(t, "by another name", post(first, "Authorization", bearer, "Host", "site.example"), 403)

	testenv.Has(t, fails(t, p, 1, "mcp", "--http", "--new-token"), "another `devctl mcp --http`")
	first.kill()
	moved := listen(t, p, "--port", p.Expand("@P8@"))
	equal(t, "the URL", moved.URL, p.Expand("http://127.0.0.1:@P8@/mcp"))
	equal(t, "the token at the next start", moved.Token, first.Token)
	moved.kill()
	renewed := listen(t, p, "--new-token")
	equal(t, "the URL at the next start", renewed.URL, moved.URL)
	equal(t, "with the old token", post(renewed, "Authorization", bearer), 401)
}

func TestTheTypeScriptSDKsClient(t *testing.T) {
	t.Parallel()
	node, sdk := testenv.Program(t, "node"), os.Getenv("DEVCTL_TEST_MCP_SDK")
	if sdk == "" {
		testenv.Missing(t, "the TypeScript MCP SDK; set DEVCTL_TEST_MCP_SDK to a folder in which npm has installed @modelcontextprotocol/sdk")
	}
	script, err := filepath.Abs("testdata/client.cjs")
	testenv.Must(t, err)
	for _, transport := range []string{"stdio", "http"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			p := testenv.NewProject(t, shop)
			cmd := exec.Command(node, script)
			if transport == "http" {
				d := listen(t, p, "--allow-exec", "--port", p.Expand("@P8@"))
				cmd.Args = append(cmd.Args, d.URL, d.Token)
			}
			p.Env = append(p.Env, "NODE_PATH="+filepath.Join(sdk, "node_modules"))
			cmd.Dir, cmd.Env = p.Dir, p.Env
			if output, err := cmd.CombinedOutput(); err != nil || !strings.HasSuffix(string(output), "all held\n") {
				t.Errorf("%v:\n%s", err, output)
			}
		})
	}
}
