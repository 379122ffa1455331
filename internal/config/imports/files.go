package imports

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"devctl/sys/glob"
)

// files reads a folder's files, and remembers what it has looked at. Names are
// relative to the folder, with slashes.
type files struct {
	dir      string
	readFile func(path string) ([]byte, error)
	sources  []string // those that were read
	watch    []string // globs
	reads    int
}

func (f *files) path(name string) string {
	if rest, found := strings.CutPrefix(name+"/", "~/"); found {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return glob.Join(f.dir, name)
}

// beside gives the name of a file that another in dir refers to.
func beside(dir, name string) string {
	if filepath.IsAbs(name) || strings.HasPrefix(name, "~/") {
		return filepath.ToSlash(name)
	}
	return path.Join(dir, name)
}

func (f *files) watchFile(name string) {
	if filepath.IsLocal(name) {
		f.watch = append(f.watch, glob.Escape(path.Clean(name)))
	} else {
		f.watch = append(f.watch, glob.Escape(filepath.ToSlash(f.path(name))))
	}
}

func (f *files) watched() []string { return slices.Compact(slices.Sorted(slices.Values(f.watch))) }

// exists reports whether there is a file or folder of that name.
func (f *files) exists(name string) bool {
	info, err := os.Stat(f.path(name))
	if err == nil && !info.IsDir() {
		f.watchFile(name)
	}
	return err == nil
}

// isFile reports whether there is a regular file of that name. One that appears later causes a reload.
func (f *files) isFile(name string) bool {
	info, err := os.Stat(f.path(name))
	if err == nil && info.IsDir() {
		return false
	}
	f.watchFile(name)
	return err == nil && info.Mode().IsRegular()
}

// firstFile returns the first of some names in dir that is a file, or "".
func (f *files) firstFile(dir string, names ...string) string {
	for _, name := range names {
		if name = beside(dir, name); f.isFile(name) {
			return name
		}
	}
	return ""
}

// matching lists the names in the folder that match a pattern.
func (f *files) matching(pattern string) []string {
	names, _ := fs.Glob(os.DirFS(f.dir), pattern)
	return names
}

// readBytes gives a file that may be in any encoding that extends ASCII.
func (f *files) readBytes(name string) ([]byte, error) {
	f.watchFile(name)
	f.reads++
	text, err := f.readFile(f.path(name))
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	switch at := (origin{file: name}); {
	case err != nil:
		return nil, at.problem("cannot read it: %v", err)
	case len(text) > maxSourceSize:
		return nil, at.problem("it is larger than the limit of %d MiB", maxSourceSize>>20)
	case bytes.IndexByte(text, 0) >= 0:
		return nil, at.problem(notUTF8)
	case f.reads > maxFiles:
		return nil, at.problem("the imports include more than the limit of %d files", maxFiles)
	}
	if !slices.Contains(f.sources, name) {
		f.sources = append(f.sources, name)
	}
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n")), nil
}

const notUTF8 = "this is not UTF-8 text; save the file as UTF-8"

func (f *files) read(name string) ([]byte, error) {
	text, err := f.readBytes(name)
	if err == nil && !utf8.Valid(text) {
		return nil, origin{file: name}.problem(notUTF8)
	}
	return text, err
}

func digest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

func sortedKeys[V any](table map[string]V) []string { return slices.Sorted(maps.Keys(table)) }

// CheckoutOf gives the top of the repository that holds dir, or dir if none does.
func CheckoutOf(dir string) string {
	for at := dir; ; at = filepath.Dir(at) {
		for _, marker := range []string{".git", ".hg", ".jj"} {
			if _, err := os.Lstat(filepath.Join(at, marker)); err == nil {
				return at
			}
		}
		if at == filepath.Dir(at) {
			return dir
		}
	}
}
