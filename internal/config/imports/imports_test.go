package imports_test

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"devctl/internal/config"
	"devctl/shell"
)

var update = flag.Bool("update", false, "rewrite each case's want")

// folder makes a repository with some files, given as name, text, name, text.
func folder(t testing.TB, pairs ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "project")
	for pair := range slices.Chunk(append(pairs, ".git", ""), 2) {
		path := filepath.Join(dir, pair[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(pair[1]), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

const maxItems, maxSourceSize = 2000, 1 << 20

func expand(t testing.TB, dir string) (*config.Draft, error) {
	return config.NewDraft(t.Context(), dir, config.DraftOptions{Expand: true, Engine: "docker"})
}

// adopt imports a folder, and loads what that writes.
func adopt(t testing.TB, dir string) (*config.Draft, *config.Config) {
	t.Helper()
	draft, err := expand(t, dir)
	if err != nil {
		t.Fatal(err)
	}
	return draft, written(t, draft, dir)
}

func written(t testing.TB, draft *config.Draft, dir string) *config.Config {
	t.Helper()
	if err := draft.Write(dir); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(t.Context(), dir, os.Environ())
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, draft.Text)
	}
	return cfg
}

// cases are folders, each with a last file, want, that is its draft.
func cases(t testing.TB) map[string]*txtar.Archive {
	all := map[string]*txtar.Archive{}
	paths, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all[path] = archive
	}
	return all
}

func TestDrafts(t *testing.T) {
	for path, archive := range cases(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var clean, fromWindows []string
			for _, file := range archive.Files {
				clean = append(clean, file.Name, string(file.Data))
				fromWindows = append(fromWindows, file.Name, "\ufeff"+strings.ReplaceAll(string(file.Data), "\n", "\r\n"))
			}
			draft, _ := adopt(t, folder(t, clean...))
			want := &archive.Files[len(archive.Files)-1].Data
			if *update {
				*want = []byte(draft.Text)
				if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if draft.Text != string(*want) {
				t.Errorf("the draft is not want; if it is right, run with -update:\n%s", draft.Text)
			}
			if strings.Contains(draft.Text, "hunter2") {
				t.Error("the draft has a secret from a dotenv file")
			}
			if other, _ := adopt(t, folder(t, fromWindows...)); other.Text != draft.Text {
				t.Errorf("with a BOM and CRLF the draft is:\n%s", other.Text)
			}
		})
	}
}

func TestAnEnvFileInTheHomeFolderIsKept(t *testing.T) {
	home := folder(t, "a.env", "A=1", "b.env", "B=2")
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	draft, cfg := adopt(t, folder(t, "compose.yaml", "services: {a: {image: a, env_file: ['~/a.env', '${HOME}/b.env']}}"))
	if !slices.Equal(cfg.Services["a"].EnvFiles, []string{"~/a.env", "~/b.env"}) {
		t.Errorf("the draft is:\n%s", draft.Text)
	}
}

// Compose fills in a command's variables before it splits it.
func TestAVariableInACommandIsSplitUnlessQuoted(t *testing.T) {
	for command, want := range map[string][]string{
		`serve $NONE`:                {"serve"},
		`serve "$NONE"`:              {"serve", ""},
		`serve ${TWO} '${TWO}'`:      {"serve", "-a", "*", "-a *"},
		`${NONE:-npm run dev} --x`:   {"npm", "run", "dev", "--x"},
		`serve --x=${TWO}y"$TWO" z`:  {"serve", "--x=-a", "*y-a *", "z"},
		`serve ${TWO:+--on --fast}`:  {"serve", "--on", "--fast"},
		`[serve, "$TWO", "${NONE}"]`: {"serve", "-a *", ""},
	} {
		_, cfg := adopt(t, folder(t, "compose.yaml", "services:\n  a:\n    image: a\n    command: "+command))
		script := cfg.Services["a"].Command.Script.Raw
		if got, err := (shell.Command{Script: script}).Expand([]string{"TWO=-a *"}); !slices.Equal(got, want) {
			t.Errorf("%s became %s, which is %q (%v), want %q", command, script, got, err, want)
		}
	}
}

func TestThePackageManager(t *testing.T) {
	for want, files := range map[string][]string{
		"npm run test --": {"app/package-lock.json", "", "yarn.lock", ""},
		"pnpm run test":   {"pnpm-lock.yaml", ""}, // the workspace's
		"bun run test":    {"app/bun.lockb", ""},
		"yarn run test":   {"app/package-lock.json", "", "app/package.json", `{"packageManager": "yarn@4.1.0", "scripts": {"test": "x"}}`},
	} {
		root := folder(t, append([]string{"app/package.json", `{"scripts": {"test": "x"}}`}, files...)...)
		if _, cfg := adopt(t, filepath.Join(root, "app")); cfg.Tasks["test"].Command.Shape().String() != want {
			t.Errorf("with %q the command is %q, want %q", files, cfg.Tasks["test"].Command.Shape(), want)
		}
	}
}

func TestAFileThatCannotBeReadNamesItsCause(t *testing.T) {
	doubling := "a0: &a0 [x, x]\n"
	for i := range 40 {
		doubling += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for _, c := range [][3]string{
		{"compose.yaml", "services:\n  a:\n    image: \"hunter2\n", "compose.yaml:3:1: this is not YAML"},
		{"compose.yaml", "services:\n  a: *b\n", "compose.yaml:2:6: the alias *b has no anchor"},
		{"compose.yaml", "services: [a]\n", "compose.yaml:1:1: services must be a mapping"},
		{"compose.yaml", "- a\n", "compose.yaml:1:1: a Compose file must be a mapping"},
		{"compose.yaml", doubling, "more than 100000 values"},
		{"compose.yaml", "a: " + strings.Repeat("[", 5000), "nested more than 100 deep"},
		{"package.json", "{\n\"scripts\": {\"a\": \"b\",}\n}", "package.json:2:22: this is not JSON"},
		{"package.json", `{"scripts": []}`, `package.json:1:2: "scripts" must be an object`},
		{"package.json", "\n [1]", "package.json:2:2: it must be an object"},
		{"package.json", `{"workspaces": ["a", "["]}`, "package.json:1:22: this is not a pattern"},
		{"justfile", "a:\n  b\nc := 'hunter2\nd:\n", "justfile:3:1: a quote or bracket here is never closed"},
		{"justfile", "mod again 'justfile'\n", "justfile:1:1: modules are nested more than 16 deep"},
		{"Taskfile.yml", "includes:\n  again: .\n", "Taskfile.yml:2:3: Taskfile.yml includes itself"},
		{"Taskfile.yml", "tasks: [a]\n", "Taskfile.yml:1:1: tasks must be a mapping"},
		{"compose.yaml", "services:\n\ta: b\n", "compose.yaml:2:1: this is not YAML: it is indented with a tab"},
		{"compose.yaml", "a: [" + strings.Repeat("x, ", maxItems) + "x]", "more than 2000 items"},
		{"Procfile", strings.Repeat("a: b\n", maxItems+1), "more than 2000 lines"},
		{"Procfile", "a: echo '\u00a0'\nb: c\u00a0d", "Procfile:2:1: it has a non-breaking space"},
		{"Procfile", "web: caf\xe9", "Procfile: this is not UTF-8"},
		{"Procfile", strings.Repeat("#", maxSourceSize+1), "limit of 1 MiB"},
	} {
		_, err := expand(t, folder(t, c[0], c[1]))
		if problem, ok := errors.AsType[config.Problem](err); !ok || !strings.Contains(problem.Error(), c[2]) || strings.Contains(problem.Error(), "hunter2") {
			t.Errorf("for %.40q: got %v, want %s", c[1], err, c[2])
		}
	}
}

func TestAirPlaysPortsAreNotChosen(t *testing.T) {
	for dotenv, want := range map[string][]string{"": {"5001", "5002"}, "PORT=6999": {"6999", "7001"}} {
		draft, err := expand(t, folder(t, "Procfile", "web: serve $PORT\napi: serve $PORT\n", ".env", dotenv))
		if err != nil {
			t.Fatal(err)
		}
		for _, port := range want {
			if !strings.Contains(draft.Text, "http = "+port) {
				t.Errorf("with %q, no service has port %s:\n%s", dotenv, port, draft.Text)
			}
		}
	}
}

func TestWriteNeverOverwrites(t *testing.T) {
	dir := folder(t, config.FileName, "mine")
	err := (&config.Draft{Text: "theirs"}).Write(dir)
	if text, _ := os.ReadFile(filepath.Join(dir, config.FileName)); !errors.Is(err, fs.ErrExist) || string(text) != "mine" {
		t.Errorf("the file is %q, after %v", text, err)
	}
}

// Any file is refused with a Problem, or gives a config that loads.
func FuzzImport(f *testing.F) {
	names := []string{"compose.yaml", "Procfile", "package.json", "Makefile", "justfile", "Taskfile.yml"}
	for _, archive := range cases(f) {
		for _, file := range archive.Files {
			for i := range names {
				if filepath.Ext(file.Name) == ".yml" && i == 0 || strings.HasPrefix(file.Name, names[i]) {
					f.Add(uint8(i), string(file.Data))
				}
			}
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		dir := folder(t, names[int(which)%len(names)], text)
		if _, err := config.Load(t.Context(), dir, os.Environ()); err != nil && config.ProblemsIn(err) == nil {
			t.Fatal(err)
		}
		draft, err := expand(t, dir)
		if _, refused := errors.AsType[config.Problem](err); refused {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		if cfg := written(t, draft, dir); len(cfg.Tasks) < len(draft.Tasks) || len(cfg.Services) != len(draft.Services) {
			t.Errorf("the draft lists %q and %q, and is:\n%s", draft.Tasks, draft.Services, draft.Text)
		}
	})
}
