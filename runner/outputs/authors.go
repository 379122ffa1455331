// Package outputs knows which files a task wrote, and moves them out of the way
// without losing any.
//
// Patterns in `outputs` can take in files that a person wrote. Only what a task
// is known to have written is ever stored, replaced or removed.
package outputs

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"io/fs"
	"slices"
	"strings"
	"time"

	"devctl/runner/fresh"
	"devctl/sys/statefile"
)

// Authors records who wrote the files that one list of outputs matches. All the
// nodes of a task that have that list share it, under their lock.
type Authors struct {
	path string
	record
}

const recordVersion = 2

type record struct {
	Files  map[string]origin `json:"files"`  // by keyOf its path
	Inputs map[string]Inputs `json:"inputs"` // by node: what its files were made from
	// Marks are version 1's: sorted digests of a path with a content.
	Marks []string `json:"marks,omitempty"`
}

// An origin is what is known of one path.
type origin struct {
	Node string `json:"node"`
	// Contents holds what the task wrote there, and what a restore may have.
	Contents []string `json:"contents"`
	// Guess is a content that a killed run seems to have written.
	Guess string `json:"guess,omitempty"`
	// Created is unset if the file was there before the task first wrote it. The
	// task may then be editing it in place.
	Created bool `json:"created,omitempty"`
}

func short(hash [sha256.Size]byte) string { return base64.RawStdEncoding.EncodeToString(hash[:15]) }

func keyOf(path string) string { return short(sha256.Sum256([]byte(path))) }

// LoadAuthors reads the record at path. Without one, no file is the task's.
func LoadAuthors(path string) *Authors {
	stored, _ := statefile.Load[record](path, recordVersion)
	if stored.Files == nil || stored.Inputs == nil {
		stored.Files, stored.Inputs = map[string]origin{}, map[string]Inputs{}
	}
	return &Authors{path, stored}
}

// Wrote reports whether the task wrote a file as it is now.
func (a *Authors) Wrote(file fresh.File) bool {
	if slices.Contains(a.Files[keyOf(file.Path)].Contents, short(file.Hash)) {
		return true
	}
	if len(a.Marks) == 0 {
		return false
	}
	mark := sha256.Sum256([]byte(file.Path + string(file.Hash[:])))
	_, found := slices.BinarySearch(a.Marks, hex.EncodeToString(mark[:16]))
	return found
}

// Created reports whether the task wrote a file as it is now, where there had been none.
func (a *Authors) Created(file fresh.File) bool {
	return a.Files[keyOf(file.Path)].Created && a.Wrote(file)
}

// A Tree is a task's outputs, by who wrote them. Each list is sorted by path.
type Tree struct {
	Own     []fresh.File
	Foreign []fresh.File
	// Mounts are links to folders that someone else made, such as one to another
	// disk. The task writes through them.
	Mounts []fresh.File
	// Beyond holds what the task wrote behind a link that it made too, or behind
	// a link to a file. No copy of the outputs could bring that back.
	Beyond []fresh.File
}

// Sort divides outputs. What others wrote behind the task's own links is left out.
func (a *Authors) Sort(files []fresh.File) (tree Tree) {
	ownLinks := map[string]bool{}
	for _, file := range files {
		wrote, link := a.Wrote(file), file.Mode&fs.ModeSymlink != 0
		behind := Under(ownLinks, file.Path)
		switch {
		case wrote && (behind || strings.HasSuffix(file.Path, "/")):
			tree.Beyond = append(tree.Beyond, file)
		case behind:
		case wrote:
			tree.Own = append(tree.Own, file)
			if link {
				ownLinks[file.Path] = true
			}
		case link && file.Mode.IsDir():
			tree.Mounts = append(tree.Mounts, file)
		default:
			tree.Foreign = append(tree.Foreign, file)
		}
	}
	return tree
}

// Under reports whether a path lies under one of some others.
func Under(others map[string]bool, path string) bool {
	for len(others) > 0 {
		end := strings.LastIndexByte(path, '/')
		if end < 0 {
			break
		}
		path = path[:end]
		if others[path] {
			return true
		}
	}
	return false
}

// A Run is one attempt of a node, by its command or from the cache.
type Run struct {
	Node          string
	Began         time.Time
	Before, After []fresh.File // the outputs
	Inputs        Inputs
	// Succeeded says that no output is left from other inputs.
	Succeeded bool
}

// clockTick is how far a file's time may lag behind the clock.
const clockTick = 20 * time.Millisecond

// Note records what a run has written.
func (a *Authors) Note(run Run) error {
	before := make(map[string]fresh.File, len(run.Before))
	for _, file := range run.Before {
		before[file.Path] = file
	}
	files, links, authors := make(map[string]origin, len(run.After)), map[string]bool{}, map[string]bool{run.Node: true}
	for _, file := range run.After {
		key, content := keyOf(file.Path), []string{short(file.Hash)}
		known, recorded := a.Files[key]
		was, existed := before[file.Path]
		switch {
		case Under(links, file.Path) && file.Changed < run.Began.Add(-clockTick).UnixNano() && !existed:
			// It has only come into view.
		case !existed || was.Hash != file.Hash || was.Modified != file.Modified:
			files[key] = origin{Node: run.Node, Contents: content, Created: known.Created || !existed}
		case a.Wrote(file):
			files[key], authors[known.Node] = origin{Node: known.Node, Contents: content, Created: known.Created}, true
		case recorded: // and edited since, or guessed at
			files[key], authors[known.Node] = origin{Node: known.Node, Guess: known.Guess, Created: known.Created}, true
		}
		if file.Mode&fs.ModeSymlink != 0 {
			links[file.Path] = true
		}
	}
	if !run.Succeeded {
		run.Inputs = run.Inputs.With(a.Inputs[run.Node])
	}
	a.Files, a.Marks, a.Inputs[run.Node] = files, nil, run.Inputs
	for node := range a.Inputs {
		if !authors[node] {
			delete(a.Inputs, node)
		}
	}
	return statefile.Save(a.path, recordVersion, a.record)
}

// Expect records the files that a restore is about to write, so that those of one
// that is killed are known to be the task's.
func (a *Authors) Expect(node string, inputs Inputs, present, coming []fresh.File) error {
	there := make(map[string]bool, len(present))
	for _, file := range present {
		there[file.Path] = true
	}
	for _, file := range coming {
		key := keyOf(file.Path)
		known := a.Files[key]
		a.Files[key] = origin{Node: node, Contents: append(known.Contents, short(file.Hash)), Created: known.Created || !there[file.Path]}
	}
	a.Inputs[node] = inputs.With(a.Inputs[node])
	return statefile.Save(a.path, recordVersion, a.record)
}
