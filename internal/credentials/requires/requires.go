// Package requires checks, offline and before anything starts, that what a task
// or service needs from the machine is there.
package requires

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"devctl/shell"
	"devctl/shell/coreutils"
)

// googleADC is the identity of Google's Application Default Credentials.
const googleADC = "google-adc"

// Needs is a node's requires table.
type Needs struct {
	Env      []string // variables that must be set and not empty
	Commands []string // programs that must be on PATH
	Files    []string // files or folders that must exist
	Identity string   // "" or "google-adc"
}

// IsZero reports whether nothing is needed.
func (n Needs) IsZero() bool {
	return len(n.Env) == 0 && len(n.Commands) == 0 && len(n.Files) == 0 && n.Identity == ""
}

// Check returns one error that names all that is missing, each with what mends
// it, for a node that runs in dir with env.
func (n Needs) Check(dir string, env []string) error {
	m := machine{dir, env}
	var missing []string
	check := func(problem func(string) string, names ...string) {
		for _, name := range names {
			if p := problem(name); p != "" {
				missing = append(missing, p)
			}
		}
	}
	check(m.variableProblem, n.Env...)
	check(m.commandProblem, n.Commands...)
	check(m.fileProblem, n.Files...)
	check(m.identityProblem, n.Identity)
	if len(missing) == 0 {
		return nil
	}
	return errors.New(strings.Join(missing, "; "))
}

// A machine is the machine as one node sees it. Its Problem methods return ""
// when all is well.
type machine struct {
	dir string
	env []string
}

func (m machine) variableProblem(name string) string {
	if m.getenv(name) != "" {
		return ""
	}
	return fmt.Sprintf("variable %s is not set (export it, or add %s=... to .env.local)", name, name)
}

func (m machine) commandProblem(name string) string {
	if _, portable := coreutils.Lookup(name); portable {
		return ""
	}
	if _, err := shell.LookPath(m.dir, m.env, name); err == nil {
		return ""
	}
	if filepath.Base(name) != name {
		return fmt.Sprintf("program %s is missing or not executable (build or install it)", m.resolve(name))
	}
	return fmt.Sprintf("program %s is not on PATH (install it, or add its folder to path)", name)
}

func (m machine) fileProblem(name string) string {
	path := m.resolve(name)
	switch _, err := os.Stat(path); {
	case err == nil:
		return ""
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Sprintf("file %s does not exist (create it)", path)
	default:
		return fmt.Sprintf("file %s can't be reached: %v (check the folders that lead to it)", path, errors.Unwrap(err))
	}
}

func (m machine) identityProblem(identity string) string {
	switch identity {
	case "":
		return ""
	case googleADC:
		return m.googleProblem()
	}
	return fmt.Sprintf("identity %q is unknown (use %q)", identity, googleADC)
}

func (m machine) getenv(name string) string {
	for _, entry := range slices.Backward(m.env) {
		key, value, _ := strings.Cut(entry, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

func (m machine) home() string {
	if runtime.GOOS == "windows" {
		return m.getenv("USERPROFILE")
	}
	return m.getenv("HOME")
}

// resolve is locate for a path from the config, which may start with "~/".
func (m machine) resolve(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok && m.home() != "" {
		return filepath.Join(m.home(), rest)
	}
	return m.locate(path)
}

// locate returns the file that the node would open by path.
func (m machine) locate(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(m.dir, path)
}
