package outputs

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"devctl/runner/fresh"
	"devctl/sys/glob"
	"devctl/sys/statefile"
)

// A Trash keeps the files that were taken out of a checkout, in a folder for each
// day. A file that is saved while a task runs passes for the task's, so nothing
// is deleted outright.
type Trash struct{ Dir string }

// KeptDays is how long a Trash keeps a file.
const KeptDays = 30

// longestName leaves room for a prefix in a file's name.
const longestName = 200

// Put moves a file into the trash, and returns where it is. id tells it from other
// contents that its path has had; "" is for a content that is unknown.
func (t Trash) Put(file, id string) (kept string, err error) {
	today := filepath.Join(t.Dir, time.Now().Format(time.DateOnly))
	if _, err := os.Stat(today); err != nil {
		t.sweep()
		if err := os.MkdirAll(today, 0o700); err != nil {
			return "", err
		}
	}
	if id == "" {
		id = rand.Text()
	}
	name := filepath.Base(file)
	kept = filepath.Join(today, digestName(file+id)+"-"+strings.ToValidUTF8(name[max(0, len(name)-longestName):], ""))
	return kept, Move(file, kept)
}

// Take is Put for an output, which may have been edited since it was surveyed.
func (t Trash) Take(dir string, file fresh.File) (kept string, err error) {
	if Unchanged(dir, file) {
		return t.Put(glob.Join(dir, file.Path), string(file.Hash[:]))
	}
	return t.Put(glob.Join(dir, file.Path), "")
}

// Unchanged reports whether a file is as it was when surveyed.
func Unchanged(dir string, file fresh.File) bool {
	now, err := glob.StatOf(glob.Join(dir, file.Path), false)
	return err == nil && now.Size == file.Size && now.Modified == file.Modified && now.Inode == file.Inode
}

func (t Trash) sweep() {
	days, _ := os.ReadDir(t.Dir)
	for _, day := range days {
		date, err := time.Parse(time.DateOnly, day.Name())
		if err == nil && time.Since(date) > (KeptDays+2)*24*time.Hour {
			_ = statefile.RemoveAll(filepath.Join(t.Dir, day.Name())) // the next sweep tries again
		}
	}
}

// A Removal is some outputs that have been moved to the trash.
type Removal struct {
	dir   string
	files []fresh.File
	kept  []string
}

// Remove moves files to the trash, and removes the output folders that this
// leaves empty. After an error, it returns those that it has moved.
func (t Trash) Remove(scope Scope, files []fresh.File) (removal Removal, err error) {
	removal.dir = scope.Dir
	for _, file := range files {
		if !Unchanged(scope.Dir, file) {
			continue
		}
		kept, err := t.Take(scope.Dir, file)
		if err != nil {
			return removal, fmt.Errorf("cannot remove its old output %s: %w", file.Path, err)
		}
		removal.files, removal.kept = append(removal.files, file), append(removal.kept, kept)
	}
	for _, file := range removal.files {
		scope.removeEmpty(path.Dir(file.Path))
	}
	return removal, nil
}

// removeEmpty spares the top of an output, which a command may count on.
func (s Scope) removeEmpty(folder string) {
	for folder != "." && s.Outputs.Covers(path.Dir(folder)) && RemoveIfEmpty(glob.Join(s.Dir, folder)) {
		folder = path.Dir(folder)
	}
}

// RemoveIfEmpty removes a folder that holds nothing, and no link to one.
func RemoveIfEmpty(folder string) bool {
	info, err := os.Lstat(folder)
	return err == nil && info.IsDir() && os.Remove(folder) == nil
}

// Undo puts back the files whose places are still free.
func (r Removal) Undo() (err error) {
	for i, file := range r.files {
		target := glob.Join(r.dir, file.Path)
		if _, failure := os.Lstat(target); errors.Is(failure, os.ErrNotExist) {
			err = errors.Join(err, os.MkdirAll(filepath.Dir(target), 0o777), Move(r.kept[i], target))
		}
	}
	return err
}

// Settle drops the copies of files that have been made again just as they were,
// and returns the paths that have not come back.
func (r Removal) Settle(now []fresh.File) (gone []string) {
	if len(r.files) == 0 {
		return nil
	}
	present := make(map[string]fresh.File, len(now))
	for _, file := range now {
		present[file.Path] = file
	}
	for i, file := range r.files {
		if again, back := present[file.Path]; !back {
			gone = append(gone, file.Path)
		} else if again.Hash == file.Hash {
			os.Remove(r.kept[i])
		}
	}
	return gone
}
