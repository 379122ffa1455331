package imports

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// A makefile is what reading alone can tell of one: both sides of each conditional
// count, and a name that needs a function or the environment is passed over.
type makefile struct {
	*taskFile
	dir       string // where make runs, and so where its includes start
	variables makeVariables
	targets   map[string]*recipe
	phony     map[string]bool
	help      map[string]string // from comments that name their target

	lead    string    // what a recipe's lines start with
	current []*recipe // the rule whose recipe is being read
	comment []string  // the lines of comment above the next rule
	defines int       // how many define blocks are open
}

func (im *importer) makefile(names []string) error {
	m := &makefile{
		taskFile: im.newTaskFile(), dir: path.Dir(names[0]), lead: "\t",
		variables: makeVariables{}, targets: map[string]*recipe{}, phony: map[string]bool{}, help: map[string]string{},
	}
	if err := m.parse(names[0]); err != nil {
		return err
	}
	for _, r := range m.recipes {
		r.description = cmp.Or(m.help[r.name], r.description)
		isFile := !m.phony[r.name] && r.description == "" && strings.ContainsAny(r.name, "./")
		r.hidden = isFile || r.name[0] == '_'
		r.params = m.variables.optional(r.body)
	}
	// Two makes at once would both build a prerequisite that they share.
	for _, n := range m.delegate("make", "-f", path.Base(names[0])) {
		n.set("locks", array([]string{"./" + names[0]}))
	}
	return nil
}

func (m *makefile) parse(name string) error {
	text, err := m.load(name)
	if err != nil {
		return err
	}
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		at, first := origin{file: name, line: i + 1}, i
		for i+1 < len(lines) && isContinued(lines[i]) {
			lines[i] = strings.TrimSuffix(lines[i], `\`)
			i++
		}
		if err := m.line(at, strings.Join(lines[first:i+1], " ")); err != nil {
			return err
		}
	}
	m.current, m.comment = nil, nil
	return nil
}

func isContinued(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }

func (m *makefile) line(at origin, line string) error {
	if body, found := strings.CutPrefix(line, m.lead); found && m.current != nil && m.defines == 0 {
		m.addToRecipe(body)
		return nil
	}
	code, comment := splitMakeComment(line)
	code = strings.TrimSpace(code)
	word, rest := firstWord(code)
	for slices.Contains([]string{"export", "override", "private"}, word) && rest != "" && !strings.ContainsAny(rest[:1], ":=?+") {
		code = rest
		word, rest = firstWord(code)
	}
	if strings.IndexAny(rest, ":=") == 0 {
		word = "" // a target or variable that is called like a directive
	}
	switch {
	case word == "define":
		m.defines++
	case m.defines > 0:
		if word == "endef" {
			m.defines--
		}
	case code == "":
		m.addComment(comment)
	case slices.Contains([]string{"ifeq", "ifneq", "ifdef", "ifndef", "else", "endif", "vpath"}, word):
	case word == "include" || word == "-include" || word == "sinclude":
		return m.include(rest)
	default:
		m.statement(at, code, comment)
	}
	return nil
}

func firstWord(text string) (word, rest string) {
	end := strings.IndexAny(text, " \t(")
	if end < 0 {
		return text, ""
	}
	return text[:end], strings.TrimSpace(text[end:])
}

// splitMakeComment cuts a line before its comment's #.
func splitMakeComment(line string) (code, comment string) {
	if at := indexOutside(line, "#"); at >= 0 {
		return line[:at], line[at:]
	}
	return line, ""
}

// maxRecipeSize bounds what is kept of a recipe, which many targets may share.
const maxRecipeSize = 4096

func (m *makefile) addToRecipe(line string) {
	for _, r := range m.current[:min(len(m.current), 100)] {
		if len(r.body) < maxRecipeSize {
			r.body += line + "\n"
		}
	}
	m.comment = nil
}

// addComment takes a line with no code. "## name: text" describes that target, wherever it stands.
func (m *makefile) addComment(comment string) {
	text := strings.TrimSpace(strings.TrimLeft(comment, "#"))
	name, help, named := strings.Cut(text, ": ")
	switch {
	case comment == "" || strings.HasPrefix(comment, "##@"): // the latter is a heading
		m.comment = nil
	case named && strings.HasPrefix(comment, "## ") && !strings.Contains(name, " "):
		m.help[name] = strings.TrimSpace(help)
		m.comment = append(m.comment, text)
	case strings.Trim(text, "-=*_~# ") == "" || strings.HasPrefix(text, "--") || strings.HasPrefix(text, "=="): // a ruler
		m.comment = nil
	default:
		m.comment = append(m.comment, text)
	}
}

func (m *makefile) include(list string) error {
	for _, word := range m.variables.words(strings.NewReplacer("$(wildcard ", "$(strip ").Replace(list)) {
		names := []string{beside(m.dir, word)}
		if strings.ContainsAny(word, "*?[") {
			m.watch = append(m.watch, names[0])
			names = m.matching(names[0])
		}
		for _, name := range names {
			// A compiler's .d files name only objects, and there may be thousands.
			if _, seen := m.digests[name]; seen || path.Ext(name) == ".d" || strings.HasPrefix(path.Base(name), ".env") || !m.isFile(name) {
				continue
			}
			if err := m.parse(name); err != nil {
				return err
			}
		}
	}
	return nil
}

// statement takes an assignment or a rule.
func (m *makefile) statement(at origin, code, comment string) {
	split := indexOutside(code, ":=")
	if split < 0 {
		return
	}
	left, right := code[:split], strings.TrimLeft(code[split:], ":")
	if value, assigns := strings.CutPrefix(right, "="); assigns {
		m.assign(left, strings.TrimSpace(value), code[split] == ':')
		return
	}
	prerequisites, inline := right, ""
	if end := indexOutside(right, ";"); end >= 0 {
		prerequisites, inline = right[:end], right[end+1:]
	}
	names := m.variables.words(strings.TrimSuffix(left, "&"))
	if slices.Contains(names, ".PHONY") {
		names = m.variables.words(prerequisites)
		for _, name := range names {
			m.phony[name] = true
		}
		if len(names) == 1 {
			m.setHelp(names, comment)
		}
		return // its comment is for the rule that follows
	}
	m.setHelp(names, comment)
	if indexOutside(prerequisites, "=") < 0 { // else it sets a variable for those targets
		m.rule(at, names)
		m.addToRecipe(inline)
	}
}

func (m *makefile) assign(left, value string, immediate bool) {
	m.current, m.comment = nil, nil
	m.variables.assign(left, value, immediate)
	if strings.TrimSpace(strings.TrimRight(left, "?+")) == ".RECIPEPREFIX" {
		m.lead = cmp.Or(value, "\t")[:1]
	}
}

func (m *makefile) setHelp(names []string, comment string) {
	if _, help, found := strings.Cut(comment, "##"); found {
		for _, name := range names {
			m.help[name] = strings.TrimSpace(strings.TrimLeft(help, "#"))
		}
	}
}

func (m *makefile) rule(at origin, names []string) {
	m.current = []*recipe{}
	for _, name := range names {
		if strings.ContainsAny(name[:1], ".-/") || strings.ContainsAny(name, `%*?[\()`) {
			continue // special, a pattern, or not a word that make's command line takes
		}
		r := m.targets[name]
		if r == nil {
			r = &recipe{at: at, name: name}
			m.targets[name], m.recipes = r, append(m.recipes, r)
		}
		if len(m.comment) > 0 && r.description == "" && !strings.ContainsAny(name, "./") {
			r.description = m.comment[0]
		}
		m.current = append(m.current, r)
	}
}
