// Package env reads and edits an environment other than this process's own.
package env

import (
	"fmt"
	"iter"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// List holds NAME=value entries, of which the last for a name wins. Names
// compare as the system compares them. No method changes its receiver.
type List []string

// Fold returns a variable's name in the form in which the system compares it.
func Fold(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

func hasName(entry, name string) bool {
	return len(entry) > len(name) && entry[len(name)] == '=' && Fold(entry[:len(name)]) == Fold(name)
}

// Lookup returns a variable's value, and whether it is set.
func (l List) Lookup(name string) (string, bool) {
	for _, entry := range slices.Backward(l) {
		if hasName(entry, name) {
			return entry[len(name)+1:], true
		}
	}
	return "", false
}

// Get returns a variable's value, or "".
func (l List) Get(name string) string {
	value, _ := l.Lookup(name)
	return value
}

// All yields each entry's name and value, in order.
func (l List) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, entry := range l {
			if name, value, ok := Cut(entry); ok && !yield(name, value) {
				return
			}
		}
	}
}

// Cut splits an entry. A name may begin with "=", as Windows' "=C:" does.
func Cut(entry string) (name, value string, ok bool) {
	first := min(1, len(entry))
	rest, value, ok := strings.Cut(entry[first:], "=")
	return entry[:first] + rest, value, ok
}

// Without returns the list less every entry for these names.
func (l List) Without(names ...string) List {
	return slices.DeleteFunc(slices.Clone(l), func(entry string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return hasName(entry, name) })
	})
}

// With returns the list with name set to value.
func (l List) With(name, value string) List {
	return append(l.Without(name), name+"="+value)
}

// Under returns a path in the folder that a variable names, or "" if it is unset.
func (l List) Under(name string, elem ...string) string {
	dir := l.Get(name)
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, filepath.Join(elem...))
}

// Home returns a path in the user's home folder, or "" if there is none.
func (l List) Home(elem ...string) string {
	if runtime.GOOS == "windows" {
		return l.Under("USERPROFILE", elem...)
	}
	return l.Under("HOME", elem...)
}

// LookPath finds a program in the absolute folders of PATH.
func (l List) LookPath(name string) (string, error) {
	for _, dir := range filepath.SplitList(l.Get("PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not on PATH", name)
}
