package resolve

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"devctl/internal/config"
	"devctl/sys/watch"
)

// A Footprint is the files that a node's work depends on, leaving aside the nodes
// that it needs. It goes by the config, so it covers files that have been deleted.
type Footprint struct {
	// Unknown, if set, says why any file may matter, to follow the node's name.
	Unknown string

	Sources []watch.Set    // as they are declared
	Folders []watch.Folder // in which a service's code is taken to be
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
	}
	reads, err := own.reads(f.Sources)
	if err != nil {
		f.Unknown = err.Error()
	}
	f.Sources, f.Folders = reads.sources, reads.folders
	f.Named = slices.Concat(f.Named, reads.given, r.fileSet(slices.Concat(reads.words, reads.mounted)))
	f.Config, f.Services = e.configFiles(task), r.ServicesNamedBy(target.Name)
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

// ServicesNamedBy lists the other services to which a node refers: in its command, its own
// variables, or the shared ones that its command names.
func (r *Resolver) ServicesNamedBy(name string) (names []string) {
	node := r.config.Node(name)
	texts := slices.Clone(node.Command.Texts())
	for _, scope := range node.Place.Scope.Lineage() {
		if len(scope.Env) == 0 {
			continue
		}
		for _, variable := range r.mentionsOf(node).variables {
			if value := scope.Env[variable]; value != nil && node.Env[variable] == nil {
				texts = append(texts, value.Text)
			}
		}
	}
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
