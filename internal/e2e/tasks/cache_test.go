package tasks

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"devctl/internal/testenv"
	"devctl/runner/cache"
)

func TestCacheServesBranchesAndWorktrees(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
path = ["tools"]
env = { WHERE = "${DEVCTL_ROOT}/dist" }

[tasks.build]
sources = ["src"]
outputs = ["dist"]
cache = true
command = "echo building; rm -rf dist; cp -r src dist; chmod +x dist/a"
`)
	p.Write(".gitignore", "dist\n")
	p.Write("src/a", "main")
	p.Git("init", "-b", "main")
	p.Git("add", ".")
	p.Git("commit", "-m", "main")
	expect(t, p, "^build: running", "run", "build")

	p.Git("switch", "-c", "feature")
	p.Write("src/a", "feature")
	p.Write("src/sub/b", "only here")
	p.Git("add", ".")
	p.Git("commit", "-m", "feature")
	expect(t, p, "^build: running", "run", "build")

	restores := func(dir, a, b string) {
		t.Helper()
		result := expect(t, p, "restored from the cache", "run", "build", "-C", dir)
		if gotA, gotB := p.Read(dir+"/dist/a"), p.Read(dir+"/dist/sub/b"); result.Stdout != "" || gotA != a || gotB != b {
			t.Fatalf("restored %q and %q, want %q and %q, without running: %v", gotA, gotB, a, b, result)
		}
		if info, err := os.Stat(filepath.Join(p.Dir, dir, "dist/a")); runtime.GOOS != "windows" && (err != nil || info.Mode()&0o100 == 0) {
			t.Fatal("dist/a is no longer executable", err)
		}
		expect(t, p, "^build: up to date", "run", "build", "-C", dir)
	}
	p.Git("switch", "main")
	restores(".", "main", "")
	p.Git("worktree", "add", "../other", "feature")
	restores("../other", "feature", "only here")
	expect(t, p, `^build: running \(--force\)`, "run", "build", "--force")
}

// stored lists the cache's files that match a pattern.
func stored(t *testing.T, p *testenv.Project, pattern string) []string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(p.Home, "cache", "v2", pattern))
	if err != nil || len(found) == 0 {
		t.Fatal("the cache has no", pattern, err)
	}
	return found
}

func TestADamagedEntryIsAMiss(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, copying)
	p.Write("in", "the content")
	p.OK("run", "build")
	for _, file := range append(stored(t, p, "entries/*"), stored(t, p, "blobs/*/*")...) {
		data, err := os.ReadFile(file)
		testenv.Must(t, err)
		data[len(data)/2] ^= 1
		testenv.Must(t, os.WriteFile(file, data, 0o600))

		for _, want := range [][2]string{{`missing\)`, "^build: running"}, {"the cache has its outputs", "restored from the cache"}} {
			remove(t, p, "out")
			expect(t, p, want[0], "run", "-n", "build")
			if expect(t, p, want[1], "run", "build"); p.Read("out") != "the content" {
				t.Fatalf("out is %q", p.Read("out"))
			}
		}
	}
}

func TestAFullCacheEvictsTheLeastRecentlyUsed(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it fills the cache with a sparse file")
	}
	t.Parallel()
	p := testenv.NewProject(t, copying)
	build := func(source, want string) {
		t.Helper()
		p.Write("in", source)
		expect(t, p, want, "run", "build")
	}
	build("used again", "^build: running")
	build("forgotten", "^build: running")
	ago := func(path string, age time.Duration) {
		testenv.Must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
	}
	for _, entry := range append(stored(t, p, "entries/*"), stored(t, p, "blobs/*/*")...) {
		ago(entry, 2*time.Hour)
	}
	huge := filepath.Join(p.Home, "cache", "v2", "blobs", "huge")
	testenv.Must(t, os.WriteFile(huge, nil, 0o600))
	testenv.Must(t, os.Truncate(huge, cache.DefaultLimit))
	ago(huge, time.Hour)
	testenv.Must(t, os.Remove(filepath.Join(p.Home, "cache", "v2", "size"))) // so that the store is counted

	build("used again", "restored from the cache")
	build("new", "^build: running")
	if left := stored(t, p, "entries/*"); len(left) != 2 {
		t.Fatalf("the cache holds %q", left)
	}
	build("used again", "restored from the cache")
	build("forgotten", "^build: running")
}
