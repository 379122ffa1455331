package windows

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"devctl/internal/testenv"
)

func TestTasksNeedNoShell(t *testing.T) {
	p := newProject(t, "\ufeff"+strings.ReplaceAll(`
path = ["node_modules/.bin"]

[tasks]
npm = "npm run"
argv = { command = ["npm", "run"] }
script = './"my scripts"/hello.sh world'
devices = '''
echo lost > /dev/null
echo out > /dev/stdout
echo err | tee /dev/stderr \
  > /dev/null
'''
large = "cmd /c exit 256"
names = 'for path in a; do tmp=$path; done; fixture args "$tmp"; test -d "$TMP"'
paths = '''
mkdir -p "$DEVCTL_ROOT\a b/c"
cd "$DEVCTL_ROOT/a b"
touch 'c\d.txt'
echo */*.txt "$PWD"
'''
`, "\n", "\r\n"))
	p.Write("node_modules/.bin/npm", "#!/bin/sh\necho the wrong one\n")
	p.Write("node_modules/.bin/npm.cmd", "@fixture args %*\r\n")
	p.Write("my scripts/hello.sh", "#!/usr/bin/env bash\r\nset -eu\r\necho \"hello $1 from $(basename \"$(dirname \"$0\")\")\"\r\n")

	for _, task := range []string{"npm", "argv"} {
		p.prints(0, `"run"`+"\n"+`"x&echo"`+"\n"+`"a b"`+"\n"+`""`+"\n", "run", task, "--", "x&echo", "a b", "")
	}
	p.prints(0, `"run"`+"\n"+`"{\"a\":1}"`+"\n"+`"next"`+"\n", "run", "npm", "--", `{"a":1}`, "next")
	p.prints(0, "hello world from my scripts\n", "run", "script")
	p.holds(p.prints(0, "out\n", "run", "devices").Stderr, "\nerr\n")
	p.prints(255, "", "run", "large")
	p.prints(0, "\"a\"\n", "run", "names")
	p.prints(0, "c/d.txt "+filepath.ToSlash(p.Dir)+"/a b\n", "run", "paths")
}

// Here PATH has System32, whose find.exe and sort.exe are other programs.
func TestRecipes(t *testing.T) {
	archive, err := txtar.ParseFile(filepath.Join(testenv.Root(), "testdata", "portable_recipes.txtar"))
	testenv.Must(t, err)
	p := newProject(t, "")
	for _, file := range archive.Files {
		if task, isWanted := strings.CutPrefix(file.Name, "want/"); isWanted {
			p.prints(0, string(file.Data), "run", task)
		} else {
			p.Write(file.Name, strings.Replace(string(file.Data), `PATH = ""`, "", 1))
		}
	}
}

func TestPathsHaveOneForm(t *testing.T) {
	p := newProject(t, `
[tasks]
strip = '''
mkdir -p "${instance.data_dir}/out"
touch "$DEVCTL_DATA_DIR/out/a.txt"
for f in "${instance.data_dir}"/out/*; do echo "${f#"${instance.data_dir}"/}" "${f#"$DEVCTL_DATA_DIR"/}"; done
for f in "$PWD"/*.toml; do echo "${f#"$DEVCTL_ROOT"/}"; done
f=$(realpath devctl.toml); echo "${f#"$DEVCTL_ROOT"/}"
'''
`)
	p.prints(0, "out/a.txt out/a.txt\ndevctl.toml\ndevctl.toml\n", "run", "strip")
}

func TestScriptsWrittenForUnix(t *testing.T) {
	p := newProject(t, "")
	p.Write("VERSION", "1.2\r\n")
	p.prints(0, "[1.2] "+os.Getenv("USERNAME")+"\n", "sh", "-c", `echo "[$(cat VERSION)] ${USER:?}"`)
}

func TestSh(t *testing.T) {
	p := newProject(t, "")
	p.prints(4, "name a b\n", "sh", "-c", `echo "$0" "$@"; exit 4`, "name", "a b")
	p.Write("tools/list.sh", "#!/bin/sh\r\ncd \"$(dirname \"$0\")\"\r\nls | grep -c \"$1\"\r\n")
	for _, file := range []string{`tools\list.sh`, filepath.Join(p.Dir, "tools", "list.sh")} {
		p.prints(0, "1\n", "sh", file, "list")
	}
	p.holds(p.prints(127, "", "sh", "-c", "awk 1").Stderr, "awk: command not found")
}
