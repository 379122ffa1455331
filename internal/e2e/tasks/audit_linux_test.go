package tasks

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"devctl/internal/testenv"
)

type taskAudit struct {
	Task, Unchecked                       string
	Read, Written, Removed, Absent, Lines []string
}

// findings gives a task's as one line.
func (a taskAudit) findings() string {
	var words []string
	for i, paths := range [][]string{a.Read, a.Written, a.Removed} {
		for _, path := range paths {
			words = append(words, "rwx"[i:i+1]+":"+path)
		}
	}
	return strings.Join(words, " ")
}

func audit(t *testing.T, p *testenv.Project, code int, args ...string) map[string]taskAudit {
	t.Helper()
	result := p.Run(append([]string{"run", "--audit", "--json"}, args...)...)
	var printed struct{ Audit []taskAudit }
	if err := json.Unmarshal([]byte(result.Stdout), &printed); err != nil || result.Code != code {
		t.Fatalf("want exit %d, got %v", code, result)
	}
	audits := map[string]taskAudit{}
	for _, a := range printed.Audit {
		audits[a.Task] = a
	}
	return audits
}

func TestTheAuditSeesEachKindOfAccess(t *testing.T) {
	t.Parallel()
	cases := map[string][2]string{
		"program":   {"cat data", "r:data"},
		"redirect":  {"read -r line < data; echo > made1", "r:data w:made1"},
		"nested":    {`sh -c "cd src && cat ../data"`, "r:data"},
		"probe":     {"test -f data", "r:data"},
		"listing":   {"ls -l . > /dev/null", ""},
		"temporary": {"mkdir -p tmp/a; echo > tmp/a/b; mkfifo tmp/p; cat tmp/a/b; mv tmp tmp2; cat tmp2/a/b; rm -r tmp2", ""},
		"renamed":   {"mkdir new; echo > new/x; mv new made2; cat made2/x", "w:made2/x"},
		"removed":   {"rm victim; rm -f none", "x:victim"},
		"source":    {"echo more >> edited", "w:edited"},
		"unchanged": {"chmod u+r data; cat data; : >> data", "r:data"},
		"link":      {"cat src/link linked", ""},
		"outside":   {"cat $OUTSIDE", "r:data"},
		"called":    {"sh script.sh", ""},
		"stdout":    {"echo hello | tee /dev/stderr", ""},
		"packages":  {"cat node_modules/a/index.js; mkdir node_modules/.cache; echo > node_modules/.cache/x", "r:package-lock.json"},
		"odd":       {`cat odd*`, "r:odd $1 \"[é]\""},
	}
	config := "[tasks]\n"
	for name, c := range cases {
		config += name + " = { sources = ['src/**'], command = '" + c[0] + "' }\n"
	}
	for _, portable := range []string{"0", "1"} { // with which the utilities are built in
		p := testenv.NewProject(t, config)
		for _, name := range []string{"data", "victim", "edited", "linked", "script.sh", "src/a", "node_modules/a/index.js", "package-lock.json", `odd $1 "[é]"`} {
			p.Write(name, "true\n")
		}
		outside := filepath.Join(t.TempDir(), "link")
		testenv.Must(t, os.Symlink(filepath.Join(p.Dir, "data"), outside))
		testenv.Must(t, os.Symlink("../linked", filepath.Join(p.Dir, "src/link")))
		audits := audit(t, p, 1, "*", "-j1", "-e", "OUTSIDE="+outside, "-e", "DEVCTL_PORTABLE="+portable)
		for name, c := range cases {
			if a := audits[name]; a.findings() != c[1] || a.Unchecked != "" || a.Task == "" {
				t.Errorf("portable=%s, %s: want %q, got %+v", portable, c[0], c[1], a)
			}
		}
	}
}

func TestOnlyAnInstallMayRewriteItsLockFile(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
[tasks.install]
sources = ["package-lock.json"]
outputs = ["node_modules/.package-lock.json"]
command = "mkdir -p node_modules; echo {} | tee package-lock.json > node_modules/.package-lock.json"
[tasks.other]
after = ["install"]
sources = ["package-lock.json"]
command = "echo {} > package-lock.json"
`)
	p.Write("package-lock.json", "{}\n")
	audits := audit(t, p, 1, "*")
	if install, other := audits["install"].findings(), audits["other"].findings(); install != "" || other != "w:package-lock.json" {
		t.Errorf("found %q in the install, and %q in the other", install, other)
	}
}

func TestTheAuditsLinesMendTheConfig(t *testing.T) {
	t.Parallel()
	tables := map[string][]string{
		"first":  {`sources = ["a"]`, `outputs = ["out/first"]`, `command = "mkdir -p out; cp a out/first"`},
		"second": {`dependencies = ["first"]`, `outputs = ["out/second"]`, `sources = ["a"]`, `command = "cp out/first out/second"`},
		"third":  {`dependencies = ["sec*"]`, `sources = ["a"]`, `cache = true`, `outputs = ["out/third"]`, `command = "cat out/first out/second lib/*/* odd* | tee out/third > extra"`},
		"pages":  {`each = "lib/*/*.h"`, `sources = ["a"]`, `command = "mkdir -p site/${each.dir}; cp ${each.path} site/${each.dir}/${each.stem}.html"`},
	}
	p := testenv.NewProject(t, "")
	write := func() {
		config := ""
		for name, lines := range tables {
			config += "[tasks." + name + "]\n" + strings.Join(lines, "\n") + "\n"
		}
		p.Write("devctl.toml", config)
	}
	for _, name := range []string{"a", "lib/x/1.h", "lib/x/2.h", "lib/y/3.h", "lib/y/4.h", `odd $x "[*]"\`} {
		p.Write(name, "text\n")
	}
	write()
	p.OK("run", "third", "pages") // the audit must not find them up to date
	testenv.Has(t, p.Run("run", "--audit", "third", "pages").Stderr, "third used files that it doesn't declare", "wrote  extra",
		`dependencies = ["sec*", "first"]`, `"lib/**/*.h"]`, `outputs = ["site/${each.dir}/${each.stem}.html"]`)
	for name, a := range audit(t, p, 1, "third", "pages") {
		for _, line := range a.Lines {
			key, _, _ := strings.Cut(line, " ")
			tables[name] = append(slices.DeleteFunc(tables[name], func(old string) bool { return strings.HasPrefix(old, key) }), line)
		}
	}
	write()
	result := p.Run("run", "--audit", "third", "pages")
	testenv.Has(t, result.Stderr, "audit: no undeclared files in 4 tasks")
	testenv.Lacks(t, result.Stderr, "warning")
}

func TestTheAuditIsQuietOnRealToolsAndFindsWhatTheyRead(t *testing.T) {
	t.Parallel()
	for _, tool := range []struct {
		name, command, sources, needed string
		files                          map[string]string
	}{
		{"gcc", "mkdir -p out; gcc -Iinclude -Isrc -o out/app src/main.c", `"src/*.c"`, "include/n.h", map[string]string{
			"src/main.c": "#include \"n.h\"\nint main(void) { return N; }\n", "include/n.h": "#define N 0\n",
		}},
		{"go", "go build -o out/app .", `"main.go", "go.mod"`, "n.txt", map[string]string{
			"go.mod": "module app\n\ngo 1.22\n", "n.txt": "", "main_test.go": "package main\n",
			"main.go": "package main\n\nimport _ \"embed\"\n\n//go:embed n.txt\nvar n string\n\nfunc main() { println(n) }\n",
		}},
		{"node", "node build.js", `"package*.json"`, "n.json", map[string]string{
			"package.json": "{}", "package-lock.json": "{}", "node_modules/dep/index.js": "", "n.json": "1",
			"build.js": "require('dep'); const fs = require('fs').promises\n" +
				"fs.mkdir('out', {recursive: true}).then(() => fs.readFile('n.json')).then(n => fs.writeFile('out/app', n))\n",
		}},
	} {
		t.Run(tool.name, func(t *testing.T) {
			t.Parallel()
			testenv.Program(t, tool.name)
			tool.files["README.md"], tool.files["docs/a.md"], tool.files[".gitignore"] = "", "", "out\n"
			p := newRepository(t, tool.files)
			config := "[tasks.build]\ncommand = '" + tool.command + "'\noutputs = ['out/app']\nsources = [" + tool.sources
			p.Write("devctl.toml", config+"]\n")
			if a := audit(t, p, 1, "build")["build"]; a.findings() != "r:"+tool.needed {
				t.Errorf("want only %s, got %+v", tool.needed, a)
			}
			p.Write("devctl.toml", config+", '"+tool.needed+"']\n")
			testenv.Must(t, os.RemoveAll(filepath.Join(p.Dir, "out")))
			if a := audit(t, p, 0, "build")["build"]; len(a.Absent) > 0 {
				t.Errorf("want silence, got %+v", a)
			}
		})
	}
}

func TestAnAuditedTaskRunsAsAnyOther(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `env.API_TOKEN = "hunter2hunter2"
[tasks]
plain = "true"
echo = { sources = ["devctl.toml"], command = 'cat; echo "$@" ${instance.name}; echo > tmp; if test -f local.conf; then :; fi', cleanup = "rm tmp" }
fail = { sources = ["devctl.toml"], command = '$API_TOKEN || exit 7' }
wait = { sources = ["devctl.toml"], command = 'echo begun > state; sleep 100', cleanup = "echo cleaned > state" }
nested = { sources = ["devctl.toml"], command = "devctl run --audit fail" }
`)
	cmd := p.Command("run", "--audit", "plain", "echo", "--", "a b\xff")
	cmd.Stdin = strings.NewReader("typed\n")
	output, err := cmd.CombinedOutput()
	testenv.Has(t, string(output), "typed\na b\xff default\n", "plain is not checked", "echo looked for local.conf in vain")
	testenv.Must(t, err)

	failed := p.Run("run", "--audit", "fail")
	testenv.Has(t, failed.Stderr, "command not found", "exit status 7")
	testenv.Lacks(t, failed.Stderr, "hunter2")
	testenv.Has(t, p.Run("run", "--audit", "nested").Stderr, "cannot trace it: something traces this process already")

	process, wait := p.Start("run", "--audit", "wait")
	p.AwaitFile("state", "begun")
	testenv.Must(t, process.Signal(syscall.SIGINT))
	if result := wait(); result.Code != 130 || p.Read("state") != "cleaned\n" {
		t.Errorf("want 130 and a cleanup, got %v", result)
	}
}

func TestADaemonOutlivesItsAudit(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "setsid")
	p := testenv.NewProject(t, `[tasks.start]
sources = ["devctl.toml"]
command = "setsid -f sh -c 'read -r go < pipe; cat devctl.toml > copy' > /dev/null 2>&1"
`)
	pipe := filepath.Join(p.Dir, "pipe")
	testenv.Must(t, syscall.Mkfifo(pipe, 0o600))
	testenv.Has(t, audit(t, p, 0, "start")["start"].Unchecked, "left a process running")
	testenv.Must(t, os.WriteFile(pipe, []byte("go\n"), 0o600))
	p.AwaitFile("copy", "setsid")
	testenv.Eventually(t, "the listener ends with the daemon", func() bool { return len(p.Processes()) == 0 })
}

func TestTheAuditNeedsNoRoot(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, "tasks.read = { sources = ['devctl.toml'], command = 'cat data' }\n")
	p.Write("data", "")
	if os.Getuid() == 0 {
		const nobody = 65534
		testenv.Must(t, os.MkdirAll(p.Home, 0o700))
		defer os.RemoveAll(p.Home) // root has no business in it
		testenv.Must(t, os.Chown(p.Home, nobody, nobody))
		for _, path := range []string{testenv.Bin(t), p.Dir, filepath.Dir(p.Dir), filepath.Dir(filepath.Dir(p.Dir))} {
			testenv.Must(t, os.Chmod(path, 0o755))
		}
		p.Attributes = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		defer func() { p.Attributes = nil }()
	}
	if a := audit(t, p, 1, "read")["read"]; a.findings() != "r:data" {
		t.Errorf("got %+v", a)
	}
}

func TestEndingJobsDoNotFailAnAuditedShellsCalls(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "dash")
	p := testenv.NewProject(t, "tasks.busy = { sources = ['busy.sh'], command = 'dash busy.sh' }\n")
	p.Write("busy.sh", "for i in $(seq 300); do : & for j in 1 2 3 4 5; do test -f busy.sh || echo missed; done; done; wait")
	testenv.Lacks(t, p.OK("run", "--audit", "busy"), "missed")
}

func TestTheAuditRepeatsNoSeed(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, "tasks.seed = { once = true, sources = ['devctl.toml'], command = 'echo seeding' }\n")
	testenv.Has(t, p.OK("run", "--audit", "seed"), "seeding")
	again := p.Run("run", "--audit", "seed")
	testenv.Lacks(t, again.Stdout, "seeding")
	testenv.Has(t, again.Stderr, "seed is not checked: it did not run")
}
