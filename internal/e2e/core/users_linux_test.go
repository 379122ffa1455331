package core

import (
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"devctl/internal/testenv"
)

const (
	guestbookPorts = "[services]\ndb.ports.pg = @P0@\ncache.ports.redis = @P1@\napp.ports.http = @P2@\n"
	nobody         = 65534
)

func guestbook(t *testing.T) *testenv.Project {
	testenv.Program(t, "redis-server")
	testenv.Program(t, "psql")
	if _, err := exec.LookPath("initdb"); err != nil {
		if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) == 0 {
			testenv.Missing(t, "a PostgreSQL server")
		}
	}
	p := testenv.NewProject(t, "")
	p.CopyExample("postgres-redis")
	p.Write("devctl.local.toml", guestbookPorts)
	return p
}

func TestGuestbookInTwoWorktrees(t *testing.T) {
	p := guestbook(t)
	other := filepath.Join(filepath.Dir(p.Dir), "other")
	p.Git("init")
	p.Git("add", ".")
	p.Git("commit", "-m", "first")
	p.Git("worktree", "add", other)
	p.OK("run", "build") // alone, so that a cold compiler cache is filled once
	together(t, p, 2, func(i int) []string { return []string{"up", "-C", []string{p.Dir, other}[i]} })
	response, err := http.PostForm(p.Expand("http://127.0.0.1:@P2+100@"), url.Values{"note": {"in the worktree"}})
	testenv.Must(t, err)
	response.Body.Close()
	if got := testenv.Get(p.Port+102, "/"); got != "visit 1\nin the worktree" {
		t.Errorf("the worktree has %q", got)
	}
	if got := testenv.Get(p.Port+2, "/"); got != "visit 1" {
		t.Errorf("the main checkout has %q", got)
	}
	p.OK("down", "-C", other)
	p.OK("up", "-C", other)
	if got := testenv.Get(p.Port+102, "/"); got != "visit 2\nin the worktree" {
		t.Errorf("after down and up, the worktree has %q", got)
	}
	p.OK("run", "test")
}

// asNobody runs a program as another user, whom it lets into the test's folders.
func asNobody(t *testing.T, p *testenv.Project, cmd *exec.Cmd) (string, error) {
	if os.Getuid() != 0 {
		testenv.Missing(t, "root, to act as another user")
	}
	for _, dir := range []string{testenv.Bin(t), filepath.Dir(p.Dir), filepath.Dir(filepath.Dir(p.Dir))} {
		testenv.Must(t, os.Chmod(dir, 0o755))
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func TestGuestbookForAnOrdinaryUser(t *testing.T) {
	p := guestbook(t)
	p.OK("run", "build") // that user may have no Go
	p.Write("devctl.local.toml", guestbookPorts+"[tasks]\nbuild.command = 'true'\ntest.command = 'fixture get $APP_URL'\n")
	if err := os.RemoveAll(p.Home); err != nil || os.Mkdir(p.Home, 0o700) != nil {
		t.Fatal("cannot make a new home", err)
	}
	defer os.RemoveAll(p.Home)           // root has no business in it
	_ = os.Chown(p.Home, nobody, nobody) // if this isn't root, asNobody says so
	if output, err := asNobody(t, p, p.Command("run", "test")); err != nil || !strings.Contains(output, "visit 1") {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestAnotherUserCannotReachAStack(t *testing.T) {
	p := testenv.NewProject(t, twoPorts)
	if err := os.Mkdir(p.Home, 0o755); err != nil { // as a user would make it
		t.Fatal(err)
	}
	p.OK("up")
	var private []string
	_ = filepath.WalkDir(p.Home, func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			private = append(private, path)
		}
		return nil
	})
	if !slices.ContainsFunc(private, func(path string) bool { return filepath.Base(path) == "state.json" }) {
		t.Fatalf("no state among %q", private)
	}
	script := `for file; do if test -r "$file" || test -w "$file"; then echo "$file"; fi; done`
	if output, err := asNobody(t, p, exec.Command("sh", append([]string{"-c", script, "sh"}, private...)...)); err != nil || output != "" {
		t.Errorf("another user can use: %s (%v)", output, err)
	}
	if output, err := asNobody(t, p, p.Command("down")); err == nil || !testenv.Listening(p.Port) {
		t.Errorf("another user took the stack down: %s", output)
	}
}

func TestAFullDiskNeedsNoCleanup(t *testing.T) {
	p := testenv.NewProject(t, "")
	testenv.Must(t, os.Mkdir(p.Home, 0o700))
	if err := syscall.Mount("tmpfs", p.Home, "tmpfs", 0, "size=1m,mode=700"); err != nil {
		testenv.Missing(t, "the right to mount a small disk")
	}
	defer func() { _ = syscall.Unmount(p.Home, syscall.MNT_DETACH) }()
	p.Write("devctl.toml", `[services]
a = { command = "fixture serve", ports = { http = @P0@ } }
b = { command = "fixture serve", ports = { http = @P1@ } }`)
	p.OK("up", "a")
	filler := filepath.Join(p.Home, "filler")
	if err := os.WriteFile(filler, make([]byte, 2<<20), 0o600); err == nil {
		t.Fatal("the disk is not full")
	}
	if got := testenv.Get(p.Port, "/say/"+strings.Repeat("x", 20000)); got != "said" {
		t.Errorf("the service can't print: %s", got)
	}
	if result := p.Run("up", "b"); result.Code != 1 || !strings.Contains(result.Stderr, "no space left") || testenv.Listening(p.Port+1) {
		t.Errorf("a service that can't be recorded must not start: %v", result)
	}
	if p.Run("stop", "a"); testenv.Listening(p.Port) {
		t.Error("stop needs room on the disk")
	}
	testenv.Must(t, os.Remove(filler))
	p.OK("up")
	p.OK("down")
}

func TestAnotherUserCannotSpendARoutesCredentials(t *testing.T) {
	p := testenv.NewProject(t, `services.api = { command = "fixture serve", ports = { http = @P0@ } }
proxy = { port = @P1@, routes = [
  { path = "/paid", service = "api", strip_prefix = true, headers = { Authorization = "hush" } },
  { path = "/free", service = "api", strip_prefix = true },
] }`)
	p.OK("up")
	get := func(url string) *exec.Cmd {
		return exec.Command(filepath.Join(testenv.Bin(t), "fixture"), "get", p.Expand(url))
	}
	if got := testenv.Get(p.Port+1, "/paid/header/Authorization"); got != "hush" {
		t.Errorf("its own user gets %q", got)
	}
	output, _ := asNobody(t, p, get("http://127.0.0.1:@P1@/paid/header/Authorization"))
	testenv.Has(t, output, "403", "serves only programs of the user who started the stack")
	output, _ = asNobody(t, p, get("http://127.0.0.1:@P1@/free/"))
	testenv.Has(t, output, "api of default")
}

func TestAnotherUserCannotListOrWakeStacksAtTheGateway(t *testing.T) {
	p := testenv.NewProject(t, `services.api = { command = "fixture serve", ports = { http = @P0@ }, lazy = true }
proxy = { port = @P1@, routes = [{ service = "api" }] }`)
	p.OK("gateway", "start", "--port", p.Expand("@P8@"))
	p.OK("up")
	for port, refusal := range map[string]string{"@P8@": "only for the user who started the gateway", "@P1@": "only the user who started the stack can wake it"} {
		output, _ := asNobody(t, p, exec.Command(filepath.Join(testenv.Bin(t), "fixture"), "get", p.Expand("http://127.0.0.1:"+port)))
		testenv.Has(t, output, "403", refusal)
	}
	if state := p.Status().Service("api").State; state != "waiting" {
		t.Errorf("it is %s", state)
	}
	testenv.Has(t, testenv.Get(p.Port+8, "/"), "api.default.project.localhost")
}
