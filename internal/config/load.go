package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"devctl/internal/config/imports"
	"devctl/sys/env"
)

// The files of a checkout or included folder, in the order that they merge.
const (
	FileName     = "devctl.toml"
	fragmentsDir = ".devctl"
	localName    = "devctl.local.toml"
)

const (
	maxIncludeDepth = 16
	maxNodes        = 50_000
)

// A loader gathers one checkout's config, and everything wrong with it.
type loader struct {
	*Config
	problems Problems
	layouts  layouts
	refs     []*Ref
	scopes   map[string]*Scope // by canonical folder
	rejected map[string]bool   // by scope and dotted key
	unparsed bool              // names may be missing for that reason alone
	unread   bool              // a file could not be read or parsed

	caller        env.List
	importedPorts map[int]bool // as in imports.Request
}

// Load reads and validates the config of the checkout at root, a canonical
// path. Its error is always Problems. ctx ends the wait for a file that is a pipe,
// now or in Config.Dotenv. A Compose file may use the caller's variables.
func Load(ctx context.Context, root string, caller env.List) (*Config, error) {
	return LoadWith(root, caller, awaitPipe(ctx))
}

// LoadWith is Load with another way to get the text of a pipe.
func LoadWith(root string, caller env.List, openPipe func(path string) ([]byte, error)) (*Config, error) {
	l := newLoader(root)
	l.reader, l.caller = newReader(openPipe), caller
	return l.loadFrom(0)
}

// loadFrom loads the scopes from the first'th on, and links the whole.
func (l *loader) loadFrom(first int) (*Config, error) {
	// Breadth first, so that a folder included twice gets its shortest name.
	for i := first; i < len(l.Scopes); i++ {
		l.loadScope(l.Scopes[i])
	}
	return l.finish()
}

func newLoader(root string) *loader {
	top := &Scope{Dir: root}
	return &loader{
		Config: &Config{
			Root: root, Top: top, Scopes: []*Scope{top},
			Tasks: map[string]*Task{}, Services: map[string]*Service{},
			Recipes: map[string]*Recipe{}, Plugins: map[string]*Plugin{}, Vars: map[string]*Var{},
			aliases: map[string]string{},
		},
		layouts:  layouts{},
		scopes:   map[string]*Scope{root: top},
		rejected: map[string]bool{},
	}
}

func (l *loader) finish() (*Config, error) {
	if count := len(l.Tasks) + len(l.Services) + len(l.Recipes); count > maxNodes {
		return nil, Problems{{File: FileName, Cause: fmt.Sprintf("it defines %d tasks, services and recipes; the limit is %d", count, maxNodes)}}
	}
	if !l.unparsed {
		l.widenProfiles()
		l.link()
		l.check()
		l.dropSharedAliases()
		l.blockNodes()
	}
	if len(l.problems) == 0 {
		return l.Config, nil
	}
	problems := l.problems.Sorted()
	if l.full() {
		problems = append(problems, Problem{File: FileName, Cause: fmt.Sprintf("stopped after %d problems", maxProblems)})
	}
	return nil, problems
}

func (l *loader) full() bool { return len(l.problems) >= maxProblems }

func (l *loader) add(p Problem) {
	if !l.full() {
		l.problems = append(l.problems, p)
	}
}

// fail reports the value at a place, unless it has been rejected already. fix may be "".
func (l *loader) fail(at Place, cause, fix string) {
	if !l.full() && !l.isRejected(at) {
		l.report(at, at.Problem(cause).WithFix(fix))
	}
}

// failKey is fail for the key of the value.
func (l *loader) failKey(at Place, cause, fix string) {
	if !l.full() && !l.isRejected(at) {
		l.report(at, at.keyProblem(cause).WithFix(fix))
	}
}

// reject reports a value that can't be used, and keeps its absence from being reported
// too.
func (l *loader) reject(at Place, cause, fix string) {
	l.fail(at, cause, fix)
	l.markRejected(at)
}

func (l *loader) markRejected(at Place) {
	if !l.full() {
		l.rejected[at.Scope.Prefix+at.String()] = true
	}
}

func (l *loader) isRejected(at Place) bool { return l.rejected[at.Scope.Prefix+at.String()] }

// Display gives a path as messages show it: relative to the checkout.
func (c *Config) Display(path string) string {
	if relative, err := filepath.Rel(c.Root, path); err == nil {
		return filepath.ToSlash(relative)
	}
	return path
}

// Patterns gives globs, relative to a scope's folder, for its config files
// whether or not they exist yet.
func Patterns() []string {
	return []string{FileName, fragmentsDir + "/*.toml", localName}
}

func (l *loader) loadScope(scope *Scope) {
	names := []string{FileName}
	fragments, _ := os.ReadDir(filepath.Join(scope.Dir, fragmentsDir))
	for _, entry := range fragments {
		// Editors and macOS leave hidden companions, such as .#a.toml and ._a.toml.
		if name := entry.Name(); strings.HasSuffix(name, ".toml") && name[0] != '.' {
			names = append(names, filepath.Join(fragmentsDir, name))
		}
	}
	merged := map[string]any{}
	var discovered []string
	for _, name := range append(names, localName) {
		path := filepath.Join(scope.Dir, name)
		text, err := l.reader.read(path)
		missing := errors.Is(err, fs.ErrNotExist)
		if missing && name == FileName && !isLink(path) {
			discovered = filesToImport(scope)
		}
		if missing && (name == localName || name == FileName && len(discovered) > 0) {
			continue
		}
		if err != nil {
			l.add(unreadable(l.Display(path), err))
			l.unparsed, l.unread = true, true
			continue
		}
		f := newFile(l.Display(path), text)
		table, problem := f.parse()
		if problem != nil {
			l.add(*problem)
			l.unparsed, l.unread = true, true
			continue
		}
		l.merge(Place{Scope: scope}, merged, table, reflect.TypeFor[document]())
		scope.files = append(scope.files, f)
	}
	l.decodeScope(scope, merged, discovered)
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

// decodeScope takes a scope's merged TOML, and the files found in place of a devctl.toml.
func (l *loader) decodeScope(scope *Scope, merged map[string]any, discovered []string) {
	if names := l.importedFiles(scope, merged, discovered); len(names) > 0 {
		merged = l.withImports(scope, merged, names)
	}
	var doc document
	l.decodeTable(Place{Scope: scope}, merged, reflect.ValueOf(&doc).Elem(), field{})
	l.register(scope, &doc)
	l.includeAll(scope, doc.Include)
	if scope.Imported != nil {
		l.finishImports(scope, len(discovered) > 0)
	}
}

// register gives a document's definitions their full names. An included file's
// name, profiles, proxy and cache are for when it is used alone, and are passed over.
func (l *loader) register(scope *Scope, doc *document) {
	top := Place{Scope: scope}
	scope.Shared, scope.DefaultTask = doc.Shared, doc.DefaultTask
	if scope == l.Top {
		l.Tasks = make(map[string]*Task, len(doc.Tasks))
		l.Name, l.DefaultProfile, l.Profiles, l.Proxy = doc.Name, doc.DefaultProfile, doc.Profiles, doc.Proxy
		l.Cache = doc.Cache
	}
	tasks, services, recipes, plugins := top.Key("tasks"), top.Key("services"), top.Key("recipes"), top.Key("plugins")
	define := func(table Place, name, punctuation string) (string, Place) {
		at := table.Key(name)
		l.checkName(at, name, punctuation)
		if table != plugins && l.defines(scope.Prefix+name) {
			l.failKey(at, fmt.Sprintf("%q is defined twice", scope.Prefix+name), "tasks, services and recipes share one namespace")
		}
		return scope.Prefix + name, at
	}
	for name, task := range doc.Tasks {
		task.Name, task.Place = define(tasks, name, "_-.:/")
		l.Tasks[task.Name] = task
	}
	for name, service := range doc.Services {
		service.Name, service.Place = define(services, name, "_-:")
		l.Services[service.Name] = service
	}
	for name, recipe := range doc.Recipes {
		recipe.Name, recipe.Place = define(recipes, name, "_-")
		l.Recipes[recipe.Name] = recipe
	}
	for name, v := range doc.Vars {
		v.Name, v.Place = scope.Prefix+name, top.Key("vars", name)
		l.checkName(v.Place, name, "_-")
		l.Vars[v.Name] = v
	}
	for name, plugin := range doc.Plugins {
		plugin.Name, plugin.Place = define(plugins, name, "_-")
		l.Plugins[plugin.Name] = plugin
	}
}

func (l *loader) include(parent *Scope, at Place, namespace, folder string) {
	dir, err := filepath.EvalSymlinks(parent.Abs(strings.TrimSuffix(folder, FileName)))
	if err == nil {
		_, err = os.Stat(filepath.Join(dir, FileName))
	}
	if err != nil && (dir == "" || len(imports.Discover(dir)) == 0) {
		l.fail(at, fmt.Sprintf("%s names %q, which has no %s", at, folder, FileName), "")
		l.unparsed = true
		return
	}
	l.addScope(parent, at, namespace, dir)
}

// addScope includes dir, a canonical path.
func (l *loader) addScope(parent *Scope, at Place, namespace, dir string) {
	scope := l.scopes[dir]
	switch {
	case scope == nil && parent.depth == maxIncludeDepth:
		l.fail(at, fmt.Sprintf("includes are nested more than %d deep", maxIncludeDepth), "")
		l.unparsed = true
		return
	case scope == nil:
		scope = &Scope{Prefix: parent.Prefix + namespace + ":", Dir: dir, parent: parent, depth: parent.depth + 1}
		l.scopes[dir] = scope
		l.Scopes = append(l.Scopes, scope)
	}
	if parent.includes == nil {
		parent.includes = map[string]*Scope{}
	}
	parent.includes[namespace] = scope
}
