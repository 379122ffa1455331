// Package git asks the git program which files belong to a checkout.
package git

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"devctl/sys/env"
	"devctl/sys/glob"
)

// A File is one that git lists, relative to the folder that was asked about. A
// submodule is listed as a file.
type File struct {
	Path    string
	Tracked bool
}

// Files lists the files under dir that git tracks, and the others that it doesn't
// ignore. Outside a checkout there are none.
func Files(dir string) ([]File, error) {
	entries, err := lsFiles(dir, "-t", "--cached", "--others")
	files := make([]File, 0, len(entries))
	for _, entry := range entries {
		tag, path, _ := strings.Cut(entry, " ")
		if !strings.HasSuffix(path, "/") { // another checkout
			files = append(files, File{path, tag != "?"})
		}
	}
	return files, err
}

// Ignored lists what git ignores under dir. A whole folder is one entry, which ends in a slash.
func Ignored(dir string) ([]string, error) {
	return lsFiles(dir, "--others", "--ignored", "--directory")
}

func lsFiles(dir string, flags ...string) ([]string, error) {
	if !InCheckout(dir) {
		return nil, nil
	}
	return records(dir, append([]string{"ls-files", "-z", "--exclude-standard"}, flags...)...)
}

// Command returns a git command for the checkout around dir. That holds in a git
// hook too, whose environment names another index or repository.
func Command(dir string, args ...string) *exec.Cmd {
	return commandContext(context.Background(), dir, args...)
}

func commandContext(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-C", dir}, args...)...)
	cmd.Env = env.List(os.Environ()).Without("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
	return cmd
}

// InCheckout reports whether dir, or a folder above it, has a .git.
func InCheckout(dir string) bool {
	for ; ; dir = filepath.Dir(dir) {
		if glob.IsCheckout(dir) {
			return true
		} else if dir == filepath.Dir(dir) {
			return false
		}
	}
}

// Ignores reports whether git ignores a file, which it then doesn't track.
func Ignores(dir, file string) bool {
	return Command(dir, "check-ignore", "-q", "--", file).Run() == nil
}

// IgnoredAmong returns those of some files under dir that git ignores, or none if
// git can't say.
func IgnoredAmong(ctx context.Context, dir string, files []string) map[string]bool {
	var asked bytes.Buffer
	for _, file := range files {
		asked.WriteString("./" + file + "\x00") // or a leading colon would be pathspec magic
	}
	cmd := commandContext(ctx, dir, "check-ignore", "--stdin", "-z")
	cmd.Stdin = &asked
	answer, _ := cmd.Output()
	ignored := map[string]bool{}
	for name := range strings.SplitSeq(string(answer), "\x00") {
		if file, ok := strings.CutPrefix(name, "./"); ok {
			ignored[file] = true
		}
	}
	return ignored
}

// HeadAt gives the commit, abbreviated, that was checked out in dir at some time,
// or "" if git's log of that doesn't go back so far.
func HeadAt(dir string, when time.Time) string {
	var warning strings.Builder
	cmd := Command(dir, "rev-parse", "--short=12", fmt.Sprintf("HEAD@{%d}", when.Unix()))
	cmd.Stderr = &warning
	commit, err := cmd.Output()
	if err != nil || warning.Len() > 0 { // git warns, and gives the oldest that it has
		return ""
	}
	return strings.TrimSpace(string(commit))
}

// MainCheckout gives the top of the linked worktree that dir is in, and that of the
// repository's main checkout. Both are "" if there is no such pair. It doesn't run git.
func MainCheckout(dir string) (worktree, main string) {
	for worktree = dir; ; worktree = filepath.Dir(worktree) {
		if _, err := os.Lstat(filepath.Join(worktree, ".git")); err == nil {
			break
		} else if worktree == filepath.Dir(worktree) {
			return "", ""
		}
	}
	gitDir := ReadPointer(filepath.Join(worktree, ".git"), "gitdir: ")
	if gitDir == "" {
		return "", ""
	}
	common := ReadPointer(filepath.Join(gitDir, "commondir"), "")
	if filepath.Base(common) != ".git" { // a submodule has none, and a bare repository no checkout
		return "", ""
	}
	return worktree, filepath.Dir(common)
}

// ReadPointer reads one of git's files that hold a path after a prefix, perhaps
// relative to itself. It gives "" if the file is anything else.
func ReadPointer(file, prefix string) string {
	text, _ := os.ReadFile(file)
	target, ok := strings.CutPrefix(strings.TrimRight(string(text), "\r\n"), prefix)
	switch {
	case !ok || target == "":
		return ""
	case filepath.IsAbs(target):
		return filepath.Clean(target)
	}
	return filepath.Join(filepath.Dir(file), target)
}
