package core

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"devctl/internal/testenv"
	"devctl/sys/proc"
	"devctl/sys/statefile"
)

// testdata/released/home is what the first release had written, on linux/amd64,
// after `devctl up --instance b --profile backend`. Never regenerate it: a new
// format gets a new folder. These are its parts that belong to one machine.
const (
	releasedRoot    = "/src/shop"
	releasedStack   = "d30249010a80addc"
	releasedDir     = "ae94aaafdcfc7316"
	releasedKeeper  = `{"pid":27004,"start":"bbb27cd3-919c-4da7-b991-ca68d7b8b169+1219248"}`
	releasedProgram = `{"pid":27016,"start":"bbb27cd3-919c-4da7-b991-ca68d7b8b169+1219249"}`
)

// inheritReleased gives a project that home and its config, and returns its stack's folder.
// The pairs are further replacements in the text files.
func inheritReleased(t *testing.T, p *testenv.Project, pairs ...string) (stackDir string) {
	id := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:16] }
	local := strings.NewReplacer(append(pairs,
		releasedRoot, p.Dir, releasedStack, id(p.Dir+"\x00b"), releasedDir, id(p.Dir), releasedDir[:12], id(p.Dir)[:12],
		"= 61000", p.Expand("= @P0@"), ":61100", p.Expand(":@P0+100@"), ":20809", p.Expand(":@P1@"),
	)...)
	stored := os.DirFS("testdata/released")
	testenv.Must(t, fs.WalkDir(stored, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(stored, path)
		if err != nil {
			return err
		}
		if !strings.ContainsRune(string(content), 0) {
			content = []byte(local.Replace(string(content)))
		}
		return statefile.Write(filepath.Join(filepath.Dir(p.Home), local.Replace(path)), content)
	}))
	return filepath.Join(p.Home, "stacks", id(p.Dir+"\x00b"))
}

// standIn starts a process to put in the records, and gives its id as they have it.
func standIn(t *testing.T, p *testenv.Project, name string) (proc.ID, string) {
	cmd := exec.Command(filepath.Join(testenv.Bin(t), "fixture"), "idle", "-name", name)
	cmd.Dir, cmd.Env = p.Dir, append(slices.Clip(p.Env), "JOURNAL=journal")
	testenv.Must(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	p.AwaitFile("journal", "start "+name)
	id, err := proc.Identify(cmd.Process.Pid)
	testenv.Must(t, err)
	return id, fmt.Sprintf(`{"pid":%d,"start":%q}`, id.PID, id.Start)
}

func TestTheReleasesStateOpensWhole(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, "")
	// The release's stamp was made with no toolchain's variables, which now count.
	p.Env = slices.DeleteFunc(p.Env, func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !slices.Contains([]string{"PATH", "HOME", "DEVCTL_HOME", "GORACE"}, name)
	})
	p.Env = append(p.Env, "DEVCTL_INSTANCE=b")
	keeper, keeperJSON := standIn(t, p, "keeper")
	program, programJSON := standIn(t, p, "program")
	stackDir := inheritReleased(t, p, releasedKeeper, keeperJSON, releasedProgram, programJSON)
	compact := func(args ...string) string { return strings.Join(strings.Fields(p.OK(args...)), " ") }
	ports := p.Expand(`"debug": @P1@, "http": @P0+100@`)

	// The registry and the stack's record each suffice.
	for _, file := range []string{filepath.Join(p.Home, "instances.json"), filepath.Join(stackDir, "stack.json")} {
		testenv.Must(t, os.Rename(file, file+".away"))
		testenv.Has(t, compact("instances", "--json"), `"name": "b"`, `"project": "shop"`, `"slot": 1`, ports)
		testenv.Must(t, os.Rename(file+".away", file))
	}

	testenv.Has(t, compact("status", "--json"), `"slot_reason": "named instances start at slot 1"`, `"profile": "backend"`,
		`"state": "running"`, `"pid": `+strconv.Itoa(keeper.PID), ports, `"pinned": true`, `"reason": "started by devctl up"`,
		`"started_at": "2026-12-26T11:46:44.668705766Z"`, `"ready_at": "2026-12-26T11:46:44.709193021Z"`)
	testenv.Has(t, p.OK("logs", "--json"), `"stream":"devctl","line":"starting"`, `"stream":"stdout","line":"to stdout"`,
		`{"cursor":"c1h9yqqxDlorz4rOey-hgA","time":"2026-12-26T11:46:44.703022832Z","service":"api","stream":"stderr","line":"to stderr"}`)
	if got := p.OK("logs", "--raw", "--after-cursor", "c1h9yqqxDlorz4rOey-hgA"); got != "to stdout\n" {
		t.Errorf("after the cursor: %q", got)
	}

	p.Kill(keeper.PID)
	if p.OK("down"); program.Alive() {
		t.Error("down left the process that the ledger records")
	}

	if got := p.OK("run", "seed"); got != "" {
		t.Errorf("the once task ran again: %q", got)
	}
	if runtime.GOARCH != "amd64" { // a fingerprint includes the platform
		return
	}
	p.Write("in", "one\n")
	p.Write("out", "one\n")
	testenv.Has(t, p.Run("run", "build").Stderr, "build: up to date")
	testenv.Must(t, os.Remove(filepath.Join(p.Dir, "out")))
	// An entry of the cache's first format doesn't say who wrote its files, and is a miss.
	testenv.Has(t, p.Run("run", "build").Stderr+p.Read("out"), "build: running (output out is missing)", "\none\n")
}

func TestTheReleasesKeeperIsAskedToStopItsService(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, "")
	p.Env = append(p.Env, "DEVCTL_INSTANCE=b")
	keeper, keeperJSON := standIn(t, p, "keeper")
	program, programJSON := standIn(t, p, "program")
	inheritReleased(t, p, releasedKeeper, keeperJSON, releasedProgram, programJSON)

	p.OK("reload")
	status := strings.Join(strings.Fields(p.OK("status", "--json")), " ")
	testenv.Has(t, status, `"supervisor": {`, `"profile": "backend"`, `"state": "running"`, `"pinned": true`, `"pid": `+strconv.Itoa(keeper.PID))
	p.OK("stop", "api")
	testenv.Has(t, p.Read("journal"), "term keeper")
	if keeper.Alive() || program.Alive() {
		t.Error("stop left a process that the records prove to be the service's")
	}
}
