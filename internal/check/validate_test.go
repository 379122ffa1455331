package check

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"devctl/internal/config"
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
	cfg, err := config.Load(t.Context(), root)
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

func TestLiteralPortsFindsOnlyThoseThatShift(t *testing.T) {
	const marked = `
[env]
A = "http://‸localhost:8000/x"
B = "${B:-‸127.0.0.1:9229}"
C = "localhost:80001 localhost:800 notlocalhost:8000 10.0.0.0:8000 example.com:8000"
PINNED = "http://localhost:3000/callback"
DISABLED = "localhost:7000"
[tasks]
script = "echo a && curl ‸LOCALHOST:8000"
argv.command = ["curl", "‸[::1]:5432"]
[services.api]
command = "api --bind ‸0.0.0.0:8000"
ports = { http = 8000, debug = 9229, oauth = { port = 3000, shift = false } }
health.http = "http://localhost:8000/healthz"
hooks.post_start = "curl ‸localhost:8000/warm"
[services.worker]
command = "worker"
health.tcp = "‸127.0.0.1:8000"
[services.off]
command = "off"
enabled = false
ports.http = 7000
[services.db]
container.image = "db"
ports.pg = 5432
env.SELF = "localhost:5432"
health.command = "ping localhost:5432"
[profiles]
chosen.env.A = "‸localhost:8000"
other.env.A = "localhost:8000"
[recipes.token]
url = "http://‸localhost:8000/token"
[proxy]
port = 8080
routes = [{ url = "http://‸localhost:8000" }]
`
	cfg := load(t, map[string]string{"devctl.toml": strings.ReplaceAll(marked, "‸", "")})
	wantAt(t, literalPorts(cfg, "chosen"), marked, "‸")
}

func TestLiteralPortsShowsAReferenceThatLoads(t *testing.T) {
	files := map[string]string{
		"devctl.toml":     "include.web = 'web'\nservices.db = { command = 'db', ports = { pg = 5432, admin = 5433 } }\ntasks.a = 'curl localhost:3000'",
		"web/devctl.toml": "services.ui = { command = 'ui localhost:3000 127.0.0.1:5432', ports.http = 3000 }",
	}
	problems := literalPorts(load(t, files), "")
	const why = " only in slot 0, so from any other it reaches another stack; write "
	const want = "devctl.toml:3:17: localhost:3000 is web:ui" + why + "localhost:${services.web:ui.port}\n" +
		"web/devctl.toml:1:31: localhost:3000 is web:ui" + why + "localhost:${services.ui.port}\n" +
		"web/devctl.toml:1:46: 127.0.0.1:5432 is db" + why + "127.0.0.1:${services.:db.ports.pg}"
	if problems.Error() != want {
		t.Fatalf("got\n%v\nwant\n%s", problems, want)
	}
	for _, p := range problems {
		words := strings.Fields(p.Text())
		files[p.File] = strings.Replace(files[p.File], words[0], words[len(words)-1], 1)
	}
	if left := literalPorts(load(t, files), ""); len(left) > 0 {
		t.Errorf("after following the advice: %v", left)
	}
}

func TestLiteralPortsInDotenvFiles(t *testing.T) {
	cfg := load(t, map[string]string{
		"devctl.toml": `
env.MOVED = "${services.db.url}"
proxy.port = 8080
services.db = { command = "db", ports.pg = 5432 }
tasks.a = { command = "a", env_files = ["a.env"] }
tasks.b = { command = "b", env_files = ["a.env"] }`,
		".env": `# was localhost:5432
MOVED=localhost:5432
OVERRIDDEN=localhost:5432
export DATABASE_URL="postgres://${USER:?}:hunter2@localhost:5432/x"`,
		".env.local": "OVERRIDDEN=elsewhere",
		".env.p":     "FRONT=http://db.localhost:8080",
		".env.q":     "OTHER=localhost:5432",
		"a.env":      "\nOWN=127.0.0.1:5432",
	})
	const why = " only in slot 0, so from any other it reaches another stack; set "
	const want = ".env:4:8: DATABASE_URL has a port that is db's" + why + "DATABASE_URL under env in devctl.toml, with ${services.db.port} for the port\n" +
		".env.p:1:1: FRONT has a port that is the proxy's" + why + "FRONT under env in devctl.toml, with the ${services.NAME.url} of the service behind it\n" +
		"a.env:2:1: OWN has a port that is db's" + why + "OWN under env in devctl.toml, with ${services.db.port} for the port"
	if got := literalPorts(cfg, "p").Error(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
