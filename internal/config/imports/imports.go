// Package imports reads other tools' files: Compose files, Procfiles, Makefiles,
// justfiles, Taskfiles and package.json. It runs nothing.
//
// What it finds is given as the text of a devctl.toml, with the place in the
// imported file that each line came from. Package config merges that under the
// folder's own TOML, and `init --expand` saves it, so the two can't differ.
package imports

import (
	"cmp"
	"fmt"
	"path"
	"slices"
)

const (
	maxSourceSize = 1 << 20 // of each file that is imported
	maxItems      = 2000    // in a Procfile, among scripts, or in one YAML list or mapping
	maxFiles      = 500     // that one folder's imports read, with their includes
)

// A Request says what to import.
type Request struct {
	Dir   string
	Files []string // relative to Dir, with slashes; the first has first choice of names
	// ReadFile gives a file as UTF-8 with LF line ends.
	ReadFile   func(path string) ([]byte, error)
	ReadDotenv func(path string) (Dotenv, error)
	// Own is what the folder's TOML defines. An imported task or service merges
	// with one of its own kind and name, and gives way to any other.
	Own map[string]Kind
	// Ports are the fixed ones that the config has so far. Read adds to them.
	Ports map[int]bool
	// Package is set if Dir is a package of a workspace.
	Package *Package
	// Getenv looks up the caller's variables, for a Compose file. Expand doesn't use it.
	Getenv func(name string) (string, bool)
	// Engine pins the containers to one. "": whichever answers.
	Engine string

	saved bool // the text is to be saved, so it must hold no private value
}

// A Dotenv is a dotenv file.
type Dotenv interface {
	Values(lookup func(name string) (string, bool)) (map[string]string, error)
	Own() map[string]string
}

// A Result is what some files define.
type Result struct {
	Text  string
	Lines []Position // where each line of Text came from
	Notes []Note
	// Hidden holds, for each task or service, digests of what decides its result and
	// is not in Text, such as a recipe, by the name of the file.
	Hidden map[string]map[string]string
	// ToolCalls names the tasks and services that call make, just, Task or a package manager.
	ToolCalls map[string]bool
	// Blocks has an entry for each Compose service, with what keeps it from starting.
	Blocks map[string][]Block
	// Secrets are the secret values of variables that Text may hold.
	Secrets []string
	// Watch has globs for the files that were read or looked for.
	Watch []string
	// Translated lists the files of which Text says all that matters.
	Translated []string
	// Workspace is set if a package.json is the root of one.
	Workspace *Workspace
}

// A Position is a place in a file. Line is 0 for the whole file.
type Position struct {
	File         string // relative to the request's Dir
	Line, Column int
}

// An Error is a reason that a file can't be imported.
type Error struct {
	Position
	Cause string
}

func (e Error) Error() string { return fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Cause) }

// A Note tells of something that was left out, or that works differently here.
type Note struct {
	File    string `json:"file"`
	Line    int    `json:"line"` // 0 if it is about the whole file
	Message string `json:"message"`
}

func (n Note) String() string {
	if n.Line == 0 {
		return n.File + ": " + n.Message
	}
	return fmt.Sprintf("%s:%d: %s", n.File, n.Line, n.Message)
}

// An origin is a place in an imported file.
type origin struct {
	file         string
	line, column int
}

func (o origin) position() Position {
	if o.line == 0 {
		return Position{File: o.file}
	}
	return Position{o.file, o.line, max(o.column, 1)}
}

func (o origin) problem(format string, args ...any) error {
	return Error{o.position(), fmt.Sprintf(format, args...)}
}

// An importer gathers what one folder's files define.
type importer struct {
	document
	files
	request    Request
	prefix     string // for the names of the file that is being read
	secrets    []string
	buildsRoot bool // a Compose service is built from the folder itself
	translated []string
	workspace  *Workspace
	notes      []Note
}

// Read imports files. Its error is an Error, or one of the request's ReadDotenv.
func Read(request Request) (*Result, error) {
	im, err := gather(request)
	if err != nil {
		return nil, err
	}
	result := &Result{
		Notes: im.sortedNotes(), Hidden: map[string]map[string]string{},
		ToolCalls: map[string]bool{}, Blocks: map[string][]Block{}, Secrets: slices.Compact(slices.Sorted(slices.Values(im.secrets))),
		Watch: im.watched(), Translated: im.translated, Workspace: im.workspace,
	}
	var owners []owner
	result.Text, owners = im.render()
	for _, owner := range owners {
		result.Lines = append(result.Lines, cmp.Or(owner.at, origin{file: request.Files[0]}).position())
	}
	for _, n := range im.nodes {
		if n.isContainer {
			result.Blocks[n.name] = n.blocks
		}
		if n.callsTool {
			result.ToolCalls[n.name] = true
		}
		if n.hidden != nil {
			result.Hidden[n.name] = n.hidden
		}
	}
	return result, nil
}

func gather(request Request) (*importer, error) {
	im := &importer{request: request, files: files{dir: request.Dir, readFile: request.ReadFile}}
	// In the order of formats, since package.json has a service only if the others have none.
	for _, format := range formats() {
		names := slices.DeleteFunc(slices.Clone(request.Files), func(name string) bool { return !format.matches(path.Base(name)) })
		for i, name := range names {
			if format.overlays && i > 0 {
				break
			}
			before := len(im.nodes)
			im.prefix = format.prefix
			if err := format.read(im, names[i:]); err != nil {
				return nil, err
			}
			im.settle(im.nodes[before:], name)
		}
	}
	im.assignNames()
	for port := range im.ports {
		request.Ports[port] = true
	}
	return im, nil
}

// settle tells one file's nodes where they came from.
func (im *importer) settle(nodes []*node, file string) {
	for _, n := range nodes {
		n.prefix, n.rank = im.prefix, slices.Index(im.request.Files, file)
		if dir := path.Dir(file); dir != "." {
			n.prefix = validName(path.Base(dir), "-")
			n.from = n.at
			n.set("dir", quote(dir))
		}
	}
}

func (im *importer) note(at origin, format string, args ...any) {
	im.notes = append(im.notes, Note{at.file, at.line, printable(fmt.Sprintf(format, args...))})
}

func (im *importer) sortedNotes() []Note {
	slices.SortStableFunc(im.notes, func(a, b Note) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	return slices.Compact(im.notes)
}

// first returns the first of some files that exists, and notes the others.
func (im *importer) first(names ...string) string {
	found := slices.DeleteFunc(names, func(name string) bool { return !im.exists(name) })
	if len(found) == 0 {
		return ""
	}
	for _, other := range found[1:] {
		im.note(origin{file: other}, "it is not imported, since %s is", found[0])
	}
	return found[0]
}

func (im *importer) dotenvFile(name string) (Dotenv, error) {
	im.watchFile(name)
	return im.request.ReadDotenv(im.path(name))
}

// add defines a task or service, under the nearest name that is valid.
func (im *importer) add(kind Kind, wanted string, at origin) *node {
	n := im.define(kind, wanted, at)
	if n.name != wanted {
		im.note(at, "%q is called %s here", wanted, n.name)
	}
	return n
}
