package imports

import (
	"cmp"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

func (im *importer) taskfile(names []string) error {
	f := im.newTaskFile()
	var err error
	if f.recipes, err = f.tasksOf(names[:1]); err != nil {
		return err
	}
	// Without --exit-code, every failure is 201.
	f.delegate("task", "--exit-code", "--taskfile", path.Base(names[0]))
	return nil
}

// tasksOf lists the tasks of the last of some Taskfiles, each of which includes the next.
func (f *taskFile) tasksOf(chain []string) (recipes []*recipe, err error) {
	name := chain[len(chain)-1]
	text, err := f.load(name)
	if err != nil {
		return nil, err
	}
	file, err := parseYAML(name, []byte(text), "a Taskfile must be a mapping, with a key called tasks")
	if err != nil {
		return nil, err
	}
	tasks := file.get("tasks")
	if tasks != nil && !tasks.is(mapping) && !tasks.is(null) {
		return nil, tasks.problem("tasks must be a mapping of names to tasks")
	}
	for _, task := range tasks.each() {
		switch {
		case task.get("internal").String() == "true":
		case strings.Contains(task.key, "*") || strings.Contains(task.key, "=") || strings.IndexAny(task.key+"-", "-") == 0:
			f.note(task.origin, "%s has no task; to run it, write a task whose command calls Task", task.key)
		default:
			recipes = append(recipes, taskRecipe(task))
		}
	}
	for _, include := range file.get("includes").each() {
		included, err := f.includedTasks(chain, include)
		if err != nil {
			return nil, err
		}
		recipes = append(recipes, included...)
	}
	return recipes, nil
}

func taskRecipe(task *value) *recipe {
	r := &recipe{
		at: task.origin, name: task.key, description: cmp.Or(task.get("desc").String(), task.get("summary").String()),
		aliases: task.get("aliases").texts(), interactive: task.get("interactive").String() == "true" || task.get("prompt") != nil,
	}
	commands := cmp.Or(task.get("cmds"), task.get("cmd"), task)
	r.body = strings.Join(commands.texts(), "\n")
	// Task checks that these are set, since a variable or the environment may do so.
	for _, required := range task.get("requires", "vars").each() {
		r.addParam(param{name: required.text + required.get("name").String(), choices: required.get("enum").texts()})
	}
	for _, variable := range task.get("vars").each() {
		words := strings.FieldsFunc(variable.text, func(r rune) bool { return r != '.' && !isNameRune(r) })
		if slices.Contains(words, "default") && slices.Contains(words, "."+variable.key) {
			r.addParam(param{name: variable.key})
		}
	}
	return r
}

func (r *recipe) addParam(p param) {
	if isVariable(p.name) && !slices.ContainsFunc(r.params, func(old param) bool { return old.name == p.name }) {
		r.params = append(r.params, p)
	}
}

func (f *taskFile) includedTasks(chain []string, include *value) ([]*recipe, error) {
	if include.get("internal").String() == "true" {
		return nil, nil
	}
	given, dir := include.text+include.get("taskfile").String(), path.Dir(chain[len(chain)-1])
	root, _ := filepath.Rel(f.path(dir), f.path(path.Dir(chain[0])))
	given = strings.NewReplacer("{{OS}}", runtime.GOOS, "{{ARCH}}", runtime.GOARCH, "{{.TASKFILE_DIR}}", ".", "{{.ROOT_DIR}}", filepath.ToSlash(root)).
		Replace(strings.NewReplacer("{{ ", "{{", " }}", "}}").Replace(given))
	if strings.Contains(given, "{{") || strings.Contains(given, "://") {
		f.note(include.origin, "the tasks of %s are left out: only Task can find its file", include.key)
		return nil, nil
	}
	file := f.firstFile(dir, given)
	if file == "" {
		file = f.firstFile(beside(dir, given), taskfileNames()...)
	}
	switch {
	case file == "" && include.get("optional").String() != "true":
		f.note(include.origin, "the tasks of %s are left out: there is no %s", include.key, given)
		return nil, nil
	case file == "":
		return nil, nil
	case slices.Contains(chain, file) || len(chain) > maxNesting:
		return nil, include.problem("%s includes itself, or includes are nested more than %d deep", file, maxNesting)
	}
	recipes, err := f.tasksOf(append(slices.Clip(chain), file))
	excluded := include.get("excludes").texts()
	recipes = slices.DeleteFunc(recipes, func(r *recipe) bool { return slices.Contains(excluded, r.name) })
	if include.get("flatten").String() != "true" {
		for _, r := range recipes {
			r.nest(include.key, include.get("aliases").texts())
		}
	}
	return recipes, err
}

// nest puts a recipe in a namespace, which may have other names.
func (r *recipe) nest(namespace string, others []string) {
	var aliases []string
	for _, alias := range r.aliases {
		aliases = append(aliases, namespace+":"+alias)
	}
	for _, other := range others {
		aliases = append(aliases, other+":"+r.name)
	}
	if r.name == "default" {
		aliases = append(aliases, namespace)
	}
	r.name, r.aliases = namespace+":"+r.name, aliases
}
