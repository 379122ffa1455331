package imports

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"devctl/internal/config"
)

// A kind is the table that a node goes in.
type kind string

const (
	task    kind = "tasks"
	service kind = "services"
)

// A document is a config on its way to being text.
type document struct {
	nodes  []*node
	taken  map[string]bool
	ports  map[int]bool // the fixed ones that services have
	footer string
}

// A node is a task or a service.
type node struct {
	kind     kind
	name     string
	at       origin
	comment  string
	needs    []need
	entries  []*entry
	profiles []string // it is in these alone; with none, in all
}

// A need is a dependency.
type need struct {
	node      *node
	condition string
	noRestart bool
}

// An entry is one line of a node's table, both halves in TOML.
type entry struct{ key, value string }

func (n *node) set(key, value string) {
	if old := n.entry(key); old != nil {
		old.value = value
	} else {
		n.entries = append(n.entries, &entry{key, value})
	}
}

func (n *node) entry(key string) *entry {
	if i := slices.IndexFunc(n.entries, func(e *entry) bool { return e.key == key }); i >= 0 {
		return n.entries[i]
	}
	return nil
}

func (n *node) unset(key string) {
	if key == "dependencies" {
		n.needs = nil
	}
	n.entries = slices.DeleteFunc(n.entries, func(e *entry) bool { return e.key == key })
}

func (d *document) define(kind kind, wanted string, at origin) *node {
	punctuation := "-"
	if kind == task {
		punctuation = "-.:/"
	}
	if d.taken == nil {
		d.taken = map[string]bool{}
	}
	n := &node{kind: kind, name: unique(validName(wanted, punctuation), d.taken), at: at}
	d.nodes = append(d.nodes, n)
	return n
}

func validName(wanted, punctuation string) string {
	name := []rune(strings.TrimLeft(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || strings.ContainsRune(punctuation, r) {
			return r
		}
		return '-'
	}, wanted), punctuation))
	for len(string(name)) > 100 {
		name = name[:min(100, len(name)-1)]
	}
	return cmp.Or(string(name), "unnamed")
}

// unique numbers a name until it is not among those taken, and takes it.
func unique(base string, taken map[string]bool) string {
	name := base
	for i := 2; taken[name]; i++ {
		name = base + "-" + strconv.Itoa(i)
	}
	taken[name] = true
	return name
}

// claimPort reports whether a fixed port was still free to give to a service.
func (d *document) claimPort(port int) bool {
	if d.ports == nil {
		d.ports = map[int]bool{}
	}
	free := !d.ports[port]
	d.ports[port] = true
	return free
}

func (d *document) names(kind kind) []string {
	names := []string{}
	for _, n := range d.nodes {
		if n.kind == kind {
			names = append(names, n.name)
		}
	}
	return names
}

// An owner is what a line of the text came from. With no entry it is the node's header.
type owner struct {
	node  *node
	entry *entry
}

func (d *document) render(sources []string, notes []Note) (string, map[int]owner) {
	lines, owners := []string{"# `devctl` lists what is here, `devctl up` starts the services and `devctl run TASK` runs a task."}, map[int]owner{}
	if len(sources) > 0 {
		lines = append(lines, "# Made by `devctl init` from "+printable(strings.Join(sources, ", "))+".")
	}
	profiles := d.profileLines()
	if len(profiles) > 0 {
		lines = append(lines, "", `default_profile = "default"`)
	}
	for _, n := range d.nodes {
		if lines = append(lines, ""); n.comment != "" {
			lines = append(lines, "# "+n.comment)
		}
		lines = append(lines, "["+string(n.kind)+"."+key(n.name)+"]")
		owners[len(lines)] = owner{node: n}
		for _, e := range append(n.dependencies(), n.entries...) {
			lines = append(lines, e.key+" = "+e.value)
			owners[len(lines)] = owner{n, e}
		}
	}
	if lines = append(lines, profiles...); d.footer != "" {
		lines = append(lines, "", strings.TrimSpace(d.footer))
	}
	if len(notes) > 0 {
		lines = append(lines, "", "# Left out or changed:")
	}
	for _, note := range notes {
		lines = append(lines, "#   "+printable(note.String()))
	}
	return strings.Join(lines, "\n") + "\n", owners
}

func (n *node) dependencies() []*entry {
	if len(n.needs) == 0 {
		return nil
	}
	var items []string
	for _, need := range n.needs {
		item, options := quote(need.node.name), ""
		if need.condition != "" {
			options += ", condition = " + quote(need.condition)
		}
		if need.noRestart {
			options += ", restart = false"
		}
		if options != "" {
			item = "{ name = " + item + options + " }"
		}
		items = append(items, item)
	}
	return []*entry{{"dependencies", "[" + strings.Join(items, ", ") + "]"}}
}

// profileLines gives each profile its own services, those that are in no profile,
// and all that these need. The profile "default" has none of its own.
func (d *document) profileLines() (lines []string) {
	names := map[string]bool{}
	for _, n := range d.nodes {
		for _, name := range n.profiles {
			names[name], names["default"] = true, true
		}
	}
	for _, name := range config.Keys(names) {
		reached := map[*node]bool{}
		for _, n := range d.nodes {
			if slices.Contains(n.profiles, name) || len(n.profiles) == 0 && n.kind == service {
				n.reach(reached)
			}
		}
		var members []string
		for _, n := range d.nodes {
			if reached[n] && n.kind == service {
				members = append(members, n.name)
			}
		}
		lines = append(lines, "", "[profiles."+key(name)+"]", "services = "+array(members))
	}
	return lines
}

func (n *node) reach(reached map[*node]bool) {
	if !reached[n] {
		reached[n] = true
		for _, need := range n.needs {
			need.node.reach(reached)
		}
	}
}
