package imports

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// A recipe is a target, recipe or task of a file that only its own tool can run.
// What it depends on is left to that tool, which would run it a second time.
type recipe struct {
	at          origin
	name        string
	target      string // as its tool spells it, if that differs
	description string
	aliases     []string
	params      []param
	platforms   []string
	body        string
	hidden      bool
	interactive bool
}

// A param is a value that a recipe is known to take.
type param struct {
	name        string
	fallback    string // its default
	description string
	computed    bool // only the tool knows its default
	choices     []string
	required    bool
	positional  bool
}

// A taskFile is a file with its includes, and the program that runs it.
type taskFile struct {
	*importer
	recipes []*recipe
	digests map[string]string
	usesCwd bool // a recipe may ask where its tool was called
}

func (im *importer) newTaskFile() *taskFile {
	return &taskFile{importer: im, digests: map[string]string{}}
}

// load reads the file or one of its includes. A comment in another encoding is no obstacle.
func (f *taskFile) load(name string) (string, error) {
	text, err := f.readBytes(name)
	f.digests[name] = digest(text)
	for _, word := range []string{"invocation_dir", "no-cd", "USER_WORKING_DIR"} {
		f.usesCwd = f.usesCwd || bytes.Contains(text, []byte(word))
	}
	return strings.ToValidUTF8(string(text), "\ufffd"), err
}

// delegate makes a task of each recipe. argv is the call, less the recipe's name.
func (f *taskFile) delegate(argv ...string) (nodes []*node) {
	for _, r := range f.recipes {
		if callsBack(r.name, r.body) {
			f.note(r.at, "%s has no task: it calls `devctl run %[1]s`", r.name)
			continue
		}
		var n *node
		if r.hidden {
			n = f.define(Task, r.name, r.at)
		} else {
			n = f.add(Task, r.name, r.at)
		}
		n.otherNames, n.hidden, n.callsTool = r.aliases, f.digests, true
		r.describe(n, argv)
		if f.usesCwd && argv[0] != "make" {
			n.set("delegate.from_cwd", "true")
		}
		nodes = append(nodes, n)
	}
	return nodes
}

func (r *recipe) describe(n *node, argv []string) {
	if line, _, _ := strings.Cut(strings.TrimSpace(r.description), "\n"); line != "" {
		n.set("description", quote(printable(line)))
	}
	target := r.target
	if target == "" {
		target = r.name
	}
	n.set("command", array(append(slices.Clip(argv), target)))
	var positional, computed []string
	for _, p := range r.params {
		n.set("params."+key(p.name), p.table())
		if p.positional {
			positional = append(positional, p.name)
		}
		if p.computed {
			computed = append(computed, p.name)
		}
	}
	n.set("delegate.tool", quote(argv[0]))
	if len(positional) > 0 {
		n.set("delegate.positional", array(positional))
	}
	if len(computed) > 0 {
		n.set("delegate.computed", array(computed))
	}
	n.set("requires.commands", array(argv[:1]))
	if len(r.platforms) > 0 {
		n.set("platforms", array(r.platforms))
	}
	if r.hidden {
		n.set("hidden", "true")
	}
	if r.interactive {
		n.set("interactive", "true")
	}
}

func (p param) table() string {
	var pairs []string
	if p.fallback != "" {
		pairs = append(pairs, "default = "+quote(p.fallback))
	}
	if p.description != "" {
		pairs = append(pairs, "description = "+quote(p.description))
	}
	if p.required {
		pairs = append(pairs, "required = true")
	}
	if len(p.choices) > 0 {
		pairs = append(pairs, "choices = "+array(p.choices))
	}
	if len(pairs) == 0 {
		return "{}"
	}
	return table(pairs)
}

// callsBack reports whether a body runs the devctl task of its own name, which
// would never end if that task ran the body.
func callsBack(name, body string) bool {
	if !strings.Contains(body, "devctl") {
		return false
	}
	for line := range strings.Lines(body) {
		words := strings.Fields(strings.TrimLeft(line, " \t@-+"))
		if len(words) > 2 && path.Base(words[0]) == "devctl" && words[1] == "run" && (slices.Contains(words[2:], name) || slices.Contains(words[2:], "$@")) {
			return true
		}
	}
	return false
}

// isVariable reports whether a name could be that of a shell's variable.
func isVariable(name string) bool {
	return name != "" && name[0] > '9' && !strings.ContainsFunc(name, func(r rune) bool { return !isNameRune(r) })
}
