package coreutils

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"
)

// A finder is a parsed find command, and its walk.
type finder struct {
	*invocation // nil while it is only being checked

	starts             []int // indexes of arguments
	expression         predicate
	follow, depthFirst bool
	minDepth, maxDepth int
	references         []*reference
	batches            []*execBatch

	now          time.Time
	pruned, quit bool
}

// A found is a file that the walk has reached.
type found struct {
	name  string // as it is printed
	start string
	depth int
	info  fs.FileInfo
	link  bool
}

func (file *found) isDir() bool { return file.info.IsDir() && !file.link }

// A predicate is a test or an action.
type predicate func(*found) bool

// A reference is the file of a -newer.
type reference struct {
	name     string
	modified time.Time
}

func runFind(inv *invocation) {
	f, err := parseFind(inv.Args)
	if err != nil {
		inv.fail("%s", err)
		return
	}
	f.invocation, f.now = inv, time.Now()
	for _, r := range f.references {
		info, err := f.describe(r.name)
		if !f.check(err, "read the time of", r.name) {
			return
		}
		r.modified = info.ModTime()
	}
	starts := inv.operands
	if len(starts) == 0 {
		starts = []string{"."}
	}
	for _, start := range starts {
		f.visit(start, start, nil)
	}
	for _, batch := range f.batches {
		f.runBatch(batch)
	}
}

// describe follows a link under -L, unless it leads nowhere.
func (f *finder) describe(name string) (fs.FileInfo, error) {
	if f.follow {
		if info, err := f.stat(name); !isMissing(err) {
			return info, err
		}
	}
	return f.lstat(name)
}

// visit takes a folder's entries in the order of their names. above holds the folders that lead to name.
func (f *finder) visit(name, start string, above []fs.FileInfo) {
	if f.quit || f.stopped() {
		return
	}
	info, err := f.describe(name)
	if err == nil && f.follow && slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }) {
		err = errors.New("its links form a cycle")
	}
	if !f.check(err, "access", name) {
		return
	}
	file := &found{name: name, start: start, depth: len(above), info: info, link: isLink(f.path(name), info)}
	f.pruned = false
	if !f.depthFirst {
		f.evaluate(file)
	}
	if file.isDir() && !f.pruned && file.depth < f.maxDepth {
		entries, err := os.ReadDir(f.path(name))
		f.check(err, "read", name)
		for _, entry := range entries {
			f.visit(join(name, entry.Name()), start, append(above, info))
		}
	}
	if f.depthFirst {
		f.evaluate(file)
	}
}

func (f *finder) evaluate(file *found) {
	if file.depth >= f.minDepth && !f.quit && !f.stopped() {
		f.expression(file)
	}
}
