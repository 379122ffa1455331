package glob

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Folders returns the folders that a pattern names, sorted, slash-separated and
// relative to dir. Wildcards pass over .git, node_modules and what is under them.
func Folders(dir, pattern string) (folders []string, err error) {
	base, rest := doublestar.SplitPattern(strings.TrimSuffix(pattern, "/"))
	root := Join(dir, base)
	err = doublestar.GlobWalk(os.DirFS(root), rest, func(name string, _ fs.DirEntry) error {
		stat, err := StatOf(Join(root, name), true)
		if err != nil || !stat.Mode.IsDir() || name == "." {
			return nil //nolint:nilerr // a link that leads nowhere is no folder
		}
		for at := name; at != "."; at = path.Dir(at) {
			if own := path.Base(at); (own == ".git" || own == "node_modules") && !strings.Contains(rest, own) {
				return doublestar.SkipDir
			}
		}
		folders = append(folders, path.Join(base, name))
		return nil
	}, doublestar.WithNoFollow())
	slices.Sort(folders)
	return folders, err
}
