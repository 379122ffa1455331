package resolve

import (
	"errors"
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

// reads are the files that a node may read. The cache's key and `--affected` both go by them.
//
// For a service that is more than Sources, which says only when to restart: a server that
// reloads itself, or a database, is not the same over other files.
type reads struct {
	sources []watch.Set    // as they are declared
	folders []watch.Folder // in which its code is taken to be
	given   []watch.Set    // other files that it is known to use, such as a volume's seed
	// These are absolute paths, at which there may be nothing.
	words, mounted []string
}

// MayRead selects what there is now of the files that a service, or a task with no sources,
// may read, for the key of a cached task that needs it.
func (r *Resolver) MayRead(target Target) (fresh.Selection, error) {
	reads, err := r.beginWithVariables(target).reads(nil)
	if err != nil {
		return fresh.Selection{}, fmt.Errorf("it %w", err)
	}
	// Another repository holds code. Any other file outside is the machine's.
	files := slices.DeleteFunc(reads.words, func(file string) bool {
		return !isFile(file) || watch.IsScratch(file) || !r.holdsCode(filepath.Dir(file))
	})
	for _, path := range reads.mounted {
		if info, err := os.Stat(path); err == nil && info.IsDir() && r.holdsCode(path) {
			folder := r.folder(path)
			listed, _ := git.Files(path) // in a folder that git ignores, as it does data, only code counts
			folder.All = len(listed) > 0
			reads.folders = append(reads.folders, folder)
		} else if isFile(path) && !watch.IsScratch(path) {
			files = append(files, path)
		}
	}
	include := slices.Concat(reads.sources, reads.given, r.fileSet(files))
	return fresh.Selection{Root: r.in.Stack.Root, Spec: watch.Spec{Include: include, Folders: reads.folders, Ignore: []watch.Set{r.homeSet()}}}, nil
}

// reads is given a task's sources. An error, which follows the node's name, says why there may be more.
func (e *evaluation) reads(sources []watch.Set) (r reads, err error) {
	r.sources = sources
	if e.service != nil {
		r, err = e.codeOfService()
	} else if task := e.config.Tasks[e.node.Name]; len(sources) == 0 && (task.Runs() || task.CleansSteps()) {
		r.folders = []watch.Folder{e.folder(e.config.Root)}
	} else if len(sources) > 0 {
		for _, used := range task.Upstream {
			r.folders = append(r.folders, e.folder(used.Dir))
		}
	}
	e.addNamedFiles(&r)
	if e.addMounts(&r) != nil { // its turn reports the fault
		err = errors.New("has mounts that can't be worked out yet")
	}
	return r, err
}

// codeOfService takes `sources = []` and watch.ignore to mean only that no restart is needed.
func (e *evaluation) codeOfService() (r reads, err error) {
	service, dir := e.service, e.service.WorkDir()
	if r.sources = addSet(addSet(nil, dir, service.Sources), dir, service.Watch.Paths); len(service.Sources) > 0 {
		return r, nil
	}
	runsCode := !IsDataServer(service) && service.Container == nil // a program that is built may read templates too
	var dirs []string
	if runsCode {
		var inferred fresh.Selection
		e.inferSources(service, &inferred)
		r.given = inferred.Include
		for _, folder := range inferred.Folders {
			dirs = append(dirs, folder.Dir)
		}
	}
	for _, hook := range startHooks(service) {
		runsCode = runsCode || len(hook.Shape().Programs()) > 0 // such as a migration
	}
	if runsCode {
		dirs = append(dirs, dir)
		for _, used := range e.scope.Uses() { // a fresh clone has no links to them yet
			dirs = append(dirs, used.Dir)
		}
	}
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(dirs))) {
		if !service.Watch.Enabled && !e.holdsCode(dir) { // it may be as large as a home
			return r, errors.New("has no sources, and its folder is outside any checkout")
		}
		r.folders = append(r.folders, e.folder(dir))
	}
	return r, nil
}

func (r *Resolver) holdsCode(dir string) bool {
	return isWithin(dir, r.config.Root) || git.InCheckout(dir)
}

// folder takes in every file that git doesn't ignore, since one that is new now will be tracked in CI.
func (r *Resolver) folder(dir string) watch.Folder {
	return watch.Folder{Dir: dir, All: git.InCheckout(dir), Except: settingsFiles(r.config, r.in.Profile), Generated: r.outputs()}
}

// addNamedFiles adds what a node's commands, plugins and requirements name.
func (e *evaluation) addNamedFiles(r *reads) {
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
	for _, command := range commands {
		r.words = append(r.words, e.filesNamedBy(command, dir)...)
	}
	for _, name := range plugins {
		plugin := e.config.Plugins[name]
		r.words = append(r.words, e.filesNamedBy(plugin.Command, plugin.Place.Scope.Dir)...)
		r.given = addSet(r.given, plugin.Place.Scope.Dir, plugin.Files)
	}
	for _, file := range e.node.Requires.Files {
		r.words = append(r.words, glob.Join(dir, file))
	}
}

// filesNamedBy lists a command's words that are no folders, the programs that it may
// find on its PATH, and the files in which other task runners look.
func (e *evaluation) filesNamedBy(declared config.Command, dir string) (files []string) {
	command, _ := e.command(declared) // its own turn reports a fault
	names, folders, written := append(command.Words(), filesBehind(command, dir)...), []string{dir}, command.Written()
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

// addMounts adds a container's seeds and bind mounts, less its data and the folders of
// which its sources say what matters.
func (e *evaluation) addMounts(r *reads) error {
	if e.node.Container == nil {
		return nil
	}
	all, err := e.mounts(e.node.Container)
	var narrowed []string
	sources, _ := watch.Matchers(r.sources) // whoever matches them reports a fault
	for _, m := range sources {
		narrowed = append(narrowed, m.Bases()...)
	}
	for _, mount := range all {
		if mount.Kind == mounts.Bind && !mount.DefaultOnly && !slices.ContainsFunc(narrowed, func(base string) bool { return git.Within(base, mount.Source) }) {
			r.mounted = append(r.mounted, mount.Source)
		} else if mount.SeedFolder != "" {
			r.given = append(r.given, e.fileSet([]string{mount.SeedFolder})...)
		}
	}
	return err
}
