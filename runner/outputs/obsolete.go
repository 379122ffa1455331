package outputs

import (
	"bytes"
	"context"
	"crypto/sha256"
	"hash/fnv"
	"os"
	"path"
	"slices"

	"devctl/runner/fresh"
	"devctl/sys/git"
	"devctl/sys/glob"
)

// Inputs name the files that a node's outputs are made from.
type Inputs struct {
	// Sources holds paths, each ending in a zero byte.
	Sources []byte `json:"sources,omitempty"`
	// Made holds a hash of the name of each of its dependencies' outputs, of which
	// there may be very many, and any that MadeBy has added.
	Made []byte `json:"made,omitempty"`
}

const madeSize = 8

// InputsOf returns the inputs of a task, as its verdict and its dependencies' have them.
func InputsOf(task *fresh.Verdict, dependencies []*fresh.Verdict) (in Inputs) {
	for _, name := range task.SourceNames() {
		in.Sources = append(append(in.Sources, name...), 0)
	}
	hash := fnv.New64a()
	for _, dependency := range dependencies {
		for _, file := range dependency.Outputs() {
			hash.Reset()
			hash.Write([]byte(dependency.Dir() + "/" + file.Path))
			in.Made = hash.Sum(in.Made)
		}
	}
	return in
}

// MadeBy adds a way of making the outputs, so that they are outdated once that is gone.
func (in Inputs) MadeBy(way string) Inputs {
	sum := sha256.Sum256([]byte(way))
	return Inputs{in.Sources, slices.Concat(in.Made, sum[:madeSize])}
}

// With returns the union of two sets of inputs.
func (in Inputs) With(other Inputs) Inputs {
	more := other.without(in)
	return Inputs{slices.Concat(in.Sources, more.Sources), slices.Concat(in.Made, more.Made)}
}

func (in Inputs) without(other Inputs) Inputs {
	paths := func(list []byte) [][]byte { return bytes.SplitAfter(list, []byte{0}) }
	hashes := func(list []byte) [][]byte { return slices.Collect(slices.Chunk(list, madeSize)) }
	return Inputs{subtract(in.Sources, other.Sources, paths), subtract(in.Made, other.Made, hashes)}
}

func subtract(list, other []byte, split func([]byte) [][]byte) (rest []byte) {
	if len(list) == 0 || bytes.Equal(list, other) {
		return nil
	}
	taken := map[string]bool{}
	for _, item := range split(other) {
		taken[string(item)] = true
	}
	for _, item := range split(list) {
		if !taken[string(item)] {
			rest = append(rest, item...)
		}
	}
	return rest
}

// Outdated returns the nodes that made their outputs from a file that is gone.
// The given one has inputs now; the others' sources are looked for in dir.
func (a *Authors) Outdated(node string, now Inputs, dir string) map[string]bool {
	outdated := map[string]bool{}
	for author, then := range a.Inputs {
		gone := then.without(now)
		if author == node && len(gone.Sources)+len(gone.Made) > 0 || anyAbsent(dir, gone.Sources) {
			outdated[author] = true
		}
	}
	return outdated
}

// Others returns the nodes but one that have written any of the files.
func (a *Authors) Others(node string) map[string]bool {
	others := map[string]bool{}
	for author := range a.Inputs {
		if author != node {
			others[author] = true
		}
	}
	return others
}

func anyAbsent(dir string, sources []byte) bool {
	for name := range bytes.SplitSeq(sources, []byte{0}) {
		if _, err := os.Stat(glob.Join(dir, string(name))); len(name) > 0 && glob.Absent(err) {
			return true
		}
	}
	return false
}

// A Scope is where a task's outputs lie.
type Scope struct {
	Dir     string
	Outputs *glob.Matcher
	// Derived, if set, accepts paths that the task is known not to edit in place.
	Derived func(path string) bool
}

// Disposable returns the files that some nodes wrote, that nobody has edited, and
// that hold nothing but their work.
func (a *Authors) Disposable(ctx context.Context, scope Scope, nodes map[string]bool, files []fresh.File) (disposable []fresh.File) {
	if len(nodes) == 0 {
		return nil
	}
	var doubtful []fresh.File
	cloned := map[string]bool{}
	tree := a.Sort(files)
	guessed := slices.DeleteFunc(tree.Foreign, func(file fresh.File) bool { return a.Files[keyOf(file.Path)].Guess != short(file.Hash) })
	for _, file := range append(tree.Own, guessed...) {
		switch known := a.Files[keyOf(file.Path)]; {
		case !nodes[known.Node] || scope.inClone(path.Dir(file.Path), cloned):
		case known.Created || scope.Derived != nil && scope.Derived(file.Path):
			disposable = append(disposable, file)
		case scope.Outputs.Covers(path.Dir(file.Path)):
			doubtful = append(doubtful, file)
		}
	}
	return append(disposable, ignoredByGit(ctx, scope.Dir, doubtful)...)
}

// inClone reports whether a folder is part of a git checkout inside an output.
// Without its files, the task would take that for whole.
func (s Scope) inClone(folder string, known map[string]bool) bool {
	cloned, ok := known[folder]
	if !ok && folder != path.Dir(folder) && s.Outputs.Covers(folder) {
		cloned = glob.IsCheckout(glob.Join(s.Dir, folder)) || s.inClone(path.Dir(folder), known)
	}
	known[folder] = cloned
	return cloned
}

// ignoredByGit returns no file if git can't say.
func ignoredByGit(ctx context.Context, dir string, files []fresh.File) []fresh.File {
	if len(files) == 0 {
		return nil
	}
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	ignored := git.IgnoredAmong(ctx, dir, paths)
	return slices.DeleteFunc(files, func(file fresh.File) bool { return !ignored[file.Path] })
}
