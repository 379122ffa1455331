package cache

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devctl/sys/glob"
)

// The limits of an entry in a team cache.
const (
	maxTeamMembers  = 200_000
	maxTeamSize     = 4 << 30
	maxTeamManifest = 64 << 20
	// MaxLog bounds a log in any store.
	MaxLog = 16 << 20
)

const errTooLarge = unfitError("it is past the limit of 200,000 files or 4 GiB")

// fitForTeam fails unless an entry is within the limits, has every output, and keeps to
// the checkout as that is now. A store's own entries are the user's, and may go further.
func (t Task) fitForTeam(m manifest) error {
	if len(m.Members) > maxTeamMembers {
		return errTooLarge
	}
	size, folders := int64(0), t.newPlainFolders()
	folders.settled = true
	for _, member := range m.Members {
		size += min(member.Content.Size, maxTeamSize+1)
		if size > maxTeamSize {
			return errTooLarge
		}
		if err := folders.admit(member); err != nil {
			return err
		}
	}
	for _, pattern := range t.Patterns {
		matcher, err := glob.Compile(t.Dir, []string{pattern})
		matches := func(m member) bool { return m.Kind != folder && matcher.Match(string(m.Path)) }
		if err == nil && pattern[0] != '!' && len(m.Beside) == 0 && !slices.ContainsFunc(m.Members, matches) {
			return unfitError(fmt.Sprintf("it has no file for the output %q", pattern))
		}
	}
	return nil
}

// plainFolders knows which folders of a checkout are reached by no link.
type plainFolders struct {
	dir, root string
	plain     map[string]bool
	settled   bool // nothing is written meanwhile, so what is missing stays so
}

func (t Task) newPlainFolders() *plainFolders {
	return &plainFolders{dir: t.Dir, root: t.Places[0], plain: map[string]bool{t.Places[0]: true}}
}

// admit fails unless a member lies in the checkout, outside git's own files and behind no
// link. A link must lead into the checkout too.
func (f *plainFolders) admit(m member) error {
	place := glob.Join(f.dir, string(m.Path))
	parent := filepath.Dir(place)
	if m.Kind == folder {
		parent = place
	}
	switch {
	case !f.holds(place):
		return unfitError(fmt.Sprintf("%q is outside the checkout's own files", m.Path))
	case !f.isPlain(parent):
		return unfitError(fmt.Sprintf("%q is behind a symlink", m.Path))
	case m.Kind != symlink:
		return nil
	}
	// In the middle of a target, .. could follow another link.
	target := filepath.ToSlash(string(m.Target))
	rooted := strings.HasPrefix(target, "/") && !filepath.IsAbs(target)
	if rooted || strings.TrimSuffix(strings.TrimPrefix(target, "./"), "/") != path.Clean(target) || !f.holds(glob.Join(parent, target)) {
		return unfitError(fmt.Sprintf("the symlink %q leads out of the checkout", m.Path))
	}
	return nil
}

func (f *plainFolders) holds(place string) bool {
	relative, inside := strings.CutPrefix(filepath.Clean(place), f.root)
	if !inside || relative == "" {
		return inside
	}
	for name := range strings.SplitSeq(relative, string(filepath.Separator)) {
		if strings.EqualFold(strings.TrimRight(name, ". "), ".git") || strings.EqualFold(name, "git~1") {
			return false
		}
	}
	return os.IsPathSeparator(relative[0]) && filepath.IsLocal(relative[1:])
}

// isPlain takes a folder that doesn't exist yet to be so.
func (f *plainFolders) isPlain(dir string) bool {
	if f.plain[dir] || dir == filepath.Dir(dir) {
		return f.plain[dir]
	}
	info, err := os.Lstat(dir)
	plain := (err != nil || info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) == 0) && f.isPlain(filepath.Dir(dir)) // a junction is irregular
	f.plain[dir] = plain && (err == nil || f.settled)
	return plain
}
