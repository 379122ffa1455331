package resolve

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devctl/containers/mounts"
	"devctl/internal/config"
	"devctl/runner/fresh"
	"devctl/shell"
	"devctl/sys/git"
	"devctl/sys/glob"
	"devctl/sys/watch"
)

// A Footprint is the files that a node's work depends on, leaving aside the nodes
// that it needs. It goes by the config, so it covers files that have been deleted.
type Footprint struct {
	// Unknown, if set, says why any file may matter, to follow the node's name.
	Unknown string

	Sources []watch.Set    // as they are declared
	Folders []watch.Folder // in which a service's code is taken to be
	Ignore  []watch.Set    // what counts in neither
	Named   []watch.Set    // what its commands name, and what it mounts
	Config  []watch.Set
	Outputs []watch.Set
	// Services are those whose addresses it uses, whether or not it depends on them.
	Services []string
}

// Footprint describes a task, service or recipe. It runs nothing.
func (r *Resolver) Footprint(target Target) Footprint {
	e := r.begin(context.Background(), symbolic, Target{Name: target.Name})
	e.referred = map[*config.Scope]bool{}
	var f Footprint
	if recipe := r.config.Recipes[target.Name]; recipe != nil {
		if !recipe.Command.IsZero() {
			f.Unknown = "is a recipe whose command may read any file"
		}
		for _, scope := range r.config.Scopes {
			f.Config = append(f.Config, r.configOf(scope)...)
		}
		return f
	}
	// Whatever is wrong with the node, its own turn will say.
	if _, err := e.describe(); err != nil {
		return Footprint{Unknown: "has a fault in its settings"}
	}
	task := r.config.Tasks[target.Name]
	if task != nil {
		_, _ = e.globs(slices.Concat(task.Sources, task.Outputs))
	}
	if f.Unknown = e.unknownInputs(task); f.Unknown != "" {
		return f
	}
	own := r.WithoutVars().beginWithVariables(target)
	if task != nil {
		own.addTaskFiles(&f, task)
	} else {
		own.addServiceFiles(&f)
	}
	own.addNamedFiles(&f)
	f.Config, f.Services = e.configFiles(task), servicesNamedBy(e.node)
	return f
}

func (r *Resolver) beginWithVariables(target Target) *evaluation {
	e := r.begin(context.Background(), Preview, target)
	_, _ = e.environment(nil) // the node's own turn reports a fault
	return e
}

// unknownInputs follows describe. task is nil for a service.
func (e *evaluation) unknownInputs(task *config.Task) string {
	switch {
	case !e.node.Enabled || len(e.node.Blocks) > 0:
		return "can't start"
	case len(e.vars) > 0:
		return fmt.Sprintf("uses vars.%s, whose command may read any file", config.Keys(e.vars)[0])
	case e.config.ComputesVars() && passesVars(e.node, task):
		return "has a param from a var, whose command may read any file"
	}
	for _, name := range e.node.EnvFrom {
		if len(e.config.Plugins[name].Files) == 0 {
			return fmt.Sprintf("uses the plugin %s, which lists no files", name)
		}
	}
	switch {
	case task == nil:
		return ""
	case task.Runs() && len(task.Sources) == 0 && (task.Each == "" || len(task.Outputs) == 0):
		return "has no sources"
	case task.If.Given():
		return "has an `if`, which may read any file"
	case task.CleansSteps() && !task.Runs():
		return "has a cleanup, and no sources"
	case len(task.EnvFrom) > 0 && slices.ContainsFunc(task.Sources, hasVariable):
		return "has a source that a plugin may set"
	case slices.Contains(slices.Concat(task.Command.Shape().Programs(), task.Cleanup.Shape().Programs()), "devctl"):
		return "calls devctl, which may run any task"
	}
	return ""
}

func servicesNamedBy(node *config.Node) (names []string) {
	texts := slices.Clone(node.Command.Texts())
	for _, name := range config.Keys(node.Env) {
		if value := node.Env[name]; value != nil {
			texts = append(texts, value.Text)
		}
	}
	for _, text := range texts {
		for ref := range text.Refs() {
			if ref.Kind == config.ServiceRef && ref.Name != node.Name {
				names = append(names, ref.Name)
			}
		}
	}
	return names
}

// passesVars reports whether a param that a node has, or gives, is made from a var.
func passesVars(node *config.Node, task *config.Task) bool {
	var values []config.Scalar
	dependencies := slices.Clip(node.Dependencies)
	if task != nil {
		for _, action := range slices.Concat(task.Steps...) {
			dependencies = append(dependencies, action.Dependency())
		}
		for name, param := range task.Params {
			values = append(append(values, param.Default), task.Matrix[name]...)
		}
	}
	for _, dependency := range dependencies {
		for _, value := range dependency.Params {
			values = append(values, value)
		}
	}
	return slices.ContainsFunc(values, func(value config.Scalar) bool { return strings.Contains(string(value), "${vars.") })
}

func (e *evaluation) addTaskFiles(f *Footprint, task *config.Task) {
	dir, err := e.WorkDir(e.ctx, e.target)
	f.Sources = addSet(nil, dir, slices.DeleteFunc([]string{task.Each}, func(each string) bool { return each == "" }))
	// A pattern that climbs out of a file's folder, or goes on below a folder, has no form that holds for every match.
	climbs := func(pattern config.Template) bool {

		return (variesByFile(pattern) || hasVariable(pattern)) && task.Each != "" && (strings.Contains(pattern.Raw, "..") || strings.HasSuffix(task.Each, "/"))

	}
	if err == nil && (strings.Contains(task.Dir, "${each.") || slices.ContainsFunc(task.Sources, climbs)) {
		err = e.addSourcesByFile(f, task)
	}
	if task.Each == "" && err == nil {
		var sources []string
		sources, err = e.globs(task.Sources)
		f.Sources = addSet(f.Sources, dir, sources)
	} else if !strings.Contains(task.Dir, "${each.") {
		f.Sources = addSet(f.Sources, dir, e.forEveryFile(task, task.Sources))
	}
	if err != nil {
		f.Unknown = "has sources that can't be worked out yet"
	}
	f.Outputs = e.OutputsOf(e.target)
}

func (e *evaluation) addSourcesByFile(f *Footprint, task *config.Task) error {
	files, err := e.matchesOfEach(task, e.target)
	if err != nil {
		return err
	}
	for _, file := range files {
		target := e.target
		target.File = file
		one := e.beginWithVariables(target)
		dir, err := one.workDir()
		if err != nil {
			return err
		}
		sources, err := one.globs(task.Sources)
		if err != nil {
			return err
		}
		f.Sources = addSet(f.Sources, dir, sources)
		f.Named = append(f.Named, e.fileSet(one.filesNamedBy(task.Command, dir))...)
	}
	if len(files) == 0 && len(task.Dependencies) > 0 {
		f.Unknown = "has an `each` that matches nothing yet"
	}
	return nil
}

// addServiceFiles takes `sources = []` to mean only that it needs no restart: a server
// that reloads itself still runs the code.
func (e *evaluation) addServiceFiles(f *Footprint) {
	service, dir := e.service, e.service.WorkDir()
	if f.Sources = addSet(addSet(nil, dir, service.Sources), dir, service.Watch.Paths); len(service.Sources) > 0 {
		f.Ignore = addSet(nil, dir, service.Watch.Ignore)
		return
	}
	var selection fresh.Selection
	if !IsDataServer(service) && service.Container == nil {
		e.inferSources(service, &selection)
	}
	f.Folders = selection.Folders
	add := func(dir string) {
		f.Folders = append(f.Folders, watch.Folder{Dir: dir, Except: settingsFiles(e.config, e.in.Profile), Generated: e.outputs()})
	}
	for _, hook := range []*config.Hook{service.Hooks.PreStart, service.Hooks.PostStart} {
		if hook != nil && len(hook.Command.Shape().Programs()) > 0 { // such as a migration
			add(dir)
		}
	}
	if len(f.Folders) > 0 {
		for _, used := range e.scope.Uses() { // a fresh clone has no links to them yet
			add(used.Dir)
		}
	}
}

// addNamedFiles adds what a node's commands name, whether or not it exists, and what it mounts.
func (e *evaluation) addNamedFiles(f *Footprint) {
	dir, _ := e.WorkDir(e.ctx, e.target) // a fault has made its inputs unknown
	commands, plugins := []config.Command{e.node.Command}, slices.Clip(e.node.EnvFrom)
	if service := e.service; service != nil {
		commands = append(commands, service.Health.Command, service.Shutdown.Command)
		for _, hook := range service.Hooks.All() {
			commands = append(commands, hook.Command)
		}
		if service.Health.Plugin != "" {
			plugins = append(plugins, service.Health.Plugin)
		}
	} else {
		commands = append(commands, e.config.Tasks[e.node.Name].Cleanup)
	}
	var files []string
	for _, command := range commands {
		files = append(files, e.filesNamedBy(command, dir)...)
	}
	for _, name := range plugins {
		plugin := e.config.Plugins[name]
		files = append(files, e.filesNamedBy(plugin.Command, plugin.Place.Scope.Dir)...)
		f.Named = addSet(f.Named, plugin.Place.Scope.Dir, plugin.Files)
	}
	for _, file := range e.node.Requires.Files {
		files = append(files, glob.Join(dir, file))
	}
	f.Named = append(f.Named, e.fileSet(append(files, e.mountedPaths(f)...))...)
}

// filesNamedBy lists a command's words that are no folders, the programs that it may
// find on its PATH, and the files in which other task runners look.
func (e *evaluation) filesNamedBy(declared config.Command, dir string) (files []string) {
	command, _ := e.command(declared) // its own turn reports a fault
	names, folders, written := command.Words(), []string{dir}, command.Written()
	for _, call := range command.Calls() {
		names = append(names, recipeFiles(call[0])...)
		if len(call) == 2 && (call[0] == "cd" || call[0] == "pushd") {
			folders = append(folders, glob.Join(dir, call[1]))
		}
	}
	for _, name := range names {
		name = shell.Command{Script: name, Values: command.Values}.String()
		if _, value, isFlag := strings.Cut(name, "="); isFlag {
			name = value
		}
		for _, folder := range folders {
			if !slices.Contains(written, name) {
				files = append(files, glob.Join(folder, name))
			}
		}
	}
	var search []string
	if path := e.visible("PATH", nil); path != nil {
		search = slices.DeleteFunc(filepath.SplitList(path.value), func(folder string) bool { return !isWithin(glob.Join(dir, folder), e.config.Root) })
	}
	for _, folder := range append(search, e.pathFolders()...) {
		for _, program := range command.Programs() {
			files = append(files, glob.Join(glob.Join(dir, folder), program))
		}
	}
	return slices.DeleteFunc(files, func(file string) bool {
		info, err := os.Stat(file)
		return err == nil && info.IsDir()
	})
}

// mountedPaths lists a container's bind mounts and seeds, less the folders of which
// its sources say what matters.
func (e *evaluation) mountedPaths(f *Footprint) (paths []string) {
	if e.node.Container == nil {
		return nil
	}
	all, err := e.mounts(e.node.Container)
	if err != nil {
		f.Unknown = "has mounts that can't be worked out yet"
	}
	var narrowed []string
	sources, _ := watch.Matchers(f.Sources) // whoever matches them reports a fault
	for _, m := range sources {
		narrowed = append(narrowed, m.Bases()...)
	}
	for _, mount := range all {
		if mount.Kind == mounts.Bind && !slices.ContainsFunc(narrowed, func(base string) bool { return git.Within(base, mount.Source) }) {
			paths = append(paths, mount.Source)
		} else if mount.SeedFolder != "" {
			paths = append(paths, mount.SeedFolder)
		}
	}
	return paths
}

// configFiles selects the files that give a node its settings. It follows describe.
func (e *evaluation) configFiles(task *config.Task) (sets []watch.Set) {
	e.referred[e.scope] = true
	for _, name := range e.node.EnvFrom {
		e.referred[e.config.Plugins[name].Place.Scope] = true
	}
	if e.service != nil && e.service.Health.Plugin != "" {
		e.referred[e.config.Plugins[e.service.Health.Plugin].Place.Scope] = true
	}
	wanted := map[*config.Scope]bool{}
	for scope := range e.referred {
		for _, related := range slices.Concat(scope.Lineage(), scope.Uses()) {
			wanted[related] = true
		}
	}
	everywhere := e.node.Gathers || passesVars(e.node, task) || strings.Contains(e.node.Dir, "${vars.")
	for _, scope := range e.config.Scopes {
		if wanted[scope] || everywhere {
			sets = append(sets, e.configOf(scope)...)
		}
	}
	if e.node.Gathers { // a folder whose task it took in may have gone
		for _, pattern := range config.Patterns() {
			sets = addSet(sets, e.config.Root, []string{"**/" + pattern})
		}
	}
	return append(sets, e.fileSet(e.scope.AbsAll(e.node.EnvFiles))...)
}

func (r *Resolver) configOf(scope *config.Scope) []watch.Set {
	sets := addSet(r.fileSet(scope.DotenvFiles(r.in.Profile)), scope.Dir, config.Patterns())
	if scope.Imported != nil {
		sets = addSet(sets, scope.Dir, scope.Imported.Watch)
	}
	return sets
}

// noteReferred records whose config defines what a reference names, if anyone asks.
func (e *evaluation) noteReferred(ref *config.Ref) {
	switch {
	case e.referred == nil:
	case ref.Kind == config.ServiceRef:
		e.referred[e.config.Services[ref.Name].Place.Scope] = true
	case ref.Kind == config.VarRef:
		e.referred[e.config.Vars[ref.Name].Place.Scope] = true
	}
}
