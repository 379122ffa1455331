// Package imports drafts a first devctl.toml from a folder's Compose file,
// Procfile and package.json. A draft always validates, and whatever of those
// files is not in it has a Note.
package imports

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"devctl/internal/config"
)

const (
	maxSourceSize = 1 << 20 // of each file that is imported
	maxItems      = 2000    // in a Procfile, among scripts, or in one YAML list or mapping
)

// A Draft is a config that has not been written yet.
type Draft struct {
	Sources  []string `json:"sources"` // the files that it was made from
	Tasks    []string `json:"tasks"`
	Services []string `json:"services"`
	Notes    []Note   `json:"notes"`
	Text     string   `json:"text"`
}

// A Note tells of something that was left out, or that works differently now.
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

// An origin is a line of an imported file.
type origin struct {
	file string
	line int
}

func (o origin) problem(format string, args ...any) error {
	return config.Problem{File: o.file, Line: o.line, Column: 1, Cause: fmt.Sprintf(format, args...)}
}

// An importer gathers one folder's draft.
type importer struct {
	document
	ctx        context.Context
	dir        string
	engine     string
	buildsRoot bool // a Compose service is built from dir itself
	firstPort  int  // for a Procfile's processes
	sources    []string
	notes      []Note
}

// Import drafts a config for dir. engine is the program, docker or podman, for
// tasks that build or run an image. A file that can't be parsed is a config.Problem.
func Import(ctx context.Context, dir, engine string) (*Draft, error) {
	im := &importer{ctx: ctx, dir: dir, engine: engine}
	for _, step := range []func() error{im.compose, im.procfile, im.packageJSON} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	for _, name := range im.existing("Makefile", "Taskfile.yml", "Taskfile.yaml", "justfile") {
		im.note(origin{file: name}, "it is not imported; a task can call it until its recipes have moved")
	}
	if err := im.dropInvalid(); err != nil {
		return nil, err
	}
	if len(im.nodes) == 0 {
		im.addStarter()
	}
	slices.SortStableFunc(im.notes, func(a, b Note) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	draft := &Draft{
		Sources: append([]string{}, im.sources...), Notes: append([]Note{}, slices.Compact(im.notes)...),
		Tasks: im.names(task), Services: im.names(service),
	}
	draft.Text, _ = im.render(draft.Sources, draft.Notes)
	return draft, nil
}

// Write saves the draft in dir. If a config is there, the error is fs.ErrExist.
func (d *Draft) Write(dir string) error {
	path := filepath.Join(dir, config.FileName)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(d.Text)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path) // half a config would stand in the next attempt's way
	}
	return err
}

func (im *importer) note(at origin, format string, args ...any) {
	im.notes = append(im.notes, Note{at.file, at.line, printable(fmt.Sprintf(format, args...))})
}

func (im *importer) path(name string) string {
	return (&config.Scope{Dir: im.dir}).Abs(name)
}

func (im *importer) exists(name string) bool {
	_, err := os.Stat(im.path(name))
	return err == nil
}

func (im *importer) existing(names ...string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !im.exists(name) })
}

// first returns the first of some files that exists, and notes the others.
func (im *importer) first(names ...string) string {
	found := im.existing(names...)
	if len(found) == 0 {
		return ""
	}
	for _, other := range found[1:] {
		im.note(origin{file: other}, "it is not imported, since %s is", found[0])
	}
	return found[0]
}

// read gives a source's text, and counts it among the sources.
func (im *importer) read(name string) ([]byte, error) {
	text, err := config.ReadText(im.ctx, im.path(name))
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	switch at := (origin{file: name}); {
	case err != nil:
		return nil, at.problem("cannot read it: %v", err)
	case len(text) > maxSourceSize:
		return nil, at.problem("it is larger than the limit of %d MiB", maxSourceSize>>20)
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return nil, at.problem("this is not UTF-8 text; save the file as UTF-8")
	}
	if !slices.Contains(im.sources, name) {
		im.sources = append(im.sources, name)
	}
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n")), nil
}

func (im *importer) dotenvFile(name string) (config.Dotenv, error) {
	return config.ReadDotenv(im.ctx, im.dir, im.path(name))
}

// add defines a task or service, under the nearest name that is valid and free.
func (im *importer) add(kind kind, wanted string, at origin) *node {
	n := im.define(kind, wanted, at)
	if n.name != wanted {
		im.note(at, "%q is called %s here", wanted, n.name)
	}
	return n
}

// dropInvalid takes out, with a note, each key or node that the config's own rules
// refuse, so that the importers need not repeat those rules.
func (im *importer) dropInvalid() error {
	for {
		text, owners := im.render(nil, nil)
		problems, progress := config.CheckDraft(im.dir, text), false
		for _, problem := range problems {
			owner, found := owners[problem.Line]
			if progress = progress || found; !slices.Contains(im.nodes, owner.node) {
				continue
			}
			if owner.entry == nil || owner.entry.key == "command" || owner.entry.key == "container.image" {
				im.note(owner.node.at, "%s is left out: %s", owner.node.name, problem.Text())
				im.remove(owner.node)
			} else {
				im.note(owner.node.at, "%s of %s is left out: %s", owner.entry.key, owner.node.name, problem.Text())
				owner.node.unset(owner.entry.key)
			}
		}
		if len(problems) == 0 {
			return nil
		} else if !progress {
			return fmt.Errorf("cannot make a valid config of these files: %s", problems[0].Text())
		}
	}
}

func (im *importer) remove(gone *node) {
	im.nodes = slices.DeleteFunc(im.nodes, func(n *node) bool { return n == gone })
	for _, n := range im.nodes {
		if i := slices.IndexFunc(n.needs, func(d need) bool { return d.node == gone }); i >= 0 {
			im.note(n.at, "%s no longer waits for %s, which is left out", n.name, gone.name)
			n.needs = slices.Delete(n.needs, i, i+1)
		}
	}
}

func (im *importer) addStarter() {
	hello := im.define(task, "hello", origin{})
	hello.set("description", quote("A first task"))
	hello.set("command", quote(`echo "Hello from $DEVCTL_ROOT"`))
	im.footer = `# A service stays up. A task that depends on one starts it, and waits until it is ready.
#
# [services.web]
# command = "python3 -m http.server $PORT"
# ports = { http = 8000 }
#
# [tasks.test]
# dependencies = ["web"]
# command = "curl --fail ${services.web.url}"
`
}

// matching lists the names in the folder that match a pattern.
func (im *importer) matching(pattern string) []string {
	names, _ := fs.Glob(os.DirFS(im.dir), pattern)
	return names
}
