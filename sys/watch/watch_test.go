package watch

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fsnotify/fsnotify"

	"devctl/sys/glob"
	"devctl/sys/statefile"
)

// testBackend is what start watches with.
var testBackend opener = openBackend

type project struct {
	*testing.T
	*Watcher
	dir   string
	marks int
}

func newProject(t *testing.T, files ...string) *project {
	p := &project{T: t, dir: filepath.Join(t.TempDir(), "project")}
	p.must(os.Mkdir(p.dir, 0o777))
	p.write(files...)
	return p
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }
func (p *project) move(from, to string)    { p.must(os.Rename(p.path(from), p.path(to))) }
func (p *project) remove(name string)      { p.must(statefile.RemoveAll(p.path(name))) }

func (p *project) write(names ...string) {
	for _, name := range names {
		p.must(os.MkdirAll(filepath.Dir(p.path(name)), 0o777))
		p.must(os.WriteFile(p.path(name), fmt.Append(nil, rand.Int()), 0o666))
	}
}

func (p *project) spec(include, ignore string) Spec {
	return Spec{Include: []Set{{p.dir, strings.Fields(include)}}, Ignore: []Set{{p.dir, strings.Fields(ignore)}}, Debounce: time.Millisecond}
}

func (p *project) start(include, ignore string) {
	tree, err := newTree(p.spec(include+" *.mark", ignore), testBackend)
	p.must(err)
	p.Watcher = serve(tree, time.Millisecond)
	p.Cleanup(func() { p.Close() })
}

// until returns the files reported up to the burst that completes want.
func (p *project) until(want ...string) (got []string) {
	p.Helper()
	ctx, cancel := context.WithTimeout(p.Context(), 30*time.Second)
	defer cancel()
	for slices.ContainsFunc(want, func(name string) bool { return !slices.Contains(got, name) }) {
		changed, err := p.Next(ctx)
		if err != nil {
			p.Fatalf("got %v of %v: %v", got, want, err)
		}
		for _, path := range changed {
			name, _ := filepath.Rel(p.dir, path)
			got = append(got, filepath.ToSlash(name))
		}
	}
	return got
}

// flush returns all that is reported before a change that it makes itself. It
// takes two, since a rebuild may report the first ahead of its turn.
func (p *project) flush() (got []string) {
	p.Helper()
	for range 2 {
		p.marks++
		mark := fmt.Sprint(p.marks, ".mark")
		p.write(mark)
		got = append(got, p.until(mark)...)
	}
	return slices.DeleteFunc(got, func(name string) bool { return strings.HasSuffix(name, ".mark") })
}

// expect waits for want, and fails if anything else is reported.
func (p *project) expect(want ...string) {
	p.Helper()
	for _, name := range append(p.until(want...), p.flush()...) {
		if !slices.Contains(want, name) && !strings.HasSuffix(name, ".mark") {
			p.Fatalf("%s was reported, want only %v", name, want)
		}
	}
}

func TestFiles(t *testing.T) {
	p := newProject(t, "src/a.go", "src/gen/g.go")
	p.start("src .env", "src/gen **/*.log")
	p.write("src/a.go")
	p.expect("src/a.go")
	p.write("src/a.go.tmp")
	p.move("src/a.go.tmp", "src/a.go")
	p.expect("src/a.go")
	p.write(".env")
	p.expect(".env")
	if runtime.GOOS != "windows" { // touch
		p.must(os.Chtimes(p.path(".env"), time.Unix(1e9, 0), time.Unix(1e9, 0)))
		p.expect(".env")
	}
	p.remove(".env")
	p.expect(".env")

	p.write("other", "src/gen/g.go", "src/x.log", "src/.a.go.swp", "src/a.go~", "src/4913", "src/.#a.go", "src/.git/HEAD", "src/node_modules/m/i.js")
	p.must(os.Chmod(p.path("src/a.go"), 0o700))
	p.must(os.Chtimes(p.path("src/a.go"), time.Unix(1e9, 0), time.Time{}))
	p.must(os.Mkdir(p.path("src/empty"), 0o777))
	p.expect()
}

func TestNewFolders(t *testing.T) {
	p := newProject(t)
	p.start("src/pkg/**/*.go ../beside/conf/*.toml node_modules/mine", "")
	for range 2 {
		for _, name := range []string{"src/pkg/x/y/a.go", "../beside/conf/c.toml", "node_modules/mine/i.js"} {
			for range 2 { // once in a new folder, once in a watched one
				p.write(name)
				p.expect(name)
			}
		}
		// In this order no handle is on conf itself, whose removal Wine would put off until that closes.
		p.remove("../beside")
		p.expect("../beside/conf/c.toml")
		p.remove("src")
		p.expect("src/pkg/x/y/a.go")
	}
}

// beforeAdd is a backend that calls a function before each add.
type beforeAdd struct {
	backend
	call func(folder string)
}

func (b beforeAdd) add(folder string) error {
	b.call(folder)
	return b.backend.add(folder)
}

func TestAFolderThatGoesBeforeItsWatchIsInPlace(t *testing.T) {
	p := newProject(t, "far/conf/c.toml", "a/b/readme")
	p.dir = p.path("a/b")
	removeOnce := sync.OnceFunc(func() { p.remove("../../far") })
	tree, err := newTree(p.spec("../../far/conf/*.toml", ""), func(report func(batch)) (backend, error) {
		actual, err := testBackend(report)
		return beforeAdd{actual, func(folder string) {
			if filepath.Base(folder) == "conf" {
				removeOnce()
			}
		}}, err
	})
	p.must(err)
	p.Watcher = serve(tree, time.Millisecond)
	defer p.Close()
	p.write("../../far/conf/c.toml")
	p.until("../../far/conf/c.toml")
}

func TestMovedFolders(t *testing.T) {
	p := newProject(t, "../outside/deep/b.go", "src/pkg/readme")
	p.start("src/pkg/**/*.go", "")
	p.move("../outside", "src/pkg/in")
	p.expect("src/pkg/in/deep/b.go")
	p.move("src/pkg/in/deep", "src/pkg/renamed")
	p.expect("src/pkg/in/deep/b.go", "src/pkg/renamed/b.go")
	p.write("src/pkg/renamed/b.go")
	p.expect("src/pkg/renamed/b.go")
	p.move("src/pkg/renamed", "../gone")
	p.expect("src/pkg/renamed/b.go")
	p.write("../gone/b.go")
	p.expect()
}

func TestOwnFolderIsRecreated(t *testing.T) {
	p := newProject(t, "a")
	p.start("a", "")
	if runtime.GOOS != "windows" {
		t.Chdir(p.dir) // as a service would
	}
	p.remove(".")
	p.until("a")
	p.write("a")
	p.expect("a")
}

func TestSymlinks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("symlinks need a privilege on Windows")
	}
	p := newProject(t, "../secrets/env", "src/real/a")
	p.must(os.Symlink("../secrets/env", p.path(".env")))
	p.must(os.Symlink("real", p.path("src/alias")))
	p.must(os.Symlink("..", p.path("src/loop")))
	p.start(".env src", "")
	for range 2 {
		p.write("../secrets/new")
		p.move("../secrets/new", "../secrets/env")
		p.expect(".env")
	}
	p.write("src/real/a")
	p.expect("src/real/a", "src/alias/a")
	p.remove("src/alias")
	p.expect("src/alias/a")
	p.write("src/real/a")
	p.expect("src/real/a")
}

// Emacs marks a file that is being edited with a link to nowhere, which sorts first.
func TestDanglingLinks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("symlinks need a privilege on Windows")
	}
	p := newProject(t, "old/main.go", "new/main.go")
	p.must(os.Symlink("me@host.1", p.path("old/.#main.go")))
	p.start("**/*.go", "")
	p.must(os.Symlink("me@host.1", p.path("new/.#main.go")))
	for range 2 {
		p.write("old/z.go", "new/z.go")
		p.expect("old/z.go", "new/z.go")
	}
}

func TestFolderAboveIsRenamed(t *testing.T) {
	p := newProject(t, "src/a/b/c.go")
	p.start("**/*.go", "")
	p.move("src", "lib")
	p.expect("src/a/b/c.go", "lib/a/b/c.go")
	p.write("lib/a/b/c.go")
	p.expect("lib/a/b/c.go")
}

// After any shuffle of folders, each file is still watched under its own name.
func TestRandomMoves(t *testing.T) {
	if runtime.GOOS == "windows" && os.Getenv("WINEPREFIX") != "" {
		t.Skip("Wine builds a recursive watch from inotify's, and loses track of folders that move")
	}
	p, random := newProject(t), rand.New(rand.NewPCG(1, 2))
	p.start("**/f", "")
	place := func() (path string) {
		for range 1 + random.IntN(3) {
			path += string("ab"[random.IntN(2)]) + "/"
		}
		return path
	}
	for range 20 {
		for range 12 {
			switch random.IntN(4) {
			case 0:
				p.remove(place())
			case 1:
				p.write(place() + "f")
			default:
				_ = os.Rename(p.path(place()), p.path(place())) // many can't be done
			}
		}
		p.flush()
		files, _, err := glob.Files(p.dir, []string{"**/f"})
		p.must(err)
		p.write(files...)
		p.until(files...)
	}
}

func TestWatchesAreFew(t *testing.T) {
	p := newProject(t, "src/a/x", "src/gen/b/x", "src/node_modules/m/x", "src/.git/x", "docs/x", "conf/sub/x")
	tree, err := newTree(p.spec("src conf/*.toml", "src/gen"), openBackend)
	p.must(err)
	defer tree.close()
	root, err := filepath.EvalSymlinks(p.dir)
	p.must(err)
	var got []string
	for path := range tree.watched {
		if name, _ := filepath.Rel(root, path); name != ".." {
			got = append(got, filepath.ToSlash(name))
		}
	}
	if slices.Sort(got); !slices.Equal(got, []string{".", "conf", "src", "src/a"}) {
		t.Errorf("watching %v", got)
	}
}

func TestLostEvents(t *testing.T) {
	p := newProject(t, "a", "b", "same")
	tree, err := newTree(p.spec(".", ""), openBackend)
	p.must(err)
	defer tree.close()
	p.must(os.Truncate(p.path("a"), 0))
	p.remove("b")
	p.write("new/c")
	p.must(tree.apply(batch{lost: true}))
	if got := tree.burst.paths(); !slices.Equal(got, []string{p.path("a"), p.path("b"), p.path("new/c")}) {
		t.Errorf("got %v", got)
	}
}

func TestErrors(t *testing.T) {
	p := newProject(t)
	if _, err := Start(p.spec("[", "")); err == nil {
		t.Error("a bad pattern is accepted")
	}
	if err := explain("src", syscall.ENOSPC); !strings.Contains(err.Error(), "fs.inotify.max_user_watches") {
		t.Errorf("got %v", err)
	}
	if err := explain("src", syscall.EMFILE); !strings.Contains(err.Error(), "`ignore`") || strings.Contains(err.Error(), "ulimit") {
		t.Errorf("got %v", err)
	}
	p.start("a", "")
	go p.Close()
	if _, err := p.Next(t.Context()); !errors.Is(err, errClosed) {
		t.Errorf("got %v", err)
	}
}

// silent is a backend that watches nothing.
type silent struct{}

func (silent) add(string) error                { return nil }
func (silent) addFile(string, glob.Stat) error { return nil }
func (silent) remove(string)                   {}
func (silent) close()                          {}

// The real loop and mirror run on a fake clock, with the test as the system.
func TestTiming(t *testing.T) {
	const debounce = 100 * time.Millisecond
	p := newProject(t)
	tree, err := newTree(p.spec(".", ""), openBackend)
	p.must(err)
	tree.close()
	root, err := filepath.EvalSymlinks(p.dir)
	p.must(err)
	synctest.Test(t, func(t *testing.T) {
		batches := make(chan batch)
		tree.source = &source{silent{}, batches, make(chan struct{})}
		w := serve(tree, debounce)
		defer w.Close()
		save := func(name string) {
			p.write(name)
			batches <- batch{events: []fsnotify.Event{{Name: filepath.Join(root, name), Op: fsnotify.Write}}}
			synctest.Wait()
		}
		next := func(wait time.Duration, count int, first string) {
			t.Helper()
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			began := time.Now()
			changed, _ := w.Next(ctx)
			if took := time.Since(began); took != wait || len(changed) != count || count > 0 && changed[0] != p.path(first) {
				t.Fatalf("got %v after %v", changed, took)
			}
		}
		save("b")
		time.Sleep(debounce / 2)
		save("a")
		save("b")
		next(debounce, 2, "b")

		for i := range maxChanged + 10 { // while the caller is busy
			save(fmt.Sprint(i))
			time.Sleep(time.Second)
		}
		next(0, maxChanged, "0")
		next(time.Hour, 0, "")

		go func() {
			for range 100 {
				save("endless")
				time.Sleep(30 * time.Millisecond)
			}
		}()
		next(2*time.Second, 1, "endless")
		next(99*30*time.Millisecond+debounce-2*time.Second, 1, "endless")
	})
}

func TestPassingFilesComeLast(t *testing.T) {
	var b burst
	b.add("sedX1", false, true)
	b.add("sedX1", true, false)
	b.add("a", true, true)
	if got := b.paths(); !slices.Equal(got, []string{"a", "sedX1"}) {
		t.Errorf("got %v", got)
	}
}
