package resolve

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devctl/internal/config"
	"devctl/runner"
	"devctl/shell"
	"devctl/sys/glob"
)

// toolchainVariables change what compilers and bundlers make, though no script
// names them. docs/tasks.md has the same list.
const toolchainVariables = "AR AS CARGO_BUILD_TARGET CC CFLAGS CGO_CFLAGS CGO_CPPFLAGS CGO_CXXFLAGS CGO_ENABLED CGO_LDFLAGS " +
	"CPATH CPPFLAGS CXX CXXFLAGS GO386 GOAMD64 GOARCH GOARM GOARM64 GOEXPERIMENT GOFLAGS GOOS GOTOOLCHAIN GOWORK " +
	"JAVA_HOME JAVA_TOOL_OPTIONS LD LDFLAGS LDLIBS LIBRARY_PATH MACOSX_DEPLOYMENT_TARGET MIX_ENV NODE_ENV NODE_OPTIONS " +
	"PKG_CONFIG_PATH PYTHONPATH RAILS_ENV RUSTC_WRAPPER RUSTFLAGS RUSTUP_TOOLCHAIN SDKROOT SOURCE_DATE_EPOCH VIRTUAL_ENV"

// mentions are what a node's scripts say of variables and programs.
type mentions struct {
	variables []string
	programs  []string // as they are spelled
	scripts   []string // files that it gives to an interpreter, or that a runner reads
	folders   []string // that it changes to
}

func (r *Resolver) mentionsOf(node *config.Node) mentions {
	found, _ := r.mentions.get(node.Name, func() (m mentions, _ error) {
		var commands []config.Command
		if task := r.config.Tasks[node.Name]; task != nil {
			commands = []config.Command{task.Command, task.Cleanup}
		} else {
			commands = commandsOf(r.config.Services[node.Name])
		}
		for _, declared := range commands {
			command := declared.Shape()
			m.variables, m.programs = append(m.variables, command.Variables()...), append(m.programs, command.Programs()...)
			m.scripts = append(m.scripts, filesBehind(command, node.WorkDir())...)
			for _, call := range command.Calls() {
				if operands := scriptsOf(call); len(operands) > 0 {
					m.scripts = append(m.scripts, operands[0])
				} else if len(call) == 2 && (call[0] == "cd" || call[0] == "pushd") {
					m.folders = append(m.folders, call[1])
				}
				m.scripts = append(m.scripts, recipeFiles(call[0])...)
			}
		}
		m.programs = slices.DeleteFunc(m.programs, isBasic)
		return m, nil
	})
	return found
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

// recipeFiles names the files in which another task runner looks for what to run.
func recipeFiles(program string) []string {
	switch programName(program) {
	case "npm", "pnpm", "yarn", "bun":
		return []string{"package.json"}
	case "make", "gmake":
		return []string{"GNUmakefile", "Makefile", "makefile"}
	case "just":
		return []string{"justfile", "Justfile", ".justfile"}
	case "task":
		return []string{"Taskfile.yml", "Taskfile.yaml"}
	}
	return nil
}

// isBasic picks the programs that any version of will do, beside the built-in utilities.
func isBasic(program string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "awk", "cmp", "diff", "gzip", "tar", "nice", "nohup", "timeout", "devctl"}, program)
}

// addCallerVariables adds the variables that a task's script or its tools read,
// whoever sets them.
func (e *evaluation) addCallerVariables(settings map[string]string, environment *Environment) {
	for _, name := range e.node.Requires.Env {
		settings["env "+name] = environment.Pairs.Get(name)
	}
	named := e.mentionsOf(e.node).variables
	for _, name := range slices.Concat(named, strings.Fields(toolchainVariables)) {
		switch name {
		case "PWD", "OLDPWD", "SHLVL", "_", "DEVCTL_FILE", "DEVCTL_ROOT": // the shell's own, or covered already
		default:
			if value, set := environment.Pairs.Lookup(name); set {
				settings["env "+name] = value
			}
		}
	}
}

// programFiles finds the programs and scripts that a task calls, by their names as
// it spells them. One that is missing, or that the task makes, is left out.
func (e *evaluation) programFiles(script *runner.Script) map[string]string {
	mentioned := e.mentionsOf(e.node)
	files := map[string]string{}
	for _, folder := range append(slices.Clip(mentioned.folders), ".") {
		dir := glob.Join(script.Dir, folder)
		for _, program := range mentioned.programs {
			if path, err := shell.LookPath(dir, script.Env, program); err == nil {
				files[program] = path
			}
		}
		for _, name := range mentioned.scripts {
			if path := glob.Join(dir, name); isFile(path) {
				files[name] = path
			}
		}
	}
	if outputs, err := glob.Compile(script.Dir, script.Outputs); err == nil && len(script.Outputs) > 0 {
		maps.DeleteFunc(files, func(_, path string) bool { return outputs.Match(path) })
	}
	return files
}

// CalledFiles lists the files that a task's fingerprint covers though they need not be
// sources: the programs and scripts that it calls, and the imported files that hold its commands.
func (r *Resolver) CalledFiles(target Target, script *runner.Script) []string {
	e := r.begin(context.Background(), Preview, target)
	return append(slices.Collect(maps.Values(e.programFiles(script))), e.scope.AbsAll(config.Keys(e.node.Imported))...)
}

// addPrograms adds the content of the programs that a task calls.
func (e *evaluation) addPrograms(settings map[string]string, script *runner.Script) {
	files := e.programFiles(script)
	for _, name := range config.Keys(files) {
		settings["program "+filepath.Base(name)] += e.ProgramDigest(files[name])
	}
}

// maxScriptSize bounds the files that UsesDataDir reads.
const maxScriptSize = 1 << 20

// UsesDataDir reports whether a task's config, or a script in the checkout that it
// calls, mentions the stack's data folder, or it has such data in an engine. Its result is then the stack's own.
func (r *Resolver) UsesDataDir(name string) bool {
	const variable = "DEVCTL_DATA_DIR"
	task := r.config.Tasks[name]
	if task.Builds != nil {
		return task.Builds.Build.VariesByStack()
	} else if mountsVolume(task) {
		return true
	}
	settings, _ := r.begin(context.Background(), symbolic, Target{Name: name}).describe() // Check reports a fault
	texts := slices.Collect(maps.Values(settings))
	for _, pattern := range slices.Concat(task.Sources, task.Outputs) {
		texts = append(texts, pattern.Raw)
	}
	mentioned := r.mentionsOf(&task.Node)
	for _, file := range slices.Concat(mentioned.programs, mentioned.scripts) {
		path := glob.Join(task.WorkDir(), file)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= maxScriptSize {
			content, _ := os.ReadFile(path) // one that can't be read can't be run
			texts = append(texts, string(content))
		}
	}
	return slices.ContainsFunc(texts, func(text string) bool {
		return strings.Contains(text, variable) || strings.Contains(text, "${instance.data_dir}")
	})
}
