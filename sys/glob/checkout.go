package glob

import (
	"os"
	"path/filepath"
	"strings"
)

// Nests reports whether a checkout is someone else's, nested in the patterns' own.
func (c Cursor) Nests(checkout string) bool { return c.m != nil && c.m.isNested(checkout) }

// EnterNested is Enter for such a checkout. Only patterns that spell out its name go in.
func (c Cursor) EnterNested(name string) Cursor { return c.enter(name, true) }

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
