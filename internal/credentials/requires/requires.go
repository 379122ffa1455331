// Package requires checks, offline and before anything starts, that what a task
// or service needs from the machine is there.
package requires

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"devctl/shell"
	"devctl/shell/coreutils"
	"devctl/sys/env"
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

// An Unmet is one need that the machine doesn't meet.
type Unmet struct {
	Cause string // what is missing
	Fix   string // what to do about it
}

func (u Unmet) Error() string { return u.Cause + " (" + u.Fix + ")" }

// unmetList is errors.Join on one line.
type unmetList []Unmet

func (j unmetList) Error() string {
	var texts []string
	for _, unmet := range j {
		texts = append(texts, unmet.Error())
	}
	return strings.Join(texts, "; ")
}

func (j unmetList) Unwrap() []error {
	var errs []error
	for _, unmet := range j {
		errs = append(errs, unmet)
	}
	return errs
}

// Check returns nil if all is there for a node that runs in dir with environ,
// and otherwise an error that joins each Unmet.
func (n Needs) Check(dir string, environ []string) error {
	if missing := n.Missing(dir, environ); len(missing) > 0 {
		return unmetList(missing)
	}
	return nil
}

// Missing returns the needs that Check would report.
func (n Needs) Missing(dir string, environ []string) []Unmet {
	m := machine{dir, environ}
	var missing []Unmet
	check := func(problem func(string) *Unmet, names ...string) {
		for _, name := range names {
			if unmet := problem(name); unmet != nil {
				missing = append(missing, *unmet)
			}
		}
	}
	check(m.variableProblem, n.Env...)
	check(m.commandProblem, n.Commands...)
	check(m.fileProblem, n.Files...)
	check(m.identityProblem, n.Identity)
	return missing
}

// A machine is the machine as one node sees it. Its Problem methods return nil
// when all is well.
type machine struct {
	dir string
	env env.List
}

func (m machine) variableProblem(name string) *Unmet {
	if m.env.Get(name) != "" {
		return nil
	}
	return &Unmet{fmt.Sprintf("variable %s is not set", name), fmt.Sprintf("export it, or add %s=... to .env.local", name)}
}

func (m machine) commandProblem(name string) *Unmet {
	if _, portable := coreutils.Lookup(name); portable {
		return nil
	}
	if _, err := shell.LookPath(m.dir, m.env, name); err == nil {
		return nil
	}
	if filepath.Base(name) != name {
		return &Unmet{fmt.Sprintf("program %s is missing or not executable", m.resolve(name)), "build or install it"}
	}
	return &Unmet{fmt.Sprintf("program %s is not on PATH", name), "install it, or add its folder to path"}
}

func (m machine) fileProblem(name string) *Unmet {
	path := m.resolve(name)
	switch _, err := os.Stat(path); {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return &Unmet{fmt.Sprintf("file %s does not exist", path), "create it"}
	default:
		return &Unmet{fmt.Sprintf("file %s can't be reached: %v", path, errors.Unwrap(err)), "check the folders that lead to it"}
	}
}

func (m machine) identityProblem(identity string) *Unmet {
	switch identity {
	case "":
		return nil
	case googleADC:
		return m.googleProblem()
	}
	return &Unmet{fmt.Sprintf("identity %q is unknown", identity), fmt.Sprintf("use %q", googleADC)}
}

// resolve is locate for a path from the config, which may start with "~/".
func (m machine) resolve(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok && m.env.Home() != "" {
		return m.env.Home(rest)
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
