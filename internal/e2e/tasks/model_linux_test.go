package tasks

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"devctl/internal/testenv"
	"devctl/sys/proc"
)

var (
	modelRounds = flag.Int("model.rounds", 40, "rounds of the model test")
	modelSeed   = flag.Uint64("model.seed", 1, "seed of the model test")
)

// Each service serves the text of the .txt files in the folder of its name, as it
// was when the service, or the task before it, read them.
const modelConfig = `
[services.tracked]
dir = "tracked"
command = 'VERSION=$(cat *.txt) fixture serve'
ports = { http = "auto" }
restart = { policy = "always", backoff_seconds = 0, max_retries = 100000 }

[services.declared]
sources = ["declared"]
command = 'VERSION=$(cat declared/*.txt) fixture serve'
ports = { http = "auto" }

[services.watched]
dir = "watched"
command = 'VERSION=$(cat *.txt) fixture serve'
ports = { http = "auto" }
watch = { enabled = true, debounce_ms = 10 }

[tasks.compile]
sources = ["cached"]
outputs = ["out/${instance.name}/cached"]
cache = true
command = 'mkdir -p out/${instance.name}/cached; cp cached/*.txt out/${instance.name}/cached'

[services.cached]
dependencies = ["compile"]
sources = []
command = 'VERSION=$(cat out/${instance.name}/cached/*.txt) fixture serve'
ports = { http = "auto" }

[tasks.link]
outputs = ["out/${instance.name}/app.sh"]
command = '''mkdir -p out/${instance.name}; echo "VERSION='$(cat built/*.txt)' exec fixture serve" > out/${instance.name}/app.sh'''

[services.built]
dependencies = ["link"]
command = 'sh out/${instance.name}/app.sh'
ports = { http = "auto" }

[tasks.prepare]
command = 'cat prepared/*.txt > "$DEVCTL_DATA_DIR/conf"'

[services.prepared]
dir = "prepared"
dependencies = ["prepare"]
command = 'VERSION=$(cat "$DEVCTL_DATA_DIR/conf") fixture serve'
ports = { http = "auto" }

[tasks.test]
dependencies = ["tracked", "declared", "watched", "cached", "built", "prepared"]
sources = ["tests"]
command = '''
for url in ${services.tracked.url} ${services.declared.url} ${services.watched.url} ${services.cached.url} ${services.built.url} ${services.prepared.url}; do
  fixture get "$url/env/VERSION"
done > "$DEVCTL_DATA_DIR/seen"
cat tests/*.txt >> "$DEVCTL_DATA_DIR/seen"
'''

[tasks.check]
dependencies = ["tracked", "declared", "watched", "cached", "built", "prepared"]
sources = ["tests"]
cache = true
command = '''
for url in ${services.tracked.url} ${services.declared.url} ${services.watched.url} ${services.cached.url} ${services.built.url} ${services.prepared.url}; do
  fixture get "$url/env/VERSION"
done
cat tests/*.txt
'''

[tasks.seen]
command = 'cat "$DEVCTL_DATA_DIR/seen"'
`

var modelFolders = []string{"tracked", "declared", "watched", "cached", "built", "prepared", "tests"}

// A model drives a project as a user would, and knows what a test must see.
type model struct {
	*testenv.Project
	t       *testing.T
	random  *rand.Rand
	steps   []string
	passed  int
	crashed map[string]bool // by instance, since its last test
	replays int
}

// Whenever `run test` exits 0, what it saw is what a cold run in a clean copy
// sees; and with no change, nothing restarts or reruns.
func TestAGreenTestMeansTodaysCode(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "git")
	m := &model{Project: testenv.NewProject(t, modelConfig), t: t, crashed: map[string]bool{}, random: rand.New(rand.NewPCG(*modelSeed, 0))}
	m.Write(".gitignore", "out\n")
	for _, folder := range modelFolders {
		m.Write(folder+"/a.txt", folder+"\n")
	}
	m.Git("init", "-q", "-b", "one")
	m.commit()
	m.Git("branch", "two")
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the last steps of seed %d:\n%s", *modelSeed, strings.Join(m.steps[max(0, len(m.steps)-25):], "\n"))
		}
	})

	actions := []func(instance string){m.edit, m.edit, m.edit, m.edit, m.remove, m.switchBranch, m.up, m.up, m.crash, m.down, m.watch}
	for round := range *modelRounds {
		instance := m.pick("default", "b")
		actions[m.random.IntN(len(actions))](instance)
		if m.random.IntN(2) == 0 {
			m.test(instance)
		} else if m.random.IntN(2) == 0 {
			m.check(instance)
		}
		if round%100 == 0 {
			m.compareWithAColdRun()
		}
	}
	if m.passed < *modelRounds/4 || m.replays == 0 {
		t.Errorf("only %d runs in %d rounds passed, and %d were replayed", m.passed, *modelRounds, m.replays)
	}
}

func (m *model) pick(choices ...string) string { return choices[m.random.IntN(len(choices))] }

func (m *model) note(format string, args ...any) {
	m.steps = append(m.steps, fmt.Sprintf(format, args...))
}

func (m *model) commit() {
	m.Git("add", "-A")
	m.Git("commit", "-q", "--allow-empty", "-m", "change")
}

// edit draws on few texts, so that earlier states come back and the cache has hits.
func (m *model) edit(string) {
	file, text := m.pick(modelFolders...)+m.pick("/a.txt", "/b.txt"), m.pick("x\n", "y\n", "z\n")
	m.note("write %s: %q", file, text)
	m.Write(file, text)
	m.Git("add", file)
}

func (m *model) remove(string) {
	file := m.pick(modelFolders...) + "/b.txt"
	m.note("remove %s", file)
	testenv.Must(m.t, os.RemoveAll(filepath.Join(m.Dir, file)))
}

func (m *model) switchBranch(string) {
	branch := m.pick("one", "two")
	m.note("switch to %s", branch)
	m.commit()
	m.Git("checkout", "-q", branch)
}

func (m *model) up(instance string) {
	m.note("up %s: %v", instance, m.Run("up", "--instance", instance).Code)
}

func (m *model) down(instance string) {
	m.note("down %s", instance)
	m.OK("down", "--instance", instance)
}

func (m *model) crash(instance string) {
	status, victim := m.Status("--instance", instance), m.pick(modelFolders...)
	pid := 0
	if victim != "tests" {
		pid = status.Service(victim).PID
	} else if status.Supervisor != nil {
		victim, pid = "the supervisor", status.Supervisor.PID
	}
	// A watched service may end by itself at any moment, and its pid with it.
	if id, err := proc.Identify(pid); err == nil && victim != "watched" {
		m.note("kill %s of %s", victim, instance)
		m.crashed[instance] = true
		_ = id.Kill()
	}
}

// want is what the test sees in the working tree as it is.
func (m *model) want() string {
	var text strings.Builder
	for _, folder := range modelFolders {
		text.WriteString(m.Read(folder+"/a.txt") + m.Read(folder+"/b.txt"))
	}
	return text.String()
}

func (m *model) seen(instance string) string {
	return m.Run("run", "seen", "--instance", instance).Stdout
}

func (m *model) test(instance string) {
	result := m.Run("run", "test", "--instance", instance)
	m.note("run test in %s: %v", instance, result)
	if result.Code != 0 { // as when a crash is noticed only during the run
		return
	}
	m.passed++
	if seen := m.seen(instance); seen != m.want() {
		m.t.Fatalf("the test passed on\n%s\nbut the checkout has\n%s", seen, m.want())
	}
	if m.crashed[instance] { // a relaunch during that run is a change, which this one takes in
		m.crashed[instance] = false
		m.test(instance)
		return
	}
	before := m.Status("--instance", instance)
	if slices.ContainsFunc(before.Services, func(s testenv.ServiceStatus) bool { return s.State != "running" }) {
		return
	}
	again := m.Run("run", "test", "--instance", instance)
	if after := m.Status("--instance", instance); !slices.EqualFunc(before.Services, after.Services, func(a, b testenv.ServiceStatus) bool { return a.PID == b.PID }) {
		m.t.Fatalf("with no change, a service restarted: %v", again)
	}
	testenv.Has(m.t, again.Stderr, "test: up to date", "compile: up to date", "prepare: prepared is already up")
}

// check runs the cached test twice, perhaps in two stacks. Run or replayed, it must print today's files.
func (m *model) check(instance string) {
	for _, instance := range []string{instance, m.pick("default", "b")} {
		result := m.Run("run", "check", "--instance", instance)
		m.note("run check in %s: %v", instance, result)
		if result.Code == 0 && result.Stdout != m.want() {
			m.t.Fatalf("the check passed on\n%s\nbut the checkout has\n%s", result.Stdout, m.want())
		} else if strings.Contains(result.Stderr, "replayed") {
			m.replays++
		}
	}
}

// watch edits under `run test --watch`, which must come to see the edit.
func (m *model) watch(instance string) {
	m.note("watch in %s", instance)
	process, wait := m.Start("run", "test", "--watch", "--instance", instance)
	m.edit(instance)
	settled := testenv.Await(func() bool { return m.seen(instance) == m.want() })
	testenv.Must(m.t, process.Signal(os.Interrupt))
	if result := wait(); !settled {
		m.t.Fatalf("--watch settled on\n%s\nbut the checkout has\n%s\n%v", m.seen(instance), m.want(), result)
	}
}

// compareWithAColdRun holds want to what devctl itself gives with no state at all.
func (m *model) compareWithAColdRun() {
	m.t.Run("cold", func(t *testing.T) {
		clean := testenv.NewProject(t, modelConfig)
		for _, folder := range modelFolders {
			testenv.Must(t, os.CopyFS(filepath.Join(clean.Dir, folder), os.DirFS(filepath.Join(m.Dir, folder))))
		}
		if seen := clean.OK("run", "test", "seen"); seen != m.want() {
			t.Fatalf("a cold run sees\n%s\nbut the model expects\n%s", seen, m.want())
		}
	})
}
