package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"devctl/sys/git"
)

// DotenvSource gives the file that is read for a dotenv path. In a linked git
// worktree that lacks it, that is the main checkout's, if git ignores it there:
// no checkout would ever bring it here.
func (c *Config) DotenvSource(path string) string {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return path
	}
	source, _ := c.reader.borrowed.LoadOrStore(path, sync.OnceValue(func() string {
		worktree, main := git.MainCheckout(c.Root)
		relative, err := filepath.Rel(worktree, path)
		if main == "" || err != nil || !filepath.IsLocal(relative) {
			return path
		}
		theirs := filepath.Join(main, relative)
		if info, err := os.Stat(theirs); err != nil || info.IsDir() || !git.Ignores(main, relative) {
			return path
		}
		return theirs
	}))
	return source.(func() string)()
}
