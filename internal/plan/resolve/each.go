package resolve

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"devctl/internal/config"
	"devctl/runner"
	"devctl/sys/glob"
)

// Files lists the files of a task that has `each`.
func (r *Resolver) Files(target Target) (runner.Files, error) {
	names, err := r.fileNames(target)
	files, task := runner.Files{Names: names}, r.config.Tasks[target.Name]
	if err != nil || len(task.Dependencies) == 0 || strings.HasSuffix(task.Each, "/") || strings.Contains(task.Dir, "${each.") {
		return files, err
	}
	files.Own = make(map[string]bool, len(names))
	dir, _ := r.WorkDir(context.Background(), target) // listing its files has not failed
	e := r.forPatterns(target)
	perFile := slices.DeleteFunc(slices.Clone(task.Sources), func(pattern config.Template) bool { return !variesByFile(pattern) })
	if slices.ContainsFunc(task.Sources, func(pattern config.Template) bool { return strings.HasPrefix(pattern.Raw, "!") }) {
		perFile = nil // one that is named may be no source after all
	}
	for _, name := range names {
		files.Own[glob.Join(dir, name)] = true
		if len(perFile) == 0 {
			continue
		}
		e.target.File = name
		patterns, _ := e.globs(perFile) // the file's own turn reports a fault
		if sources, err := glob.Compile(dir, patterns); err == nil {
			for _, path := range sources.Bases() {
				files.Own[path] = true
			}
		}
	}
	return files, nil
}

// fileNames leaves out a file that the task makes from another, or app.min.js
// would go on to give app.min.min.js.
func (r *Resolver) fileNames(target Target) ([]string, error) {
	task := r.config.Tasks[target.Name]
	files, err := r.matchesOfEach(task, target)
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
			output = path.Clean(output)
			if output != glob.Escape(file) {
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
			return nil, e.mask(fmt.Errorf("%s and %s would both write %s; put ${each.path} or ${each.dir} in its outputs", first, file, all))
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
