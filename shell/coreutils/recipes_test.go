package coreutils

import (
	"bytes"
	"context"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// recipeExamples run on every system, and hold for GNU's utilities too.
var recipeExamples = []example{
	{run: "sed -i s/e/E/g a b", files: "a=onE\ntwo\nthrEE\n b=bEE"},
	{run: "sed -i.bak -n $= b", files: "b=1\n b.bak=bee"},
	{run: "sed -i 1d nope a", status: 2, says: "'nope'", files: "a=two\nthree\n"},
	{run: "sed -i s//x/ a", status: 1, says: "is a variable unset?"},
	{run: "sed -i 1q a d/a", files: "a=one\n"},
	{run: "sed -f - b", in: "s/b/s/\np\n", out: "see\nsee"},
	{run: "find d -name *.go", out: "d/sub/y.go\n"},
	{run: "find d -type f -name *.go -exec cat {} +", out: "two\n"},
	{run: "find d -delete", files: goneD},
	{run: "find . -name a b", status: 1, says: "a pattern needs quotes"},
	{run: "xargs rm", in: "a\nb\n", files: "-a -b"},
	{run: "xargs -n1 cat", in: "nope b", out: "bee", status: 123, says: "'nope'"},
	{run: "sort -o a a", files: "a=one\nthree\ntwo\n"},
	{run: "sort -V", in: "v1.10\nv1.9\n", out: "v1.9\nv1.10\n"},
	{run: "ln b c", files: "c=bee"},
	{run: "ln -f b a", files: "a=bee"},
	{run: "ln b a", status: 1, says: "use -f"},
	{run: "ln -sf a a", status: 1, says: "same file"},
	{run: "rmdir empty d a", status: 1, says: "cannot remove 'd'", files: "-empty/"},
	{run: "realpath --relative-to=d/sub empty/../b", out: "../../b\n"},
	{run: "date -ud @0 +%FT%TZ", out: "1970-01-01T00:00:00Z\n"},
	{run: "sha256sum /dev/null", out: "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855  /dev/null\n"},
}

func TestRecipeUtilities(t *testing.T) { checkExamples(t, recipeExamples) }

func TestWhatWeRefuseOrDoOurOwnWay(t *testing.T) {
	checkExamples(t, []example{
		{run: "sed wout a", status: 1, says: "has the commands"},
		{run: `sed /\(e\)\1/d a`, status: 1, says: "no back-references"},
		{run: "sed -i p", status: 1, says: "needs a file"},
		{run: "sed -i p d", status: 2, says: "not a regular file"},
		{run: "sed bx", status: 1, says: "no label 'x'"},
		{run: "sed s/x*/-/g", in: "aé", out: "-a-é-"},
		{run: "date -d 'Thu Feb 9 01:02:03 2024 -0800' +%s", out: "1707469323\n"},
		{run: "find d", out: "d\nd/.hidden\nd/a\nd/sub\nd/sub/y.go\n"},
		{run: "find a -exec nope ;", status: 1},
		{run: "date +%Q", status: 1, says: "has no %Q"},
		{run: "env TZ=Nowhere/Land date", status: 1, says: "doesn't know the time zone"},
		{run: "jq -c .", in: "\ufeff{\"b\":12345678901234567890,\"a\":1.0}\r\n", out: "{\"b\":12345678901234567890,\"a\":1.0}\n"},
		{run: "jq .a", in: `{"a":1} {"a":`, out: "1\n", status: 2, says: "it is not JSON"},
		{run: "jq .a", in: `1 {"a":1}`, out: "1\n", status: 5, says: "error"},
		{run: "jq -e .", status: 4},
		{run: "jq -n halt_error(256)", status: 255},
		{run: "xargs -I '' echo", status: 1, says: "-I needs"},
	})
}

func TestRealpathIsAbsoluteWithSlashes(t *testing.T) {
	dir := fixture(t)
	got := strings.TrimSuffix(succeed(t, dir, "realpath d/../a"), "\n")
	if !filepath.IsAbs(got) || strings.Contains(got, `\`) || succeed(t, dir, "cat '"+got+"'") != textA {
		t.Errorf("got %q", got)
	}
}

func TestXargsRunsInParallelAndInBatches(t *testing.T) {
	const parallel = 3
	var together sync.WaitGroup
	together.Add(parallel)
	c := Call{Stdin: strings.NewReader("a b c"), Stdout: io.Discard, Stderr: io.Discard, Exec: func(context.Context, Command) int {
		together.Done()
		together.Wait()
		return 0
	}}
	if status := call(t.Context(), c, "xargs", "-n1", "-P3", "x"); status != 0 {
		t.Errorf("status %d", status)
	}

	var batches, total int
	c.Stdin = strings.NewReader(strings.Repeat("argument\n", 50_000))
	c.Exec = func(_ context.Context, command Command) int {
		batches, total = batches+1, total+len(command.Args)-1
		if !command.NoInput {
			t.Error("the command could read the arguments")
		}
		return 0
	}
	if call(t.Context(), c, "xargs", "x"); batches < 2 || batches > 100 || total != 50_000 {
		t.Errorf("%d arguments in %d batches", total, batches)
	}
}

func TestCancellingEndsAnEndlessScript(t *testing.T) {
	dir := fixture(t)
	for _, command := range []string{"sed -i :a;ba a", "jq -n last(repeat(1))", "seq 99999999999999"} {
		before := tree(t, dir)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		var stderr bytes.Buffer
		status := call(ctx, Call{Dir: dir, Stdout: io.Discard, Stderr: &stderr}, words(command)...)
		cancel()
		if changed := changes(before, tree(t, dir)); status != 130 || stderr.Len() > 0 || changed != "" {
			t.Errorf("%s: status %d, stderr %q, changed %q", command, status, &stderr, changed)
		}
	}
}
