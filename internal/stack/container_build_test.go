//go:build unix

package stack

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestABuildNoticesWhatIsNoFileOfItsCheckout(t *testing.T) {
	t.Chdir(t.TempDir())
	write := func(name, text string) error {
		return errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644))
	}
	dir, _ := os.Getwd()
	last := ""
	for _, step := range []struct {
		what    string
		change  func() error
		noticed bool
	}{
		{"the start", func() error { return errors.Join(write(".git/HEAD", ""), write("src/main", "")) }, true},
		{"an edit, which the sources see", func() error { return write("src/main", "edit") }, false},
		{"a commit", func() error { return write(".git/objects/ab/c", "") }, false},
		{"an ignored folder", func() error { return write("ignored/deep/file", "") }, false},
		{"an empty folder", func() error { return os.Mkdir("uploads", 0o755) }, true},
		{"its mode", func() error { return os.Chmod("uploads", 0o777) }, true},
		{"a link to nowhere", func() error { return os.Symlink("/only/in/the/image", "link") }, true},
		{"its target", func() error { return errors.Join(os.Remove("link"), os.Symlink("/elsewhere", "link")) }, true},
		{"a clone", func() error { return errors.Join(write("lib/.git/HEAD", ""), write("lib/code", "")) }, true},
		{"an edit in it", func() error { return write("lib/code", "edit") }, true},
	} {
		if err := step.change(); err != nil {
			t.Fatal(err)
		}
		now, err := restOfContext(dir, []string{".", "!ignored"})
		if err != nil || (now != last) != step.noticed {
			t.Errorf("%s: noticed is %v, with error %v", step.what, now != last, err)
		}
		last = now
	}
}
