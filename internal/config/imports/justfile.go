package imports

import (
	"cmp"
	"path"
	"runtime"
	"slices"
	"strings"
)

// maxNesting bounds modules and included Taskfiles.
const maxNesting = 16

// A justModule is a justfile with those that it imports.
type justModule struct {
	*taskFile
	path    []string // the names of the modules that lead to it
	hidden  bool
	parsed  map[string]bool
	byName  map[string]*recipe
	aliases [][2]string // each with what it stands for
}

func (im *importer) justfile(names []string) error {
	f := im.newTaskFile()
	if err := (&justModule{taskFile: f}).readAll(names[0]); err != nil {
		return err
	}
	f.delegate("just", "--justfile", path.Base(names[0]))
	return nil
}

func (m *justModule) readAll(name string) error {
	m.parsed, m.byName = map[string]bool{}, map[string]*recipe{}
	err := m.parse(name)
	for _, alias := range m.aliases {
		if r := m.byName[alias[1]]; r != nil {
			r.aliases = append(r.aliases, m.qualify(alias[0], ":"))
		}
	}
	return err
}

func (m *justModule) qualify(name, separator string) string {
	return strings.Join(append(slices.Clip(m.path), name), separator)
}

func (m *justModule) parse(name string) error {
	if m.parsed[name] {
		return nil
	}
	m.parsed[name] = true
	text, err := m.load(name)
	if err != nil {
		return err
	}
	items, err := scanJustfile(name, text)
	if err != nil {
		return err
	}
	for _, item := range items {
		if err := m.item(item); err != nil {
			return err
		}
	}
	return nil
}

func (m *justModule) item(item justItem) error {
	tokens := item.tokens
	assigns := slices.Index(tokens, ":=")
	switch {
	case assigns == 2 && tokens[0] == "alias" && len(tokens) == 4:
		m.aliases = append(m.aliases, [2]string{tokens[1], tokens[3]})
	case assigns >= 0: // a variable or a setting
	case slices.Contains(tokens, ":"):
		m.recipe(item)
	case tokens[0] == "import":
		file, _ := justString(tokens[len(tokens)-1])
		if file = beside(path.Dir(item.at.file), file); m.isFile(file) {
			return m.parse(file)
		} else if !slices.Contains(tokens, "?") {
			m.note(item.at, "the recipes of this import are left out: there is no %s", file)
		}
	case tokens[0] == "mod" && len(tokens) > 1:
		return m.module(item)
	}
	return nil
}

func (m *justModule) module(item justItem) error {
	words := slices.DeleteFunc(slices.Clone(item.tokens[1:]), func(token string) bool { return token == "?" })
	if len(words) == 0 {
		return nil
	}
	name, folder := words[0], words[0]
	candidates := []string{name + ".just"}
	if given, ok := justString(words[len(words)-1]); ok {
		candidates, folder = []string{given}, given
	}
	for _, base := range []string{"mod.just", "justfile", "Justfile", ".justfile"} {
		candidates = append(candidates, path.Join(folder, base))
	}
	file := m.firstFile(path.Dir(item.at.file), candidates...)
	switch {
	case file == "" && !slices.Contains(item.tokens, "?"):
		m.note(item.at, "the recipes of %s are left out: its file is missing", name)
	case len(m.path) == maxNesting:
		return item.at.problem("modules are nested more than %d deep; does one contain itself?", maxNesting)
	case file != "":
		inner := &justModule{taskFile: m.taskFile, path: append(slices.Clip(m.path), name), hidden: m.hidden || item.has("private")}
		return inner.readAll(file)
	}
	return nil
}

func (m *justModule) recipe(item justItem) {
	tokens := item.tokens[:slices.Index(item.tokens, ":")]
	if len(tokens) > 0 && tokens[0] == "@" {
		tokens = tokens[1:]
	}
	if len(tokens) == 0 || !isJustName(tokens[0]) {
		return
	}
	name := tokens[0]
	r := &recipe{
		at: item.at, name: m.qualify(name, ":"), target: m.qualify(name, "::"), description: item.comment, body: item.body,
		params: item.params(tokens[1:]), platforms: item.platforms(),
		hidden: m.hidden || name[0] == '_' || item.has("private"), interactive: item.has("confirm"),
	}
	for _, attribute := range item.attributes {
		if attribute[0] == "doc" {
			r.description, _ = justString(attribute[len(attribute)-1])
		}
	}
	old := m.byName[name]
	if old == nil {
		m.byName[name], m.recipes = r, append(m.recipes, r)
		return
	}
	// There is one for each system, or this one overrides an import's.
	var platforms []string
	if len(old.platforms) > 0 && len(r.platforms) > 0 {
		platforms = slices.Compact(slices.Sorted(slices.Values(slices.Concat(old.platforms, r.platforms))))
	}
	if len(r.platforms) == 0 || slices.Contains(r.platforms, runtime.GOOS) {
		*old = *r
	}
	old.platforms = platforms
}

func (item justItem) has(name string) bool {
	return slices.ContainsFunc(item.attributes, func(attribute []string) bool { return attribute[0] == name })
}

func (item justItem) platforms() (platforms []string) {
	for _, system := range [][2]string{{"darwin", "macos"}, {"linux", "linux"}, {"windows", "windows"}} {
		if item.has(system[1]) || item.has("unix") && system[0] != "windows" {
			platforms = append(platforms, system[0])
		}
	}
	return platforms
}

// params reads a recipe's parameters, such as: target $mode="dev" port=(base + 1) *flags.
func (item justItem) params(tokens []string) (params []param) {
	for variadic := ""; len(tokens) > 0; {
		token := tokens[0]
		tokens = tokens[1:]
		if !isJustName(token) {
			variadic = cmp.Or(strings.Trim(token, "$"), variadic)
			continue
		}
		p := param{name: strings.ReplaceAll(token, "-", "_"), positional: true, required: variadic != "*"}
		if len(tokens) > 1 && tokens[0] == "=" {
			length := valueLength(tokens[1:])
			// With a $, devctl would take it for more than text.
			if text, plain := justString(tokens[1]); plain && length == 1 && !strings.Contains(text, "$") {
				p.fallback = text
			} else {
				p.computed = true
			}
			p.required, tokens = false, tokens[1+length:]
		}
		if !item.isOption(token) {
			params = append(params, p)
		}
	}
	return params
}

// isOption reports whether a parameter is given as --name, and so among the arguments.
func (item justItem) isOption(name string) bool {
	return slices.ContainsFunc(item.attributes, func(attribute []string) bool {
		if attribute[0] != "arg" || len(attribute) < 2 {
			return false
		}
		subject, _ := justString(attribute[1])
		return subject == name && (slices.Contains(attribute, "long") || slices.Contains(attribute, "short"))
	})
}

// valueLength counts the tokens of the default that some start with.
func valueLength(tokens []string) int {
	depth := 0
	for i, token := range tokens {
		depth += nesting(token)
		calls := isJustName(token) && i+1 < len(tokens) && tokens[i+1] == "("
		if depth <= 0 && !calls {
			return i + 1
		}
	}
	return len(tokens)
}
