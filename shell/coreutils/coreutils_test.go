package coreutils

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// This asks the guard itself, so that a fault in it removes nothing.
func TestRootsAndDevicesAreProtected(t *testing.T) {
	inv := &invocation{Call: &Call{Dir: fixture(t)}}
	for _, name := range []string{"", "..", "/", "//", "/.", "/dev/null", "/dev/stdout", filepath.VolumeName(inv.Dir) + "/"} {
		if inv.protected(name) == nil {
			t.Errorf("%q may be removed", name)
		}
	}
	for _, name := range []string{"a", "../a", ".a", "d/", inv.Dir} {
		if err := inv.protected(name); err != nil {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestACancelledCallChangesNothing(t *testing.T) {
	dir := fixture(t)
	before := tree(t, dir)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if status := call(ctx, Call{Dir: dir}, "rm", "-r", "d"); status != 130 || changes(before, tree(t, dir)) != "" {
		t.Errorf("status %d, left %q", status, tree(t, dir))
	}
}

func TestReadOnlyFiles(t *testing.T) {
	dir := fixture(t)
	before := tree(t, dir)
	succeed(t, dir, "chmod a-w a b d/a d/sub/y.go")
	if listing := succeed(t, dir, "ls -l a"); !strings.HasPrefix(listing, "-r--") {
		t.Errorf("listed %q", listing)
	}
	succeed(t, dir, "cp -f d/a b", "mv b a", "cp -a d n", "rm -r d n")
	if got, want := changes(before, tree(t, dir)), "a=two words\n -b "+goneD; got != want {
		t.Errorf("changed %q, want %q", got, want)
	}
}

func TestTimes(t *testing.T) {
	dir := fixture(t)
	succeed(t, dir, "cp -p a kept", "touch -r a same", "touch -d '2001-02-03 04:05' date", "touch -t 200102030405 b", "cp a fresh", "touch a")
	for name, old := range map[string]bool{"kept": true, "same": true, "date": true, "b": true, "fresh": false, "a": false} {
		info, err := os.Stat(filepath.Join(dir, name))
		must(t, err)
		if info.ModTime().Equal(longAgo) != old {
			t.Errorf("%s has the time %v", name, info.ModTime())
		}
	}
}

func TestMktemp(t *testing.T) {
	dir := fixture(t)
	temp := regexp.QuoteMeta(filepath.ToSlash(dir)) + "/empty/"
	for command, want := range map[string]string{
		"mktemp":                    temp + `tmp\.\w{10}`,
		"mktemp -d":                 temp + `tmp\.\w{10}`,
		"mktemp -u":                 temp + `tmp\.\w{10}`,
		"mktemp -t x.XXX":           temp + `x\.\w{3}`,
		"mktemp --tmpdir x.XXX":     temp + `x\.\w{3}`,
		"mktemp x-XXXX.log":         `x-\w{4}\.log`,
		"mktemp -p d --suffix .sql": `d/tmp\.\w{10}\.sql`,
	} {
		var output bytes.Buffer
		call(t.Context(), Call{Dir: dir, Env: []string{"TMPDIR=" + filepath.Join(dir, "empty")}, Stdout: &output, Stderr: &output}, words(command)...)
		if !regexp.MustCompile("^" + want + "\n$").Match(output.Bytes()) {
			t.Errorf("%s printed %q", command, &output)
		}
		info, err := (&invocation{Call: &Call{Dir: dir}}).stat(strings.TrimSpace(output.String()))
		if (err != nil) != (command == "mktemp -u") || err == nil && info.IsDir() != (command == "mktemp -d") {
			t.Errorf("%s made %v, %v", command, info, err)
		}
	}
}

func TestEnvRunsACommand(t *testing.T) {
	inherited := []string{"A=1", "B=2"}
	for command, want := range map[string]string{
		"env -u A C=3 run -i D=4": "B=2 C=3: run -i D=4",
		"env run -u A":            "A=1 B=2: run -u A",
		"env -i run":              ": run",
	} {
		got := ""
		status := call(t.Context(), Call{Env: inherited, Exec: func(_ context.Context, command Command) int {
			argv, env := command.Args, command.Env
			if env != nil {
				got = strings.Join(env, " ") + ": " + strings.Join(argv, " ")
			}
			return 7
		}}, words(command)...)
		if status != 7 || got != want || !slices.Equal(inherited, []string{"A=1", "B=2"}) {
			t.Errorf("%s: status %d, ran %q, left %q", command, status, got, inherited)
		}
	}
}

func TestWhich(t *testing.T) {
	var output bytes.Buffer
	c := Call{Stdout: &output, Stderr: &output, LookPath: func(name string) (string, error) {
		if name == "nope" {
			return "", exec.ErrNotFound
		}
		return "bin/" + name, nil
	}}
	if found, missing := call(t.Context(), c, "which", "go"), call(t.Context(), c, "which", "nope", "git"); found != 0 || missing != 1 || output.String() != "bin/go\nbin/git\n" {
		t.Errorf("statuses %d and %d, output %q", found, missing, &output)
	}
}

func TestNoStdinIsEmpty(t *testing.T) {
	var output bytes.Buffer
	if status := call(t.Context(), Call{Stdout: &output, Stderr: &output}, "wc", "-c"); status != 0 || output.String() != "0\n" {
		t.Errorf("status %d, output %q", status, &output)
	}
}

func TestEveryUtilityRefusesAnUnknownFlag(t *testing.T) {
	dir := scratch(t)
	for _, name := range Names() {
		if got := ours(t, dir, "", name, "--bogus", "x"); got.status == 0 || !strings.HasPrefix(got.stderr, name+": unknown flag --bogus") {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestTheManualListsEveryFlag(t *testing.T) {
	manual, err := os.ReadFile("../../docs/utilities.md")
	must(t, err)
	var got, want []string
	for _, row := range regexp.MustCompile("(?m)^\\| `.*?` \\|.*?\\|").FindAll(manual, -1) {
		got = append(got, regexp.MustCompile(`( [A-Z]+)+|\[=?[A-Z]+\]`).ReplaceAllString(string(row), "="))
	}
	for _, tool := range tools {
		var flags []string
		for _, f := range tool.knownFlags() {
			var spellings []string
			for _, spelling := range f.spellings {
				spellings = append(spellings, dashed(spelling))
			}
			text := strings.Join(spellings, " ")
			if f.needsValue || f.mayValue {
				text += "="
			}
			flags = append(flags, "`"+text+"`")
		}
		if tool.name == "find" {
			for word := range strings.FieldsSeq("-L -P " + findWords) {
				flags = append(flags, "`"+word+"`")
			}
		}
		want = append(want, "| `"+tool.name+"` | "+strings.Join(flags, ", ")+" |")
	}
	if !slices.Equal(got, want) {
		t.Errorf("the manual has\n%s\nbut the code has\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
