// Package treecopy copies a data folder faithfully enough for a database to start
// on the copy, which os.CopyFS does not: it keeps modes, times and owners.
package treecopy

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Copy copies what is in the folder from into to, which may exist. It follows no
// symlink, and leaves out sockets, pipes and devices. A link with an absolute path
// into from leads into to, or the copy's server would write to the original.
func Copy(ctx context.Context, from, to string) error {
	resolved, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	return tree{[]string{from, resolved}, to}.copy(ctx, from, to)
}

// A tree is one copy.
type tree struct {
	sources []string // the ways to spell its top folder
	target  string
}

func (t tree) copy(ctx context.Context, from, to string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	switch {
	case info.IsDir():
		err = t.copyFolder(ctx, from, to)
	case info.Mode().IsRegular():
		err = copyFile(from, to)
	case info.Mode()&fs.ModeSymlink != 0:
		return t.copyLink(from, to, info)
	default:
		return nil
	}
	if err != nil {
		return err
	}
	// The owner first, since changing it clears setuid.
	return errors.Join(keepOwner(to, info), os.Chtimes(to, info.ModTime(), info.ModTime()), os.Chmod(to, info.Mode()))
}

func (t tree) copyFolder(ctx context.Context, from, to string) error {
	entries, err := os.ReadDir(from)
	if err == nil {
		err = os.MkdirAll(to, 0o700)
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		err = t.copy(ctx, filepath.Join(from, entries[i].Name()), filepath.Join(to, entries[i].Name()))
	}
	return err
}

func copyFile(from, to string) error {
	if clone(from, to) {
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}

func (t tree) copyLink(from, to string, info fs.FileInfo) error {
	target, err := os.Readlink(from)
	if err == nil {
		err = os.Symlink(t.retarget(target), to)
	}
	if err != nil {
		return err
	}
	return keepOwner(to, info)
}

func (t tree) retarget(link string) string {
	for _, source := range t.sources {
		if inside, err := filepath.Rel(source, link); err == nil && filepath.IsAbs(link) && filepath.IsLocal(inside) {
			return filepath.Join(t.target, inside)
		}
	}
	return link
}
