package cache

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"devctl/runner/fresh"
	"devctl/runner/outputs"
	"devctl/sys/glob"
)

// A layout maps paths to contents. "->" starts a symlink's target, "#!" an
// executable, and "/" is an empty folder.
type layout map[string]string

var dist = []string{"dist"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A checkout is a folder with one task, which wrote all outputs but the foreign.
type checkout struct {
	Task
	t        *testing.T
	patterns []string
	foreign  []string
	trash    outputs.Trash
}

func plant(t *testing.T, store Store, key string, patterns []string, l layout) *checkout {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "checkout")
	must(t, os.Mkdir(dir, 0o777))
	for _, name := range slices.Sorted(maps.Keys(l)) {
		path, mode := filepath.Join(dir, name), fs.FileMode(0o644)
		must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		content, link := strings.CutPrefix(l[name], "->")
		switch {
		case runtime.GOOS == "windows" && (link || strings.HasPrefix(content, "#!")):
			t.Skip("Windows has no executable bit, and symlinks need a privilege")
		case link:
			must(t, os.Symlink(content, path))
		case content == "/":
			must(t, os.Mkdir(path, 0o777))
		case strings.HasPrefix(content, "#!"):
			mode = 0o755
			fallthrough
		default:
			must(t, os.WriteFile(path, []byte(content), mode))
		}
	}
	matcher, err := glob.Compile(dir, patterns)
	must(t, err)
	return &checkout{Task{Store: store, Fingerprint: key, Dir: dir, Outputs: matcher, Patterns: patterns, Places: []string{dir, dir + "-data"}}, t, patterns, nil, outputs.Trash{Dir: t.TempDir()}}
}

func (c *checkout) tree() (tree outputs.Tree) {
	files, err := fresh.SurveyOutputs(c.Dir, c.patterns)
	must(c.t, err)
	for _, file := range files {
		if slices.Contains(c.foreign, file.Path) {
			tree.Foreign = append(tree.Foreign, file)
		} else {
			tree.Own = append(tree.Own, file)
		}
	}
	return tree
}

func (c *checkout) save() error { return errorOf(c.Save(c.t.Context(), c.tree(), nil)) }

func errorOf[T any](_ T, err error) error { return err }

func (c *checkout) restore() error {
	hit, err := c.Find(c.t.Context(), c.tree())
	if err == nil {
		_, err = hit.Restore(c.t.Context(), c.Dir+"-stage", c.trash)
	}
	c.Discard(err)
	return err
}

func (c *checkout) misses() {
	c.t.Helper()
	if err := c.restore(); !errors.Is(err, ErrMiss) {
		c.t.Fatalf("got %v, want a miss", err)
	}
}

func read(t *testing.T, dir string) layout {
	t.Helper()
	got := layout{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		must(t, err)
		name := filepath.ToSlash(strings.TrimPrefix(path, dir+string(filepath.Separator)))
		info, err := entry.Info()
		must(t, err)
		if target, err := os.Readlink(path); err == nil {
			got[name] = "->" + target
		} else if !entry.IsDir() {
			content, err := os.ReadFile(path)
			must(t, err)
			if got[name] = string(content); (info.Mode()&0o100 != 0) != strings.HasPrefix(got[name], "#!") {
				t.Errorf("%s has mode %v", name, info.Mode())
			}
		} else if children, _ := os.ReadDir(path); len(children) == 0 && path != dir {
			got[name] = "/"
		}
		return nil
	}))
	return got
}

func expect(t *testing.T, dir string, want layout) {
	t.Helper()
	if got := read(t, dir); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRestoreEqualsACleanBuild(t *testing.T) {
	for name, c := range map[string]struct {
		outputs              []string
		saved, before, after layout
	}{
		"empty checkout":  {dist, layout{"dist/a": "1", "dist/b/c": ""}, nil, nil},
		"modes and links": {dist, layout{"dist/run": "#!sh", "dist/link": "->../none"}, layout{"dist/run": "old", "dist/link": "old"}, nil},
		"empty folders":   {dist, layout{"dist/a": "1", "dist/logs/today": "/"}, layout{"dist/old/er": "/", "dist/logs": "file"}, nil},
		"leftovers":       {dist, layout{"dist/a": "1"}, layout{"dist/a": "0", "dist/old/er/x": "", "src": "s"}, layout{"dist/a": "1", "src": "s"}},
		"file for folder": {dist, layout{"dist/a": "1", "dist/b/c": "2"}, layout{"dist/a/x/y": "", "dist/a/z": "/", "dist/b": ""}, nil},
		"link for folder": {dist, layout{"dist/a/x": "1"}, layout{"dist/a": "->../src", "src/x": "s"}, layout{"dist/a/x": "1", "src/x": "s"}},
		"linked folder":   {[]string{"bin/*"}, layout{"bin/a": "1"}, layout{"bin": "->real", "real/b": ""}, layout{"bin": "->real", "real/a": "1"}},
		"among sources":   {[]string{"**/*.o", "!keep.o"}, layout{"a.o": "1"}, layout{"d/b.o": "", "d/b.c": "s", "keep.o": "k"}, layout{"a.o": "1", "d/b.c": "s", "keep.o": "k"}},
		"tools' scratch":  {dist, layout{"dist/a": "1", "dist/.cache/x": "x"}, layout{"dist/.cache/y": "y"}, layout{"dist/a": "1", "dist/.cache/y": "y"}},
		"no outputs":      {nil, layout{"src": "s"}, layout{"src": "s"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			store := Disk{Dir: t.TempDir()}
			target := plant(t, store, "key", c.outputs, c.before)
			target.misses()
			must(t, plant(t, store, "key", c.outputs, c.saved).save())
			must(t, target.restore())
			if c.after == nil {
				c.after = c.saved
			}
			expect(t, target.Dir, c.after)
		})
	}
}

func TestHardLinksFolderModesAndOddNames(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems refuse such names")
	}
	store, saved := Disk{Dir: t.TempDir()}, layout{"dist/a": "1", "dist/\xff\n": "2", "dist/ro/x": "3"}
	source, target := plant(t, store, "key", dist, saved), plant(t, store, "key", dist, layout{"dist/a": "1", "dist/b": "1"})
	must(t, errors.Join(os.Link(source.Dir+"/dist/a", source.Dir+"/dist/b"), os.Chmod(source.Dir+"/dist/ro", 0o750), source.save(), target.restore()))
	expect(t, target.Dir, read(t, source.Dir))
	a, _ := os.Stat(target.Dir + "/dist/a")
	b, _ := os.Stat(target.Dir + "/dist/b")
	if folder, _ := os.Stat(target.Dir + "/dist/ro"); !os.SameFile(a, b) || folder.Mode().Perm() != 0o750 {
		t.Errorf("linked: %t; the folder's mode is %v", os.SameFile(a, b), folder.Mode())
	}
}

func TestRestoreKeepsACopyOfAllThatItDisplaces(t *testing.T) {
	store := Disk{Dir: t.TempDir()}
	must(t, plant(t, store, "other", dist, layout{"dist/b": "in the cache"}).save())
	must(t, plant(t, store, "key", dist, layout{"dist/a": "1", "dist/b": "2"}).save())
	c := plant(t, store, "key", dist, layout{"dist/a": "replaced", "dist/b": "in the cache", "dist/c": "removed"})
	must(t, c.restore())
	if kept := slices.Sorted(maps.Values(read(t, c.trash.Dir))); !slices.Equal(kept, []string{"removed", "replaced"}) {
		t.Errorf("the trash holds %q", kept)
	}
}

func TestFilesOfOthersStayBehind(t *testing.T) {
	store := Disk{Dir: t.TempDir()}
	with := func(l layout) *checkout {
		c := plant(t, store, "key", dist, l)
		c.foreign = []string{"dist/private"}
		return c
	}
	must(t, with(layout{"dist/a": "1", "dist/private": "hunter2"}).save())
	if text := fmt.Sprint(read(t, store.Dir)); strings.Contains(text, "hunter2") || strings.Contains(text, "dist/private") {
		t.Errorf("the store holds %s", text)
	}
	must(t, with(layout{"dist/private": "hunter2"}).restore())
	for want, l := range map[ClashError]layout{{}: nil, {"dist/private"}: {"dist/private": "another"}} {
		c := with(l)
		if err := c.restore(); !errors.Is(err, want) {
			t.Errorf("beside %v: %v", l, err)
		}
		expect(t, c.Dir, l)
	}
}

func TestAnEntryThatHoldsAPlaceServesOnlyThere(t *testing.T) {
	for place := range 2 {
		store := Disk{Dir: t.TempDir()}
		c := plant(t, store, "key", dist, layout{"dist/a": ""})
		c.Places[1] = filepath.Join(t.TempDir(), "data")
		// It lies across two reads.
		must(t, os.WriteFile(c.Dir+"/dist/a", []byte(strings.Repeat(" ", 256<<10-5)+c.Places[place]), 0o644))
		must(t, errors.Join(c.save(), c.restore()))
		plant(t, store, "key", dist, nil).misses()
		c.Places[1] += "-of-another-stack"
		if err := c.restore(); errors.Is(err, ErrMiss) != (place == 1) {
			t.Errorf("holding place %d, another stack got %v", place, err)
		}
	}
}

func TestLogComesBack(t *testing.T) {
	c := plant(t, Disk{Dir: t.TempDir()}, "key", nil, nil)
	must(t, errorOf(c.Save(t.Context(), outputs.Tree{}, []byte("ok\n"))))
	hit, err := c.Find(t.Context(), outputs.Tree{})
	must(t, err)
	if log, err := hit.Log(t.Context()); string(log) != "ok\n" {
		t.Errorf("got %q, %v", log, err)
	}
}

func TestDamageIsAMissThatASaveMends(t *testing.T) {
	store, before := Disk{Dir: t.TempDir()}, layout{"dist/a": "old", "dist/extra": ""}
	source, target := plant(t, store, "key", dist, layout{"dist/a": "1", "dist/b": "2"}), plant(t, store, "key", dist, before)
	must(t, source.save())
	blobs, _ := filepath.Glob(filepath.Join(store.Dir, "v2/blobs/*/*"))
	for _, path := range append(blobs, store.entryPath(source.key(binding{}))) {
		sound, err := os.ReadFile(path)
		must(t, err)
		for _, damaged := range [][]byte{nil, bytes.Repeat([]byte("x"), len(sound)), append(slices.Clone(sound), 'x')} {
			must(t, os.WriteFile(path, damaged, 0o600))
			target.misses()
			must(t, source.save())
			must(t, plant(t, store, "key", dist, nil).restore())
		}
	}
	other := plant(t, store, "another key", dist, nil)
	must(t, os.Rename(store.entryPath(source.key(binding{})), store.entryPath(other.key(binding{}))))
	other.misses()
	expect(t, target.Dir, before)
}

func TestEntryWritesOnlyOutputs(t *testing.T) {
	file := func(path exact) member { return member{Path: path, Kind: regular, Mode: 0o644, Content: digestOf(nil)} }
	for name, members := range map[string][]member{
		"":                   {file("dist/a")},
		"elsewhere":          {file("dist/a"), file("src")},
		"above":              {file("../x")},
		"roundabout":         {file("dist/../dist/a")},
		"a folder elsewhere": {{Path: "new", Kind: folder, Mode: 0o755}},
		"through a link":     {{Path: "dist/a", Kind: symlink, Target: ".."}, file("dist/a/src")},
		"a link to a source": {{Path: "dist/a", Kind: hardLink, Target: "src"}},
		"twice":              {{Path: "dist/a", Kind: symlink, Target: "../src"}, file("dist/a")},
	} {
		c := plant(t, Disk{Dir: t.TempDir()}, "key", dist, layout{"src": "s"})
		data, err := json.Marshal(manifest{Version: manifestVersion, Key: c.key(binding{}), Members: members})
		must(t, err)
		must(t, c.Store.Write(t.Context(), c.key(binding{}), Entry{Manifest: digestOf(data)}, []Digest{digestOf(data)},
			func(Digest) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }))
		if err := c.restore(); name == "" {
			must(t, err)
		} else if expect(t, filepath.Dir(c.Dir), layout{"checkout/src": "s"}); !errors.Is(err, ErrMiss) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestSaveRefuses(t *testing.T) {
	refuses := func(err error, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	store := Disk{Dir: t.TempDir()}
	refuses(plant(t, Disk{store.Dir, 2}, "key", dist, layout{"dist/a": "123"}).save(), "limited to 2")
	refuses(plant(t, store, "key", dist, layout{"dist/clone/.git/HEAD": "", "dist/clone/a": "1"}).save(), "dist/clone/.git")
	c := plant(t, store, "key", dist, layout{"dist/a": "123"})
	tree := c.tree()
	must(t, os.WriteFile(filepath.Join(c.Dir, "dist/a"), []byte("321"), 0o644))
	refuses(errorOf(c.Save(t.Context(), tree, nil)), "dist/a changed")
	expect(t, store.Dir, nil)
}

func TestEviction(t *testing.T) {
	store := Disk{Dir: t.TempDir(), Limit: 30 * blockSize} // each takes three
	task := func(i int, l layout) *checkout { return plant(t, store, fmt.Sprint(i), dist, l) }
	age := func(path string, hours int) {
		must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Duration(hours)*time.Hour)))
	}
	abandoned := filepath.Join(store.Dir, "v2/blobs/killed"+tempSuffix)
	for i := range 10 {
		c := task(i, layout{"dist/a": fmt.Sprint(i)})
		must(t, c.save())
		entry, err := store.Entry(t.Context(), c.key(binding{}))
		must(t, err)
		for _, path := range []string{store.entryPath(c.key(binding{})), store.blobPath(entry.Manifest), store.blobPath(digestOf(fmt.Append(nil, i)))} {
			age(path, 20-i)
		}
		if i == 0 {
			must(t, os.WriteFile(abandoned, nil, 0o600))
			age(abandoned, 2)
		}
	}
	if _, err := os.Stat(abandoned); err != nil {
		t.Error("the store was scanned while under its limit")
	}
	must(t, task(0, nil).restore())
	must(t, task(10, layout{"dist/a": "10"}).save())
	for i := range 11 {
		if err := task(i, nil).restore(); (err != nil) != (i == 1 || i == 2) {
			t.Errorf("%d: %v", i, err)
		}
	}
	if _, err := os.Stat(abandoned); err == nil {
		t.Error("an abandoned blob stays")
	}
}

func TestConcurrentUse(t *testing.T) {
	store := Disk{Dir: t.TempDir(), Limit: 9 * blockSize}
	var users sync.WaitGroup
	for user := range 6 {
		key := fmt.Sprint(user % 4)
		built := layout{"dist/a": key, "dist/b": key}
		source, target := plant(t, store, key, dist, built), plant(t, store, key, dist, nil)
		users.Go(func() {
			for range 20 {
				if err := errors.Join(os.RemoveAll(target.Dir+"/dist"), source.save()); err != nil {
					t.Error(err)
				}
				if err := target.restore(); err == nil {
					expect(t, target.Dir, built)
				} else if expect(t, target.Dir, nil); !errors.Is(err, ErrMiss) {
					t.Error(err)
				}
			}
		})
	}
	users.Wait()
}
