package resolve

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devctl/internal/config"
	"devctl/shell"
	"devctl/sys/git"
	"devctl/sys/glob"
)

// codeFolders gives a service's folder and those of the local packages that it
// uses, directly or not. None of them is within another.
func (r *Resolver) codeFolders(service *config.Service, command shell.Command) []string {
	dir := service.WorkDir()
	folders := append(r.searchFolders(service), dir)
	if slices.ContainsFunc(command.Calls(), func(call []string) bool { return programName(call[0]) == "go" }) {
		if module := folderWith(dir, "go.mod"); module != "" {
			folders = append(folders, module)
		}
		if workspace := folderWith(dir, "go.work"); workspace != "" {
			folders = append(folders, packagesByPath(workspace, "go.work", "go.mod")...)
		}
	}
	for i := 0; i < len(folders); i++ {
		for _, used := range localPackages(folders[i]) {
			if !slices.Contains(folders, used) {
				folders = append(folders, used)
			}
		}
	}
	slices.Sort(folders) // so a folder comes before those within it
	var outermost []string
	for _, folder := range folders {
		if !slices.ContainsFunc(outermost, func(outer string) bool { return isWithin(folder, outer) }) {
			outermost = append(outermost, folder)
		}
	}
	return outermost
}

// folderWith gives the nearest of dir and the folders above it that has name, or "".
func folderWith(dir, name string) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

func localPackages(dir string) []string {
	return slices.Concat(
		linkedPackages(dir),
		packagesByPath(dir, "go.mod", "go.mod"),
		packagesByPath(dir, "Cargo.toml", "Cargo.toml"),
		packagesByPath(dir, "pyproject.toml", "pyproject.toml"),
		packagesByPath(dir, "requirements.txt", "pyproject.toml"),
	)
}

// packagesByPath lists the folders that a manifest gives by a relative path, and that have a marker file.
func packagesByPath(dir, manifest, marker string) (folders []string) {
	text, _ := os.ReadFile(filepath.Join(dir, manifest)) // most folders have none
	for word := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'=", r) }) {
		if strings.HasPrefix(word, ".") && isFile(filepath.Join(dir, word, marker)) {
			folders = append(folders, filepath.Join(dir, word))
		}
	}
	return folders
}

type packageJSON struct{ Scripts, Dependencies, DevDependencies map[string]string }

// readPackageJSON gives what can be read of a folder's. The package manager reports a fault.
func readPackageJSON(dir string) packageJSON {
	manifest := packageJSON{Scripts: map[string]string{}}
	text, _ := os.ReadFile(filepath.Join(dir, "package.json")) // most folders have none
	_ = json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &manifest)
	return manifest
}

// linkedPackages lists the dependencies in package.json that are links out of node_modules.
func linkedPackages(dir string) (folders []string) {
	manifest := readPackageJSON(dir)
	for _, name := range slices.Concat(config.Keys(manifest.Dependencies), config.Keys(manifest.DevDependencies)) {
		installed := filepath.Join("node_modules", name)
		holder := folderWith(dir, installed)
		if holder == "" {
			continue
		}
		target, err := filepath.EvalSymlinks(filepath.Join(holder, installed))
		if err == nil && !slices.Contains(strings.Split(filepath.ToSlash(target), "/"), "node_modules") {
			folders = append(folders, target)
		}
	}
	return folders
}

// upstreamSources gives patterns, relative to dir, for the node's Upstream packages.
func (e *evaluation) upstreamSources(dir string) (patterns []string) {
	for _, used := range e.node.Upstream {
		entries, _ := e.packages.get(used.Dir, func() (packageEntries, error) { return listPackage(used.Dir), nil })
		add := func(prefix string, names []string) {
			for _, name := range names {
				if relative, err := filepath.Rel(dir, filepath.Join(used.Dir, name)); err == nil {
					patterns = append(patterns, prefix+glob.Escape(filepath.ToSlash(relative)))
				}
			}
		}
		add("", entries.top)
		add("!", entries.ignored)
	}
	return patterns
}

// packageEntries are the files and folders of a package.
type packageEntries struct {
	top     []string // less installed packages, and what git ignores
	ignored []string // within those
}

func listPackage(dir string) (entries packageEntries) {
	files, _ := git.Files(dir) // without git, nothing is ignored
	listed := map[string]bool{}
	for _, file := range files {
		top, _, _ := strings.Cut(file.Path, "/")
		listed[top] = true
	}
	present, _ := os.ReadDir(dir) // the config has just been read from it
	for _, entry := range present {
		if name := entry.Name(); name != "node_modules" && (listed[name] || len(files) == 0) {
			entries.top = append(entries.top, name)
		}
	}
	ignored, _ := git.Ignored(dir)
	entries.ignored = slices.DeleteFunc(ignored, func(path string) bool {
		top, _, _ := strings.Cut(path, "/")
		return !listed[top]
	})
	return entries
}

// searchFolders lists those in the checkout where the config has an interpreter look for modules.
func (r *Resolver) searchFolders(service *config.Service) (folders []string) {
	environment, _ := r.HostEnvironment(context.Background(), service.Name) // its launch reports a fault
	for _, v := range environment.Variables {
		if !v.declared || !slices.Contains([]string{"PYTHONPATH", "NODE_PATH", "RUBYLIB", "PERL5LIB"}, v.Name) {
			continue
		}
		for _, entry := range filepath.SplitList(v.Value) {
			folder := glob.Join(service.WorkDir(), entry)
			if info, err := os.Stat(folder); err == nil && info.IsDir() && isWithin(folder, r.config.Root) {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}
