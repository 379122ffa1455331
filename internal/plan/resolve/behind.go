package resolve

import (
	"slices"
	"strings"

	"devctl/shell"
)

// filesBehind names the files, relative to dir, that a command may run without spelling
// them out: those of a `python -m`, and those that the scripts of a package.json call.
func filesBehind(command shell.Command, dir string) (files []string) {
	var scripts map[string]string // those not yet followed
	calls := command.Calls()
	direct := len(calls)
	for i := 0; i < len(calls); i++ {
		call := calls[i]
		operands := scriptsOf(call)
		if i >= direct && len(operands) > 0 {
			files = append(files, operands[0])
		} else if i >= direct && strings.Contains(call[0], "/") {
			files = append(files, call[0])
		}
		if len(call) > 2 && call[1] == "-m" && strings.HasPrefix(programName(call[0]), "python") {
			module := strings.ReplaceAll(call[2], ".", "/")
			files = append(files, module+".py", module+"/__main__.py")
		}
		if !slices.Contains(recipeFiles(call[0]), "package.json") {
			continue
		}
		if scripts == nil {
			scripts = readPackageJSON(dir).Scripts
		}
		for _, word := range call[1:] {
			for _, name := range []string{"pre" + word, word, "post" + word} {
				if script := scripts[name]; script != "" {
					delete(scripts, name)
					calls = append(calls, shell.Command{Script: script}.Calls()...)
				}
			}
		}
	}
	return files
}
