package audit

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devctl/sys/git"
	"devctl/sys/glob"
	"devctl/sys/trace"
)

// A log is what one command, and its cleanup, did with the files of a checkout.
// Its paths have no symlinks in them.
type log struct {
	root, home string
	search     []string // the folders of the command's PATH
	files      map[string]*use
}

// A use is what was done with one path. Calls are seen before they are made, so
// whether one has changed the file is told by comparing it with what it was.
type use struct {
	existed bool
	before  glob.Stat
	looked  bool // for a file that didn't exist, by the script itself
	read    bool // as it was before
	written bool
	moved   bool // something was moved there
}

// see is called for one access at a time.
func (l *log) see(access trace.Access) {
	path := resolve(access.Path, access.Follows)
	if !git.Within(path, l.root) || git.Within(path, l.home) && !git.Within(l.root, l.home) || strings.Contains(path[len(l.root):]+"/", "/.git/") {
		return
	}
	u := l.files[path]
	if u == nil {
		before, err := glob.StatOf(path, false)
		u = &use{existed: err == nil, before: before}
		l.files[path] = u
	}
	u.written = u.written || access.Op == trace.Write || access.Op == trace.Edit || access.Op == trace.Move
	u.moved = u.moved || access.Op == trace.Move
	switch {
	case u.read, access.Op == trace.Look && u.looked:
	case access.Op == trace.Write, access.Op == trace.Move, access.Op == trace.MakeFolder:
	case !u.existed:
		u.looked = u.looked || !u.written && !slices.Contains(l.search, filepath.Dir(path)) && isOwnShell(access.Arguments())
	case u.written && !u.isAsBefore(path), isIncidental(access.Arguments(), path):
	case access.Op == trace.Look:
		u.looked = true
	default:
		u.read = true
	}
}

// isAsBefore takes a folder to be the same while it is not replaced.
func (u *use) isAsBefore(path string) bool {
	now, err := glob.StatOf(path, false)
	if err != nil || !u.existed {
		return err != nil && !u.existed
	}
	return now.Inode == u.before.Inode && (now.Mode.IsDir() || now.Size == u.before.Size && now.Modified == u.before.Modified && now.Mode == u.before.Mode)
}

func isFile(stat glob.Stat) bool { return stat.Mode.IsRegular() || stat.Mode&fs.ModeSymlink != 0 }

// resolve follows the symlinks in as much of a path as exists.
func resolve(path string, followLast bool) string {
	if followLast {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
	}
	dir, name := filepath.Split(strings.TrimRight(path, "/"))
	if dir == "" {
		return "/"
	}
	if dir, err := filepath.EvalSymlinks(dir); err == nil {
		path = filepath.Join(dir, name)
	}
	if target, err := os.Readlink(path); err == nil && followLast { // a write makes what it leads to
		return resolve(glob.Join(filepath.Dir(path), target), false)
	}
	return filepath.Clean(path)
}

func isOwnShell(args []string) bool { return len(args) == 2 && args[1] == "__"+Role }

// isIncidental picks the reads by which a tool only finds out that a file is not its
// concern. Go asks git for the state of the whole checkout, and opens each test to leave it out.
func isIncidental(args []string, path string) bool {
	among := func(verbs ...string) bool {
		return slices.ContainsFunc(args[1:], func(arg string) bool { return slices.Contains(verbs, arg) })
	}
	switch filepath.Base(args[0]) {
	case "git":
		return among("status", "describe", "rev-parse", "ls-files", "check-ignore") || among("log", "show") && isGitSetting(path)
	case "go":
		return strings.HasSuffix(path, "_test.go") && !among("test", "vet", "generate")
	}
	return false
}

func isGitSetting(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, ".git") || name == ".mailmap"
}

// effects are the files that a log shows to have mattered, each list sorted.
type effects struct{ read, written, removed, absent []string }

// effects looks at the files as they are now.
func (l *log) effects() (e effects) {
	for path, u := range l.files {
		now, err := glob.StatOf(path, false)
		switch {
		case !u.written || u.isAsBefore(path): // or it was temporary
		case err != nil && isFile(u.before) && !l.cameByRename(path):
			e.removed = append(e.removed, path)
		case err == nil && isFile(now):
			e.written = append(e.written, path)
		case err == nil && u.moved:
			e.written = append(e.written, filesUnder(path)...)
		}
		// Whoever lists a folder asks about all in it, with no interest in most.
		folder := l.files[filepath.Dir(path)]
		probed := u.looked && !u.written && (folder == nil || !folder.read)
		switch {
		case u.existed && u.before.Mode.IsRegular() && (u.read || probed) && !l.cameByRename(path):
			e.read = append(e.read, path)
		case !u.existed && u.looked && !u.written && err != nil:
			e.absent = append(e.absent, path)
		}
	}
	for _, list := range []*[]string{&e.read, &e.written, &e.removed, &e.absent} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return e
}

// cameByRename reports whether a file is in a folder that the command moved into place.
func (l *log) cameByRename(path string) bool {
	for dir := filepath.Dir(path); len(dir) > len(l.root); dir = filepath.Dir(dir) {
		if u := l.files[dir]; u != nil && u.moved {
			return true
		}
	}
	return false
}

func filesUnder(dir string) (files []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error { // what can't be read can't be named
		if entry != nil && !entry.IsDir() {
			files = append(files, path)
		}
		return nil
	})
	return files
}
