package outputs

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"devctl/runner/fresh"
	"devctl/sys/glob"
)

const partialPrefix, partialSuffix = ".devctl-", ".tmp"

func digestName(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// Move puts a file or symlink at target in one step, with its mode and time. From
// another file system it goes by way of a partial copy beside the target.
func Move(from, target string) error {
	if os.Rename(from, target) == nil {
		return nil
	}
	partial := filepath.Join(filepath.Dir(target), partialPrefix+digestName(filepath.Base(target))+partialSuffix)
	err := copyFile(from, partial)
	if err == nil {
		err = os.Rename(partial, target)
	}
	if err != nil {
		os.Remove(partial)
		return err
	}
	return os.Remove(from)
}

// DropPartial deletes what a killed Move left among some outputs, and returns the rest.
func DropPartial(dir string, files []fresh.File, dry bool) (rest []fresh.File) {
	for _, file := range files {
		name := path.Base(file.Path)
		partial := len(name) == len(partialPrefix)+16+len(partialSuffix) && strings.HasPrefix(name, partialPrefix) && strings.HasSuffix(name, partialSuffix)
		if !partial || !dry && os.Remove(glob.Join(dir, file.Path)) != nil {
			rest = append(rest, file)
		}
	}
	return rest
}

func copyFile(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	os.Remove(to)
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	}
	if !info.Mode().IsRegular() {
		return &fs.PathError{Op: "copy", Path: from, Err: errors.New("not a regular file")}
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
	return errors.Join(err, copied.Close(), os.Chtimes(to, time.Time{}, info.ModTime()), os.Chmod(to, info.Mode().Perm()))
}
