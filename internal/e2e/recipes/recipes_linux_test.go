package recipes

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

// usePostgreSQL puts its server programs on the project's PATH. Debian keeps them
// off it, and they refuse to run as root, which the example's script sees to.
func usePostgreSQL(t *testing.T, p *testenv.Project) {
	dir := t.TempDir()
	for _, name := range []string{"initdb", "postgres"} {
		found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name)
		if len(found) == 0 {
			found = []string{testenv.Program(t, name)}
		}
		script := fmt.Sprintf("#!/bin/sh\nexec sh %q %q \"$@\"\n", filepath.Join(testenv.Root(), "examples/postgres-redis/scripts/pg"), found[0])
		testenv.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(script), 0o755))
	}
	p.Env = append(p.Env, "PATH="+dir+":"+os.Getenv("PATH"))
}

func TestRecipeGoWithPostgreSQL(t *testing.T) {
	p := newRecipe(t, "Go with PostgreSQL", "go", "services.api.ports.http = @P0@\nservices.db.ports.pg = @P1@", "psql", "pg_isready")
	usePostgreSQL(t, p)
	testenv.Has(t, report(t, p, "run", "test", "--keep", "--", "-v"), "--- PASS: TestVisit")
	answers(t, p.Port, "/", "2")

	p.Write("schema.sql", p.Read("schema.sql")+"INSERT INTO visits DEFAULT VALUES;\n")
	testenv.Has(t, report(t, p, "up"), "db: already up", "schema.sql changed")
	answers(t, p.Port, "/", "4")
}

func TestRecipeNodeWithVite(t *testing.T) {
	p := newRecipe(t, "Node with Vite", "vite", "services.api.ports.http = @P0@\nservices.dev.ports.http = @P1@", "npm")
	script, err := filepath.EvalSymlinks(testenv.Program(t, "vite"))
	testenv.Must(t, err)
	edit(p, "package.json", "@VITE@", filepath.Dir(filepath.Dir(script)))
	page := func(path string) string { return testenv.Send("GET", p.Expand("http://localhost:@P1@")+path, nil).Body }

	report(t, p, "up")
	testenv.Has(t, page("/api/port"), p.Expand("api on @P0@"))
	testenv.Has(t, page("/src/main.js"), "first edition")

	edit(p, "src/main.js", "first", "second")
	edit(p, "server/main.js", "api on", "new api on")
	testenv.Has(t, report(t, p, "up"), "dev: already up", "server/main.js changed")
	testenv.Has(t, page("/api/port"), "new api on")
	testenv.Eventually(t, "Vite serves the edit", func() bool { return strings.Contains(page("/src/main.js"), "second edition") })

	report(t, p, "run", "build")
	testenv.Must(t, os.RemoveAll(filepath.Join(p.Dir, "dist")))
	testenv.Has(t, report(t, p, "run", "build"), "restored from the cache")
	testenv.Has(t, p.Read("dist/index.html"), "/assets/index-")
}

func TestRecipePythonService(t *testing.T) {
	p := newRecipe(t, "A Python service", "python", "services.web.ports.http = @P0@", "python3")
	if exec.Command("python3", "-c", "import ensurepip").Run() != nil {
		testenv.Missing(t, "Python's venv module")
	}
	testenv.Has(t, report(t, p, "run", "test", "--keep"), "Ran 1 test")

	edit(p, "app.py", "visit {count}", "visit {count} today")
	testenv.Has(t, report(t, p, "run", "test"), "venv: up to date", "app.py changed", "Ran 1 test")
	answers(t, p.Port, "/", "visit 3 today")
}

func TestRecipeMonorepo(t *testing.T) {
	p := newRecipe(t, "A monorepo", "monorepo", "", "npm")
	testenv.Has(t, report(t, p, "run", "test"), "first edition", "lib:test: done", "app:test: done")

	edit(p, "packages/lib/src/index.js", "first", "second")
	testenv.Has(t, report(t, p, "-C", "packages/app", "run", "test"), "second edition")

	p.Git("restore", "packages/lib/src")
	testenv.Has(t, report(t, p, "run", "app:build"), "lib:build: done (restored from the cache)", "app:build: done (restored from the cache)")
	testenv.Has(t, p.Read("packages/app/dist/page"), "first edition")
}

func TestRecipeWorktreesForAgents(t *testing.T) {
	p := newRecipe(t, "Worktrees for agents", "python", "services.web.ports.http = @P0@", "python3")
	report(t, p, "up")
	answers(t, p.Port, "/", "visit 1")

	const worktree = "../fix-login"
	p.Git("worktree", "add", worktree)
	edit(p, worktree+"/app.py", "visit {count}", "visit {count} on the branch")
	report(t, p, "-C", worktree, "up", "--from", "default")
	testenv.Has(t, report(t, p, "-C", worktree, "run", "test"), "Ran 1 test")
	answers(t, p.Port+100, "/", "visit 3 on the branch")
	answers(t, p.Port, "/", "visit 2")

	report(t, p, "instances")
	p.Git("worktree", "remove", "--force", worktree)
	report(t, p, "instances", "prune", "--volumes")
	if testenv.Listening(p.Port + 100) {
		t.Error("the worktree's server outlived it")
	}
	answers(t, p.Port, "/", "visit 3")
}
