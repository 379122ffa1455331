package imports

import (
	"slices"
	"strings"
)

// A Kind is the table that a definition goes in.
type Kind string

// The kinds.
const (
	Task    Kind = "tasks"
	Service Kind = "services"
	Other   Kind = "other" // a recipe or an alias
)

const taskPunctuation = "-.:/"

// A document is a config on its way to being text.
type document struct {
	header []string
	nodes  []*node
	ports  map[int]bool // the fixed ones that services have
}

// A node is a task or a service.
type node struct {
	kind       Kind
	name       string
	otherNames []string // it gets as aliases those that are free
	aliases    []string
	prefix     string // for a name that clashes
	rank       int    // of its file, among the imports
	at         origin
	from       origin // of the entries that are set next
	comment    string
	needs      []need
	entries    []*entry
	profiles   []string          // it is in these alone; with none, in all
	hidden     map[string]string // as in Result
	blocks     []Block

	isContainer, callsTool bool // as in Result
}

// A need is a dependency.
type need struct {
	node      *node
	name      string // if it is not a node of this document
	condition string
	noRestart bool
}

// An entry is one line of a node's table, both halves in TOML.
type entry struct {
	key, value string
	at         origin
}

func (n *node) set(key, value string) {
	if old := n.entry(key); old != nil {
		old.value = value
	} else {
		n.entries = append(n.entries, &entry{key, value, n.from})
	}
}

func (n *node) entry(key string) *entry {
	if i := slices.IndexFunc(n.entries, func(e *entry) bool { return e.key == key }); i >= 0 {
		return n.entries[i]
	}
	return nil
}

func (n *node) unset(key string) {
	switch key {
	case "dependencies":
		n.needs = nil
	case "aliases":
		n.aliases = nil
	}
	n.entries = slices.DeleteFunc(n.entries, func(e *entry) bool { return e.key == key })
}

func (d *document) define(kind Kind, wanted string, at origin) *node {
	punctuation := "-"
	if kind == Task {
		punctuation = taskPunctuation
	}
	n := &node{kind: kind, name: validName(wanted, punctuation), at: at, from: at}
	d.nodes = append(d.nodes, n)
	return n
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

// An owner is what a line of the text came from, if anything. With no key it is the node's header.
type owner struct {
	node *node
	key  string
	at   origin
}

// render gives the text, and the owner of each line.
func (d *document) render() (string, []owner) {
	var text strings.Builder
	var owners []owner
	write := func(from owner, lines ...string) {
		for _, line := range lines {
			text.WriteString(line + "\n")
			owners = append(owners, from)
		}
	}
	write(owner{}, d.header...)
	profiles := d.profileLines()
	if len(profiles) > 0 {
		write(owner{}, "", `default_profile = "default"`)
	}
	for _, n := range d.nodes {
		write(owner{}, "")
		if n.comment != "" {
			write(owner{}, "# "+n.comment)
		}
		write(owner{node: n, at: n.at}, "["+string(n.kind)+"."+key(n.name)+"]")
		if len(n.aliases) > 0 {
			write(owner{n, "aliases", n.at}, "aliases = "+array(n.aliases))
		}
		for _, e := range append(n.dependencies(), n.entries...) {
			write(owner{n, e.key, e.at}, e.key+" = "+e.value)
		}
	}
	write(owner{}, profiles...)
	return text.String(), owners
}

func (n *node) dependencies() []*entry {
	if len(n.needs) == 0 {
		return nil
	}
	var items []string
	for _, need := range n.needs {
		if need.node != nil {
			need.name = need.node.name
		}
		item, options := quote(need.name), ""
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
	return []*entry{{"dependencies", "[" + strings.Join(items, ", ") + "]", n.at}}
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
	for _, name := range sortedKeys(names) {
		reached := map[*node]bool{}
		for _, n := range d.nodes {
			if slices.Contains(n.profiles, name) || len(n.profiles) == 0 && n.kind == Service {
				n.reach(reached)
			}
		}
		// A Compose job runs with its profile, though what waits for it is in another.
		var members, jobs []string
		for _, n := range d.nodes {
			if n.isJob() && !reached[n] && (slices.Contains(n.profiles, name) || len(n.profiles) == 0) {
				jobs = append(jobs, n.name)
				n.reach(reached)
			}
		}
		for _, n := range d.nodes {
			if reached[n] && n.kind == Service {
				members = append(members, n.name)
			}
		}
		lines = append(lines, "", "[profiles."+key(name)+"]", "services = "+array(members))
		if len(jobs) > 0 {
			lines = append(lines, "tasks = "+array(jobs))
		}
	}
	return lines
}

func (n *node) isJob() bool { return n.kind == Task && n.isContainer }

func (n *node) reaches(goal *node) bool {
	reached := map[*node]bool{}
	n.reach(reached)
	return reached[goal]
}

func (n *node) reach(reached map[*node]bool) {
	if !reached[n] {
		reached[n] = true
		for _, need := range n.needs {
			if need.node != nil {
				need.node.reach(reached)
			}
		}
	}
}
