package resolve

import (
	"context"
	"os"
	"slices"

	"devctl/containers/mounts"
	"devctl/internal/config"
	"devctl/runner/fresh"
	"devctl/sys/git"
	"devctl/sys/glob"
	"devctl/sys/watch"
)

// MayRead selects the files that a service, or a task with no sources, may read, for the
// key of a cached task that needs it. That is more than Sources, which says only when to
// restart: a server that reloads itself, or a database, is not the same over other files.
func (r *Resolver) MayRead(target Target) fresh.Selection {
	selection := fresh.Selection{Root: r.in.Stack.Root, Spec: watch.Spec{Ignore: []watch.Set{r.homeSet()}}}
	e := r.begin(context.Background(), Preview, target)
	service := e.service
	var files, folders []string
	if service == nil {
		task := r.config.Tasks[target.Name]
		files, folders = e.filesAmongWords(task.Command, task.Cleanup), []string{r.config.Root}
	} else if declared := addSet(addSet(nil, service.WorkDir(), service.Sources), service.WorkDir(), service.Watch.Paths); len(service.Sources) > 0 {
		selection.Include, files = declared, e.filesAmongWords(startHooks(service)...)
	} else {
		if !IsDataServer(service) {
			r.inferSources(service, &selection)
		}
		selection.Include = append(selection.Include, declared...)
		files, folders = e.filesAmongWords(commandsOf(service)...), e.foldersOfHooks()
		if service.Container != nil {
			bound, within := r.boundPaths(service)
			files, folders = append(files, bound...), append(folders, within...)
		} else if !IsDataServer(service) { // a program that is built may read templates too
			folders = append(folders, service.WorkDir())
			for _, used := range e.scope.Uses() { // a fresh clone has no links to them yet
				folders = append(folders, used.Dir)
			}
		}
	}
	if container := e.node.Container; container != nil {
		for _, volume := range config.Keys(container.Seed) {
			if seed := container.Seed[volume]; mounts.IsPath(seed) {
				selection.Include = append(selection.Include, watch.Set{Dir: e.scope.Abs(seed), Patterns: []string{"**"}})
			}
		}
	}
	selection.Include = append(selection.Include, r.fileSet(files)...)
	for _, dir := range slices.Compact(folders) {
		if inGit := git.InCheckout(dir); inGit || isWithin(dir, r.config.Root) {
			selection.Folders = append(selection.Folders, watch.Folder{Dir: dir, All: inGit && service == nil, Except: settingsFiles(r.config, r.in.Profile), Generated: r.outputs()})
		}
	}
	return selection
}

// commandsOf lists what starts a service on the host.
func commandsOf(service *config.Service) (commands []config.Command) {
	if service.Container == nil {
		commands = append(commands, service.Command)
	}
	return append(commands, startHooks(service)...)
}

func startHooks(service *config.Service) (commands []config.Command) {
	for _, hook := range []*config.Hook{service.Hooks.PreStart, service.Hooks.PostStart} {
		if hook != nil {
			commands = append(commands, hook.Command)
		}
	}
	return commands
}

// foldersOfHooks gives the service's folder if a start hook runs a program, as one that migrates does.
func (e *evaluation) foldersOfHooks() []string {
	if slices.ContainsFunc(startHooks(e.service), func(hook config.Command) bool { return len(hook.Shape().Programs()) > 0 }) {
		return []string{e.service.WorkDir()}
	}
	return nil
}

// filesAmongWords lists the checkout's files that are among the words of commands, but for those that they write.
func (e *evaluation) filesAmongWords(commands ...config.Command) (files []string) {
	dir, _ := e.workDir() // its turn reports a fault
	for _, declared := range commands {
		command, _ := e.command(declared) // likewise
		written := command.Written()
		for _, word := range command.Words() {
			file := glob.Join(dir, operandOf(word))
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && isWithin(file, e.config.Root) && !slices.Contains(written, word) && !watch.IsScratch(word) {
				files = append(files, file)
			}
		}
	}
	return files
}
