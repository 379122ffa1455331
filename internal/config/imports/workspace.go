package imports

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	pnpmWorkspace = "pnpm-workspace.yaml"
	maxPackages   = 5000
)

// A Workspace is packages that npm, pnpm, Yarn or Bun installs together.
type Workspace struct {
	Packages []*Package
	Uses     []*Package // those that the root depends on
	// Prefix is what the names in the root's folder start with. Set it before reading a package.
	Prefix string

	manager string
	install *node // nil if there is nothing to install
}

// A Package is one member of a Workspace.
type Package struct {
	Name string     // its folder's name, or its path if several have that
	Dir  string     // relative to the root, with slashes
	Uses []*Package // those that it depends on, less any edge that would close a cycle

	manifest  manifest
	workspace *Workspace
}

func (w *Workspace) packages() []*Package {
	if w == nil {
		return nil
	}
	return w.Packages
}

// names gives the full names that the packages' scripts will have.
func (w *Workspace) names() map[string]bool {
	names := map[string]bool{}
	for _, member := range w.packages() {
		for script := range member.manifest.scripts {
			names[member.Name+":"+validName(script, taskPunctuation)] = true
			names[member.Name+":"+validName(script, "-")] = true // as a service
		}
	}
	return names
}

// memberPatterns gives the globs for the packages of the workspace whose root is folder.
func (f *files) memberPatterns(folder string, root manifest) ([]string, error) {
	declared := root.get("workspaces")
	if name := path.Join(folder, pnpmWorkspace); f.isFile(name) {
		text, err := f.read(name)
		if err != nil {
			return nil, err
		}
		if declared, err = parseYAML(name, text, "it must be a mapping, with a key called packages"); err != nil {
			return nil, err
		}
	}
	if declared.is(mapping) {
		declared = declared.get("packages")
	}
	var patterns []string
	for _, item := range declared.each() {
		pattern, excludes := strings.CutPrefix(item.text, "!")
		if pattern = path.Clean(pattern); !item.is(scalar) || !doublestar.ValidatePattern(pattern) {
			return nil, item.problem("this is not a pattern for folders, such as \"packages/*\"")
		} else if excludes {
			pattern = "!" + pattern
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}

func selects(patterns []string, dir string) (selected bool) {
	for _, pattern := range patterns {
		if excluded, excludes := strings.CutPrefix(pattern, "!"); excludes && doublestar.MatchUnvalidated(excluded, dir) {
			return false
		}
		selected = selected || doublestar.MatchUnvalidated(pattern, dir)
	}
	return selected && dir != "."
}

// memberDirs lists the folders that some patterns select, and that have a package.json.
func memberDirs(root string, patterns []string) (dirs []string) {
	var visit func(dir string, depth int)
	visit = func(dir string, depth int) {
		if selects(patterns, dir) {
			if _, err := os.Stat(filepath.Join(root, dir, ManifestName)); err == nil {
				dirs = append(dirs, dir)
			}
		}
		if depth == 0 {
			return
		}
		entries, _ := os.ReadDir(filepath.Join(root, dir))
		for _, entry := range entries {
			if name := entry.Name(); entry.IsDir() && name != "node_modules" && name[0] != '.' {
				visit(path.Join(dir, name), depth-1)
			}
		}
	}
	for _, pattern := range patterns {
		switch base, rest := doublestar.SplitPattern(pattern); {
		case pattern[0] == '!':
		case !strings.ContainsAny(rest, "*?[{"):
			visit(pattern, 0)
		case strings.Contains(rest, "**"):
			visit(base, -1)
		default:
			visit(base, 1+strings.Count(rest, "/"))
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// readWorkspace returns nil if the package in folder leads none.
func (f *files) readWorkspace(folder string, root manifest) (*Workspace, error) {
	patterns, err := f.memberPatterns(folder, root)
	if err != nil {
		return nil, err
	}
	for _, pattern := range patterns {
		if pattern[0] != '!' {
			f.watch = append(f.watch, path.Join(folder, pattern, ManifestName))
		}
	}
	dirs := memberDirs(f.path(folder), patterns)
	if len(dirs) == 0 {
		return nil, nil
	} else if len(dirs) > maxPackages {
		return nil, root.problem("its workspace has %d packages; the limit is %d", len(dirs), maxPackages)
	}
	w, bases, taken := &Workspace{}, map[string]int{}, map[string]bool{}
	for _, dir := range dirs {
		bases[path.Base(dir)]++
	}
	for _, dir := range dirs {
		member := &Package{Name: path.Base(dir), Dir: dir, workspace: w}
		if bases[member.Name] > 1 {
			member.Name = dir
		}
		member.Name = unique(validName(member.Name, "-"), taken)
		own := files{dir: f.path(path.Join(folder, dir)), readFile: f.readFile}
		if member.manifest, err = own.readManifest(ManifestName); err != nil {
			return nil, within(path.Join(folder, dir), err)
		}
		w.Packages = append(w.Packages, member)
	}
	w.link(root)
	return w, nil
}

// within moves an Error's position from a folder to its parent's view of it.
func within(dir string, err error) error {
	if located, ok := errors.AsType[Error](err); ok {
		located.File = path.Join(dir, located.File)
		return located
	}
	return err
}

// link sets what each package uses. Package managers allow cycles, and an order
// can't have one, so the edge that would close one is dropped: for development first.
func (w *Workspace) link(root manifest) {
	byName := map[string]*Package{}
	for _, member := range w.Packages {
		byName[member.manifest.get("name").String()] = member
	}
	for _, kind := range dependencyKinds() {
		for _, member := range w.Packages {
			for _, dependency := range member.manifest.get(kind).each() {
				if used := byName[dependency.key]; used != nil && !slices.Contains(member.Uses, used) && !used.reaches(member, map[*Package]bool{}) {
					member.Uses = append(member.Uses, used)
				}
			}
		}
		for _, dependency := range root.get(kind).each() {
			if used := byName[dependency.key]; used != nil {
				w.Uses = append(w.Uses, used)
			}
		}
	}
}

func (p *Package) reaches(goal *Package, seen map[*Package]bool) bool {
	if p == goal || seen[p] {
		return p == goal
	}
	seen[p] = true
	return slices.ContainsFunc(p.Uses, func(used *Package) bool { return used.reaches(goal, seen) })
}

// WorkspaceOf gives the root of the workspace that has dir for a package, looking
// no higher than top, or "" if there is none.
func WorkspaceOf(dir, top string, readFile func(path string) ([]byte, error)) string {
	for at := dir; at != top && at != filepath.Dir(at); {
		at = filepath.Dir(at)
		f := files{dir: at, readFile: readFile}
		root, err := f.readManifest(ManifestName)
		if err != nil {
			continue
		}
		patterns, _ := f.memberPatterns(".", root) // a mistake there doesn't keep dir from working alone
		if relative, err := filepath.Rel(at, dir); err == nil && selects(patterns, filepath.ToSlash(relative)) {
			return at
		}
	}
	return ""
}
