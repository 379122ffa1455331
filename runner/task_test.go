package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"devctl/graph"
	"devctl/runner/cache"
	"devctl/runner/outputs"
	"devctl/shell"
)

// A project has a task, build, that copies in to out, and may have one before it.
type project struct {
	*testing.T
	dir     string
	task    *Task
	first   Node
	files   []string
	command string
	during  func() // is called in each run
	runs    atomic.Int32
}

func newProject(t *testing.T, rules Rules) *project {
	p, home := &project{T: t, dir: t.TempDir(), during: func() {}}, t.TempDir()
	p.task = &Task{Rules: rules, Name: "build", Resolver: p, Executor: p, Storage: Storage{
		CheckoutDir: home, StackDir: home, OnceDir: filepath.Join(home, "once"), Root: p.dir, DataDir: filepath.Join(home, "data"),
		Cache: cache.Disk{Dir: filepath.Join(home, "cache")}, Trash: outputs.Trash{Dir: filepath.Join(home, "trash")},
	}}
	p.task.Keyer = func(context.Context, Turn, string) (*Key, error) {
		return &Key{Secrets: func() cache.Secrets { return nil }}, nil
	}
	p.write("in", "one")
	return p
}

func (p *project) write(name, text string) {
	if err := os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o666); err != nil {
		p.Error(err)
	}
}

func (p *project) Files() (Files, error) { return Files{Names: p.files}, nil }

func (p *project) Script(_ context.Context, file string) (*Script, error) {
	script := &Script{
		Dir: p.dir, Env: []string{"OUT=out" + file}, Redact: func(message string) string { return message },
		Settings: func() (map[string]string, error) { return map[string]string{"command": p.command}, nil },
	}
	if p.task.Sourced {
		script.Sources, script.Outputs = []string{"in"}, []string{"out" + file}
	}
	return script, nil
}

func (p *project) Execute(_ context.Context, job shell.Job, _ *Signals) error {
	p.runs.Add(1)
	text, err := os.ReadFile(filepath.Join(p.dir, "in"))
	p.write(strings.TrimPrefix(job.Env[0], "OUT="), string(text))
	p.during()
	return err
}

func (p *project) run(options Options) (Event, error) {
	var g graph.Graph
	nodes, events := map[string]Node{"build": p.task}, &recorder{}
	if p.first != nil {
		g.Add("first")
		nodes["first"] = p.first
	}
	g.Add("build", graph.Edge{To: "first"})
	options.Observer, options.Jobs = events, 2
	err := Run(p.Context(), &g, nodes, options)
	return events.last()["build"], err
}

// due is a node that would run first, and might change anything.
type due struct{ fake }

func (due) Preview(context.Context, Turn) (Result, error) {
	return Result{State: WouldRun, Pending: "first"}, nil
}

// Each case has run once. What a preview then says, a run does.
func TestDecide(t *testing.T) {
	sourced, cached, once := Rules{Sourced: true, Locked: true}, Rules{Sourced: true, Locked: true, Cache: true}, Rules{Once: true, Locked: true}
	remove := func(p *project) { os.Remove(filepath.Join(p.dir, "out")) }
	for name, c := range map[string]struct {
		rules   Rules
		change  func(*project)
		force   bool
		preview string
		runs    bool
	}{
		"no sources":        {Rules{}, nil, false, "would_run: it has no sources, so it is never up to date", true},
		"group":             {Rules{Group: true}, nil, true, "skipped: ", false},
		"current":           {sourced, nil, false, "skipped: up to date: its 1 source, command, environment and outputs are as at its last success", false},
		"forced":            {sourced, nil, true, "would_run: --force", true},
		"source":            {sourced, func(p *project) { p.write("in", "two") }, false, "would_run: in changed", true},
		"setting":           {sourced, func(p *project) { p.command = "another" }, false, "would_run: command changed", true},
		"arguments":         {sourced, func(p *project) { p.task.Args = []string{"-v"} }, false, "would_run: arguments changed", true},
		"output":            {sourced, remove, false, "would_run: output out is missing", true},
		"cached":            {cached, remove, false, "would_run: output out is missing; the cache has its outputs", false},
		"cached, forced":    {cached, remove, true, "would_run: --force", true},
		"cached, edited":    {cached, func(p *project) { p.write("out", "mine") }, false, "would_run: output out was changed; not from the cache, since a restore would lose what is in out", true},
		"once":              {once, nil, false, "skipped: already ran once in this stack", false},
		"once, forced":      {once, nil, true, "skipped: already ran once in this stack", false},
		"once, forced goal": {once, func(p *project) { p.task.Goal = true }, true, "would_run: it has no sources, so it is never up to date", true},
		"pending":           {sourced, func(p *project) { p.first = due{} }, false, "would_run: if first, which runs first, changes anything", false},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, c.rules)
			p.first = fake{}
			if _, err := p.run(Options{}); err != nil {
				t.Fatal(err)
			}
			if p.runs.Store(0); c.change != nil {
				c.change(p)
			}
			if e, err := p.run(Options{Dry: true, Force: c.force}); err != nil || fmt.Sprintf("%s: %s", e.State, e.Detail) != c.preview || p.runs.Load() > 0 {
				t.Errorf("the preview gave %+v, %v", e, err)
			}
			if e, err := p.run(Options{Force: c.force}); err != nil || (p.runs.Load() > 0) != c.runs {
				t.Errorf("it ran %d times, and gave %+v, %v", p.runs.Load(), e, err)
			}
		})
	}
}

func TestTooManyFilesRunNothing(t *testing.T) {
	p := newProject(t, Rules{Each: true})
	for i := range maxFanOut + 1 {
		p.files = append(p.files, fmt.Sprint(i))
	}
	if _, err := p.run(Options{}); err == nil || !strings.Contains(err.Error(), "100001 files; the limit is 100000") || p.runs.Load() > 0 {
		t.Errorf("it ran %d times, and gave %v", p.runs.Load(), err)
	}
}

func TestFilesAreNeitherStampedNorStoredIfADependencyChangesUnderThem(t *testing.T) {
	first, p := newProject(t, Rules{Sourced: true}), newProject(t, Rules{Each: true, Sourced: true, Cache: true})
	p.first, p.files = first.task, []string{"a", "b"}
	p.during = func() { first.write("out", "edited by hand") }
	for _, want := range []int32{2, 2, 0} {
		if _, err := p.run(Options{}); err != nil || p.runs.Swap(0) != want {
			t.Fatalf("want %d runs; the error is %v", want, err)
		}
		p.during = func() {}
	}
}
