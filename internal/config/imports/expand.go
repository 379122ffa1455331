package imports

import (
	"fmt"
	"slices"
	"strings"
)

// A Flaw is what the config's own rules find wrong with a line of a text.
type Flaw struct {
	Line int
	Text string
}

// An Expansion is imported files, written out as a config of their own.
type Expansion struct {
	Text    string
	Sources []string // the files that were read
	From    string   // those, fit for a comment
	Notes   []Note
}

// Expand is Read for a text that is to be saved. Each key or node that check
// refuses is taken out, with a note, so the text always validates.
func Expand(request Request, check func(text string) []Flaw) (*Expansion, error) {
	request.saved = true
	im, err := gather(request)
	if err != nil {
		return nil, err
	}
	if im.workspace != nil {
		im.header = []string{"", "# The workspace's packages are read afresh each time.", "imports = " + array([]string{ManifestName})}
	}
	if err := im.dropInvalid(check); err != nil {
		return nil, err
	}
	text, _ := im.render()
	notes := im.sortedNotes()
	var footer strings.Builder
	if len(notes) > 0 {
		footer.WriteString("\n# Left out or changed:\n")
	}
	for _, note := range notes {
		footer.WriteString("#   " + printable(note.String()) + "\n")
	}
	return &Expansion{Text: text + footer.String(), Sources: im.sources, From: printable(strings.Join(im.sources, ", ")), Notes: notes}, nil
}

func (im *importer) dropInvalid(check func(text string) []Flaw) error {
	for {
		text, owners := im.render()
		flaws, progress := check(text), false
		for _, flaw := range flaws {
			if flaw.Line < 1 || flaw.Line > len(owners) || !slices.Contains(im.nodes, owners[flaw.Line-1].node) {
				continue
			}
			n, key := owners[flaw.Line-1].node, owners[flaw.Line-1].key
			progress = true
			if key == "" || key == "command" || key == "container.image" {
				im.note(n.at, "%s is left out: %s", n.name, flaw.Text)
				im.remove(n)
			} else {
				im.note(n.at, "%s of %s is left out: %s", key, n.name, flaw.Text)
				n.unset(key)
			}
		}
		if len(flaws) == 0 {
			return nil
		} else if !progress {
			return fmt.Errorf("cannot make a valid config of these files: %s", flaws[0].Text)
		}
	}
}

func (im *importer) remove(gone *node) {
	im.nodes = slices.DeleteFunc(im.nodes, func(n *node) bool { return n == gone })
	for _, n := range im.nodes {
		if i := slices.IndexFunc(n.needs, func(d need) bool { return d.node == gone }); i >= 0 {
			im.note(n.at, "%s doesn't wait for %s, which is left out", n.name, gone.name)
			n.needs = slices.Delete(n.needs, i, i+1)
		}
	}
}
