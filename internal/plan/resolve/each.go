package resolve

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"devctl/internal/config"
	"devctl/sys/glob"
)

// Files lists the files of a task that has `each`. One that the task makes from
// another doesn't count, or app.min.js would go on to give app.min.min.js.
func (r *Resolver) Files(target Target) ([]string, error) {
	task := r.config.Tasks[target.Name]
	files, _, err := glob.Files(task.WorkDir(), []string{task.Each})
	if err != nil || len(task.Outputs) == 0 {
		return files, err
	}
	e := r.begin(context.Background(), Preview, target)
	_, _ = e.environment(nil) // only what the outputs use matters yet
	outputs, generated := make(map[string][]string, len(files)), map[string]bool{}
	for _, file := range files {
		e.target.File = file
		if outputs[file], err = e.globs(task.Outputs); err != nil {
			return files, nil //nolint:nilerr // as with $DEVCTL_FILE; each file's own turn reports a real fault
		}
		for _, output := range outputs[file] {
			if output = path.Clean(output); output != glob.Escape(file) {
				generated[output] = true
			}
		}
	}
	files = slices.DeleteFunc(files, func(file string) bool { return generated[glob.Escape(file)] })
	if !task.Cache && !slices.ContainsFunc(task.Outputs, variesByFile) {
		return files, nil // they share a folder on purpose, and take turns at it
	}
	makers := make(map[string]string, len(files))
	for _, file := range files {
		all := strings.Join(outputs[file], ", ")
		if first, taken := makers[all]; taken {
			return nil, fmt.Errorf("%s and %s would both write %s; put ${each.path} or ${each.dir} in its outputs", first, file, all)
		}
		makers[all] = file
	}
	return files, nil
}

func variesByFile(pattern config.Template) bool {
	for ref := range pattern.Refs() {
		if ref.Kind == config.EachRef {
			return true
		}
	}
	return false
}
