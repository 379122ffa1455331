package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// outline gives each node as "name (aliases) <- dependencies: command".
func outline(cfg *Config) string {
	var lines []string
	for _, name := range slices.Concat(Keys(cfg.Tasks), Keys(cfg.Services)) {
		node := cfg.Node(name)
		if len(node.Aliases) > 0 {
			name += " (" + strings.Join(node.Aliases, " ") + ")"
		}
		for _, dependency := range node.Dependencies {
			name += " <- " + dependency.Name
		}
		lines = append(lines, strings.TrimSpace(name+": "+node.Command.Shape().String()))
	}
	return strings.Join(lines, "\n")
}

func TestImportedNamesAndMerging(t *testing.T) {
	const both = `imports = ["Makefile", "package.json"]` + "\n"
	for toml, want := range map[string]string{
		both: "npm:test: npm run test --\ntest (make:test): make -f Makefile test",
		`imports = ["package.json", "./Makefile"]`:      "make:test: make -f Makefile test\ntest (npm:test): npm run test --",
		both + `tasks.test.dependencies = ["npm:test"]`: "npm:test: npm run test --\ntest (make:test) <- npm:test: make -f Makefile test",
		both + `tasks."make:test".retries = 1`:          "make:test (test): make -f Makefile test\nnpm:test: npm run test --",
		both + `tasks.test = "mine"`:                    "npm:test: npm run test --\ntest: mine",
		both + `tasks.test.command = "mine"`:            "npm:test: npm run test --\ntest (make:test): mine",
		both + `services.test = "mine"`:                 "make:test: make -f Makefile test\nnpm:test: npm run test --\ntest: mine",
		both + `tasks.t.aliases = ["test"]`:             "make:test: make -f Makefile test\nnpm:test: npm run test --\nt (test):",
		`imports = ["Makefile", "api/Makefile"]`:        "api:test: make -f Makefile test\ntest (make:test): make -f Makefile test",
		`include.api = "api"`:                           "api:test: make -f Makefile test",
		`imports = ["Makefile", "Procfile"]`:            "test (make:test): make -f Makefile test\nprocfile:test: watch",
		"":                                              "",
	} {
		cfg := files{FileName: toml, "Makefile": "test:", "api/Makefile": "test:", "package.json": `{"scripts": {"test": "x"}}`, "Procfile": "test: watch"}.load(t)
		if got := outline(cfg); got != want {
			t.Errorf("%s\ngives:\n%s\nwant:\n%s", toml, got, want)
		}
	}
}

func TestDependenciesAddToImportedOnes(t *testing.T) {
	for dependencies, want := range map[string]string{`["db"]`: "test <- db <- npm:install:", `[]`: "test:"} {
		cfg := files{
			FileName:       "imports = ['package.json']\nservices.db = 'db'\ntasks.test.dependencies = " + dependencies,
			"package.json": `{"scripts": {"test": "x"}, "dependencies": {"a": "1"}}`,
		}.load(t)
		if got := outline(cfg); !strings.Contains(got, "\n"+want) {
			t.Errorf("%s gives:\n%s", dependencies, got)
		}
	}
}

func TestAComposeProfileKeepsTheOtherServices(t *testing.T) {
	cfg := files{
		FileName:       "imports = ['compose.yaml']\nservices.api = 'api'",
		"compose.yaml": "services: {db: {image: a}, admin: {image: b, profiles: [tools]}}",
	}.load(t)
	if got := cfg.Profiles[cfg.DefaultProfile].Services; !slices.Equal(got, []string{"db", "api"}) {
		t.Errorf("the default profile has %q", got)
	}
}

func TestMistakesAroundImportsAreLocated(t *testing.T) {
	for want, fs := range map[string]files{
		"Procfile:2:1: shell syntax error":                {"Procfile": "a: b\nc: if true; then\n"},
		"web/package.json:2:17: this is not JSON":         {"package.json": `{"workspaces": ["web"]}`, "web/package.json": "{\n\"scripts\": {\"é\" x"},
		`devctl.toml:2:28: tasks.test depends on "bd"`:    {"Makefile": "test:", FileName: "imports = ['Makefile']\ntasks.test.dependencies = ['bd']"},
		`devctl.toml:1:12: cannot import "Makefile": it`:  {FileName: "imports = ['Makefile']"},
		`devctl.toml:1:12: cannot import "Rakefile": its`: {FileName: "imports = ['Rakefile']", "Rakefile": ""},
		`devctl.toml:1:11: imports must be an array`:      {FileName: "imports = 'Makefile'"},
		`write include = { ops = "ops" }`:                 {FileName: "imports = ['ops/compose.yaml']", "ops/compose.yaml": ""},
		`"^build", but is in no workspace`:                {FileName: "tasks.a.dependencies = ['^build']"},
		`"^biuld", but no package has a biuld`:            {FileName: "imports = ['package.json']\ntasks.a.dependencies = ['^biuld']", "package.json": `{"workspaces": ["a"]}`, "a/package.json": "{}"},
		"tasks.biuld has nothing to run":                  {"Makefile": "build:", FileName: "imports = ['Makefile']\ntasks.biuld.outputs = ['app']"},
		"tasks.tset has nothing to run":                   {"Makefile": "test:", FileName: "imports = ['Makefile']\nservices.db = 'db'\ntasks.tset.dependencies = ['db']"},
		"needs a command that is an array":                {FileName: "tasks.a = { command = 'make a', delegate.tool = 'make' }"},
	} {
		if problems := fs.problems(t); len(problems) != 1 || !strings.Contains(problems.Error(), want) {
			t.Errorf("got %v, want %s", problems, want)
		}
	}
}

func workspace() files {
	return files{
		".git":                                   "",
		"package.json":                           `{"scripts": {"dev": "turbo dev", "web:dev": "x"}}`,
		"pnpm-workspace.yaml":                    "packages: [./apps/*, 'libs/**', '!**/fixtures/**']",
		"apps/web/package.json":                  `{"scripts": {"build": "x", "dev": "vite"}, "dependencies": {"@s/types": "*", "react": "1"}}`,
		"apps/web/devctl.toml":                   "tasks.e2e.dependencies = ['^build']",
		"apps/admin/package.json":                `{"scripts": {"dev": "vite"}}`,
		"apps/admin/src/a.js":                    "",
		"libs/types/package.json":                `{"name": "@s/types", "dependencies": {"@s/core": "*"}}`,
		"libs/a/core/package.json":               `{"name": "@s/core", "scripts": {"build": "x", "start": "node cli.js"}, "devDependencies": {"tools": "*"}}`,
		"libs/b/core/package.json":               `{"name": "tools", "scripts": {"build": "x"}, "dependencies": {"@s/core": "*"}}`,
		"libs/fixtures/x/package.json":           "not even JSON",
		"libs/types/node_modules/y/package.json": "not even JSON",
	}
}

func TestAWorkspace(t *testing.T) {
	cfg := workspace().load(t)
	want := `dev <- pnpm:install: pnpm run dev
libs-a-core:build <- pnpm:install: pnpm run build
libs-a-core:start <- pnpm:install: pnpm run start
libs-b-core:build <- pnpm:install <- libs-a-core:build: pnpm run build
pnpm:install (install): pnpm install
pnpm:web:dev <- pnpm:install: pnpm run web:dev
web:build <- pnpm:install <- libs-a-core:build: pnpm run build
web:e2e <- libs-a-core:build:
admin:dev <- pnpm:install: pnpm run dev --port $PORT --strictPort
web:dev <- pnpm:install: pnpm run dev --port $PORT --strictPort`
	if got := outline(cfg); got != want {
		t.Errorf("got:\n%s", got)
	}
	if admin, web := cfg.Services["admin:dev"].Ports["http"].Number, cfg.Services["web:dev"].Ports["http"].Number; admin != 5173 || web != 5174 {
		t.Errorf("the ports are %d and %d", admin, web)
	}
	if name, _ := cfg.From(filepath.Join(cfg.Root, "apps/admin/src")).Canonical("dev"); name != "admin:dev" {
		t.Errorf("in a package, dev is %q", name)
	}
}

func TestFindWithNoConfig(t *testing.T) {
	fs := workspace()
	fs["tools/Makefile"], fs["tools/a/b"], fs["clone/.git"], fs["clone/a/b"] = "", "", "", ""
	root := fs.write(t)
	for dir, want := range map[string]string{"apps": "", "apps/admin/src": "", "tools/a": "tools", "libs/fixtures/x": "libs/fixtures/x"} {
		if got, err := Find(filepath.Join(root, dir)); got != filepath.Join(root, want) {
			t.Errorf("from %s: %s, %v", dir, got, err)
		}
	}
	if got, err := Find(filepath.Join(root, "clone/a")); !errors.Is(err, ErrNotFound) {
		t.Errorf("it left the checkout for %s", got)
	}
}

func TestJustGetsItsParamsByPosition(t *testing.T) {
	task := files{"justfile": "a target mode='dev' note='' jobs=n last='z':"}.load(t).Tasks["a"]
	for _, c := range []struct {
		params  map[string]string
		hasArgs bool
		want    string
	}{
		{map[string]string{"target": "t", "v": "1"}, false, `["just" "v=1" "a" "t" "dev"] <nil>`},
		{map[string]string{"target": "t"}, true, `["just" "a" "t"] <nil>`},
		{nil, true, `["just" "a"] <nil>`},
		{map[string]string{"target": "t", "jobs": "2"}, false, `["just" "a" "t" "dev" "" "2" "z"] <nil>`},
		{map[string]string{"target": "t", "last": "y"}, false, "add jobs=VALUE"},
		{map[string]string{"mode": "m"}, true, "add target=VALUE"},
	} {
		argv, err := task.Delegated([]string{"just", "a"}, c.params, c.hasArgs)
		if got := fmt.Sprintf("%q %v", argv, err); !strings.HasSuffix(got, c.want) {
			t.Errorf("%v gives %s, want %s", c.params, got, c.want)
		}
	}
}

func BenchmarkLoadWorkspace(b *testing.B) {
	fs := files{"package.json": `{"workspaces": ["packages/*"]}`}
	for i := range 200 {
		fs[fmt.Sprintf("packages/p%d/package.json", i)] = fmt.Sprintf(`{"name": "p%d", "dependencies": {"p%d": "*", "react": "1"},
			"scripts": {"build": "tsc -b", "test": "vitest run", "lint": "eslint .", "dev": "tsc -b --watch"}}`, i, i/2)
	}
	root := fs.write(b)
	for b.Loop() {
		if _, err := Load(b.Context(), root, os.Environ()); err != nil {
			b.Fatal(err)
		}
	}
}
