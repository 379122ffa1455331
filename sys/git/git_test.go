package git_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"devctl/internal/testenv"
	"devctl/sys/git"
)

func TestATrackedFileIsNotIgnoredEvenInAHook(t *testing.T) {
	testenv.Program(t, "git")
	top := t.TempDir()
	dir := filepath.Join(top, "web")
	testenv.Must(t, os.Mkdir(dir, 0o755))
	for name, text := range map[string]string{".gitignore": "*.js\n", "tracked.js": "", "built.js": "", "notes.txt": ""} {
		testenv.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	testenv.Must(t, git.Command(top, "init", "-q").Run())
	testenv.Must(t, git.Command(top, "add", "--force", "web/tracked.js").Run())
	// With this alone, git takes the current folder for the top of the checkout.
	t.Setenv("GIT_DIR", filepath.Join(top, ".git"))

	ignored := git.IgnoredAmong(t.Context(), dir, []string{"tracked.js", "built.js", "notes.txt"})
	if got := slices.Sorted(maps.Keys(ignored)); !slices.Equal(got, []string{"built.js"}) {
		t.Errorf("git ignores %q, want only built.js", got)
	}
}
