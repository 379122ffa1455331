// Package recipes runs the configs of docs/recipes.md, as the page gives them, with
// the real tools. testdata has the small programs that they build and start.
package recipes

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// newRecipe makes a git checkout of a folder of testdata, with the files that the
// page has under a heading. A block is a file if its first line is a comment that
// names one, or several with commas between. The page's ports are replaced by those
// of ports, which is the text of a devctl.local.toml.
func newRecipe(t *testing.T, heading, folder, ports string, programs ...string) *testenv.Project {
	t.Parallel()
	for _, program := range programs {
		testenv.Program(t, program)
	}
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "recipes.md"))
	testenv.Must(t, err)
	_, section, _ := strings.Cut(string(page), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")

	p := testenv.NewProject(t, "")
	testenv.Must(t, os.CopyFS(p.Dir, os.DirFS(filepath.Join("testdata", folder))))
	for _, block := range regexp.MustCompile("(?s)```(?:toml|js)[ a-z]*\n(?:#|//) ([^\n]+)\n(.*?)```").FindAllStringSubmatch(section, -1) {
		for name := range strings.SplitSeq(block[1], ", ") {
			p.Write(name, block[2])
		}
	}
	if p.Read("devctl.toml") == "" {
		t.Fatalf("docs/recipes.md has no devctl.toml under %q", heading)
	}
	p.Write("devctl.local.toml", ports)
	p.Write(".gitignore", "bin\ndist\nnode_modules\n.venv\n__pycache__\n")
	p.Env = append(p.Env, "npm_config_offline=true", "npm_config_audit=false", "npm_config_update_notifier=false",
		"npm_config_cache="+t.TempDir(), "PIP_NO_INDEX=1", "PIP_DISABLE_PIP_VERSION_CHECK=1")
	p.Git("init", "-q")
	p.Git("add", ".")
	p.Git("commit", "-qm", "first")
	return p
}

// report runs devctl, which must succeed, and returns all that it printed.
func report(t *testing.T, p *testenv.Project, args ...string) string {
	t.Helper()
	result := p.Run(args...)
	if result.Code != 0 {
		t.Fatalf("devctl %q: %v", args, result)
	}
	t.Logf("$ devctl %s\n%s%s", strings.Join(args, " "), result.Stderr, result.Stdout)
	return result.Stderr + result.Stdout
}

func answers(t *testing.T, port int, path, want string) {
	t.Helper()
	if got := testenv.Get(port, path); got != want {
		t.Errorf("port %d answers %q, want %q", port, got, want)
	}
}

func edit(p *testenv.Project, file, old, with string) {
	p.Write(file, strings.Replace(p.Read(file), old, with, 1))
}
