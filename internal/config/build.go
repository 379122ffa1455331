package config

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devctl/graph"
	"devctl/sys/glob"
)

// BuildArgPrefix begins the names under which a build's task has its args in Env.
const BuildArgPrefix = "build.args."

// BuildTask names the task that builds a node's image.
func BuildTask(node string) string { return node + "#build" }

// Runs reports whether the task does anything besides its dependencies and steps.
// A container with no command runs its image's.
func (t *Task) Runs() bool {
	return !t.Command.IsZero() || t.Builds != nil || t.Container != nil && len(t.Steps) == 0 && !t.Command.Given()
}

// addBuildTasks makes a task of each container.build, once the graph has its other
// edges. The node depends on it. It depends on the node's tasks, which may fill
// its context, but only comes after those that would tie it to a service or a param.
func (l *loader) addBuildTasks() {
	for _, node := range l.Containers() {
		if node.Container.Build == nil {
			continue
		}
		task := l.buildTask(node)
		var edges []graph.Edge
		for _, dependency := range node.Dependencies {
			switch {
			case l.Tasks[dependency.Name] == nil:
			case l.needsService(dependency.Name) || strings.Contains(fmt.Sprint(dependency.Params), "$"):
				task.After, edges = append(task.After, dependency.Name), append(edges, graph.Edge{To: dependency.Name, Kind: graph.After})
			default:
				task.Dependencies, edges = append(task.Dependencies, dependency), append(edges, graph.Edge{To: dependency.Name})
			}
		}
		for _, earlier := range node.After {
			task.After, edges = append(task.After, earlier), append(edges, graph.Edge{To: earlier, Kind: graph.After})
		}
		l.Tasks[task.Name] = task
		l.Graph.Add(task.Name, edges...)
		node.Dependencies = append(node.Dependencies, &Dependency{Name: task.Name, Restart: true, Place: task.Place})
		l.Graph.Add(node.Name, graph.Edge{To: task.Name})
	}
}

func (c *Config) needsService(task string) bool {
	return slices.ContainsFunc(c.Graph.Reach([]string{task}, nil), func(name string) bool { return c.Services[name] != nil })
}

func (l *loader) buildTask(node *Node) *Task {
	build, at := node.Container.Build, node.Place.Key("container", "build")
	build.Task, build.Dir = BuildTask(node.Name), at.Scope.Abs(build.Context)
	if strings.Contains(build.Context, "$") || strings.Contains(build.Context, "://") || strings.HasPrefix(build.Context, "git@") {
		l.fail(at.Key("context"), at.String()+".context must be a folder, with no variable", "for a repository, clone it in a task that this depends on")
	}
	build.File = findDockerfile(build.Dir, build.Dockerfile)
	dockerfile, _ := os.ReadFile(build.File) // a dependency may write it, and the builder says so if none does
	build.Base = baseImage(string(dockerfile))

	task := &Task{Builds: node.Container, Node: Node{
		Name: build.Task, Place: at, Dir: build.Context, Env: Env{}, EnvFiles: node.EnvFiles, Enabled: true, Hidden: true,
	}}
	for name, value := range build.Args {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			l.failKey(at.Key("args", name), fmt.Sprintf("%q can't be the name of an argument", name), "")
		}
		task.Env[BuildArgPrefix+name] = &value
	}
	for _, pattern := range contextPatterns(build, node.Container.Engine) {
		task.Sources = append(task.Sources, Template{Text{Place: at, Raw: pattern, Parts: []Part{{Literal: pattern}}}})
	}
	return task
}

func findDockerfile(context, declared string) string {
	if filepath.IsAbs(declared) {
		return declared
	} else if declared != "" {
		return filepath.Join(context, declared)
	}
	dockerfile := filepath.Join(context, "Dockerfile")
	return cmp.Or(firstFile(dockerfile, filepath.Join(context, "Containerfile")), dockerfile)
}

func firstFile(paths ...string) string {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

// baseImage returns what a Dockerfile's last stage starts from.
func baseImage(dockerfile string) (image string) {
	for line := range strings.Lines(dockerfile) {
		words := slices.DeleteFunc(strings.Fields(line), func(word string) bool { return strings.HasPrefix(word, "--") })
		if len(words) > 1 && strings.EqualFold(words[0], "FROM") {
			image = words[1]
		}
	}
	return image
}

// VariesByStack reports whether two stacks of one checkout may build different images.
func (b *Build) VariesByStack() bool {
	for _, value := range b.Args {
		if slices.ContainsFunc(value.Parts, func(part Part) bool { return part.Ref != nil || part.Variable != "" }) {
			return true
		}
	}
	return false
}

// contextPatterns gives globs for all that a build may read. The engines look for
// different ignore files, so where those differ only what both exclude is left out.
func contextPatterns(build *Build, engine string) []string {
	common := filepath.Join(build.Dir, ".dockerignore")
	files := map[string]string{
		"docker": firstFile(build.File+".dockerignore", common),
		"podman": firstFile(build.File+".containerignore", build.File+".dockerignore", filepath.Join(build.Dir, ".containerignore"), common),
	}
	one, other := files[cmp.Or(engine, "docker")], files[cmp.Or(engine, "podman")]
	rules := ignoreRules(one)
	if one != other {
		all, others := rules, ignoreRules(other)
		isExclusion := func(rule string) bool { return strings.HasPrefix(rule, "!") }
		rules = slices.DeleteFunc(slices.Clone(all), func(rule string) bool { return !isExclusion(rule) || !slices.Contains(others, rule) })
		rules = append(rules, slices.DeleteFunc(slices.Concat(all, others), isExclusion)...)
	}
	patterns := append([]string{"."}, rules...)
	for _, file := range slices.Compact([]string{build.File, one, other}) {
		if relative, err := filepath.Rel(build.Dir, file); err == nil && file != "" {
			patterns = append(patterns, glob.Escape(relative))
		}
	}
	return patterns
}

// ignoreRules turns an ignore file into globs, in which ! excludes. A line that has
// no exact glob errs toward taking files in.
func ignoreRules(file string) (rules []string) {
	text, _ := os.ReadFile(file) // without it, nothing is excluded
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		pattern, includes := strings.CutPrefix(strings.TrimSpace(line), "!")
		pattern = strings.TrimPrefix(path.Clean(strings.TrimSpace(pattern)), "/")
		if line[0] == '#' || pattern == "." || pattern == "" || pattern == ".." || strings.HasPrefix(pattern, "../") {
			continue
		}
		pattern = strings.NewReplacer("{", `\{`, "}", `\}`, "!", `\!`).Replace(pattern)
		valid := glob.Check(pattern) == nil
		// In an ignore file, ** crosses folders even as part of a name.
		exact := valid && !slices.ContainsFunc(strings.Split(pattern, "/"), func(name string) bool { return name != "**" && strings.Contains(name, "**") })
		switch {
		case includes && exact:
			rules = append(rules, pattern)
		case includes:
			rules = append(rules, ".")
		case valid:
			rules = append(rules, "!"+pattern)
		}
	}
	return rules
}
