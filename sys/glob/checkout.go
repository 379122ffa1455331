package glob

import (
	"os"
	"path/filepath"
	"strings"
)

// EnterFolder is Enter for a walk of the disk, given the subfolder's path. If
// that is another git checkout, only patterns that spell out its name go in.
func (c Cursor) EnterFolder(path string) Cursor {
	name := filepath.Base(path)
	if c.m != nil && IsCheckout(path) && c.m.isNested(path) {
		return c.enter(name, true)
	}
	return c.Enter(name)
}

// IsCheckout reports whether a folder is the top of a git checkout.
func IsCheckout(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, ".git"))
	return err == nil
}

// isNested reports whether a checkout lies in the one that holds the patterns'
// folder, without being a submodule. One that a symlink leads to lies elsewhere.
func (m *Matcher) isNested(checkout string) bool {
	own := checkoutOf(m.dir)
	if own == "" || own == checkout || !strings.HasPrefix(checkout, strings.TrimSuffix(own, string(filepath.Separator))+string(filepath.Separator)) {
		return false
	}
	if stat, err := StatOf(checkout, false); err != nil || !stat.Mode.IsDir() {
		return false
	}
	return !isSubmodule(checkoutOf(filepath.Dir(checkout)), checkout)
}

// checkoutOf returns the top of the checkout that holds a folder, or "".
func checkoutOf(folder string) string {
	for !IsCheckout(folder) {
		if folder == filepath.Dir(folder) {
			return ""
		}
		folder = filepath.Dir(folder)
	}
	return folder
}

func isSubmodule(parent, checkout string) bool {
	modules, _ := os.ReadFile(filepath.Join(parent, ".gitmodules")) // without it, there are none
	for line := range strings.Lines(string(modules)) {
		key, value, _ := strings.Cut(line, "=")
		path := strings.Trim(strings.TrimSpace(value), `"`)
		if strings.EqualFold(strings.TrimSpace(key), "path") && filepath.Join(parent, path) == checkout {
			return true
		}
	}
	return false
}
