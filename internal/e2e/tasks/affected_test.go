package tasks

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

// newRepository commits some files, and tags that commit as base.
func newRepository(t *testing.T, files map[string]string) *testenv.Project {
	testenv.Program(t, "git")
	p := testenv.NewProject(t, "")
	for name, text := range files {
		p.Write(name, text)
	}
	p.Git("init", "-q", "-b", "trunk")
	commitBase(p)
	return p
}

func commitAll(p *testenv.Project) {
	p.Git("add", "-A")
	p.Git("commit", "-q", "--allow-empty", "-m", "more")
}

func commitBase(p *testenv.Project) {
	commitAll(p)
	p.Git("tag", "-f", "base")
}

// affected gives the reason for each goal that is.
func affected(t *testing.T, p *testenv.Project, args ...string) map[string]string {
	t.Helper()
	var result struct {
		Affected []struct {
			Goal, Reason string
			Affected     bool
		}
	}
	testenv.Must(t, json.Unmarshal([]byte(p.OK(append([]string{"run", "-n", "--json", "--affected", "base"}, args...)...)), &result))
	reasons := map[string]string{}
	for _, reach := range result.Affected {
		if reach.Affected {
			reasons[reach.Goal] = reach.Reason
		}
	}
	return reasons
}

func wantAffected(t *testing.T, p *testenv.Project, after, want string, args ...string) {
	t.Helper()
	reasons := affected(t, p, args...)
	if got := strings.Join(slices.Sorted(maps.Keys(reasons)), " "); got != want {
		t.Errorf("after %s, want %q affected, got %q", after, want, reasons)
	}
}

func TestEachWayThatAChangeReachesAGoal(t *testing.T) {
	t.Parallel()
	p := newRepository(t, map[string]string{
		"devctl.toml": `include = { "*" = "packages/*" }
path = ["tools"]
[tasks]
gen = { sources = ["schema.txt"], outputs = ["made/gen.txt"], command = "true" }
t-source = { sources = ["src/**", "!src/*.md"], command = "true" }
t-dependency = { dependencies = ["gen"], sources = ["own"], command = "true" }
t-step = { steps = ["gen"] }
t-after = { after = ["gen"], sources = ["own"], command = "true" }
t-each = { each = "pages/*.txt", sources = ["layouts/${each.stem}.css"], command = "true" }
t-folders = { each = "apps/*/", dir = "${each.path}", sources = ["../../common/**"], command = "true" }
t-mirror = { each = "apps/one/", sources = ["tests/${each.path}/x"], command = "true" }
t-script = { sources = ["own"], command = "cd scripts && sh check.sh; lint" }
t-param = { params.lang = "en", sources = ["text/$lang/**"], command = "true" }
t-dotenv = { sources = ["own"], env_files = ["test.env"], command = "true" }
t-inferred = { dependencies = ["api"], sources = ["own"], command = "true" }
t-declared = { dependencies = ["worker"], sources = ["own"], command = "true" }
t-reloading = { dependencies = ["web"], sources = ["own"], command = "true" }
t-gather = { dependencies = ["*:build"] }
[services]
api = { dir = "api", command = "fixture serve" }
web = { dir = "web", command = "fixture serve", sources = [] }
worker = { command = "fixture serve", sources = ["worker/*.py"], hooks.pre_start = "sh scripts/migrate.sh" }
`,
		"packages/a/devctl.toml": "[tasks]\nt-own = { sources = ['*.go'], command = 'true' }\n",
		"packages/b/devctl.toml": "[tasks]\nt-own = { sources = ['*.go'], command = 'true' }\nbuild = { sources = ['*.c'], command = 'true' }\n",
		"packages/c/devctl.toml": "[tasks]\nbuild = { sources = ['*.c'], command = 'true' }\n",
		".gitignore":             "*.ignored\n",
		"test.env":               "", "own": "", "api/main.py": "", "web/app.js": "", "apps/one/x": "", "pages/a.txt": "", "src/a.c": "", "scripts/check.sh": "",
	})
	everything := "a:t-own b:t-own t-after t-declared t-dependency t-dotenv t-each t-folders t-gather t-inferred t-mirror t-param t-reloading t-script t-source t-step"
	for _, c := range [][2]string{
		{"README.md", ""}, {"src/notes.md", ""}, {"src/x.ignored", ""}, {"text/de/a", ""}, {"worker/notes.txt", ""},
		{"src/a.c", "t-source"}, {"-src/a.c", "t-source"}, {"src/deep/é [1] *.c", "t-source"},
		{"schema.txt", "t-dependency t-step"},
		{"pages/new.txt", "t-each"}, {"-pages/a.txt", "t-each"}, {"layouts/a.css", "t-each"},
		{"common/x", "t-folders"}, {"-apps/one/x", "t-folders t-mirror"}, {"tests/apps/one/x", "t-mirror"},
		{"scripts/check.sh", "t-script"}, {"-scripts/check.sh", "t-script"}, {"tools/lint", "t-script"},
		{"text/en/a", "t-param"}, {"test.env", "t-dotenv"},
		{"api/data.bin", "t-inferred"}, {"-api/main.py", "t-inferred"}, {"web/app.js", "t-reloading"},
		{"worker/job.py", "t-declared"}, {"scripts/migrate.sh", "t-declared"},
		{"packages/a/x.go", "a:t-own"}, {"packages/a/.env", "a:t-own t-gather"}, {"packages/b/devctl.toml", "b:t-own t-gather"},
		{"-packages/c/devctl.toml", "t-gather"},
		{"devctl.toml", everything}, {".env", everything}, {".devctl/more.toml", everything},
	} {
		name, deleted := strings.CutPrefix(c[0], "-")
		if runtime.GOOS == "windows" {
			name = strings.ReplaceAll(name, "*", "")
		}
		path := filepath.Join(p.Dir, name)
		was, absent := os.ReadFile(path)
		if deleted {
			testenv.Must(t, os.Remove(path))
		} else {
			p.Write(name, string(was)+"# changed\n")
		}
		wantAffected(t, p, c[0], c[1], "*t-*")
		if absent != nil {
			testenv.Must(t, os.Remove(path))
		} else {
			p.Write(name, string(was))
		}
	}
	p.Write("schema.txt", "")
	wantAffected(t, p, "a change behind --no-deps", "t-dependency", "--no-deps", "t-dependency", "t-source")
}

func TestTheCacheAndAffectedAgreeOnWhatAServiceReads(t *testing.T) {
	t.Parallel()
	p := newRepository(t, map[string]string{
		"devctl.toml": `[tasks]
gen = { sources = ["built/main.c"], outputs = ["built/app.sh"], command = "echo exec fixture serve >built/app.sh" }
test = { dependencies = ["built", "declared"], sources = ["own"], cache = true, command = "true" }
[services]
built = { dir = "built", dependencies = ["gen"], command = "sh app.sh" }
[services.declared]
command = "cat app.conf; fixture serve"
sources = ["src"]
watch.ignore = ["src/*.html"]
hooks.pre_start = "cd db && cat schema.sql"
health.command = "sh probe.sh"
`,
		".gitignore": "app.sh\n", "own": "", "built/main.c": "", "built/page.html": "", "app.conf": "", "src/a.py": "", "src/a.html": "", "db/schema.sql": "", "probe.sh": "",
	})
	p.OK("run", "--isolated", "test")
	for name, counts := range map[string]bool{
		"built/page.html": true, "built/new.csv": true, "app.conf": true, "src/a.html": true, "db/schema.sql": true, "probe.sh": true,
		"README.md": false, "db/notes.md": false, "built/out.log": false,
	} {
		p.Write(name, "changed")
		result := p.Run("run", "-n", "test")
		if misses, reasons := !strings.Contains(result.Stderr, "the cache has its result"), affected(t, p, "test"); misses != counts || len(reasons) > 0 != counts {
			t.Errorf("%s: want it to count: %t; --affected says %q, and the cache %v", name, counts, reasons, result)
		}
		p.Git("reset", "-q", "--hard")
		p.Git("clean", "-qf")
	}
}

func TestAGoalWithUnknownInputsIsAffected(t *testing.T) {
	t.Parallel()
	p := newRepository(t, map[string]string{"own": "", ".gitignore": "local/\n", "local/x": "", "devctl.toml": `
vars.version = { command = "echo 1" }
vars.fixed = "1"
[tasks]
t-known = { sources = ["own"], command = "echo ${vars.fixed}" }
t-plain = "true"
t-behind = { dependencies = ["t-plain"], sources = ["own"], command = "true" }
t-var = { sources = ["own"], env.V = "${vars.version}", command = "true" }
t-param = { sources = ["own"], params.v = "${vars.version}", command = "true" }
t-if = { sources = ["own"], if = "test -f own", command = "true" }
t-nested = { sources = ["own"], command = "devctl run t-plain" }
t-outside = { sources = ["../elsewhere/**"], command = "true" }
t-sibling = { dependencies = ["sibling"] }
t-ignored = { sources = ["local/**"], command = "true" }
[services]
sibling = { dir = "../sibling", command = "fixture serve" }
`})
	p.Git("init", "-q", "../sibling")
	wantAffected(t, p, "no change", "t-behind t-if t-ignored t-nested t-outside t-param[v=1] t-plain t-sibling t-var", "t-*")
}

func TestAChangeReachesThroughWhatAnEarlierGoalWrites(t *testing.T) {
	t.Parallel()
	p := newRepository(t, map[string]string{"schema": "", ".gitignore": "gen/\n", "devctl.toml": `[tasks]
gen = { sources = ["schema"], outputs = ["gen/*.c"], command = "true" }
test = { sources = ["**/*.c"], command = "true" }
`})
	wantAffected(t, p, "no change", "", "gen", "test")
	p.Write("schema", "new")
	wantAffected(t, p, "an edit", "gen test", "gen", "test")
}

func TestImportedFilesAreConfig(t *testing.T) {
	t.Parallel()
	p := newRepository(t, map[string]string{
		"own": "", "Makefile": "include rules.mk\n", "rules.mk": ".PHONY: test\ntest:\n\ttrue\n",
		"devctl.toml": "imports = ['Makefile']\ntasks.test.sources = ['own']\n",
	})
	testenv.Program(t, "make")
	wantAffected(t, p, "no change", "", "test")
	p.Write("rules.mk", ".PHONY: test\ntest:\n\tfalse\n")
	wantAffected(t, p, "an edit", "test", "test")
}

func TestChangesInSubmodulesBehindLinksAndAboveTheProject(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("it needs symlinks")
	}
	library := newRepository(t, map[string]string{"lib.c": "", "README": ""})
	p := newRepository(t, map[string]string{"shared/x.c": "", "top.txt": "", "app/src/a.c": "", "app/devctl.toml": `[tasks]
t-module = { sources = ["lib/*.c"], command = "true" }
t-link = { sources = ["src/**/*.c"], command = "true" }
t-above = { sources = ["../top.txt"], command = "true" }
`})
	p.Git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.Dir, "app/lib")
	p.Git("config", "diff.ignoreSubmodules", "all")
	p.Git("config", "diff.relative", "true")
	testenv.Must(t, os.Symlink("../../shared", filepath.Join(p.Dir, "app/src/shared")))
	commitBase(p)
	want := func(after, goals string) { t.Helper(); wantAffected(t, p, after, goals, "-C", "app", "t-*") }

	p.Write("app/lib/README", "new")
	want("an edit that is no source", "")
	p.Write("app/lib/new\nline.c", "")
	want("a new file in a submodule", "t-module")
	p.Git("-C", "app/lib", "add", "-A")
	p.Git("-C", "app/lib", "commit", "-qm", "more")
	commitAll(p)
	want("a submodule's new commit", "t-module")
	p.Git("submodule", "deinit", "-q", "-f", "app/lib")
	want("the same, not checked out", "t-module")
	commitBase(p)
	p.Write("shared/x.c", "new")
	want("an edit behind a link", "t-link")
	p.Git("update-index", "--assume-unchanged", "top.txt")
	p.Write("top.txt", "new")
	want("an edit that git was told to miss", "t-above t-link")
}

// The oracle compares the contents of the folders that a goal and all that it needs read.
func TestAGoalIsDroppedJustWhenItsInputsAreAsAtTheMergeBase(t *testing.T) {
	t.Parallel()
	const tasks, folders = 8, 6
	random := rand.New(rand.NewPCG(22, 1))
	files, config := map[string]string{}, "[tasks]\n"
	reads := make([]map[string]bool, tasks) // folders, with those of what it needs
	for i := range tasks {
		folder := fmt.Sprint("d", random.IntN(folders))
		reads[i], files[fmt.Sprintf("%s/f%d", folder, i%3)] = map[string]bool{folder: true}, "0"
		needs := ""
		if i > 0 && random.IntN(3) > 0 {
			earlier := random.IntN(i)
			maps.Copy(reads[i], reads[earlier])
			needs = fmt.Sprintf(", %s = ['t%d']", []string{"dependencies", "steps"}[random.IntN(2)], earlier)
		}
		config += fmt.Sprintf("t%d = { sources = ['%s/**'], command = 'true'%s }\n", i, folder, needs)
	}
	p := newRepository(t, map[string]string{"devctl.toml": config})
	for name, text := range files {
		p.Write(name, text)
	}
	commitBase(p)
	anyName := func() string { return fmt.Sprintf("d%d/f%d", random.IntN(folders), random.IntN(3)) }
	base, dropped, kept := maps.Clone(files), 0, 0
	for round := range 30 {
		name, other := anyName(), anyName()
		text, exists := files[name]
		if action := random.IntN(3); exists && action > 0 {
			delete(files, name)
			testenv.Must(t, os.Remove(filepath.Join(p.Dir, name)))
			if action == 2 { // a rename
				files[other] = text
				p.Write(other, text)
			}
		} else {
			files[name] = fmt.Sprint(random.IntN(2))
			p.Write(name, files[name])
		}
		switch random.IntN(3) {
		case 0:
			p.Git("add", "-A")
		case 1:
			commitAll(p)
		}
		reasons := affected(t, p, "t*")
		for i, folders := range reads {
			inputs := func(all map[string]string) map[string]string {
				own := maps.Clone(all)
				maps.DeleteFunc(own, func(name, _ string) bool { return !folders[name[:2]] })
				return own
			}
			reason, same := reasons[fmt.Sprint("t", i)], maps.Equal(inputs(base), inputs(files))
			if same != (reason == "") {
				t.Fatalf("round %d: t%d has the reason %q, but its inputs went from %v to %v", round, i, reason, inputs(base), inputs(files))
			}
			if same {
				dropped++
			} else {
				kept++
			}
		}
		if random.IntN(3) == 0 {
			commitBase(p)
			base = maps.Clone(files)
		}
	}
	if min(dropped, kept) < 30 {
		t.Errorf("the rounds dropped %d goals and kept %d, which shows too little", dropped, kept)
	}
}
