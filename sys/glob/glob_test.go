package glob

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// plant makes a folder of files, and of symlinks written as "name->target".
func plant(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, file := range files {
		name, target, link := strings.Cut(file, "->")
		name = filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o777))
		switch {
		case !link:
			must(t, os.WriteFile(name, nil, 0o666))
		case runtime.GOOS == "windows":
			t.Skip("symlinks need a privilege on Windows")
		default:
			must(t, os.Symlink(target, name))
		}
	}
	return dir
}

func expect(t *testing.T, dir, patterns, want, wantUnmatched string) {
	t.Helper()
	files, unmatched, err := Files(dir, strings.Fields(patterns))
	must(t, err)
	if strings.Join(files, " ") != want || strings.Join(unmatched, " ") != wantUnmatched {
		t.Errorf("%s: got %v and unmatched %v, want [%s] and [%s]", patterns, files, unmatched, want, wantUnmatched)
	}
}

func TestFiles(t *testing.T) {
	root := plant(t, "lib/l.go", "top.go", "p/a.go", "p/a_test.go", "p/a/b.go", "p/a/c/d.txt", "p/a-b.go", "p/.env", "p/.git/HEAD", "p/.git/x.go")
	abs := Escape(root)
	for _, c := range [][3]string{
		{"**/*.go", "a-b.go a.go a/b.go a_test.go"},
		{"**/*.go !**/*_test.go", "a-b.go a.go a/b.go"},
		{"*.go !a* a.go", "a.go"},
		{"!a.go a.go", "a.go"},
		{"a", "a/b.go a/c/d.txt"},
		{"./a/ !a/c", "a/b.go"},
		{"a !a/** a/c/*.txt", "a/c/d.txt", ""},
		{". !a*", ".env"},
		{"** !**/*.go", ".env a/c/d.txt"},
		{".git/HEAD", ".git/HEAD"},
		{"**/HEAD", "", "**/HEAD"},
		{"{a.go,a/{b.go,c/*}}", "a.go a/b.go a/c/d.txt"},
		{"[a-c].g? a/../.env", ".env a.go"},
		{"a.go a.go *.go", "a-b.go a.go a_test.go"},
		{"a.go/ a.go/x none/*.c .env", ".env", "a.go/ a.go/x none/*.c"},
		{"a.go !*.go", "", "a.go"},
		{"../lib .env", "../lib/l.go .env"},
		{"../**/{a,l,top}.go", "../lib/l.go ../top.go a.go"},
		{"a !../p/a/c", "a/b.go"},
		{abs + "/p/a !a/c " + abs + "/lib/*.go", "../lib/l.go a/b.go"},
		{"", ""},
	} {
		expect(t, filepath.Join(root, "p"), c[0], c[1], c[2])
	}
}

func TestSymlinks(t *testing.T) {
	root := plant(t, "p/a/f", "p/a/up->..", "p/a/out->../..", "p/to-a->a", "p/to-f->a/f", "p/dangling->none", "p/self->self",
		"deep/er/g", "deep/h", "short->deep/er")
	dir := filepath.Join(root, "p")
	expect(t, dir, "**", "a/f to-a/f to-f", "")
	expect(t, dir, "a/up/to-f self dangling", "a/up/to-f", "self dangling")
	// A command that runs in short finds ../h, though there is no h beside short.
	files, _, err := Files(filepath.Join(root, "short"), []string{"../h"})
	must(t, err)
	if len(files) != 1 || !strings.HasSuffix(files[0], "deep/h") {
		t.Errorf("got %v", files)
	}

	for patterns, want := range map[string]string{"**/f": "a/f", "to-a": "to-a to-a/f to-a/out to-a/up", "to-f": "to-f to-f/", "a to-a": "a/f a/out a/up to-a",
		"to-a/*": "to-a/f to-a/out to-a/up", "d* s*": "dangling self"} {
		m, err := Compile(dir, strings.Fields(patterns))
		must(t, err)
		entries, _, err := m.Scan(Options{Outputs: true})
		must(t, err)
		var got []string
		for _, entry := range entries {
			got = append(got, entry.Path)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("keeping links, %s: got %v, want %s", patterns, got, want)
		}
	}
}

func TestOnlyFoldersThatCanMatchAreEntered(t *testing.T) {
	for patterns, want := range map[string]bool{
		"**/*.go": true, "*.go": false, "src/**": false, "** !vendor": false, "** !vendor/**": false, "** !**/vendor/**/*": false,
		"** !vendor/*.go": true, "** !vendor vendor/keep": true, "!vendor/x": false,
	} {
		m, err := Compile(t.TempDir(), strings.Fields(patterns))
		must(t, err)
		if got := m.at(filepath.Join(m.dir, "vendor")).Some(); got != want {
			t.Errorf("%s: enters vendor: %v", patterns, got)
		}
	}
}

func TestLargeFolder(t *testing.T) {
	var names []string
	for i := range 2*statBatch + 1 {
		names = append(names, fmt.Sprintf("%04d", i))
	}
	expect(t, plant(t, names...), "*", strings.Join(names, " "), "")
}

func TestCheck(t *testing.T) {
	for pattern, want := range map[string]string{
		"": "is empty", "!": "is empty", "a/{b": "{ with no }", "a/[b": "unpaired bracket", `a\`: `stray \`, `src\main.c`: "separate folders with /",
		"*/../a": ".. after a wildcard", "{,a}": "empty alternative", strings.Repeat("{a,b}", 40): "more than 4096",
	} {
		if err := Check(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", pattern, err, want)
		}
	}
}

func FuzzEscape(f *testing.F) {
	for _, name := range []string{"!a", "[id].tsx", "{a,b}", "**", `a\b`, "a?", "\xff*", "a/{b", "[{]}"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if m, err := Compile("dir", []string{name}); err == nil {
			m.Match(name) // as a pattern, it must not panic
		}
		if !filepath.IsLocal(name) || name != filepath.ToSlash(filepath.Clean(name)) || name == "." {
			return
		}
		m, err := Compile("dir", []string{Escape(name)})
		must(t, err)
		if !m.Match(name) || m.Match(name+"x") {
			t.Errorf("%q escapes to %q", name, Escape(name))
		}
	})
}

// The walk must agree with matching every pattern against every path.
func TestAgreesWithPlainMatching(t *testing.T) {
	var all []string
	for _, folder := range []string{"", "a/", "b/", "a/a/", "a/b/", "b/a/", "a/b/a/"} {
		all = append(all, folder+"x.c", folder+"y.h", folder+"a.c")
	}
	slices.Sort(all)
	dir := plant(t, all...)
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"a", "b", "*", "**", "*.c", "x.*", "y.h", "{a,x.c}", "?"}
	for range 1000 {
		var patterns []string
		selected := map[string]bool{}
		for range 1 + random.IntN(4) {
			var segments []string
			for range 1 + random.IntN(3) {
				segments = append(segments, parts[random.IntN(len(parts))])
			}
			pattern, exclude := strings.Join(segments, "/"), random.IntN(3) == 0
			plain := pattern
			if strings.HasSuffix(plain, "**") {
				plain += "/*" // a/** is what is in a, never a itself
			}
			for _, file := range all {
				for at := file; at != "."; at = path.Dir(at) {
					if doublestar.MatchUnvalidated(plain, at) {
						selected[file] = !exclude
					}
				}
			}
			if exclude {
				pattern = "!" + pattern
			}
			patterns = append(patterns, pattern)
		}
		want := slices.DeleteFunc(slices.Clone(all), func(file string) bool { return !selected[file] })
		got, _, err := Files(dir, patterns)
		must(t, err)
		if !slices.Equal(got, want) {
			t.Fatalf("%q:\n got %v\nwant %v", patterns, got, want)
		}
	}
}

func TestNestedCheckouts(t *testing.T) {
	root := plant(t, "p/.git/HEAD", "p/a.js", "p/tree/.git", "p/tree/b.js", "p/deps/clone/.git/HEAD", "p/deps/clone/c.js",
		"p/deps/module/.git", "p/deps/module/d.js", "sibling/.git/HEAD", "sibling/e.js")
	dir := filepath.Join(root, "p")
	must(t, os.WriteFile(filepath.Join(dir, ".gitmodules"), []byte("[submodule \"m\"]\n\tpath = deps/module\n"), 0o666))
	expect(t, dir, "**/*.js", "a.js deps/module/d.js", "")
	expect(t, dir, "deps", "deps/module/d.js", "")
	expect(t, dir, "*/b.js", "", "*/b.js")
	expect(t, dir, "**/*.js !tree/x deps/clone", "a.js deps/clone/c.js deps/module/d.js", "")
	expect(t, dir, "../*/e.js", "../sibling/e.js", "")
	expect(t, filepath.Join(dir, "tree"), "**/*.js", "b.js", "")
	expect(t, root, "*/e.js", "sibling/e.js", "") // root is no checkout, so nothing is nested in it
}

func TestOverlap(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct {
		a, b, want string
		same       bool
	}{
		{"app", "./app", "app", true}, {"dist/", "dist", "dist", true}, {"x{a,b}", "xb", "xb", true},
		{"dist", "dist/css/*.css", "dist/css/*.css", false}, {"build/a.o", "build/*.o", "build/a.o", false},
		{"build/*.o", "build/app", "", false}, {"dist !dist/css", "dist/css", "", false}, {"dist", "dist2", "", false},
	} {
		a, err := Compile(dir, strings.Fields(c.a))
		must(t, err)
		b, err := Compile(dir, strings.Fields(c.b))
		must(t, err)
		if got, same := a.Overlap(b); got != c.want || same != c.same {
			t.Errorf("%s and %s: got %q, %t", c.a, c.b, got, same)
		}
	}
}
