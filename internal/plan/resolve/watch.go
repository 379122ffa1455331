package resolve

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"devctl/internal/config"
	"devctl/internal/config/imports"
	"devctl/sys/glob"
	"devctl/sys/watch"
)

// defaultDebounce is for `run --watch` and for the config's own files.
const defaultDebounce = 100 * time.Millisecond

// serviceWatch selects a watched service's sources, and those of the tasks before it.
func (r *Resolver) serviceWatch(service *config.Service) *watch.Spec {
	if !service.Watch.Enabled {
		return nil
	}
	behind := r.TasksBehind(service.Name)
	spec := r.TaskWatch(behind)
	spec.Debounce = service.Watch.Debounce
	spec.Ignore = addSet(spec.Ignore, service.WorkDir(), service.Watch.Ignore)
	if sources := r.Sources(service.Name); sources != nil {
		spec.Include, spec.Folders = append(spec.Include, sources.Include...), sources.Folders
	}
	for _, name := range behind {
		if task := r.config.Tasks[name]; len(task.Sources) == 0 && task.Each == "" && len(task.Outputs) > 0 {
			spec.Folders = append(spec.Folders, r.WholeFolder(task.FixedDir())) // a build that doesn't say what it reads
		}
	}
	return &spec
}

// WholeFolder selects all in a folder that git doesn't ignore, less the config.
func (r *Resolver) WholeFolder(dir string) watch.Folder {
	return watch.Folder{Dir: dir, All: true, Except: ConfigWatch(r.config.Root, r.config, r.in.Profile).Include}
}

// TaskWatch selects the sources of tasks, but no task's outputs. A task counts
// with its default params, with those that any dependency on it gives, and with
// those of the given goals.
func (r *Resolver) TaskWatch(tasks []string, goals ...Target) watch.Spec {
	spec := watch.Spec{Debounce: defaultDebounce, Ignore: slices.Concat([]watch.Set{r.homeSet()}, r.outputs(), r.outputsOf(goals))}
	for _, target := range append(r.variants(), goals...) {
		if task := r.config.Tasks[target.Name]; slices.Contains(tasks, target.Name) {
			e := r.forPatterns(target)
			spec.Include = e.patternSet(spec.Include, task, e.forEveryFile(task, task.Sources))
			if len(task.Sources) > 0 {
				for _, used := range task.Upstream {
					spec.Folders = append(spec.Folders, r.WholeFolder(used.Dir))
				}
			}
			if strings.Contains(task.Dir, "${each.") {
				spec.Include = addSet(spec.Include, e.scope.Dir, []string{task.Each})
			} else if task.Each != "" {
				spec.Include = e.patternSet(spec.Include, task, []string{task.Each})
			}
		}
	}
	return spec
}

// findOutputs selects the declared outputs of all tasks.
func (r *Resolver) findOutputs() []watch.Set { return r.outputsOf(r.variants()) }

func (r *Resolver) outputsOf(targets []Target) (sets []watch.Set) {
	for _, target := range targets {
		if task := r.config.Tasks[target.Name]; len(task.Outputs) > 0 {
			e := r.forPatterns(target)
			sets = e.patternSet(sets, task, sparing(task, e.forEveryFile(task, task.Sources), e.forEveryFile(task, task.Outputs)))
		}
	}
	return sets
}

// forPatterns begins an evaluation that can expand a task's sources and outputs.
func (r *Resolver) forPatterns(target Target) *evaluation {
	e, task := r.begin(context.Background(), Preview, target), r.config.Tasks[target.Name]
	if slices.ContainsFunc(slices.Concat(task.Sources, task.Outputs), hasVariable) {
		e.forVar = true           // or a look at the patterns of every task would run commands
		_, _ = e.environment(nil) // the task's own turn reports a fault
	}
	return e
}

// anyValue stands for a param whose value depends on the run.
const anyValue = "\x00"

// variants lists every task, and then each set of params that the config gives one.
func (r *Resolver) variants() []Target {
	var plain, given []Target
	add := func(to *[]Target, name string, values map[string]config.Scalar) {
		task := r.config.Tasks[name]
		if task == nil {
			return
		}
		params := task.Defaults()
		for param, declared := range task.Params {
			value, set := values[param]
			if set {
				params[param] = string(value)
			}
			if strings.Contains(params[param], "$") || !set && (declared.Required || task.Matrix[param] != nil) {
				params[param] = anyValue
			}
		}
		*to = append(*to, Target{Name: name, Params: params})
	}
	for _, name := range slices.Sorted(slices.Values(r.config.Graph.Names())) {
		add(&plain, name, nil)
		var dependencies []*config.Dependency
		if node := r.config.Node(name); node != nil {
			dependencies = slices.Clip(node.Dependencies)
		}
		if task := r.config.Tasks[name]; task != nil {
			for _, action := range slices.Concat(task.Steps...) {
				dependencies = append(dependencies, action.Dependency())
			}
		}
		for _, dependency := range dependencies {
			if len(dependency.Params) > 0 {
				add(&given, dependency.Name, dependency.Params)
			}
		}
	}
	return append(plain, given...)
}

// patternSet gives a task's patterns with their folder. Where that varies with a
// param or a file, it becomes a part of each pattern.
func (e *evaluation) patternSet(sets []watch.Set, task *config.Task, patterns []string) []watch.Set {
	if !strings.Contains(task.Dir, "$") {
		return addSet(sets, task.WorkDir(), patterns)
	}
	params := e.Params(task, e.target.Params)
	dir := config.Substitute(task.Dir, func(name string) (string, bool) {
		if value, isParam := params[name]; isParam {
			return value, true
		}
		return anyValue, strings.HasPrefix(name, "vars.") || strings.HasPrefix(name, "each.")
	})
	dir = e.config.Display(e.scope.Abs(dir))
	prefixed := make([]string, len(patterns))
	for i, pattern := range patterns {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		prefixed[i] = path.Join(strings.ReplaceAll(glob.Escape(dir), anyValue, "**/*"), pattern)
		if excludes {
			prefixed[i] = "!" + prefixed[i]
		}
	}
	return addSet(sets, e.config.Root, slices.DeleteFunc(prefixed, func(pattern string) bool { return glob.Check(pattern) != nil }))
}

func hasVariable(pattern config.Template) bool {
	return slices.ContainsFunc(pattern.Parts, func(part config.Part) bool { return part.Variable != "" })
}

// forEveryFile expands a task's patterns so that they hold for whichever files
// its `each` comes to match. What has no value yet stands for any name.
func (e *evaluation) forEveryFile(task *config.Task, templates []config.Template) []string {
	var patterns []string
	for _, template := range templates {
		if strings.HasPrefix(template.Raw, "!") && variesByFile(template) {
			continue // what one file excludes, another may need
		}
		var pattern strings.Builder
		for _, part := range template.Parts {
			pattern.WriteString(e.widen(task, template.Place, part))
		}
		if glob.Check(pattern.String()) == nil {
			patterns = append(patterns, pattern.String())
		}
	}
	return patterns
}

func (e *evaluation) widen(task *config.Task, at config.Place, part config.Part) string {
	switch {
	case part.Ref == nil && part.Variable == "":
		return part.Literal
	case part.Variable == "DEVCTL_FILE", part.Ref != nil && part.Ref.Kind == config.EachRef && part.Ref.Field == "path":
		return filesOf(task)
	case part.Ref != nil && part.Ref.Kind == config.EachRef && part.Ref.Field == "dir":
		if dir := path.Dir(filesOf(task)); glob.Check(dir) == nil {
			return dir
		}
		return "**" // the last slash is inside braces
	case part.Ref != nil && part.Ref.Kind == config.VarRef && e.config.Vars[part.Ref.Name].Command.IsZero():
	case part.Ref != nil && part.Ref.Kind != config.InstanceRef:
		return "*"
	}
	value, err := e.part(at, part, nil, "")
	if err != nil {
		return "*"
	}
	return strings.ReplaceAll(glob.Escape(value), anyValue, "*")
}

// filesOf gives `each` in a form whose last segment matches the files' own names.
func filesOf(task *config.Task) string {
	if name := path.Base(task.Each); name == "**" || !strings.ContainsAny(name, "*?[{.") {
		return path.Join(strings.TrimSuffix(task.Each, "**"), "**/*")
	}
	return task.Each
}

// sparing keeps outputs from covering the very files that they are made from, as
// a formatter's would, or ${each.dir}/${each.stem} once it is widened.
func sparing(task *config.Task, sources, outputs []string) []string {
	m, err := glob.Compile(task.WorkDir(), outputs)
	if err != nil || len(outputs) == 0 {
		return outputs
	}
	spared := slices.Clone(outputs)
	for _, source := range sources {
		if !strings.HasPrefix(source, "!") && (slices.Contains(outputs, source) || m.Match(source)) {
			spared = append(spared, "!"+source)
		}
	}
	if task.Each != "" && (slices.Contains(outputs, filesOf(task)) || m.Match(filesOf(task))) {
		spared = append(spared, "!"+task.Each)
	}
	return spared
}

// ConfigWatch selects the files that a reload reads. cfg may be nil, if none
// has loaded yet.
func ConfigWatch(root string, cfg *config.Config, profile string) watch.Spec {
	spec := watch.Spec{Debounce: defaultDebounce}
	if cfg == nil {
		spec.Include = []watch.Set{{Dir: root, Patterns: append(config.Patterns(), imports.UsualNames()...)}}
		return spec
	}
	spec.Include = settingsFiles(cfg, profile)
	for _, scope := range cfg.Scopes {
		if scope.Imported != nil {
			spec.Include = addSet(spec.Include, scope.Dir, scope.Imported.Watch)
		}
	}
	return spec
}

// settingsFiles selects the files that matter only by what the config makes of them.
func settingsFiles(cfg *config.Config, profile string) (sets []watch.Set) {
	var files []string
	for _, scope := range cfg.Scopes {
		sets = append(sets, watch.Set{Dir: scope.Dir, Patterns: config.Patterns()})
		files = append(files, scope.DotenvFiles(profile)...)
		if scope.Imported != nil {
			files = append(files, scope.AbsAll(scope.Imported.Translated)...)
		}
	}
	for _, name := range config.Keys(cfg.Services) {
		service := cfg.Services[name]
		files = append(files, service.Place.Scope.AbsAll(service.EnvFiles)...)
	}
	for _, name := range config.Keys(cfg.Tasks) {
		task := cfg.Tasks[name]
		files = append(files, task.Place.Scope.AbsAll(task.EnvFiles)...)
	}
	for _, file := range files {
		if source := cfg.DotenvSource(file); source != file {
			sets = append(sets, watch.Set{Dir: cfg.Root, Patterns: []string{glob.Escape(cfg.Display(source))}})
		}
		sets = append(sets, watch.Set{Dir: cfg.Root, Patterns: []string{glob.Escape(cfg.Display(file))}})
	}
	for _, name := range config.Keys(cfg.Plugins) {
		if plugin := cfg.Plugins[name]; len(plugin.Files) > 0 {
			sets = append(sets, watch.Set{Dir: plugin.Place.Scope.Dir, Patterns: plugin.Files})
		}
	}
	return sets
}
