package coreutils

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"
)

func cp(inv *invocation) {
	c := copier{
		invocation: inv,
		recursive:  inv.has("recursive", "archive"),
		preserve:   inv.has("p", "archive"),
		noClobber:  inv.has("no-clobber"),
		verbose:    inv.has("verbose"),
	}
	links := inv.last("dereference", "no-dereference", "archive").name
	c.follow = links == "dereference" || links == "" && !c.recursive
	inv.transfers(func(from, to string) bool {
		if IsDevice(from) || IsDevice(to) && !inv.isDir(from) {
			return inv.checkTransfer(c.contents(from, to, 0o666), "copy", from, to)
		}
		return c.copy(from, to, nil)
	})
}

type copier struct {
	*invocation
	recursive, preserve, follow, noClobber, verbose bool
}

// copy reports whether all of from was copied. above holds the directories being copied around it.
func (c copier) copy(from, to string, above []fs.FileInfo) bool {
	stat := c.lstat
	if c.follow {
		stat = c.stat
	}
	source, err := stat(from)
	if c.stopped() || !c.check(err, "copy", from) {
		return false
	}
	if source.IsDir() && !c.recursive {
		c.fail("cannot copy '%s': is a directory; use -r", from)
		return false
	}
	link := isLink(c.path(from), source)
	existing, _ := c.lstat(to) // any trouble shows in making it
	if existing != nil && !link && !source.IsDir() {
		if existing, err = c.stat(to); err != nil {
			return c.checkTransfer(errors.New("it is a dangling link"), "copy", from, to)
		}
	}
	if !source.IsDir() && c.keeps(source, existing, c.noClobber) {
		return true
	}
	err = conflict(source, existing, to)
	switch {
	case err != nil:
	case link && c.orphans(from, existing):
		err = errSameFile
	case above == nil:
		err = c.intoItself(source, to)
	case source.IsDir() && slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, source) }):
		err = errors.New("its links form a cycle")
	}
	if !c.checkTransfer(err, "copy", from, to) {
		return false
	}
	if c.verbose && (existing == nil || !source.IsDir()) {
		c.announce("'%s' -> '%s'", from, to)
	}
	switch {
	case source.IsDir():
		return c.directory(from, to, source, existing == nil, above)
	case link:
		err = c.link(from, to, existing != nil)
	case c.recursive && source.Mode()&(fs.ModeNamedPipe|fs.ModeSocket|fs.ModeDevice) != 0:
		err = errors.New("it is a pipe, socket or device")
	default:
		if err = c.contents(from, to, source.Mode().Perm()); err == nil {
			err = c.attributes(to, source)
		}
	}
	return c.checkTransfer(err, "copy", from, to)
}

func (c copier) directory(from, to string, source fs.FileInfo, isNew bool, above []fs.FileInfo) bool {
	// The copy stays writable until it is filled.
	perm := c.masked(source.Mode().Perm())
	if isNew && !c.checkTransfer(c.mkdir(to, perm|0o700), "copy", from, to) {
		return false
	}
	made, err := c.stat(to)
	if !c.checkTransfer(err, "copy", from, to) {
		return false
	}
	above = append(above, source, made)
	entries, err := os.ReadDir(c.path(from))
	ok := c.check(err, "read", from)
	for _, entry := range entries {
		ok = c.copy(join(from, entry.Name()), join(to, entry.Name()), above) && ok
	}
	var restored error
	if lent := 0o700 &^ perm; isNew && lent != 0 {
		restored = os.Chmod(c.path(to), made.Mode()&^lent)
	}
	return c.checkTransfer(cmp.Or(restored, c.attributes(to, source)), "copy", from, to) && ok
}

func (c copier) link(from, to string, replace bool) error {
	target, err := os.Readlink(c.path(from))
	if err == nil && replace {
		err = os.Remove(c.path(to))
	}
	if err != nil {
		return err
	}
	return os.Symlink(target, c.path(to))
}

func (c copier) contents(from, to string, perm fs.FileMode) error {
	in, err := c.open(asFile(from))
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := c.create(to, os.O_TRUNC, perm)
	if errors.Is(err, fs.ErrPermission) && c.has("force") && os.Remove(c.path(to)) == nil {
		out, err = c.create(to, os.O_TRUNC, perm)
	}
	if err != nil {
		return err
	}
	if file, _ := regular(out.to); file != nil && in.file != nil {
		// From file to file the kernel does the work, in steps that leave room to cancel.
		for err == nil {
			_, err = io.CopyN(file, in.file, 256*chunkSize)
			err = cmp.Or(c.ctx.Err(), err)
		}
	} else {
		_, err = io.Copy(out, in)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return cmp.Or(err, out.Close())
}

// attributes gives a copy its source's time and mode, under -p. The copy is
// the caller's own, so it doesn't get to run as its owner or group.
func (c copier) attributes(to string, source fs.FileInfo) error {
	if !c.preserve {
		return nil
	}
	mode := source.Mode()
	if !source.IsDir() {
		mode = mode.Perm()
	}
	return cmp.Or(os.Chtimes(c.path(to), time.Time{}, source.ModTime()), os.Chmod(c.path(to), mode))
}
