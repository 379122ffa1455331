package outputs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"devctl/runner/fresh"
	"devctl/sys/glob"
	"devctl/sys/statefile"
)

// Running returns the full paths of the outputs that are being run as programs.
func Running(dir string, files []fresh.File) (paths []string) {
	for _, file := range files {
		if !file.Mode.IsRegular() || !mayRun(file) {
			continue
		}
		if path, err := filepath.EvalSymlinks(glob.Join(dir, file.Path)); err == nil && isRunning(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Freed are running programs that a build may write over.
type Freed struct {
	stash string
	paths []string
}

// Free puts a copy in the place of each program. Its processes keep the original,
// which the system would not let a build write. stash is a folder for this call
// alone, until Close.
func Free(paths []string, stash string) (Freed, error) {
	freed := Freed{stash: stash}
	if len(paths) == 0 {
		return freed, nil
	}
	_ = statefile.RemoveAll(stash) // Windows deletes no program that still runs
	if err := os.MkdirAll(stash, 0o700); err != nil {
		return freed, err
	}
	for _, path := range paths {
		if err := freed.add(path); err != nil {
			return freed, fmt.Errorf("cannot make way for a new %s, which is running: %w", path, err)
		}
		freed.paths = append(freed.paths, path)
	}
	return freed, nil
}

func (f Freed) original(i int) string { return filepath.Join(f.stash, strconv.Itoa(i)) }

func (f Freed) add(path string) error {
	original, twin := f.original(len(f.paths)), filepath.Join(f.stash, "twin")
	if err := errors.Join(copyFile(path, original), copyFile(path, twin)); err != nil {
		return err
	}
	if runtime.GOOS == "windows" { // it can be renamed there, but not replaced
		stat, _ := glob.StatOf(path, false)
		if err := os.Rename(path, filepath.Join(f.stash, fmt.Sprint("running-", stat.Inode))); err != nil {
			return err
		}
	}
	return Move(twin, path)
}

// Undo puts back the programs that a failed build has removed and, with all,
// those that it has written over.
func (f Freed) Undo(all bool) (err error) {
	for i, path := range f.paths {
		if _, missing := os.Lstat(path); !all && missing == nil {
			continue
		}
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o777), Move(f.original(i), path))
	}
	return err
}

// Close drops the copies that Undo would use.
func (f Freed) Close() {
	if len(f.paths) > 0 {
		_ = statefile.RemoveAll(f.stash) // the next Free tries again
	}
}
