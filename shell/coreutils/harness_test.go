package coreutils

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scratch is t.TempDir without os.RemoveAll, which Wine can't run.
func scratch(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "core utils")
	must(t, err)
	t.Cleanup(func() {
		var paths []string
		must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			paths = append(paths, path)
			if err == nil && entry.Type()&fs.ModeSymlink == 0 {
				err = os.Chmod(path, 0o700)
			}
			return err
		}))
		for _, path := range slices.Backward(paths) {
			must(t, os.Remove(path))
		}
	})
	return dir
}

var longAgo = time.Date(2001, 2, 3, 4, 5, 0, 0, time.UTC)

// fixture makes the folder that each case starts in. Each file is a day newer than the one before.
func fixture(t testing.TB) string {
	t.Helper()
	dir := scratch(t)
	for _, name := range []string{"d", "d/sub", "empty"} {
		must(t, os.Mkdir(filepath.Join(dir, name), 0o755))
	}
	for i, file := range [][2]string{
		{"a", "one\ntwo\nthree\n"}, {"b", "bee"}, {"d/.hidden", "h\n"}, {"d/a", "two words\n"}, {"d/sub/y.go", "two\n"},
	} {
		path, when := filepath.Join(dir, file[0]), longAgo.AddDate(0, 0, i)
		must(t, os.WriteFile(path, []byte(file[1]), 0o644))
		must(t, os.Chtimes(path, when, when))
	}
	return dir
}

// tree maps "file" to its contents, "folder/" to "" and "link@" to its target.
func tree(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		switch name := filepath.ToSlash(path[len(dir)+1:]); {
		case entry.IsDir():
			files[name+"/"] = ""
		case entry.Type()&fs.ModeSymlink != 0:
			files[name+"@"], err = os.Readlink(path)
		default:
			var text []byte
			text, err = os.ReadFile(path)
			files[name] = string(text)
		}
		return err
	}))
	return files
}

// changes describes a difference as "-gone new/ written=contents", by name.
func changes(before, after map[string]string) string {
	all := maps.Clone(before)
	maps.Copy(all, after)
	var list []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		old, existed := before[name]
		switch now, exists := after[name]; {
		case !exists:
			list = append(list, "-"+name)
		case !existed && strings.HasSuffix(name, "/"):
			list = append(list, name)
		case !existed || old != now:
			list = append(list, name+"="+now)
		}
	}
	return strings.Join(list, " ")
}

// words splits a command at the spaces outside single quotes.
func words(command string) []string {
	quoted := false
	argv := strings.FieldsFunc(command, func(r rune) bool {
		quoted = quoted != (r == '\'')
		return r == ' ' && !quoted
	})
	for i := range argv {
		argv[i] = strings.ReplaceAll(argv[i], "'", "")
	}
	return argv
}

type result struct {
	stdout, stderr string
	status         int
}

// runner is our utilities, or GNU's.
type runner func(t testing.TB, dir, stdin string, argv ...string) result

var testEnv = []string{"LC_ALL=C.UTF-8", "TZ=UTC"}

func ours(t testing.TB, dir, stdin string, argv ...string) result {
	var stdout, stderr bytes.Buffer
	c := Call{Dir: dir, Env: testEnv, Stdin: strings.NewReader(stdin), Stdout: &stdout, Stderr: &stderr}
	c.Exec = func(ctx context.Context, command Command) int {
		if command.Args[0] == "echo" {
			stdout.WriteString(strings.Join(command.Args[1:], " ") + "\n")
			return 0
		} else if find(command.Args[0]) == nil {
			return statusNotFound
		}
		return call(ctx, Call{Dir: command.Dir, Env: command.Env, Stdout: &stdout, Stderr: &stderr}, command.Args...)
	}
	status := call(t.Context(), c, argv...)
	return result{stdout.String(), stderr.String(), status}
}

func call(ctx context.Context, c Call, argv ...string) int {
	utility, _ := Lookup(argv[0])
	c.Args = argv[1:]
	return utility(ctx, &c)
}

// succeed runs our utilities one after another, and returns the last one's output.
func succeed(t testing.TB, dir string, commands ...string) string {
	t.Helper()
	var got result
	for _, command := range commands {
		if got = ours(t, dir, "", words(command)...); got.status != 0 || got.stderr != "" {
			t.Fatalf("%s: %+v", command, got)
		}
	}
	return got.stdout
}

// example is a command run in a fixture, and all that comes of it.
type example struct {
	run, in string
	out     string
	status  int
	says    string // part of our stderr, which is otherwise empty
	files   string // see changes
}

func (e example) check(t *testing.T, run runner) result {
	t.Helper()
	dir := fixture(t)
	before := tree(t, dir)
	got := run(t, dir, e.in, words(e.run)...)
	if got.stdout != e.out || got.status != e.status || (got.stderr == "") != (e.says == "") {
		t.Errorf("%s: got %#v, want %#v", e.run, got, result{e.out, e.says, e.status})
	}
	if files := changes(before, tree(t, dir)); files != e.files {
		t.Errorf("%s: changed %q, want %q", e.run, files, e.files)
	}
	return got
}

func checkExamples(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		if got := e.check(t, ours); !strings.Contains(got.stderr, e.says) {
			t.Errorf("%s: said %q, want %q", e.run, got.stderr, e.says)
		}
	}
}
