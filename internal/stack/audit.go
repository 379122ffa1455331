package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"devctl/internal/config"
	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/runner"
	"devctl/runner/audit"
	"devctl/sys/glob"
	"devctl/sys/prose"
	"devctl/sys/watch"
)

// An Audit is what `run --audit` found of one task. Its paths are relative to the checkout.
type Audit struct {
	Task  string `json:"task"`
	Place string `json:"place"` // of its definition, as file:line
	// Unchecked, if set, says why some or all of its work was not checked.
	Unchecked string `json:"unchecked,omitempty"`
	// Blind is set if that work could not be seen, and so may have used any file.
	Blind bool `json:"blind,omitempty"`

	Read    []string `json:"read,omitempty"`
	Written []string `json:"written,omitempty"`
	Removed []string `json:"removed,omitempty"`
	// Absent are files that its script looked for in vain. They don't fail the audit.
	Absent []string `json:"absent,omitempty"`
	// Add gives what to add to its sources, outputs and dependencies, by those keys.
	Add map[string][]string `json:"add,omitempty"`
	// Lines are those keys as they would then be, in TOML.
	Lines []string `json:"lines,omitempty"`
}

// Failed reports whether the task used a file that it doesn't declare.
func (a Audit) Failed() bool { return len(a.Read)+len(a.Written)+len(a.Removed) > 0 }

// An auditor traces the tasks of one walk.
type auditor struct {
	*visitors
	selected sync.Map // by node: a function that gives its taskFiles

	mu    sync.Mutex
	units map[string][]*auditedUnit // by declared name
}

// An auditedUnit is one run of a task's command.
type auditedUnit struct {
	audit.Undeclared
	dir, file string
}

// newAuditor returns nil unless the walk is an audit.
func (v *visitors) newAuditor() *auditor {
	if !v.walk.audit {
		return nil
	}
	a := &auditor{visitors: v, units: map[string][]*auditedUnit{}}
	for node, task := range v.tasks {
		planned := v.walk.plan.Tasks[node]
		if declared := v.walk.config.Tasks[planned.Name]; isAuditable(planned, declared) && declared.Container == nil {
			task.Resolver = auditedTask{task.Resolver, a, node, task.Executor}
		}
	}
	return a
}

// isAuditable leaves out the tasks that declare nothing, and so always run, and
// images' builds, which can read only their context.
func isAuditable(planned *plan.Task, declared *config.Task) bool {
	return !planned.Group && (planned.Sourced || planned.Builds) && declared.Builds == nil
}

// An auditedTask is the runner.Resolver that has a task's commands traced.
type auditedTask struct {
	runner.Resolver
	auditor *auditor
	node    string
	host    runner.Executor
}

func (t auditedTask) Script(ctx context.Context, file string) (*runner.Script, error) {
	script, err := t.Resolver.Script(ctx, file)
	if err != nil {
		return nil, err
	}
	a, name := t.auditor, t.auditor.walk.plan.Tasks[t.node].Name
	declared, err := a.declared(t.node, script)
	unit := &auditedUnit{dir: script.Dir, file: file}
	register := sync.OnceFunc(func() { a.units[name] = append(a.units[name], unit) })
	script.Executor = &audit.Executor{Host: t.host, Declared: declared, Report: func(found audit.Undeclared) {
		a.mu.Lock()
		defer a.mu.Unlock()
		unit.Undeclared = found
		register()
	}}
	return script, err
}

func (a *auditor) declared(node string, script *runner.Script) (d audit.Declared, err error) {
	w, planned := a.walk, a.walk.plan.Tasks[node]
	d.Root, d.Home = w.stack.Root, w.stack.Home
	if d.Outputs, err = audit.Select(script.Dir, script.Outputs, true); err != nil || !planned.Sourced {
		return d, err
	}
	if d.Sources, err = audit.Select(script.Dir, script.Sources, false); err != nil {
		return d, err
	}
	var called []string
	for _, path := range a.resolver.CalledFiles(planned.Target, script) {
		called = append(called, glob.Escape(w.config.Display(path)))
	}
	programs, err := audit.Select(w.config.Root, called, false)
	d.Given = append(d.Given, programs)
	// A task with outputs passes on only those, so what lies behind it is in no fingerprint here.
	passesOn := func(name string) bool { return w.plan.Tasks[name] == nil || !w.plan.Tasks[name].Builds }
	for _, name := range w.plan.Graph.Reach([]string{node}, passesOn) {
		if before := w.plan.Tasks[name]; before != nil {
			files := a.filesOf(name, before)
			d.Given, d.Upstream = append(d.Given, files.outputs...), append(d.Upstream, files.sources...)
		}
	}
	return d, err
}

type taskFiles struct{ sources, outputs []*audit.Files }

// filesOf selects a task's files, for those that come after it.
func (a *auditor) filesOf(node string, planned *plan.Task) taskFiles {
	compile := sync.OnceValue(func() taskFiles {
		target := a.walk.taskTarget(planned)
		return taskFiles{selectAll(a.resolver.SourcesOf(target), false), selectAll(a.resolver.OutputsOf(target), true)}
	})
	shared, _ := a.selected.LoadOrStore(node, compile)
	return shared.(func() taskFiles)()
}

func selectAll(sets []watch.Set, outputs bool) (all []*audit.Files) {
	for _, set := range sets {
		if files, err := audit.Select(set.Dir, set.Patterns, outputs); err == nil { // they are valid, or left out
			all = append(all, files)
		}
	}
	return all
}

// conclude adds the findings to an outcome, and returns the walk's error or else the audit's.
func (a *auditor) conclude(outcome *Outcome, walked error) error {
	if a == nil {
		return walked
	}
	w, seen := a.walk, map[string]bool{}
	var failed []string
	for _, node := range w.plan.Graph.Names() {
		planned := w.plan.Tasks[node]
		if planned == nil || planned.Group || seen[planned.Name] || w.config.Tasks[planned.Name].Builds != nil {
			continue
		}
		seen[planned.Name] = true
		declared := w.config.Tasks[planned.Name]
		report := Audit{Task: planned.Name, Place: declared.Place.Position()}
		switch units := a.units[planned.Name]; {
		case !isAuditable(planned, declared):
			report.Unchecked = "it has no sources or outputs, so it always runs"
		case declared.Container != nil:
			report.Unchecked, report.Blind = "it runs in a container, where file access can't be traced", true
		case len(units) == 0:
			report.Unchecked = "it did not run"
		default:
			a.fill(&report, declared, units)
		}
		if report.Failed() {
			failed = append(failed, planned.Name)
		}
		outcome.Audit = append(outcome.Audit, report)
	}
	switch {
	case len(failed) > 0:
		return cmp.Or(walked, fmt.Errorf("the audit found undeclared files in %s", prose.List(failed, 5)))
	case len(a.units) == 0 && slices.ContainsFunc(outcome.Audit, func(a Audit) bool { return a.Blind }):
		return cmp.Or(walked, errors.New("the audit could check nothing, since it can't see into containers"))
	}
	return walked
}

// fill sums up a task's units, and works out what to add.
func (a *auditor) fill(report *Audit, declared *config.Task, units []*auditedUnit) {
	cfg, add := a.walk.config, map[string][]string{}
	makers := sync.OnceValue(func() map[string][]*glob.Matcher { return a.makersFor(declared.Name) })
	note := func(list *[]string, paths []string) {
		for _, path := range paths {
			*list = append(*list, cfg.Display(path))
		}
	}
	var perFile []string
	for _, unit := range units {
		if unit.Blind != nil {
			report.Unchecked, report.Blind = unit.Blind.Error(), true
		}
		note(&report.Read, unit.Read)
		note(&report.Written, unit.Written)
		note(&report.Removed, unit.Removed)
		note(&report.Absent, unit.Absent)
		relative := func(path string) string {
			name, _ := filepath.Rel(unit.dir, path) // both are absolute
			return filepath.ToSlash(name)
		}
		for _, path := range unit.Read {
			if maker := makerOf(makers(), path); maker != "" {
				add["dependencies"] = append(add["dependencies"], nameFrom(declared.Place.Scope, maker))
			} else {
				add["sources"] = append(add["sources"], relative(path))
			}
		}
		for _, path := range unit.Written {
			if pattern := audit.PatternForEach(relative(path), unit.file); pattern != "" {
				perFile = append(perFile, pattern)
			} else {
				add["outputs"] = append(add["outputs"], relative(path))
			}
		}
	}
	for _, list := range []*[]string{&report.Read, &report.Written, &report.Removed, &report.Absent} {
		*list = sortedSet(*list)
	}
	report.Add = map[string][]string{
		"sources":      audit.Patterns(sortedSet(add["sources"])),
		"outputs":      append(audit.Patterns(sortedSet(add["outputs"])), sortedSet(perFile)...),
		"dependencies": sortedSet(add["dependencies"]),
	}
	maps.DeleteFunc(report.Add, func(_ string, values []string) bool { return len(values) == 0 })
	for _, key := range config.Keys(report.Add) {
		report.Lines = append(report.Lines, declared.LineWith(key, report.Add[key]))
	}
}

func sortedSet(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }

// makersFor gives the outputs of each task that another could depend on by its name alone,
// and doesn't yet.
func (a *auditor) makersFor(user string) map[string][]*glob.Matcher {
	cfg, makers := a.walk.config, map[string][]*glob.Matcher{}
	taken := cfg.Graph.Reverse().Predecessors([]string{user})
	for _, dependency := range cfg.Tasks[user].Dependencies {
		taken[dependency.Name] = true
	}
	for name, task := range cfg.Tasks {
		target := resolve.Target{Name: name, Params: task.Defaults()}
		if patterns, inPlace := a.resolver.OutputPatterns(target); len(patterns) > 0 && !inPlace && !taken[name] && len(task.Params) == 0 {
			makers[name], _ = watch.Matchers(a.resolver.OutputsOf(target)) // they are valid, or left out
		}
	}
	return makers
}

func makerOf(makers map[string][]*glob.Matcher, path string) (maker string) {
	for name, outputs := range makers {
		if (maker == "" || name < maker) && slices.ContainsFunc(outputs, func(m *glob.Matcher) bool { return m.Match(path) }) {
			maker = name
		}
	}
	return maker
}

// nameFrom gives a full name as a scope's config would write it.
func nameFrom(scope *config.Scope, name string) string {
	if local, inside := strings.CutPrefix(name, scope.Prefix); inside {
		return local
	}
	return ":" + name
}
