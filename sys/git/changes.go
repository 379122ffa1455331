package git

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"devctl/sys/fault"
	"devctl/sys/glob"
)

// A Change is a path that differs between a commit and the working tree. A rename is two.
type Change struct {
	Path string // absolute
	Kind ChangeKind
	// Folder says that any file under it may differ, as in a submodule whose old
	// commit is not here, or behind a symlink.
	Folder bool
}

// A ChangeKind says how a path differs.
type ChangeKind uint8

// The kinds of change.
const (
	Edited ChangeKind = iota
	Added
	Untracked
	Deleted
	// Unwatched is for a path that git doesn't look at, and so may differ.
	Unwatched
)

// Changes are all that differs since a branch point.
type Changes struct {
	Top  string   // of the repository
	Base string   // the merge base
	List []Change // sorted by path
}

const (
	linkMode      = "120000"
	submoduleMode = "160000"
)

// ChangesSince compares the working tree around dir with the merge base of ref and
// HEAD. A file is listed under each path that symlinks give it. Ignored files are left out.
func ChangesSince(dir, ref string) (*Changes, error) {
	if !InCheckout(dir) {
		return nil, fmt.Errorf("%s is not in a git repository", dir)
	}
	up, err := output(dir, "rev-parse", "--show-cdup")
	if err != nil {
		return nil, err
	}
	top := filepath.Join(dir, strings.TrimSpace(up))
	bases, err := mergeBases(top, ref)
	if err != nil {
		return nil, err
	}
	var list []Change
	for _, base := range bases { // there are several after criss-cross merges
		some, err := differences(top, base)
		if err != nil {
			return nil, err
		}
		list = append(list, some...)
	}
	links, unwatched, err := readIndex(top)
	if err != nil {
		return nil, err
	}
	return &Changes{Top: top, Base: bases[0], List: throughLinks(top, append(list, unwatched...), links)}, nil
}

// mergeBases gives at least one, or says what to fetch.
func mergeBases(top, ref string) ([]string, error) {
	if strings.HasPrefix(ref, "-") || strings.HasPrefix(ref, "^") || strings.Contains(ref, "..") {
		return nil, fault.New("give one branch, tag or commit, such as origin/main", "%q is not the name of a commit", ref)
	}
	commit, unknown := output(top, "rev-parse", "--verify", "--quiet", ref+"^{commit}")
	var bases string
	var err error
	if unknown == nil {
		bases, err = output(top, "merge-base", "--all", strings.TrimSpace(commit), "HEAD")
	}
	if bases != "" {
		return strings.Fields(bases), nil
	}
	answer, _ := output(top, "rev-parse", "--is-shallow-repository")
	switch shallow := strings.TrimSpace(answer) == "true"; {
	case unknown != nil && shallow:
		return nil, fault.New(fetchAdvice(top, ref, true), "this shallow clone has no commit named %s", ref)
	case unknown != nil:
		return nil, fault.New(fetchAdvice(top, ref, false), "git knows no commit named %s", ref)
	case shallow:
		return nil, fault.New(fetchAdvice(top, ref, true), "this shallow clone has no merge base of %s and HEAD", ref)
	case errors.Is(err, errNo):
		return nil, fmt.Errorf("%s and HEAD have no commit in common", ref)
	}
	return nil, err
}

// fetchAdvice gives a command that works in a clone of a single branch too.
func fetchAdvice(top, ref string, shallow bool) string {
	fetch, actions := "git fetch", ""
	if shallow {
		fetch, actions = "git fetch --unshallow", ", or give actions/checkout `fetch-depth: 0`"
	}
	listing, _ := output(top, "remote")
	remotes, name := strings.Fields(listing), strings.TrimPrefix(ref, "refs/remotes/")
	isName := !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || strings.ContainsRune("~^@:$`'\"\\;&|<>(){}*?[#!", r) })
	remote, branch, _ := strings.Cut(name, "/")
	switch {
	case isName && branch != "" && slices.Contains(remotes, remote):
		return fmt.Sprintf("run `%s %s +%s:refs/remotes/%s`%s", fetch, remote, branch, name, actions)
	case isName && slices.Contains(remotes, "origin") && name != "HEAD" && strings.Trim(name, "0123456789abcdef") != "":
		return fmt.Sprintf("for origin's branch, run `%s origin +%s:refs/remotes/origin/%[2]s` and name origin/%[2]s%s", fetch, name, actions)
	case shallow:
		return fmt.Sprintf("run `%s`%s", fetch, actions)
	}
	return "check the name, or fetch it"
}

// differences compares one repository's working tree with a commit, and goes on into its submodules.
func differences(top, commit string) ([]Change, error) {
	// The settings of a user or of .gitmodules must not hide a change.
	fields, err := records(top, "-c", "diff.autoRefreshIndex=true", "diff", "--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none", commit, "--")
	if err != nil {
		return nil, err
	}
	var list []Change
	for entry := range slices.Chunk(fields, 2) {
		var oldMode, newMode, oldID, newID, status string
		if _, err := fmt.Sscanf(entry[0], ":%s %s %s %s %s", &oldMode, &newMode, &oldID, &newID, &status); err != nil || len(entry) < 2 {
			return nil, fmt.Errorf("cannot read what git diff printed: %q", entry)
		}
		change := Change{Path: filepath.Join(top, entry[1]), Kind: map[string]ChangeKind{"A": Added, "D": Deleted}[status]}
		if oldMode == submoduleMode && newMode == submoduleMode && glob.IsCheckout(change.Path) {
			if inner, err := differences(change.Path, oldID); err == nil {
				list = append(list, inner...)
				continue
			}
		}
		change.Folder = oldMode == submoduleMode || newMode == submoduleMode || isFolder(change.Path) || oldMode == linkMode
		list = append(list, change)
	}
	others, err := records(top, "ls-files", "-z", "--others", "--exclude-standard")
	for _, name := range others {
		path := filepath.Join(top, name)
		list = append(list, Change{path, Untracked, isFolder(path)})
	}
	return list, err
}

// readIndex lists the tracked symlinks, and the files that git was told not to look at.
func readIndex(top string) (links []string, unwatched []Change, err error) {
	entries, err := records(top, "ls-files", "-z", "-v", "--stage", "--recurse-submodules")
	for _, entry := range entries {
		details, name, _ := strings.Cut(entry, "\t")
		if strings.HasPrefix(details[2:], linkMode) {
			links = append(links, filepath.Join(top, name))
		}
		if tag := details[0]; tag == 'S' || tag >= 'a' { // skip-worktree and assume-unchanged
			path := filepath.Join(top, name)
			if _, absent := os.Lstat(path); absent == nil || tag == 'h' {
				unwatched = append(unwatched, Change{Path: path, Kind: Unwatched})
			}
		}
	}
	return links, unwatched, err
}

// maxLinkDepth bounds the symlinks in one path, since they may form a loop.
const maxLinkDepth = 8

// throughLinks adds the paths by which symlinks lead to changes, and sorts the list.
// What lies outside the repository may have changed.
func throughLinks(top string, list []Change, links []string) []Change {
	targets := map[string]string{}
	for _, link := range links {
		target, err := os.Readlink(link)
		if err != nil {
			continue
		} else if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(link), target)
		}
		if resolved, err := filepath.EvalSymlinks(link); err == nil && !Within(resolved, top) {
			list = append(list, Change{link, Unwatched, isFolder(link)})
		} else if !Within(link, target) {
			targets[link] = target
		}
	}
	seen := map[string]bool{}
	isSeen := func(c Change) bool {
		was := seen[c.Path]
		seen[c.Path] = true
		return was
	}
	list = slices.DeleteFunc(list, isSeen)
	latest := list
	for range maxLinkDepth {
		found := Changes{List: sortByPath(latest)}
		latest = nil
		for link, target := range targets {
			for _, change := range found.Near(target) {
				if Within(change.Path, target) {
					change.Path = link + change.Path[len(target):]
				} else {
					change.Path = link
				}
				latest = append(latest, change)
			}
		}
		latest = slices.DeleteFunc(latest, isSeen)
		list = append(list, latest...)
	}
	return sortByPath(list)
}

func sortByPath(list []Change) []Change {
	slices.SortFunc(list, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return list
}

// Near lists the changes at or under a path, and those of the folders above it.
func (c *Changes) Near(path string) (near []Change) {
	find := func(path string) (int, bool) {
		return slices.BinarySearchFunc(c.List, path, func(c Change, path string) int { return strings.Compare(c.Path, path) })
	}
	for at := path; at != filepath.Dir(at); at = filepath.Dir(at) {
		if i, found := find(at); found && (at == path || c.List[i].Folder) {
			near = append(near, c.List[i])
		}
	}
	folder := strings.TrimSuffix(path, string(filepath.Separator))
	from, _ := find(folder + string(filepath.Separator))
	to, _ := find(folder + string(filepath.Separator+1))
	if len(near) == 0 {
		return c.List[from:to:to]
	}
	return append(near, c.List[from:to]...)
}

// Within reports whether a path is a folder or lies under it. Both must be clean.
func Within(path, folder string) bool {
	rest, found := strings.CutPrefix(path, strings.TrimSuffix(folder, string(filepath.Separator)))
	return found && (rest == "" || rest[0] == filepath.Separator)
}

// Refs lists the branches, remote branches and tags.
func Refs(dir string) []string {
	listing, _ := output(dir, "for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/remotes", "refs/tags") // without git there are none
	return strings.Fields(listing)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// errNo is git's failure without a word, by which it answers a question.
var errNo = errors.New("git failed")

func output(dir string, args ...string) (string, error) {
	text, err := Command(dir, args...).Output()
	exit, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return string(text), nil
	case !ran:
		return "", fmt.Errorf("cannot run git: %w", err)
	case len(exit.Stderr) == 0:
		return "", errNo
	}
	return "", fmt.Errorf("git: %s", strings.TrimSpace(string(exit.Stderr)))
}

// records runs a command that ends each of its answers with a NUL.
func records(dir string, args ...string) ([]string, error) {
	text, err := output(dir, args...)
	if text == "" {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(text, "\x00"), "\x00"), nil
}
