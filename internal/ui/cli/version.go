package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"devctl/sys/git"
)

// stampedVersion is set by the linker in a release, and by `devctl run build`.
var stampedVersion string

// unstamped is what Go calls the version of a build of which it knows no commit.
const unstamped = "(devel)"

func version() string {
	if stampedVersion != "" {
		return stampedVersion
	}
	recorded := unstamped
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded = info.Main.Version
	}
	_, source, _, _ := runtime.Caller(0)
	root, _ := strings.CutSuffix(source, "/internal/ui/cli/version.go")
	program, _ := os.Executable()
	return buildVersion(recorded, filepath.FromSlash(root), program)
}

// buildVersion mends the version that Go recorded for a program built in root. Go
// records none under `go run` or in a linked worktree, and the outer checkout's in a
// worktree that lies inside one. There the commit is the one that root had when
// the program was written. Under -trimpath root is no folder, and nothing can be added.
func buildVersion(recorded, root, program string) string {
	if !filepath.IsAbs(root) {
		return recorded
	}
	dotGit, err := os.Stat(filepath.Join(root, ".git"))
	if err != nil || dotGit.IsDir() && recorded != unstamped {
		return recorded
	}
	file, err := os.Stat(program)
	if err != nil {
		return unstamped
	}
	if commit := git.HeadAt(root, file.ModTime()); commit != "" {
		return "devel-" + commit
	}
	return unstamped
}

func versionCommand() *command {
	return &command{
		name: "version", group: groupSetup,
		summary:  "Print devctl's version",
		examples: []string{"devctl version"},
		json:     true,
		action: func(c *call) error {
			if c.wantsJSON() {
				return printJSON(map[string]string{"version": version(), "go": runtime.Version(), "os": runtime.GOOS, "arch": runtime.GOARCH})
			}
			_, err := fmt.Printf("devctl %s %s/%s\n", version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
