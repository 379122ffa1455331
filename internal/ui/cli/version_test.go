package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"devctl/internal/testenv"
	"devctl/sys/git"
)

func TestABuildThatGoDidNotStampNamesItsCommit(t *testing.T) {
	testenv.Program(t, "git")
	root, program := t.TempDir(), filepath.Join(t.TempDir(), "devctl")
	worktree := filepath.Join(root, "inner")
	testenv.Must(t, os.WriteFile(program, nil, 0o644))
	day := func(n int) time.Time { return time.Date(2024, time.March, n, 12, 0, 0, 0, time.UTC) }
	// gitOn runs git on some day, and gives the version of what is then checked out.
	gitOn := func(n int, dir string, args ...string) string {
		cmd := git.Command(dir, append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_COMMITTER_DATE="+day(n).Format(time.RFC3339))
		testenv.Must(t, cmd.Run())
		head, _ := git.Command(dir, "rev-parse", "--short=12", "HEAD").Output()
		return "devel-" + strings.TrimSpace(string(head))
	}
	gitOn(2, root, "init")
	first := gitOn(2, root, "commit", "--allow-empty", "-m", "first")
	second := gitOn(4, root, "commit", "--allow-empty", "-m", "second")
	gitOn(4, root, "worktree", "add", "inner")
	third := gitOn(6, worktree, "commit", "--allow-empty", "-m", "third")

	for _, c := range []struct {
		name, recorded, root string
		built                int
		want                 string
	}{
		{"go install", "v1.2.3", root, 7, "v1.2.3"},
		{"go run", unstamped, root, 7, second},
		{"the checkout has moved on", unstamped, root, 3, first},
		{"older than the checkout", unstamped, root, 1, unstamped},
		{"a worktree", unstamped, worktree, 7, third},
		{"a worktree that Go took for the outer checkout", "v1.2.3", worktree, 7, third},
		{"-trimpath", "v1.2.3", "devctl", 7, "v1.2.3"},
		{"the sources are gone", unstamped, filepath.Join(root, "gone"), 7, unstamped},
	} {
		testenv.Must(t, os.Chtimes(program, day(c.built), day(c.built)))
		if got := buildVersion(c.recorded, c.root, program); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
