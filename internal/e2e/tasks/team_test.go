package tasks

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"devctl/internal/testenv"
)

const teamConfig = `
[tasks.build]
sources = ["in"]
outputs = ["dist"]
cache = true
command = "mkdir -p dist/empty; cp in dist/a; cp in dist/twin; : >dist/nothing; echo other >dist/b"

[tasks.lint]
sources = ["in"]
cache = true
command = "cat in; env"
`

// teammate makes a checkout with an empty home.
func teammate(t *testing.T, config, url string, env ...string) *testenv.Project {
	p := testenv.NewProject(t, config)
	p.Write("in", "the content\n")
	p.Env = append(append(p.Env, "DEVCTL_CACHE_URL="+url), env...)
	return p
}

func makeKeys(t *testing.T) (signing, config string) {
	var keys map[string]string
	testenv.Must(t, json.Unmarshal([]byte(testenv.NewProject(t, "").OK("cache", "keygen", "--json")), &keys))
	return "DEVCTL_CACHE_SIGNING_KEY=" + keys["signing_key"], fmt.Sprintf("cache.public_keys = [%q]\n", keys["public_key"])
}

// misses runs both tasks, which must run and succeed, with one warning.
func misses(t *testing.T, p *testenv.Project, warning string) {
	t.Helper()
	result := expect(t, p, warning, "run", "build", "lint")
	testenv.Has(t, result.Stderr, "build: running", "lint: running")
	if strings.Count(result.Stderr, "warning:") != 1 || p.Read("dist/a") != "the content\n" {
		t.Errorf("want one warning and a sound build: %v", result)
	}
}

func TestASecondCloneOfTheShopRunsNothing(t *testing.T) {
	t.Parallel()
	server := startCacheServer(t, "Bearer the-token")
	signing, keys := makeKeys(t)
	first, second := testenv.NewProject(t, ""), testenv.NewProject(t, "")
	first.CopyExample("shop")
	first.Write(".devctl/ci.toml", keys+fmt.Sprintf("cache.url = %q\nservices.api.ports.http = @P0@", server.URL))
	first.Git("init")
	first.Git("add", ".")
	first.Git("commit", "-m", "shop")
	second.Git("clone", first.Dir, ".")
	first.Env = append(first.Env, "DEVCTL_CACHE_TOKEN=the-token", "DEVCTL_CACHE_WRITE=1", signing)
	second.Env = append(second.Env, "DEVCTL_CACHE_TOKEN=the-token")
	passed := expect(t, first, "^test: running", "run", "build", "test")

	testenv.Has(t, second.Run("run", "-n", "build", "test").Stderr, "the cache has its outputs", "the cache has its result, and would replay it)")
	second.OK("cache", "clean")
	result := expect(t, second, `(?s)^build: done[^\n]*restored from the cache.*^test: done[^\n]*replayed from the cache`, "run", "build", "test")
	testenv.Lacks(t, result.Stderr, "running", "store:", "api:", "seed:", "warning")
	supervisors, _ := filepath.Glob(filepath.Join(second.Home, "stacks", "*", "supervisor.log"))
	if result.Stdout != passed.Stdout || second.Read("bin/shop") != first.Read("bin/shop") || len(supervisors) > 0 {
		t.Errorf("want the first clone's output and program, and no supervisor (%q): %v", supervisors, result)
	}

	second.Write("README.md", "It reaches nothing.")
	expect(t, second, `(?s)^build: up to date.*^test: done[^\n]*replayed`, "run", "build", "test")
	second.Write("e2e/doc.go", "package e2e\n")
	expect(t, second, `(?s)^build: up to date.*^test: would run \(e2e/doc.go was added\)`, "run", "-n", "build", "test")
	remove(t, second, "e2e/doc.go")
	second.Write("cmd/shop/shop.go", strings.Replace(second.Read("cmd/shop/shop.go"), "http.StatusNotFound", "http.StatusGone", 1))
	if result := second.Run("run", "build", "test"); result.Code != 1 || !strings.Contains(result.Stderr, "build: running") || !strings.Contains(result.Stdout, "want 404") {
		t.Errorf("an edit to the API must be built, and fail its test: %v", result)
	}
}

func TestTheTeamCacheIsReadOnlyUnlessAsked(t *testing.T) {
	t.Parallel()
	server, token := startCacheServer(t, "Basic dXNlcjpwYXNzd29yZA=="), "DEVCTL_CACHE_TOKEN=user:password"
	reader := teammate(t, teamConfig, server.URL, token)
	testenv.Lacks(t, expect(t, reader, "build: running", "run", "build").Stderr, "warning")
	if server.puts.Load() != 0 {
		t.Fatal("it wrote")
	}
	writer := teammate(t, teamConfig, server.URL, token, "DEVCTL_CACHE_WRITE=1")
	writer.OK("run", "build")
	before := server.puts.Load()
	writer.OK("run", "--force", "build")
	if again := server.puts.Load() - before; again != 1 {
		t.Errorf("%d uploads, want only the entry", again)
	}
	testenv.Has(t, writer.OK("cache", "status"), "it answers", "uploads are not signed")

	other := teammate(t, teamConfig, server.URL, token)
	expect(t, other, "restored from the cache, as the team stored it", "run", "build")
	if _, err := os.Stat(filepath.Join(other.Dir, "dist/empty")); err != nil || other.Read("dist/twin")+other.Read("dist/b") != "the content\nother\n" {
		t.Error("the tree is not whole", err)
	}
	before = server.answers.Load()
	remove(t, other, "dist")
	expect(t, other, "restored from the cache", "run", "build")
	expect(t, other, "up to date", "run", "build")
	if server.answers.Load() != before {
		t.Error("it asked for what it has")
	}
	stranger := teammate(t, teamConfig, server.URL)
	misses(t, stranger, "401 Unauthorized; check DEVCTL_CACHE_TOKEN")
	testenv.Has(t, stranger.OK("cache", "status", "--json"), `"reachable": false`)
}

func TestOnlySignedEntriesAreTrusted(t *testing.T) {
	t.Parallel()
	server := startCacheServer(t, "")
	signing, keys := makeKeys(t)
	teammate(t, teamConfig, server.URL, "DEVCTL_CACHE_WRITE=1").OK("run", "build", "lint")
	trusting := teammate(t, teamConfig, server.URL)
	expect(t, trusting, "replayed", "run", "build", "lint")
	trusting.Write("devctl.toml", keys+teamConfig) // what it has downloaded is judged anew
	remove(t, trusting, "dist")
	misses(t, trusting, "not signed by any of cache.public_keys")

	teammate(t, keys+teamConfig, server.URL, "DEVCTL_CACHE_WRITE=1", signing).OK("run", "build", "lint")
	expect(t, teammate(t, keys+teamConfig, server.URL), `(?s)restored.*replayed`, "run", "build", "lint")

	entries := server.files("ac") // a signature is good for one key alone
	testenv.Must(t, os.Rename(entries[0], entries[0]+"~"))
	testenv.Must(t, os.Rename(entries[1], entries[0]))
	testenv.Must(t, os.Rename(entries[0]+"~", entries[1]))
	misses(t, teammate(t, keys+teamConfig, server.URL), "not signed")
	misses(t, teammate(t, teamConfig, server.URL), "it is not this task's")
}

func TestAWrongBlobIsAMissThatAWriterMends(t *testing.T) {
	t.Parallel()
	server := startCacheServer(t, "")
	teammate(t, teamConfig, server.URL, "DEVCTL_CACHE_WRITE=1").OK("run", "build")
	for _, blob := range server.files("cas") {
		data, err := os.ReadFile(blob)
		testenv.Must(t, err)
		testenv.Must(t, os.WriteFile(blob, []byte(strings.Replace(string(data), "the content", "the CONTENT", 1)), 0o600))
	}
	misses(t, teammate(t, teamConfig, server.URL, "DEVCTL_CACHE_WRITE=1"), "is damaged")
	expect(t, teammate(t, teamConfig, server.URL), "restored from the cache", "run", "build")
}

func TestNoSecretReachesTheTeamOrATask(t *testing.T) {
	t.Parallel()
	server := startCacheServer(t, "Bearer the-cache-token")
	signing, _ := makeKeys(t)
	p := teammate(t, teamConfig+`
[tasks.login]
params.password = ""
command = "echo $password >session"

[tasks.package]
dependencies = [{ name = "login", params.password = "the-password" }]
sources = ["session"]
outputs = ["package"]
cache = true
command = "cp session package"

[tasks.echo]
sources = ["in"]
cache = true
command = 'echo "$@"'

[tasks.note]
sources = ["in"]
outputs = ["note"]
cache = true
command = 'echo "$@" >note'

[tasks.bundle]
sources = ["in"]
outputs = ["bundle.js"]
cache = true
command = "echo \"fetch('$BACKEND')\" >bundle.js"
`, server.URL, "DEVCTL_CACHE_WRITE=1", "DEVCTL_CACHE_TOKEN=the-cache-token", signing, "NPM_TOKEN=the-npm-token")
	p.Write(".env", "BACKEND=internal.example\nDEVCTL_CACHE_TOKEN=the-dotenv-token")
	result := expect(t, p, "bundle: it is kept out of the team cache: its output bundle.js holds the value of BACKEND in .env", "run", "lint", "bundle")
	expect(t, p, "its output package holds the value of password", "run", "package")
	p.OK("run", "echo", "--", "--password=the-argument", "--api-key", "the-next-argument", "--plain", "no-secret")
	testenv.Has(t, p.OK("logs", "echo"), "--password=******** --api-key ******** --plain no-secret")
	expect(t, p, "its output note holds the value of a secret argument", "run", "note", "--", "--password=the-argument")
	testenv.Has(t, result.Stdout, "the-npm-token", "internal.example")
	testenv.Lacks(t, result.Stdout+p.OK("logs", "lint")+p.OK("env", "lint"), "the-cache-token", "the-dotenv-token", signing)
	testenv.Has(t, server.content(t), "NPM_TOKEN=****", "BACKEND=****")
	testenv.Lacks(t, server.content(t), "the-npm-token", "internal.example", "the-cache-token", "the-password", "the-argument", "the-next-argument")
}

func TestARedirectIsFollowedWithoutTheToken(t *testing.T) {
	t.Parallel()
	bucket := startCacheServer(t, "") // which refuses any token
	teammate(t, teamConfig, bucket.URL, "DEVCTL_CACHE_WRITE=1").OK("run", "build")
	var asked atomic.Value
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(r.Header.Get("Authorization"))
		http.Redirect(w, r, bucket.URL+r.URL.Path, http.StatusTemporaryRedirect)
	}))
	defer front.Close()
	expect(t, teammate(t, teamConfig, front.URL, "DEVCTL_CACHE_TOKEN=the-token"), "restored from the cache", "run", "build")
	if asked.Load() != "Bearer the-token" {
		t.Errorf("the server got %q", asked.Load())
	}
}

func TestAFaultyServerNeverFailsARun(t *testing.T) {
	t.Parallel()
	for warning, serve := range map[string]http.HandlerFunc{
		"refused":         nil,
		"too slow":        func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"answered 500":    func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
		"is no entry":     func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Log in</html>") },
		"no more uploads": http.NotFound,
	} {
		t.Run(warning, func(t *testing.T) {
			t.Parallel()
			url := fmt.Sprint("http://127.0.0.1:", testenv.Ports(t, 1))
			if serve != nil {
				server := httptest.NewServer(serve)
				defer server.Close()
				url = server.URL
			}
			misses(t, teammate(t, teamConfig, url, "DEVCTL_CACHE_WRITE=1"), warning)
		})
	}
}
