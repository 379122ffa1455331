package imports

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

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

// assignNames settles clashes. The file that is listed first keeps the bare name,
// and each of those that clash can be named with its file's prefix.
func (im *importer) assignNames() {
	slices.SortStableFunc(im.nodes, func(a, b *node) int { return a.rank - b.rank })
	own, taken, wanted := im.request.Own, im.workspace.names(), map[string]int{}
	for _, n := range im.nodes {
		wanted[n.name]++
	}
	free := func(name string, kind Kind) bool { return !taken[name] && (own[name] == "" || own[name] == kind) }
	addAlias := func(n *node, alias string) {
		if !taken[alias] && own[alias] == "" {
			taken[alias], n.aliases = true, append(n.aliases, alias)
		}
	}
	for _, n := range im.nodes {
		switch bare, prefixed := n.name, n.prefix+":"+n.name; {
		case own[prefixed] == n.kind && !taken[prefixed]: // the TOML adds to it by that name
			n.name = unique(prefixed, taken)
			addAlias(n, bare)
		case free(bare, n.kind):
			taken[bare] = true
			if wanted[bare] > 1 {
				n.otherNames = append(n.otherNames, prefixed)
			}
		default:
			taken[prefixed] = !free(prefixed, n.kind)
			n.name = unique(prefixed, taken)
		}
	}
	for _, n := range im.nodes {
		for _, name := range n.otherNames {
			addAlias(n, validName(name, taskPunctuation))
		}
	}
}
