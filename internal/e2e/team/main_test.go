// Package team tests, through the real binary, what a team's stack has around
// its processes: credentials, requirements, plugins, the proxy and MCP.
package team

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// fails runs devctl, which must exit with code, and returns all that it printed.
func fails(t *testing.T, p *testenv.Project, code int, args ...string) string {
	t.Helper()
	result := p.Run(args...)
	if result.Code != code {
		t.Fatalf("devctl %q should exit %d: %v", args, code, result)
	}
	return result.Stdout + result.Stderr
}

// states checks services' states, given as names and states in turn.
func states(t *testing.T, p *testenv.Project, pairs ...string) {
	t.Helper()
	status := p.Status()
	for i := 0; i < len(pairs); i += 2 {
		equal(t, "the state of "+pairs[i], status.Service(pairs[i]).State, pairs[i+1])
	}
}

// get asks for a URL on a connection of its own, with headers given as names and
// values in turn. Any goroutine may call it.
func get(url string, headers ...string) testenv.Reply {
	return testenv.Send(http.MethodGet, url, nil, headers...)
}

// variableOf asks a fixture for one of its variables.
func variableOf(p *testenv.Project, port, name string) string {
	return get(p.Expand("http://127.0.0.1:" + port + "/env/" + name)).Body
}

// notInHome checks that no file under DEVCTL_HOME holds a secret, apart from the
// logs of the services named, which print theirs.
func notInHome(t *testing.T, p *testenv.Project, secret string, loud ...string) {
	t.Helper()
	files := 0
	_ = filepath.WalkDir(p.Home, func(path string, entry fs.DirEntry, err error) error {
		for _, service := range loud {
			if strings.HasSuffix(path, filepath.Join("logs", service)) {
				return fs.SkipDir
			}
		}
		if err == nil && entry.Type().IsRegular() { // files come and go while the stack is up
			files++
			if text, _ := os.ReadFile(path); strings.Contains(path+string(text), secret) {
				t.Errorf("%s holds a secret:\n%.2000q", path, text)
			}
		}
		return nil
	})
	if files == 0 {
		t.Error("DEVCTL_HOME has no files to search")
	}
}
