package cache

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"devctl/runner/fresh"
	"devctl/runner/outputs"
	"devctl/sys/glob"
	"devctl/sys/statefile"
)

// lacking lists the members that aren't there as they should be.
func (h *Hit) lacking() (lacking []member) {
	present := map[string]fresh.File{}
	for _, file := range slices.Concat(h.present.Own, h.present.Foreign, h.present.Mounts) {
		present[file.Path] = file
	}
	replaced := map[exact]bool{}
	for _, m := range h.manifest.Members {
		there, ok := present[string(m.Path)]
		want := m.file()
		same := ok && there.Hash == want.Hash && there.Mode&^fs.ModeDir == want.Mode
		if m.Kind == hardLink {
			same = same && !replaced[m.Target] && there.Inode == present[string(m.Target)].Inode
		}
		if m.Kind != folder && !same {
			lacking, replaced[m.Path] = append(lacking, m), true
		}
	}
	return lacking
}

// Restore makes the outputs exactly the tree that the run left, and returns the
// files that it removed. It touches none until all that it needs lies verified in
// stage, a folder for this call alone. Whatever it removes goes to the trash, as
// does what it replaces if the store has no sound copy.
func (h *Hit) Restore(ctx context.Context, stage string, trash outputs.Trash) (removed []string, err error) {
	if err := errors.Join(statefile.RemoveAll(stage), os.MkdirAll(stage, 0o700)); err != nil {
		return nil, err
	}
	defer statefile.RemoveAll(stage) //nolint:errcheck // the next restore tries again
	staging, err := h.planStaging(stage, h.lacking())
	if err != nil {
		return nil, err
	}
	if err := h.create(ctx, staging); err != nil {
		return nil, err
	}
	h.Used()

	if removed, err = h.clear(trash); err != nil {
		return removed, err
	}
	own := make(map[string]fresh.File, len(h.present.Own))
	for _, file := range h.present.Own {
		own[file.Path] = file
	}
	confine, placed := h.confinement(), staging.placeFolders()
	for i, m := range staging.members {
		if placed[staging.folders[i]] {
			continue
		}
		if err := confine(m); err != nil {
			return removed, err
		}
		if err := h.makeWay(ctx, m, own, trash); err != nil {
			return removed, err
		}
		if err := h.place(m, staging.paths[i]); err != nil {
			return removed, err
		}
	}
	return removed, h.finishFolders(confine)
}

// confinement returns the last check on a member of a team's entry. Where names fold
// case, only the file system can tell that a link of the entry's own is on its way.
func (h *Hit) confinement() func(member) error {
	folders := h.task.newPlainFolders()
	return func(m member) error {
		if !h.entry.Team {
			return nil
		}
		return folders.admit(m)
	}
}

func (h *Hit) path(name exact) string { return glob.Join(h.task.Dir, string(name)) }

// clear removes the task's files and empty folders that the entry lacks. They go
// first, because one may have the name of something that is needed.
func (h *Hit) clear(trash outputs.Trash) (removed []string, err error) {
	links := map[string]bool{}
	for _, file := range h.present.Own {
		if file.Mode&fs.ModeSymlink != 0 {
			links[file.Path] = true
		}
	}
	others, err := h.task.others(links)
	if err != nil {
		return nil, err
	}
	for _, other := range others {
		if other.Mode.IsDir() && other.Mode&0o700 != 0o700 {
			_ = os.Chmod(h.path(exact(other.Path)), other.Mode.Perm()|0o700) // what needs it reports a failure
		}
	}
	beside := h.manifest.besideSet()
	for _, file := range h.present.Own {
		m, listed := h.manifest.find(file.Path)
		if listed && m.Kind != folder || beside[markOf(h.manifest.Key, file)] {
			continue
		}
		if _, err := trash.Take(h.task.Dir, file); err != nil && !glob.Absent(err) {
			return removed, err
		}
		removed = append(removed, file.Path)
	}
	for _, other := range slices.Backward(others) {
		if m, _ := h.manifest.find(other.Path); m.Kind != folder {
			outputs.RemoveIfEmpty(h.path(exact(other.Path)))
		}
	}
	return removed, nil
}

// makeWay sees to it that nothing is lost when a member takes its place.
func (h *Hit) makeWay(ctx context.Context, m member, own map[string]fresh.File, trash outputs.Trash) error {
	target := h.path(m.Path)
	info, err := os.Lstat(target)
	if err != nil {
		return os.MkdirAll(filepath.Dir(target), 0o777)
	}
	if info.IsDir() {
		return os.Remove(target) // only if it is empty
	}
	file, known := own[string(m.Path)]
	if !known {
		_, err := trash.Put(target, "")
		return err
	}
	// Windows replaces neither a program that runs nor a read-only file, but moves both.
	replaceable := runtime.GOOS != "windows" && m.Kind != hardLink
	if replaceable && file.Mode.IsRegular() && fetch(ctx, h.task.Store, Digest{file.Hash, file.Size}, io.Discard) == nil && outputs.Unchanged(h.task.Dir, file) {
		return nil
	}
	_, err = trash.Take(h.task.Dir, file)
	return err
}

func (h *Hit) place(m member, staged string) error {
	if m.Kind == hardLink {
		return os.Link(h.path(m.Target), h.path(m.Path))
	}
	return outputs.Move(staged, h.path(m.Path))
}

// finishFolders makes the empty ones, and gives each its mode, innermost first.
func (h *Hit) finishFolders(confine func(member) error) error {
	for _, m := range slices.Backward(h.manifest.Members) {
		if m.Kind != folder {
			continue
		}
		if err := confine(m); err != nil {
			return err
		}
		if err := os.MkdirAll(h.path(m.Path), 0o777); err != nil {
			return err
		}
		if stat, err := glob.StatOf(h.path(m.Path), false); err == nil && stat.Mode.IsDir() && stat.Mode.Perm() != m.Mode {
			if err := os.Chmod(h.path(m.Path), m.Mode); err != nil {
				return err
			}
		}
	}
	return nil
}
