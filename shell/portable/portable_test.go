package portable

import (
	"strings"
	"testing"

	"devctl/shell/coreutils"
)

func TestPortableScriptsHaveNoFindings(t *testing.T) {
	for _, script := range []string{
		"",
		"rm -rf dist && mkdir -p dist/a; cp -r a b; chmod -x a; head -5 a",
		"go build ./... >/dev/null 2>/dev/stderr; cat /dev/stdin | tee /dev/stdout 2>&1",
		"curl -o /dev/null http://localhost:${services.api.port}/tmp/x ${services.api.url}/var/y",
		"server --base /api/v1 --route=/home --match '/tmp|/var' /healthz",
		"grep /usr/bin log; grep -e /etc/ log; grep -v '/foo/' log",
		"echo awk /tmp/x # awk",
		`find . -path /usr/x -exec rm {} \; | xargs -r sed /etc/d; tr / _; jq --arg p /x . f; find "$d" $more`,
		"cat <<EOF\nawk /tmp/x\nEOF\ncat <<< /tmp/x",
		`cp "$DEVCTL_ROOT/tmp/a" ${instance.data_dir}/etc/b`,
		"docker run -v data:/var/lib/x -w /usr/src img awk s/a/b/",
		"awk() { ls; }; awk x",
		"command -v awk; which awk",
		"ls -$flags; $tool x; ./awk x; tail -n ${each.stem} x",
		"PREFIX=/api URL=http://a:1/b go test; PATH='C:/a;D:/b'",
		"cmd /c dir; cat //server/share/x",
		"if then ${services.",
		`trap 'rm -f "$tmp"' EXIT; trap - INT; trap -p id; trap id; eval "$(tool env)" "$x"; eval; eval 'if'`,
		`ps() { ls; }; trap 'ps x' EXIT; eval "echo 'a; awk' \"; awk\""`,
		strings.Repeat("eval ", 2000),
	} {
		if found := Script(script); found != nil {
			t.Errorf("%q: %v", script, found)
		}
	}
}

func TestScriptFindings(t *testing.T) {
	// Each » marks where a finding points, and the rest of a case is the start of each message.
	for _, c := range [][]string{
		{"»awk /x/ /etc/f; sed -i -e /etc/d »/etc/f", "awk is Unix-only; use cut or sed", "/etc/f is"},
		{"find »/data -exec »awk 1 {} + | xargs -n1 »gzip; find . »-ls", "/data is", "awk is", "gzip is", "find: unknown flag -ls"},
		{"x=$(»ps . | »tac rm)\r\nif true; then »'awk' 1; fi", "ps is", "tac is", "awk is"},
		{"echo é ${services.db.ports.pg} '${each.path}' ${x:-a.b}; »dd a b", "dd is"},
		{"cat <<EOF\n${services.web:api.url} $(»id)\nEOF", "id is"},
		{"»/bin/bash x.sh; exec »sh -c x; command »\\rev", "bash is", "sh is", "rev is"},
		{"»/usr/bin/env A=b »rev", "/usr/bin/env is an absolute Unix path; write env", "rev is"},
		{"env -i »PATH=a:b »D=/opt/x rm »-i x", "PATH is joined", "/opt/x is", "rm: unknown flag -i"},
		{"grep x »-P; cp »--parents a b; ls »--color=$when", "grep: unknown flag -P; devctl's portable version takes -E -F", "cp: unknown flag --parents", "ls: unknown flag --color"},
		{"mkdir -p »/data/${each.stem}/x; cd »/app", "/data/…/x is an absolute Unix path; use a relative path", "/app is"},
		{`go test >»/tmp/log <»"/dev/tty"`, "/tmp/log is an absolute Unix path; use mktemp", "/dev/tty is"},
		{`tool »--config=/etc/x »"/var/$y"; mktemp -p »/tmp`, "/etc/x is", "/var/… is", "/tmp is"},
		{"grep /usr »/data/log", "/data/log is"},
		{"for f in »/etc/*; do [[ -f »/opt/x ]] || [ -d »/usr ]; done", "/etc/* is", "/opt/x is", "/usr is"},
		{`export PATH=»"$PWD/bin:$PATH"; PYTHONPATH=»a:b D=»/tmp python`, `PATH is joined with ":", but Windows joins it with ";"; write path = [`, "PYTHONPATH is joined", "/tmp is"},
		{`trap '»pkill -f x; rm »/tmp/$y' EXIT INT; trap -- »id 0`, "pkill is", "/tmp/… is", "id is"},
		{`eval "echo \"é\" $x ${each.path} | »rev 1d" \; »awk; command eval -- »bc a b`, "rev is", "awk is", "bc is"},
		{`eval "$(»id)"; eval "trap '»dd a b' EXIT"`, "id is", "dd is"},
		{"trap \"\r\n  ls \\\n -l\r\n  »rev x\r\n\" EXIT", "rev is"},
		{"cat »<(ls)", "process substitution, <(...), is Unix-only"},
	} {
		pieces := strings.Split(c[0], "»")
		found := Script(strings.Join(pieces, ""))
		if len(found) != len(c)-1 {
			t.Errorf("%q: %v", c[0], found)
			continue
		}
		offset := 0
		for i, f := range found {
			if offset += len(pieces[i]); f.Offset != offset || !strings.HasPrefix(f.Message, c[i+1]) {
				t.Errorf("%q: got %v, want %q at %d", c[0], f, c[i+1], offset)
			}
		}
	}
}

func TestArgv(t *testing.T) {
	found := Argv([]string{"env", "A=${instance.data_dir}/tmp", "server", "/healthz", "--log=/var/log/x", "/tmp/y"})
	if len(found) != 2 || found[0].Offset != 4 || found[1].Offset != 5 {
		t.Errorf("got %v", found)
	}
	if found := Argv([]string{"sh", "-c", "ls"}); len(found) != 1 || found[0].Offset != 0 {
		t.Errorf("got %v", found)
	}
	if found := Argv(nil); found != nil {
		t.Errorf("got %v", found)
	}
}

func TestEnvValue(t *testing.T) {
	for assignment, want := range map[string]string{
		"PATH=bin:$PATH":          "write path = [",
		"PATH=.:/usr/bin":         "write path = [",
		"NODE_PATH=a:b":           "NODE_PATH is joined",
		"CACHE=/var/cache/x":      "/var/cache/x is an absolute Unix path",
		`PATH=C:\bin;D:/x`:        "",
		"PATH=${TOOLS:-bin}":      "",
		"BASE_PATH=/users/:id":    "",
		"LOG=/dev/stderr":         "",
		"URL=postgres://h:1/tmp":  "",
		"DIR=${DEVCTL_ROOT}/tmp/": "",
	} {
		name, value, _ := strings.Cut(assignment, "=")
		found := EnvValue(name, value)
		if want == "" && found != nil || want != "" && (len(found) != 1 || !strings.Contains(found[0].Message, want)) {
			t.Errorf("%s: got %v, want %q", assignment, found, want)
		}
	}
}

func TestNoUtilityIsCalledUnixOnly(t *testing.T) {
	for _, name := range coreutils.Names() {
		if found := Argv([]string{name}); found != nil {
			t.Errorf("%s: %v", name, found)
		}
	}
}
