package resolve

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"devctl/internal/testenv"
	"devctl/sys/git"
)

func TestInferredSources(t *testing.T) {
	testenv.Program(t, "git")
	const install = "\ndependencies = ['install']\n[tasks.install]\nsources = ['lock']\noutputs = ['node_modules', 'py', 'tools', 'dist']\ncommand = 'true'"
	const generate = "\n[tasks.generate]\noutputs = ['gen']\ncommand = 'true'"
	for _, test := range []struct {
		name, service      string
		tracked, untracked string            // empty files; with none tracked there is no checkout
		texts              map[string]string // tracked too
		link               [2]string
		want               string
	}{
		{name: "built", service: "command = 'node dist/main.js'" + install, tracked: "app.js", untracked: "dist/main.js", want: "dist/main.js"},
		{name: "installed tool", service: "command = 'node_modules/.bin/vite'" + install, tracked: "app.js", want: "app.js"},
		{name: "installed script", service: "command = 'node node_modules/vite/cli.js'" + install, tracked: "app.js", want: "app.js"},
		{name: "virtualenv", service: "command = 'py/bin/uvicorn app:app'" + install, tracked: "app.py", untracked: "py/pyvenv.cfg", want: "app.py"},
		{name: "fetched interpreter", service: "command = 'tools/node app.js'" + install, tracked: "app.js lib.js", want: "app.js lib.js"},
		{name: "committed output", service: "command = 'serve'" + generate, tracked: "gen/api.go gen/report.txt", untracked: "gen/new.go", want: "gen/api.go"},
		{name: "new settings", service: "command = 'serve'", tracked: "app.js", untracked: "locales/de.json data/1.json notes.md", want: "app.js locales/de.json"},
		{name: "settings outside git", service: "command = 'serve'", untracked: "config.json db.json tmp/1.json", want: "config.json"},
		{name: "own dotenv", service: "command = 'serve'\ndir = 'api'", tracked: "api/app.js", untracked: ".env api/.env.local", want: "api/.env.local api/app.js"},
		{name: "devctl's dotenv", service: "command = 'serve'", tracked: "app.js", untracked: ".env .env.development", want: ".env.development app.js"},
		{name: "search path", service: "command = 'serve'\ndir = 'api'\nenv.PYTHONPATH = '../shared'", tracked: "api/app.py shared/lib.py web/app.js", want: "api/app.py shared/lib.py"},
		{name: "search path by reference", service: "command = 'serve'\ndir = 'api'\nenv.NODE_PATH = '$DEVCTL_ROOT/shared'", tracked: "shared/lib.js web/app.js", want: "shared/lib.js"},
		{name: "tunnel", service: "command = 'ssh -N -L 5432:db:5432 gate'", tracked: "app.js"},
		{name: "data server in an engine", service: "command = 'docker run --rm -p 5432:5432 postgres:16'", tracked: "app.js"},
		{
			name: "Go module", service: "command = 'go run .'\ndir = 'app/cmd'", tracked: "app/cmd/main.go app/lib/lib.go shared/go.mod other/go.mod",
			texts: map[string]string{"app/go.mod": "replace shared => ../shared\n"},
			want:  "app/cmd/main.go app/go.mod app/lib/lib.go shared/go.mod",
		},
		{
			name: "byte order mark", service: "command = 'serve'\ndir = 'api'", tracked: "lib/index.js", untracked: "node_modules/express/index.js",
			texts: map[string]string{"api/package.json": "\ufeff" + `{"dependencies": {"lib": "*"}}`},
			link:  [2]string{"../lib", "node_modules/lib"},
			want:  "api/package.json lib/index.js",
		},
		{
			name: "npm workspace", service: "command = 'serve'\ndir = 'api'", tracked: "lib/index.js web/index.js", untracked: "node_modules/express/index.js",
			texts: map[string]string{"api/package.json": `{"dependencies": {"lib": "*", "express": "5", "absent": "1"}}`},
			link:  [2]string{"../lib", "node_modules/lib"},
			want:  "api/package.json lib/index.js",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := newCheckout(t, test.texts)
			c.write("devctl.toml", "[services.api]\n"+test.service)
			for file := range strings.FieldsSeq(test.tracked) {
				c.write(file, "")
			}
			if test.tracked != "" {
				for _, args := range [][]string{{"init"}, {"add", "-f", "."}} {
					if output, err := git.Command(c.stack.Root, args...).CombinedOutput(); err != nil {
						t.Fatalf("%v: %s", err, output)
					}
				}
			}
			for file := range strings.FieldsSeq(test.untracked) {
				c.write(file, "")
			}
			if test.link[0] != "" {
				if err := os.Symlink(test.link[0], filepath.Join(c.stack.Root, test.link[1])); err != nil {
					t.Skip(err)
				}
			}
			if got := c.sourcesOf("api"); got != test.want {
				t.Errorf("its sources are %q, want %q", got, test.want)
			}
		})
	}
}

func TestUnreadableFolderHidesNoOtherSources(t *testing.T) {
	c := newCheckout(t, map[string]string{"devctl.toml": "services.api.command = 'serve'", "app.js": ""})
	if err := os.Mkdir(filepath.Join(c.stack.Root, "pgdata"), 0); err != nil {
		t.Fatal(err)
	}
	if got := c.sourcesOf("api"); got != "app.js" {
		t.Errorf("its sources are %q, want app.js", got)
	}
}

func (c checkout) sourcesOf(service string) string {
	c.Helper()
	selection := c.resolver(0, Inputs{}).Sources(service)
	if selection == nil {
		return ""
	}
	entries, err := selection.Scan(selection.Root)
	if err != nil {
		c.Fatal(err)
	}
	var paths []string
	for _, entry := range entries {
		paths = append(paths, entry.Path)
	}
	return strings.Join(paths, " ")
}
