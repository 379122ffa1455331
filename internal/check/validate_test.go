package check

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"devctl/internal/config"
	"devctl/internal/plan/resolve"
)

func load(t *testing.T, files map[string]string) *config.Config {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cfg, err := config.Load(t.Context(), root, os.Environ())
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// wantAt checks that problems stand at each mark in text, and nowhere else.
func wantAt(t *testing.T, problems config.Problems, text, mark string) {
	t.Helper()
	var got, want []string
	for _, p := range problems {
		got = append(got, fmt.Sprintf("%d:%d", p.Line, p.Column))
	}
	for i, line := range strings.Split(text, "\n") {
		if column := strings.Index(line, mark); column >= 0 {
			want = append(want, fmt.Sprintf("%d:%d", i+1, column+1))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("problems at %v, want %v:\n%v", got, want, problems)
	}
}

func TestPortabilityLooksAtAllThatRunsOnTheHost(t *testing.T) {
	const marked = `
env = { CACHE = ‸"/tmp/cache" }
[tasks]
short = "cat ‸/etc/hosts"
argv.command = ["cat", ‸"/etc/hosts"]
long.command = """
echo "\u00e9 ${services.api.url}"
echo ${services.api.port} > ‸/tmp/out
"""
long.cleanup = "rm ‸/tmp/out"
long.dir = ‸"/usr/src"
long.env.PATH = ‸"bin:$PATH"
[services.api]
command = "api ‸/var/api"
ports.http = 8000
health.command = "test -f ‸/tmp/ready"
shutdown.command = "touch ‸/tmp/stop"
restart.drain = "test -f ‸/tmp/idle"
hooks.pre_start.command = "mkdir ‸/tmp/api"
hooks.pre_start.env.A = ‸"/opt/a"
[services.db]
container = { image = "db", entrypoint = "/usr/bin/env" }
command = "/usr/bin/db /var/db"
health.command = "test -f /tmp/ready"
env.DATA = "/var/db"
hooks.post_stop = "rm ‸/tmp/db"
[profiles.p]
env.A = ‸"/opt/a"
service_env.api.A = ‸"/opt/a"
service_env.db.A = "/opt/a"
[recipes.r]
command = "cat ‸/etc/token"
[plugins]
p = "cat ‸/etc/vars"
`
	cfg := load(t, map[string]string{"devctl.toml": strings.ReplaceAll(marked, "‸", "")})
	wantAt(t, portability(cfg), marked, "‸")
}

func TestPortabilityNamesTheFileThatWon(t *testing.T) {
	cfg := load(t, map[string]string{
		"devctl.toml":       "include.web = 'web'\ntasks.a = 'cat /etc/a'\ntasks.b = 'cat /etc/b'",
		"devctl.local.toml": "tasks.a = 'cat a'",
		"web/devctl.toml":   "tasks.c = 'echo > /tmp/c'",
	})
	const want = `devctl.toml:3:16: /etc/b is an absolute Unix path; use a relative path, or start from $DEVCTL_ROOT or $DEVCTL_DATA_DIR
web/devctl.toml:1:19: /tmp/c is an absolute Unix path; use mktemp, or a path in $DEVCTL_DATA_DIR`
	if got := portability(cfg).Error(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func warnings(t *testing.T, files map[string]string) config.Problems {
	t.Helper()
	return unmovablePorts(resolve.New(load(t, files), resolve.Inputs{}))
}

func TestOnlyPortsThatCannotBeMovedAreWarnedOf(t *testing.T) {
	const marked = `
[tasks]
moved = "curl localhost:8000; psql -h localhost -p 5432; DB_PORT=5432 migrate"
remote = "psql -h prod -p 5432; vite --port 3000 --port 7000"
option = "client -p ‸8000"
variable = "curl $HOST:‸8000"
argv.command = ["client", "--port=‸5432"]
[services]
api = { command = "api", ports = { http = 8000, oauth = { port = 3000, shift = false } } }
off = { command = "off", enabled = false, ports.http = 7000 }
db = { container.image = "db", ports.pg = 5432, command = "db -p 5432" }
`
	wantAt(t, warnings(t, map[string]string{"devctl.toml": strings.ReplaceAll(marked, "‸", "")}), marked, "‸")
}

func TestAPortWarningShowsAReferenceThatLoads(t *testing.T) {
	files := map[string]string{
		"devctl.toml":     "include.web = 'web'\nservices.db = { command = 'db', ports = { pg = 5432, admin = 5433 } }\ntasks.a = 'a -p 3000'",
		"web/devctl.toml": "services.ui = { command = 'ui -p 3000; client -p 5432', ports.http = 3000 }",
	}
	var fixes []string
	for _, p := range warnings(t, files) {
		fixes = append(fixes, p.Fix)
		files[p.File] = strings.Replace(files[p.File], "-p "+strings.Fields(p.Cause)[0], "-p "+strings.Fields(p.Fix)[1], 1)
	}
	if want := []string{"write ${services.web:ui.port}", "write ${services.ui.port}", "write ${services.:db.ports.pg}"}; !slices.Equal(fixes, want) {
		t.Errorf("the fixes are %q, want %q", fixes, want)
	}
	if left := warnings(t, files); len(left) > 0 {
		t.Errorf("after following the advice: %v", left)
	}
}
