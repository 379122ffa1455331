package slots

import (
	"os"
	"path/filepath"
	"strings"

	"devctl/sys/git"
)

// A Checkout is what git's own files say about a project's folder.
type Checkout struct {
	Name   string // the folder's name in the main checkout, so the same in every worktree
	Linked bool   // a linked worktree, not a submodule
	Branch string // "" when detached, or outside git
}

// Inspect describes the project at root, without running git.
func Inspect(root string) Checkout {
	root = filepath.Clean(root)
	checkout := Checkout{Name: filepath.Base(root)}
	top, gitDir := findGit(root)
	if gitDir == "" {
		return checkout
	}
	// A repository that keeps its refs in a reftable has a placeholder in HEAD.
	if branch := readAfter(filepath.Join(gitDir, "HEAD"), "ref: refs/heads/"); branch != ".invalid" {
		checkout.Branch = branch
	}
	common := git.ReadPointer(filepath.Join(gitDir, "commondir"), "")
	checkout.Linked = common != ""
	if checkout.Linked && top == root {
		if strings.HasPrefix(filepath.Base(common), ".") { // shop/.git or shop/.bare, not shop.git
			common = filepath.Dir(common)
		}
		checkout.Name = strings.TrimSuffix(filepath.Base(common), ".git")
	}
	return checkout
}

// findGit returns the work tree around dir and its git folder, or "".
func findGit(dir string) (top, gitDir string) {
	for {
		dotGit := filepath.Join(dir, ".git")
		if info, err := os.Stat(dotGit); err == nil {
			if info.IsDir() {
				return dir, dotGit
			}
			return dir, git.ReadPointer(dotGit, "gitdir: ")
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", ""
		}
		dir = parent
	}
}

func readAfter(file, prefix string) string {
	text, _ := os.ReadFile(file)
	if rest, ok := strings.CutPrefix(string(text), prefix); ok {
		return strings.TrimRight(rest, "\r\n")
	}
	return ""
}
