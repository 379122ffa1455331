//go:build unix

package treecopy

import (
	"os"
	"path/filepath"
	"testing"
)

func TestNoLinkOfACopyLeadsIntoItsSource(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	links := []struct{ name, target, want string }{
		{"inside", from + "/rows/1", to + "/rows/1"},
		{"top", from, to},
		{"relative", "rows/1", "rows/1"},
		{"beside", from + "-other/rows", from + "-other/rows"},
	}
	for _, link := range links {
		if err := os.Symlink(link.target, filepath.Join(from, link.name)); err != nil {
			t.Fatal(err)
		}
	}
	if err := Copy(t.Context(), from, to); err != nil {
		t.Fatal(err)
	}
	for _, link := range links {
		if got, err := os.Readlink(filepath.Join(to, link.name)); got != link.want {
			t.Errorf("%s leads to %q (%v), want %q", link.name, got, err, link.want)
		}
	}
}
