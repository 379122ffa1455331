package resolve

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devctl/containers/mounts"
	"devctl/internal/config"
	"devctl/runner/fresh"
	"devctl/services/dataserver"
	"devctl/shell"
	"devctl/sys/git"
	"devctl/sys/glob"
	"devctl/sys/watch"
)

// Sources selects the files that a service runs, or is nil if there are none.
// They are, by the first rule that applies: those that it declares; none for a
// data server; those that its command names, if it runs what a task builds; and
// else the project's files in its folder and its local packages too.
//
// Call it once the tasks before the service have run, since it looks for files.
func (r *Resolver) Sources(name string) *fresh.Selection {
	service := r.config.Services[name]
	selection := &fresh.Selection{Root: r.in.Stack.Root, Spec: watch.Spec{Ignore: []watch.Set{r.homeSet()}}}
	dir := service.WorkDir()
	selection.Ignore = addSet(selection.Ignore, dir, service.Watch.Ignore)
	switch {
	case service.Sources != nil || len(service.Watch.Paths) > 0:
		selection.Include = addSet(addSet(nil, dir, service.Sources), dir, service.Watch.Paths)
		if service.Sources == nil {
			selection.Ignore = append(selection.Ignore, r.outputs()...)
		}
	case IsDataServer(service):
	default:
		r.inferSources(service, selection)
	}
	if len(selection.Include)+len(selection.Folders) == 0 {
		return nil
	}
	return selection
}

// IsDataServer reports whether the config alone shows a service to be a database
// or the like. A launch may show it too, by the program that listens.
func IsDataServer(service *config.Service) bool {
	if service.Container != nil {
		return dataserver.OfImage(service.Container.Origin()) != ""
	}
	calls := service.Command.Shape().Calls()
	return len(calls) > 0 && dataserver.OfCommand(calls[len(calls)-1]) != ""
}

func addSet(sets []watch.Set, dir string, patterns []string) []watch.Set {
	if len(patterns) == 0 {
		return sets
	}
	return append(sets, watch.Set{Dir: dir, Patterns: patterns})
}

func (r *Resolver) homeSet() watch.Set {
	return watch.Set{Dir: r.in.Stack.Home, Patterns: []string{"**"}}
}

// fileSet selects files by their absolute paths.
func (r *Resolver) fileSet(paths []string) []watch.Set {
	var patterns []string
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		patterns = append(patterns, glob.Escape(r.config.Display(path)))
	}
	return addSet(nil, r.config.Root, patterns)
}

func (r *Resolver) inferSources(service *config.Service, selection *fresh.Selection) {
	selection.Inferred = true
	// The config counts by what it says of this service, and not as files.
	settings := settingsFiles(r.config, r.in.Profile)
	var files, folders, written []string
	if service.Container != nil {
		files, folders = r.boundPaths(service)
	} else {
		command, _ := r.begin(context.Background(), Preview, Target{Name: service.Name}).command(service.Command) // its launch reports a fault
		for _, file := range command.Written() {
			written = append(written, glob.Join(service.WorkDir(), file))
		}
		files = r.namedFiles(service, command)
		if !isTunnel(command) {
			files = append(files, ownDotenvFiles(service.WorkDir(), settings)...)
			if !r.runsWhatIsBuilt(service, command) {
				folders = r.codeFolders(service, command)
			}
		}
	}
	except := slices.Concat(settings, r.fileSet(written))
	for _, dir := range folders {
		if service.Watch.Enabled || isWithin(dir, r.config.Root) || git.InCheckout(dir) {
			selection.Folders = append(selection.Folders, watch.Folder{Dir: dir, All: service.Watch.Enabled, Except: except, Generated: r.outputs()})
		}
	}
	selection.Include = r.fileSet(slices.DeleteFunc(files, func(file string) bool {
		return slices.Contains(written, file) || watch.IsScratch(filepath.Base(file))
	}))
}

// ownDotenvFiles lists those that frameworks read from a service's folder, and
// devctl doesn't. Git usually ignores them.
func ownDotenvFiles(dir string, settings []watch.Set) (files []string) {
	for _, name := range []string{".env", ".env.local", ".env.development", ".env.development.local", ".env.test", ".env.test.local"} {
		if file := filepath.Join(dir, name); isFile(file) {
			files = append(files, file)
		}
	}
	if len(files) == 0 {
		return nil
	}
	loaded, _ := watch.Matchers(settings) // a bad pattern is reported where it is used
	return slices.DeleteFunc(files, func(file string) bool {
		return slices.ContainsFunc(loaded, func(m *glob.Matcher) bool { return m.Match(file) })
	})
}

// isTunnel reports whether a command only forwards a port. It runs none of the
// project's code, and a restart would have a seed repeated on what is behind it.
func isTunnel(command shell.Command) bool {
	calls := command.Calls()
	if len(calls) != 1 {
		return false
	}
	switch call := calls[0]; programName(call[0]) {
	case "ssh", "autossh":
		return slices.ContainsFunc(call, func(word string) bool { return strings.HasPrefix(word, "-") && strings.Contains(word, "N") })
	case "kubectl":
		return slices.Contains(call, "port-forward")
	case "cloud-sql-proxy", "cloud_sql_proxy", "cloudflared", "ngrok":
		return true
	}
	return false
}

func programName(program string) string { return strings.TrimSuffix(filepath.Base(program), ".exe") }

func isWithin(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// boundPaths lists what a container mounts from the host.
func (r *Resolver) boundPaths(service *config.Service) (files, folders []string) {
	e := r.begin(context.Background(), Preview, Target{Name: service.Name})
	all, _ := e.mounts(service.Container) // its launch reports a fault
	for _, mount := range all {
		info, err := os.Stat(mount.Source)
		switch {
		case mount.Kind != mounts.Bind || err != nil:
		case info.IsDir():
			folders = append(folders, mount.Source)
		case info.Mode().IsRegular():
			files = append(files, mount.Source)
		}
	}
	return files, folders
}

// namedFiles lists the files that exist among a command's words, as in
// `app.py` or `--config=app.yaml`, and its programs in the config's own path.
func (r *Resolver) namedFiles(service *config.Service, command shell.Command) (files []string) {
	for _, word := range command.Words() {
		files = append(files, glob.Join(service.WorkDir(), operandOf(word)))
	}
	for _, program := range command.Programs() {
		files = append(files, r.inOwnPath(service, program)...)
	}
	return slices.DeleteFunc(files, func(file string) bool { return !isFile(file) })
}

// operandOf gives a word's value if it is a flag with one, and else the word.
func operandOf(word string) string {
	if _, value, isFlag := strings.Cut(word, "="); isFlag {
		return value
	}
	return word
}

func (r *Resolver) inOwnPath(service *config.Service, program string) (candidates []string) {
	for _, folder := range r.begin(context.Background(), symbolic, Target{Name: service.Name}).pathFolders() {
		candidates = append(candidates, filepath.Join(folder, program))
	}
	return candidates
}

// runsWhatIsBuilt reports whether every program that a command runs is a declared
// output of a task before the service, whose result then vouches for its code.
func (r *Resolver) runsWhatIsBuilt(service *config.Service, command shell.Command) bool {
	built := r.vouchedOutputs(service.Name)
	isBuilt := func(path string) bool {
		return !r.isInstalled(path) && slices.ContainsFunc(built, func(m *glob.Matcher) bool { return m.Match(path) || m.Match(path+".exe") })
	}
	programs, found := command.Programs(), false
	for _, call := range command.Calls() {
		if call[0] != "" && !slices.Contains(programs, call[0]) && len(command.Argv) == 0 {
			continue // a builtin or a basic utility
		}
		candidates := append(r.inOwnPath(service, call[0]), glob.Join(service.WorkDir(), call[0]))
		scripts := scriptsOf(call)
		if len(scripts) > 0 {
			candidates = nil // an interpreter says nothing of the code, wherever it came from
		}
		for _, script := range scripts {
			candidates = append(candidates, glob.Join(service.WorkDir(), script))
			if !filepath.IsAbs(script) || isWithin(script, r.config.Root) { // else it is a tool that is given the code
				break
			}
		}
		found = call[0] != "" && slices.ContainsFunc(candidates, isBuilt)
		if !found {
			return false
		}
	}
	return found
}

// isInstalled reports whether a package manager put a program there. Such a one,
// as vite or uvicorn, is an output that runs the project's code without holding it.
func (r *Resolver) isInstalled(program string) bool {
	for name := range strings.SplitSeq(filepath.ToSlash(r.config.Display(program)), "/") {
		if slices.Contains([]string{"node_modules", ".venv", "venv", "vendor", ".bundle", ".pixi", ".conda", ".tox"}, name) {
			return true
		}
	}
	return isFile(filepath.Join(program, "..", "..", "pyvenv.cfg"))
}

// vouchedOutputs selects the outputs of the tasks before a service. There are none
// if one of them is built from what a task without sources or outputs leaves,
// since that task runs again only when the service is stale.
func (r *Resolver) vouchedOutputs(service string) []*glob.Matcher {
	var sets []watch.Set
	behind := r.TasksBehind(service)
	for _, target := range r.variants() {
		task := r.config.Tasks[target.Name]
		if len(task.Outputs) == 0 || !slices.Contains(behind, target.Name) {
			continue
		}
		if slices.ContainsFunc(r.TasksBehind(target.Name), r.isOpaque) {
			return nil
		}
		e := r.forPatterns(target)
		sets = e.patternSet(sets, task, e.forEveryFile(task, task.Outputs))
	}
	matchers, _ := watch.Matchers(sets) // forEveryFile keeps only valid patterns
	return matchers
}

// OpaqueTasks lists the tasks before a service that run only when it is stale.
func (r *Resolver) OpaqueTasks(service string) []string {
	isService := func(name string) bool { return r.config.Services[name] != nil }
	return slices.DeleteFunc(r.TasksBehind(service), func(task string) bool {
		return !r.isOpaque(task) || slices.ContainsFunc(r.config.Graph.Reach([]string{task}, nil), isService)
	})
}

// isOpaque reports whether nothing says what a task reads or writes.
func (r *Resolver) isOpaque(name string) bool {
	task := r.config.Tasks[name]
	return task.Runs() && !task.Once && len(task.Sources)+len(task.Outputs) == 0
}

// scriptsOf gives the operands of a call to an interpreter, the first of which is its script.
func scriptsOf(call []string) []string {
	program := strings.TrimRight(programName(call[0]), "0123456789.")
	if call[0] == "." {
		program = "source"
	}
	switch program {
	case "sh", "bash", "zsh", "pwsh", "python", "node", "deno", "bun", "tsx", "ruby", "perl", "php", "lua", "java", "dotnet", "wasmtime", "source":
		return slices.DeleteFunc(slices.Clone(call[1:]), func(word string) bool { return word == "run" || strings.HasPrefix(word, "-") })
	}
	return nil
}
