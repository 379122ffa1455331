package slots

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"devctl/internal/testenv"
	"devctl/sys/statefile"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tempDir(t testing.TB) string {
	dir := t.TempDir()
	t.Cleanup(func() { check(t, statefile.RemoveAll(dir)) })
	return dir
}

func identify(t testing.TB, home, root, instance string) Stack {
	t.Helper()
	s, err := Identify(home, root, instance)
	check(t, err)
	return s
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func list(t *testing.T, home string) []Entry {
	t.Helper()
	entries, err := List(home)
	check(t, err)
	return entries
}

func TestIdentity(t *testing.T) {
	home, root := filepath.Join(tempDir(t), "home"), tempDir(t)
	main, named := identify(t, home, root, ""), identify(t, home, root, "b")
	if main != identify(t, home, root+"/x/..", "default") || len(main.ID) != 16 || exists(home) {
		t.Errorf("got %v", main)
	}
	if named.ID == main.ID || named.CheckoutDir() != main.CheckoutDir() || identify(t, home, root+"/b", "").ID == named.ID {
		t.Errorf("got %v beside %v", named, main)
	}
	for _, name := range []string{"B", "a b", "a/b", "..", "é", strings.Repeat("x", 33)} {
		if _, err := Identify(home, root, name); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
	link := filepath.Join(tempDir(t), "link")
	if err := os.Symlink(root, link); err != nil || !exists(link) {
		t.Skipf("no symlinks: %v", err)
	}
	for _, below := range []string{"", "/gone/too"} {
		if a, b := identify(t, home, link+below, ""), identify(t, home, root+below, ""); a != b {
			t.Errorf("%v differs from %v", a, b)
		}
	}
}

func TestInspect(t *testing.T) {
	git, dir := testenv.Program(t, "git"), tempDir(t)
	for _, args := range []string{
		"init -b main shop", "-C shop commit --allow-empty -m first",
		"-C shop worktree add -b fix/it ../fix", "-C shop worktree add --detach nested",
		"clone --bare shop bare.git", "-C bare.git worktree add ../of-bare main",
		"-C shop submodule add ../bare.git lib",
	} {
		const settings = "-c user.name=t -c user.email=t@example.com -c protocol.file.allow=always "
		cmd := exec.Command(git, strings.Fields(settings+args)...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("git %s: %s", args, out)
		}
	}
	for root, want := range map[string]Checkout{
		"shop":         {"shop", false, "main"},
		"fix":          {"shop", true, "fix/it"},
		"fix/apps/web": {"web", true, "fix/it"},
		"shop/nested":  {"shop", true, ""},
		"shop/lib":     {"lib", false, "main"},
		"of-bare":      {"bare", true, "main"},
	} {
		if got := Inspect(filepath.Join(dir, root)); got != want {
			t.Errorf("%s is %v, want %v", root, got, want)
		}
	}
}

func TestForget(t *testing.T) {
	home, root := tempDir(t), tempDir(t)
	s := identify(t, home, root, "tmp")
	check(t, errors.Join(s.Create(), s.MarkThrowaway(7, "start")))
	if got := list(t, home); len(got) != 1 || got[0].Stack != s || got[0].Held || got[0].OwnerPID != 7 || got[0].OwnerStart != "start" {
		t.Fatalf("listed %v", got)
	}
	claim(t, s, shop())
	data, log, stamp := filepath.Join(s.DataDir(), "db"), filepath.Join(s.Dir(), "logs", "api"), filepath.Join(s.CheckoutDir(), "stamp")
	for _, path := range []string{data, log, stamp, s.Endpoint("keeper/api")} {
		check(t, statefile.Write(path, nil))
	}

	check(t, s.Forget(s.DataDir()))
	if got := list(t, home); len(got) != 1 || got[0].Held || got[0].Project != "shop" {
		t.Errorf("listed %v", got)
	}
	if !exists(data) || !exists(stamp) || exists(log) || exists(s.runDir()) {
		t.Error("it kept the wrong files")
	}
	check(t, errors.Join(os.Remove(root), s.Forget(), s.Forget()))
	if got := list(t, home); len(got) != 0 || exists(s.Dir()) || exists(stamp) {
		t.Errorf("something is left; listed %v", got)
	}
}
