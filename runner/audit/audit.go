// Package audit runs a task's commands while tracing their file access, and finds
// the files of the checkout that they used and the task doesn't declare.
package audit

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"devctl/runner"
	"devctl/runner/fresh"
	"devctl/shell"
	"devctl/sys/env"
	"devctl/sys/git"
	"devctl/sys/glob"
)

// Declared is what one run of a task's command may use.
type Declared struct {
	Root string // of the checkout; files elsewhere don't count
	Home string // devctl's own folder, which may lie in it
	// Sources is nil if the task is never skipped, and so may read anything.
	Sources *Files
	Outputs *Files
	// Given are the other files that its fingerprint covers, such as its dependencies' outputs.
	Given []*Files
	// Upstream are the sources of its dependencies, among which a lock file may be.
	Upstream []*Files
}

// Files are those that some patterns select, by whichever path they are reached.
type Files struct {
	*glob.Matcher
	resolved func() map[string]bool
}

// Select compiles patterns. The files are listed once, when a path first fails to match.
// outputs says that symlinks stand for themselves, as among a task's outputs.
func Select(dir string, patterns []string, outputs bool) (*Files, error) {
	m, err := glob.Compile(dir, patterns)
	if err != nil {
		return nil, err
	}
	return &Files{m, sync.OnceValue(func() map[string]bool {
		entries, _, _ := m.Scan(glob.Options{Outputs: outputs, SkipUnreadable: true}) // what is missed is reported, at worst
		paths := map[string]bool{}
		for _, entry := range entries {
			path := glob.Join(dir, entry.Path)
			if resolved := resolve(path, !outputs || strings.HasSuffix(entry.Path, "/")); resolved != path {
				paths[resolved] = true
			}
		}
		return paths
	})}, nil
}

func selects(path string, sets ...*Files) bool {
	return slices.ContainsFunc(sets, func(f *Files) bool { return f.Match(path) }) ||
		slices.ContainsFunc(sets, func(f *Files) bool { return f.resolved()[path] })
}

// Undeclared lists files by their absolute paths, in order.
type Undeclared struct {
	Read, Written, Removed []string
	// Absent are those that the script itself looked for in vain. They are no fault yet.
	Absent []string
	// Blind, if set, says why there may be more.
	Blind error
}

// An Executor is the runner.Executor for one run of a task's command, with its
// retries and its cleanup.
type Executor struct {
	Host     runner.Executor
	Declared Declared
	// Report is called after each job, with all that there is to say so far.
	Report func(Undeclared)

	log   *log
	blind error
}

// Execute implements runner.Executor.
func (x *Executor) Execute(ctx context.Context, job shell.Job, signals *runner.Signals) error {
	if x.log == nil {
		x.log = &log{root: resolve(x.Declared.Root, true), home: resolve(x.Declared.Home, true), files: map[string]*use{}}
		for _, folder := range filepath.SplitList(env.List(job.Env).Get("PATH")) {
			x.log.search = append(x.log.search, resolve(glob.Join(job.Dir, folder), true))
		}
	}
	blind, err := execute(ctx, x.Host, job, signals, x.log.see)
	x.blind = cmp.Or(x.blind, blind)
	undeclared := x.Declared.judge(x.log.effects())
	undeclared.Blind = x.blind
	x.Report(undeclared)
	return err
}

func (d Declared) judge(e effects) (u Undeclared) {
	all, _ := glob.Compile(d.Root, []string{"**"}) // which is valid
	isScratch := func(path string) bool { return fresh.ScratchFolder(all, "."+path[len(d.Root):]) != "" }
	mayWrite := func(path string) bool { return isScratch(path) || selects(path, d.Outputs) || d.installs(path) }
	u.Written, u.Removed = slices.DeleteFunc(e.written, mayWrite), slices.DeleteFunc(e.removed, mayWrite)
	if d.Sources == nil {
		return u
	}
	inputs := append([]*Files{d.Sources, d.Outputs}, d.Given...)
	mayRead := func(path string) bool { return isScratch(path) || selects(path, inputs...) }
	u.Absent = slices.DeleteFunc(e.absent, mayRead)
	for _, path := range slices.DeleteFunc(e.read, mayRead) {
		if folder := installFolder(d.Root, path); folder != "" {
			path = d.missingLockFile(folder, inputs, path)
		}
		if path != "" {
			u.Read = append(u.Read, path)
		}
	}
	slices.Sort(u.Read)
	u.Read = slices.Compact(u.Read)
	return u
}

// installFolder gives the folder of installed packages that a file lies in, or "".
func installFolder(root, path string) string {
	for _, name := range []string{"/node_modules/", "/.venv/", "/venv/"} {
		if i := strings.Index(path[len(root):], name); i >= 0 {
			return path[:len(root)+i+len(name)-1]
		}
	}
	return ""
}

// installs reports whether a file is among packages that the task installs. Such a
// task names one file there as its output, to spare a look at them all. Its lock file counts too.
func (d Declared) installs(path string) bool {
	folder := installFolder(d.Root, path)
	for _, name := range []string{"node_modules", ".venv"} {
		if folder == "" && slices.Contains(lockFiles(name), filepath.Base(path)) {
			folder = name
		}
	}
	return folder != "" && namesFileIn(d.Outputs, filepath.Base(folder), d.Root)
}

// lockFiles names those that may stand for an install folder of this name.
func lockFiles(folder string) []string {
	if folder == "node_modules" {
		return []string{"pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb", "npm-shrinkwrap.json", "package-lock.json"}
	}
	return []string{"uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "requirements.txt"}
}

// namesFileIn goes by the folder's name, since a workspace's install fills several.
func namesFileIn(files *Files, name, root string) bool {
	return slices.ContainsFunc(files.Bases(), func(base string) bool {
		return git.Within(base, root) && filepath.Base(installFolder(root, base+"/")) == name
	})
}

// missingLockFile stands a lock file for the packages in a folder. It gives "" if the
// task has that or their install among its inputs, and if there is none, the file itself.
func (d Declared) missingLockFile(folder string, inputs []*Files, file string) string {
	if slices.ContainsFunc(inputs, func(f *Files) bool { return namesFileIn(f, filepath.Base(folder), d.Root) }) {
		return ""
	}
	for dir := filepath.Dir(folder); len(dir) >= len(d.Root) && dir != "/"; dir = filepath.Dir(dir) {
		for _, name := range lockFiles(filepath.Base(folder)) {
			lock := filepath.Join(dir, name)
			if _, err := os.Stat(lock); err != nil {
				continue
			} else if selects(lock, inputs...) || selects(lock, d.Upstream...) {
				return ""
			}
			return lock
		}
	}
	return file
}
