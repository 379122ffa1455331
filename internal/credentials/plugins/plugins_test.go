package plugins

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"devctl/internal/testenv"
	"devctl/shell"
)

const secret = "s3cret-value"

func script(t *testing.T, text string) Plugin {
	return Plugin{Name: "p", Command: shell.Command{Script: text}, Dir: t.TempDir(), Env: append(os.Environ(), "VAULT_TOKEN=env-"+secret)}
}

func answering(reply string) string { return "echo '" + reply + "'" }

func wantFailure(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.HasPrefix(err.Error(), "plugin p ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestVariables(t *testing.T) {
	p := script(t, `read -r line; echo "$line" >request; echo noise >&2; `+
		answering(`{"version":1,"later":[],"variables":{"A":"x \"y\"","EMPTY":"","N": 12345678901234567890,"B":true}}`))
	got, err := p.Variables(t.Context(), Subject{Name: "seed", Kind: "task", Root: "/src", Instance: "default"})
	if want := map[string]string{"A": `x "y"`, "EMPTY": "", "N": "12345678901234567890", "B": "true"}; err != nil || !maps.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	request, _ := os.ReadFile(filepath.Join(p.Dir, "request"))
	if want := `{"version":1,"action":"variables","subject":{"name":"seed","kind":"task","root":"/src","instance":"default","ports":{}}}` + "\n"; string(request) != want {
		t.Errorf("the plugin read %s", request)
	}
}

func TestBrokenPlugins(t *testing.T) {
	values := `"variables":{"A":"` + secret + `"}`
	for want, text := range map[string]string{
		"printed nothing":              "true",
		"other than one JSON object":   "echo A=" + secret,
		"belongs on stderr":            answering(`{"version":1,`+values+`}`) + "; echo done",
		`without "version": 1`:         answering(`{` + values + `}`),
		"speaks version 2":             answering(`{"version":2,"variables":[]}`),
		`without "variables"`:          answering(`{"version":1}`),
		`wrong type of value for "var`: answering(`{"version":1,"variables":"` + secret + `"}`),
		`"A" that is not a string`:     answering(`{"version":1,"variables":{"A":["` + secret + `"]}}`),
		`"B" that is not a string`:     answering(`{"version":1,"variables":{"B":null}}`),
		`"A" that holds NUL`:           answering(`{"version":1,"variables":{"A":"\u0000"}}`),
		`name is empty, or holds "="`:  answering(`{"version":1,"variables":{"A=` + secret + `":""}}`),
		"says: log in":                 answering(`{"version":1,"error":"log in"}`) + "; exit 1",
		"says: bad ********":           answering(`{"version":1,"error":"bad ` + secret + `",` + values + `}`),
		"status 3: sealed ********":    answering(`{"version":1,`+values+`}`) + "; echo sealed " + secret + " >&2; exit 3",
		"status 4: 3\n4\n5\n6\n******": "printf '%s\\n' 1 2 3 4 5 6 $VAULT_TOKEN >&2; exit 4",
		"status 127":                   "./no-such-plugin",
		"more than 1 MiB":              "while :; do printf '%65536s' x; done",
	} {
		_, err := script(t, text).Variables(t.Context(), Subject{})
		wantFailure(t, err, want)
	}
}

func TestHealth(t *testing.T) {
	health := func(reply string) error { return script(t, answering(reply)).Health(t.Context(), Subject{}) }
	if err := health(`{"version":1,"healthy":true}`); err != nil {
		t.Error(err)
	}
	wantFailure(t, health(`{"version":1,"healthy":false}`), "says: unhealthy")
	wantFailure(t, health(`{"version":1,"healthy":false,"message":"no pg://u:`+secret+`@db"}`), "says: no pg://u:********@db")
	wantFailure(t, health(`{"version":1}`), `without "healthy"`)

	ctx, cancel := context.WithTimeout(t.Context(), 1)
	defer cancel()
	wantFailure(t, script(t, "while :; do :; done").Health(ctx, Subject{}), "no answer in time")
}

func TestExample(t *testing.T) {
	testenv.Program(t, "go")
	dir, _ := filepath.Abs("../../../examples/plugin")
	// Built first, so that no time limit covers the compiler.
	program := filepath.Join(t.TempDir(), "plugin.exe")
	build := shell.Job{Command: shell.Command{Argv: []string{"go", "build", "-o", program, "./plugin"}}, Dir: dir, Env: os.Environ(), Stdout: t.Output(), Stderr: t.Output()}
	if status, err := shell.Run(t.Context(), build); status != 0 || err != nil {
		t.Fatalf("go build: status %d, %v", status, err)
	}
	p := Plugin{Name: "p", Command: shell.Command{Argv: []string{program}}, Dir: dir, Env: os.Environ()}

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "hello from web in b") }))
	defer server.Close()
	port := int(netip.MustParseAddrPort(server.Listener.Addr().String()).Port())
	web := Subject{Name: "web", Kind: "service", Instance: "b", Ports: map[string]int{"http": port}}
	if got, err := p.Variables(t.Context(), web); err != nil || got["GREETING"] != "hello from web in b" {
		t.Errorf("got %q, %v", got, err)
	}
	if err := p.Health(t.Context(), web); err != nil {
		t.Error(err)
	}
	web.Instance = "c"
	wantFailure(t, p.Health(t.Context(), web), "wrong greeting")
}
