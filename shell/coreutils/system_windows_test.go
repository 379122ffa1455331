package coreutils

import (
	"bytes"
	"path/filepath"
	"testing"
)

func TestWindowsPaths(t *testing.T) {
	checkExamples(t, []example{
		{run: `cp b d\sub\`, files: "d/sub/b=bee"},
		{run: `mkdir -p n\o/p`, files: "n/ n/o/ n/o/p/"},
		{run: `rm -r d\sub\`, files: "-d/sub/ -d/sub/y.go"},
		{run: `rm -rf d\. d\sub\.. ... ' ' 'd\. '`, status: 1, says: "refused"},
		{run: `dirname C:\a\b C:\a C:/ a\b/c`, out: "C:\\a\nC:\\\nC:/\na\\b\n"},
		{run: `basename C:\a\b.exe .exe`, out: "b\n"},
		{run: "env -u tz Lc_All=x", out: "Lc_All=x\n"},
	})
	dir := fixture(t)
	drive := filepath.VolumeName(dir)
	for _, name := range []string{dir + `\b`, filepath.ToSlash(dir) + "/b", dir[len(drive):] + `\b`, drive + "b"} {
		if got := ours(t, dir, "", "cat", name); got.stdout != "bee" {
			t.Errorf("cat %s: %+v", name, got)
		}
	}
}

func TestDrivesAndSharesAreProtected(t *testing.T) {
	inv := &invocation{Call: &Call{Dir: `C:\src`}}
	for _, name := range []string{`\`, "C:", `C:\`, "d:/", `\\server\share`, `\\server\share\`, `\\?\C:\`} {
		if inv.protected(name) == nil {
			t.Errorf("%q may be removed", name)
		}
	}
}

func TestMktempReadsTheCallsTemp(t *testing.T) {
	dir := scratch(t)
	var output bytes.Buffer
	call(t.Context(), Call{Env: []string{"Temp=" + dir}, Stdout: &output, Stderr: &output}, "mktemp")
	if len(tree(t, dir)) != 1 {
		t.Errorf("printed %q, and made %q", &output, tree(t, dir))
	}
}

func TestXargsTakesWindowsLines(t *testing.T) {
	checkExamples(t, []example{{run: "xargs rm", in: "a\r\nb\r\n", files: "-a -b"}})
}
