package config

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"

	"devctl/internal/config/imports"
)

// Imported is what a scope has from other tools' files.
type Imported struct {
	Files      []string // relative to the scope's folder
	Watch      []string // globs for all that was read or looked for
	Translated []string // the files of which the config says all that matters

	result   *imports.Result
	services map[string]bool
	profiles []string // those whose members the TOML leaves to the imports
}

// filesToImport gives what a scope imports if it has no devctl.toml.
func filesToImport(scope *Scope) []string {
	if scope.member != nil {
		return []string{imports.ManifestName}
	}
	return imports.Discover(scope.Dir)
}

// importedFiles gives the files that a scope imports: those that its TOML lists, else
// a workspace package's manifest, else all that a folder with no devctl.toml has.
func (l *loader) importedFiles(scope *Scope, own map[string]any, discovered []string) (names []string) {
	raw, listed := own["imports"]
	if !listed && scope.member != nil {
		return []string{imports.ManifestName}
	} else if !listed {
		return discovered
	}
	items, _ := raw.([]any) // decoding reports a wrong type
	for i, item := range items {
		text, isText := item.(string)
		at, name := Place{Scope: scope}.Key("imports").Index(i), path.Clean(filepath.ToSlash(text))
		_, missing := os.Stat(scope.Abs(name))
		switch err := imports.Check(name); {
		case !isText || slices.Contains(names, name):
			continue
		case errors.Is(err, imports.ErrOtherFolder):
			l.fail(at, fmt.Sprintf("cannot import %q: %v", text, err), fmt.Sprintf("write include = { %s = %q }", NamespaceOf(path.Dir(name)), path.Dir(name)))
		case err != nil:
			l.fail(at, fmt.Sprintf("cannot import %q: %v", text, err), "")
		case missing != nil:
			l.fail(at, fmt.Sprintf("cannot import %q: it doesn't exist", text), "take it out of imports")
		default:
			names = append(names, name)
			continue
		}
		l.unparsed = true
	}
	return names
}

// withImports returns a scope's table, own, laid over what some files define.
func (l *loader) withImports(scope *Scope, own map[string]any, names []string) map[string]any {
	result, err := imports.Read(l.importRequest(scope, own, names))
	if err != nil {
		l.add(l.importProblem(scope, err))
		l.unparsed, l.unread = true, true
		return own
	}
	f := newFile(l.Display(scope.Abs(names[0])), []byte(result.Text))
	f.origins = func(line int) Problem { return l.problemAt(scope, result.Lines[min(line, len(result.Lines))-1]) }
	table, problem := f.parse()
	if problem != nil {
		l.add(*problem)
		l.unparsed = true
		return own
	}
	scope.files = slices.Insert(scope.files, 0, f)
	scope.Imported = &Imported{
		Files: names, Watch: result.Watch, Translated: result.Translated,
		result: result, services: map[string]bool{},
	}
	for name := range subtable(table, "services") {
		scope.Imported.services[name] = true
	}
	for name := range subtable(table, "profiles") {
		if subtable(own, "profiles", name)["services"] == nil {
			scope.Imported.profiles = append(scope.Imported.profiles, name)
		}
	}
	for _, note := range result.Notes {
		problem := l.problemAt(scope, imports.Position{File: note.File, Line: note.Line, Column: min(note.Line, 1)})
		problem.Cause = note.Message
		l.Notes = append(l.Notes, problem)
	}
	for _, kind := range []string{"tasks", "services"} {
		for name := range subtable(own, kind) {
			reconcile(subtable(table, kind, name), subtable(own, kind, name))
			if subtable(own, kind, name)["command"] != nil {
				delete(result.ToolCalls, name)
			}
		}
	}
	l.merge(Place{Scope: scope}, table, own, reflect.TypeFor[document]())
	return table
}

// reconcile readies an imported node for the TOML's to merge over it. Either may be nil.
func reconcile(imported, own map[string]any) {
	if imported == nil || own == nil {
		return
	}
	if own["command"] != nil && imported["container"] == nil {
		for _, key := range []string{"delegate", "params", "requires", "platforms"} { // these were about the other command
			delete(imported, key)
		}
	}
	// Giving a script a database must not take away its install.
	for _, key := range []string{"dependencies", "aliases"} {
		items, _ := own[key].([]any)
		more, _ := imported[key].([]any)
		for _, item := range more {
			if len(items) > 0 && !slices.ContainsFunc(items, func(other any) bool { return nameIn(other) == nameIn(item) }) {
				items = append(items, item)
				own[key] = items
			}
		}
	}
}

// nameIn gives the name that a dependency has, as a string or as a table.
func nameIn(item any) string {
	if table, isTable := item.(map[string]any); isTable {
		item = table["name"]
	}
	name, _ := item.(string)
	return name
}

// subtable follows some keys to a table, or gives nil.
func subtable(table map[string]any, keys ...string) map[string]any {
	for _, key := range keys {
		table, _ = table[key].(map[string]any)
	}
	return table
}

func (l *loader) importRequest(scope *Scope, own map[string]any, names []string) imports.Request {
	if l.importedPorts == nil {
		l.importedPorts = map[int]bool{}
	}
	request := imports.Request{
		Dir: scope.Dir, Files: names, Package: scope.member, Own: map[string]imports.Kind{}, Ports: l.importedPorts,
		Getenv:     l.getenv,
		ReadFile:   l.reader.read,
		ReadDotenv: func(path string) (imports.Dotenv, error) { return l.Dotenv(path) },
	}
	for table, kind := range map[string]imports.Kind{"tasks": imports.Task, "services": imports.Service, "recipes": imports.Other} {
		for name := range subtable(own, table) {
			request.Own[name] = kind
			aliases, _ := subtable(own, table, name)["aliases"].([]any)
			for _, alias := range aliases {
				request.Own[nameIn(alias)] = imports.Other
			}
			for port, raw := range subtable(own, table, name, "ports") {
				if shifted := subtable(own, table, name, "ports", port); shifted != nil {
					raw = shifted["port"]
				}
				if number, fixed := raw.(int64); fixed && subtable(own, table, name)["enabled"] != false {
					request.Ports[int(number)] = true
				}
			}
		}
	}
	return request
}

func (l *loader) problemAt(scope *Scope, at imports.Position) Problem {
	return Problem{File: l.Display(scope.Abs(at.File)), Line: at.Line, Column: at.Column}
}

func (l *loader) importProblem(scope *Scope, err error) Problem {
	if problem, ok := errors.AsType[Problem](err); ok {
		return problem
	} else if located, ok := errors.AsType[imports.Error](err); ok {
		problem = l.problemAt(scope, located.Position)
		problem.Cause = located.Cause
		return problem
	}
	return Problem{File: l.Display(scope.Dir), Cause: err.Error()}
}

// finishImports follows the registering of a scope's definitions and includes.
func (l *loader) finishImports(scope *Scope, discovered bool) {
	result := scope.Imported.result
	if discovered && scope.member == nil {
		scope.Imported.Watch = append(scope.Imported.Watch, imports.UsualNames()...)
	}
	for name, digests := range result.Hidden {
		if node := l.Node(scope.Prefix + name); node != nil {
			node.Imported = digests
		}
	}
	for name := range result.ToolCalls {
		if node := l.Node(scope.Prefix + name); node != nil {
			node.CallsTool = true
		}
	}
	if result.Workspace != nil {
		l.includeWorkspace(scope, result.Workspace)
	}
}

// widenProfiles puts the services that no import defines in each imported profile,
// as Compose does with those that name none.
func (l *loader) widenProfiles() {
	imported := l.Top.Imported
	if imported == nil {
		return
	}
	for _, name := range imported.profiles {
		for _, service := range Keys(l.Services) {
			if profile := l.Profiles[name]; profile != nil && !imported.services[service] {
				profile.Services = append(profile.Services, service)
			}
		}
	}
}

// Sources names the files at the top of the config, for messages.
func (c *Config) Sources() (names []string) {
	if _, err := os.Stat(filepath.Join(c.Root, FileName)); err == nil {
		names = append(names, FileName)
	}
	if c.Top.Imported != nil {
		names = append(names, c.Top.Imported.Files...)
	}
	return names
}

// checkAddsToSomething refuses a task that, in a scope with imports, has settings and at most
// starts services. It was meant to add to an imported task, and without that would pass having run nothing.
func (l *loader) checkAddsToSomething(task *Task) {
	imported := task.Place.Scope.Imported
	if imported == nil || task.Command.Given() || task.Container != nil || task.Steps != nil || !task.Enabled || task.Description != "" {
		return
	}
	onlyServices := !slices.ContainsFunc(task.Dependencies, func(d *Dependency) bool { return l.Services[d.Name] == nil })
	if onlyServices && len(task.Dependencies)+len(task.Sources)+len(task.Outputs)+len(task.Env) > 0 {
		cause := fmt.Sprintf("%s has nothing to run: it has no command, and the imports have no task of that name", task.Place)
		l.failKey(task.Place, cause, "check the name, or give it a description if it is only meant to start services")
	}
}
