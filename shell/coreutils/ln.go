package coreutils

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

func ln(inv *invocation) {
	if !inv.need(1, "[-s] TARGET [LINK]") {
		return
	}
	if inv.has("relative") && !inv.has("symbolic") {
		inv.fail("-r goes with -s")
		return
	}
	targets, place := inv.operands, "."
	if len(targets) > 1 {
		targets, place = targets[:len(targets)-1], targets[len(targets)-1]
	}
	into := inv.isDir(place) && !inv.has("no-target-directory")
	if info, err := inv.lstat(place); err == nil && inv.has("no-dereference") && isLink(inv.path(place), info) {
		into = false
	}
	if !into && len(targets) > 1 {
		inv.fail("target '%s' is not a directory", place)
		return
	}
	for _, target := range targets {
		name := place
		if into {
			name = join(place, base(target))
		}
		if !inv.stopped() {
			inv.check(inv.link(target, name), "link '"+name+"' to", target)
		}
	}
}

func (inv *invocation) link(target, name string) error {
	existing, _ := inv.lstat(name) // any trouble shows in making it
	switch {
	case existing == nil:
	case !inv.has("force"):
		return errors.New("it exists; use -f to replace it")
	case existing.IsDir():
		return errors.New("a link cannot replace a directory")
	case inv.wouldLose(target, name, existing):
		return errSameFile
	}
	create, arrow := func(path string) error { return os.Link(inv.path(target), path) }, "=>"
	if inv.has("symbolic") {
		create, arrow = func(path string) error { return symlink(target, path) }, "->"
	}
	if inv.has("relative") {
		var err error
		if target, err = inv.relativeTo(parent(name), target, mayBeMissing); err != nil {
			return err
		}
	}
	var err error
	if existing == nil {
		err = create(inv.path(name))
	} else {
		err = replaceWith(inv.path(name), create)
	}
	if err == nil {
		inv.announce("'%s' %s '%s'", name, arrow, target)
	}
	return err
}

// wouldLose reports whether name is the very file that the link is to lead to.
func (inv *invocation) wouldLose(target, name string, existing fs.FileInfo) bool {
	same := func(target string) bool {
		from, _ := inv.canonical(target, mayBeMissing)
		to, _ := inv.canonical(name, mayBeMissing)
		return from == to
	}
	if isLink(inv.path(name), existing) {
		return false
	}
	return same(target) || inv.has("symbolic") && !inv.has("relative") && !filepath.IsAbs(target) && same(join(parent(name), target))
}

// replaceWith makes the new link first, so that a failure leaves the old file.
func replaceWith(path string, create func(path string) error) error {
	draft := join(parent(path), ".ln"+rand.Text()+".tmp")
	if err := create(draft); err != nil {
		return err
	}
	defer os.Remove(draft) // renaming leaves it if both are one file
	return renameLink(draft, path)
}
