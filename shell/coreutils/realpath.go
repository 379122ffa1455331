package coreutils

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// existence is how much of a path must be there.
type existence int

const (
	mustExist existence = iota
	parentMustExist
	mayBeMissing
)

func (inv *invocation) existence() existence {
	switch inv.last("canonicalize", "canonicalize-existing", "canonicalize-missing").name {
	case "canonicalize-existing":
		return mustExist
	case "canonicalize-missing":
		return mayBeMissing
	}
	return parentMustExist
}

func realpath(inv *invocation) {
	inv.need(1, "FILE...")
	for _, name := range inv.operands {
		path, err := inv.canonical(name, inv.existence())
		if inv.has("relative-to") {
			path, err = inv.relativeTo(inv.last("relative-to").value, name, inv.existence())
		}
		switch {
		case err == nil:
			inv.print(filepath.ToSlash(path) + "\n")
		case inv.has("quiet"):
			inv.status = 1
		default:
			inv.check(err, "resolve", name)
		}
	}
}

func readlink(inv *invocation) {
	inv.need(1, "FILE...")
	for _, name := range inv.operands {
		path, err := os.Readlink(inv.path(name))
		if inv.has("canonicalize", "canonicalize-existing", "canonicalize-missing") {
			path, err = inv.canonical(name, inv.existence())
		}
		if err != nil {
			inv.status = 1
			continue
		}
		inv.print(filepath.ToSlash(path))
		if !inv.has("no-newline") || len(inv.operands) > 1 {
			inv.print("\n")
		}
	}
}

func (inv *invocation) relativeTo(dir, name string, need existence) (string, error) {
	from, err := inv.canonical(dir, need)
	if err != nil {
		return "", err
	}
	to, err := inv.canonical(name, need)
	if err != nil || filepath.VolumeName(from) != filepath.VolumeName(to) {
		return to, err
	}
	return filepath.Rel(from, to)
}

// canonical returns the absolute path that has no link, "." or "..".
func (inv *invocation) canonical(name string, need existence) (string, error) {
	if name == "" {
		return "", os.ErrNotExist
	}
	const mostLinks = 40
	resolved, rest := splitRoot(inv.path(name))
	for links := 0; rest != ""; {
		end := span(rest, func(b byte) bool { return !os.IsPathSeparator(b) })
		next, after := filepath.Join(resolved, rest[:end]), rest[end:]
		rest = strings.TrimLeft(after, separators)
		info, err := os.Lstat(next)
		if err == nil && isLink(next, info) && !inv.has("no-symlinks") {
			links++
			if links > mostLinks {
				return "", errors.New("its links form a cycle")
			}
			target, err := os.Readlink(next)
			if err != nil {
				return "", err
			}
			rest = target + after
			if filepath.IsAbs(target) {
				resolved, rest = splitRoot(rest)
			}
			continue
		}
		if err == nil && after != "" && !inv.isDir(next) {
			err = errors.New("not a directory")
		}
		if err != nil && need != mayBeMissing && (need == mustExist || !isMissing(err) || rest != "" && !inv.has("no-symlinks")) {
			return "", err
		}
		resolved = next
	}
	return filepath.Clean(resolved), nil
}

func splitRoot(path string) (root, rest string) {
	volume := filepath.VolumeName(path)
	return volume + string(filepath.Separator), strings.TrimLeft(path[len(volume):], separators)
}
