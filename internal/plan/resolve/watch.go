package resolve

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"devctl/internal/config"
	"devctl/runner/fresh"
	"devctl/sys/glob"
	"devctl/sys/watch"
)

// defaultDebounce is for `run --watch` and for the config's own files.
const defaultDebounce = 100 * time.Millisecond

func (r *Resolver) serviceWatch(service *config.Service) *watch.Spec {
	if !service.Watch.Enabled {
		return nil
	}
	spec := r.TaskWatch(r.TasksBehind(service.Name))
	spec.Debounce = service.Watch.Debounce
	dir := service.WorkDir()
	if paths := service.Watch.Paths; len(paths) > 0 {
		spec.Include = append(spec.Include, watch.Set{Dir: dir, Patterns: paths})
	} else if len(spec.Include) == 0 {
		spec.Include = []watch.Set{{Dir: dir, Patterns: []string{"**"}}}
	}
	if ignore := service.Watch.Ignore; len(ignore) > 0 {
		spec.Ignore = append(spec.Ignore, watch.Set{Dir: dir, Patterns: ignore})
	}
	return &spec
}

// TaskWatch selects the sources of tasks, but no task's outputs. A task counts
// with its default params, with those that any dependency on it gives, and with
// those of the given goals.
func (r *Resolver) TaskWatch(tasks []string, goals ...Target) watch.Spec {
	spec := watch.Spec{Debounce: defaultDebounce, Ignore: []watch.Set{{Dir: r.in.Stack.Home, Patterns: []string{"**"}}}}
	for _, target := range append(r.variants(), goals...) {
		task := r.config.Tasks[target.Name]
		e := r.begin(context.Background(), Preview, target)
		if slices.ContainsFunc(slices.Concat(task.Sources, task.Outputs), hasVariable) {
			_, _ = e.environment(nil) // the task's own turn reports a fault
		}
		add := func(sets *[]watch.Set, patterns []string) {
			if len(patterns) > 0 {
				*sets = append(*sets, watch.Set{Dir: task.WorkDir(), Patterns: patterns})
			}
		}
		sources := e.forEveryFile(task, task.Sources)
		if slices.Contains(tasks, target.Name) {
			if add(&spec.Include, sources); task.Each != "" {
				add(&spec.Include, []string{task.Each})
			}
		}
		add(&spec.Ignore, sparing(task, sources, e.forEveryFile(task, task.Outputs)))
	}
	return spec
}

// variants lists every task, and then each set of params that the config gives one.
func (r *Resolver) variants() []Target {
	var plain, given []Target
	for _, name := range slices.Sorted(slices.Values(r.config.Graph.Names())) {
		if r.config.Tasks[name] != nil {
			plain = append(plain, Target{Name: name})
		}
		node := r.config.Node(name)
		if node == nil {
			continue
		}
		for _, dependency := range node.Dependencies {
			if len(dependency.Params) > 0 {
				target := Target{Name: dependency.Name, Params: map[string]string{}}
				for param, value := range dependency.Params {
					target.Params[param] = string(value)
				}
				given = append(given, target)
			}
		}
	}
	return append(plain, given...)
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
	case part.Ref != nil && part.Ref.Kind != config.InstanceRef:
		return "*"
	}
	value, err := e.part(at, part, nil)
	if err != nil {
		return "*"
	}
	return glob.Escape(value)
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
		spec.Include = []watch.Set{{Dir: root, Patterns: config.Patterns()}}
		return spec
	}
	var dotenv []string
	for _, scope := range cfg.Scopes {
		spec.Include = append(spec.Include, watch.Set{Dir: scope.Dir, Patterns: config.Patterns()})
		dotenv = append(dotenv, scope.DotenvFiles(profile)...)
	}
	for _, name := range config.Keys(cfg.Services) {
		service := cfg.Services[name]
		dotenv = append(dotenv, service.Place.Scope.AbsAll(service.EnvFiles)...)
	}
	for _, name := range config.Keys(cfg.Tasks) {
		task := cfg.Tasks[name]
		dotenv = append(dotenv, task.Place.Scope.AbsAll(task.EnvFiles)...)
	}
	for _, file := range dotenv {
		spec.Include = append(spec.Include, watch.Set{Dir: root, Patterns: []string{glob.Escape(cfg.Display(file))}})
	}
	for _, name := range config.Keys(cfg.Plugins) {
		if plugin := cfg.Plugins[name]; len(plugin.Files) > 0 {
			spec.Include = append(spec.Include, watch.Set{Dir: plugin.Place.Scope.Dir, Patterns: plugin.Files})
		}
	}
	return spec
}

// Sources selects the files that a service runs, or is nil if there are none.
func (r *Resolver) Sources(name string) *fresh.Selection {
	spec := r.serviceWatch(r.config.Services[name])
	if spec == nil {
		return nil
	}
	return &fresh.Selection{Root: r.in.Stack.Root, Include: spec.Include, Ignore: spec.Ignore}
}
