package imports

import (
	"errors"
	"os"
	"path"
	"slices"
	"strings"
)

// A format is one tool's kind of file.
type format struct {
	prefix   string   // for its names that clash
	usual    []string // the names that the tool looks for, in its order
	patterns []string // other names that such a file may have, in lower case
	overlays bool     // several such files make one whole
	// read imports the first of some files or, if they overlay, all of them.
	read func(im *importer, names []string) error
}

// formats lists them in the order that they choose names when no config gives one.
// Services come first, since containers find each other by theirs.
func formats() []format {
	return []format{
		{
			prefix: "compose", overlays: true, read: (*importer).compose,
			usual: composeNames(), patterns: []string{"*compose*.yaml", "*compose*.yml"},
		},
		{prefix: "procfile", read: (*importer).procfile, usual: []string{"Procfile.dev", "Procfile"}, patterns: []string{"procfile", "procfile.*"}},
		{
			prefix: "make", read: (*importer).makefile,
			usual: []string{"GNUmakefile", "makefile", "Makefile"}, patterns: []string{"makefile.*", "*.mk", "*.make"},
		},
		{prefix: "just", read: (*importer).justfile, usual: []string{"justfile", "Justfile", "JUSTFILE", ".justfile"}, patterns: []string{"*.just", "*.justfile"}},
		{prefix: "task", read: (*importer).taskfile, usual: taskfileNames(), patterns: []string{"taskfile*.yml", "taskfile*.yaml"}},
		{prefix: "npm", read: (*importer).packageJSON, usual: []string{ManifestName}},
	}
}

func composeNames() []string {
	return []string{"compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"}
}

func taskfileNames() []string {
	return []string{
		"Taskfile.yml", "taskfile.yml", "Taskfile.yaml", "taskfile.yaml",
		"Taskfile.dist.yml", "taskfile.dist.yml", "Taskfile.dist.yaml", "taskfile.dist.yaml",
	}
}

func (f format) matches(base string) bool {
	// Taskfile.compose.yml is a Taskfile.
	if f.overlays && strings.HasPrefix(strings.ToLower(base), "taskfile") {
		return false
	}
	return slices.Contains(f.usual, base) || slices.ContainsFunc(f.patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, strings.ToLower(base))
		return matches
	})
}

// Why Check refuses a file.
var (
	ErrUnknownFormat = errors.New("its name is not that of a Makefile, justfile, Taskfile, package.json, Procfile or Compose file")
	ErrOtherFolder   = errors.New("a Compose file's paths start from its own folder")
)

// Check says why a file can't be among a request's, going by its name.
func Check(name string) error {
	for _, format := range formats() {
		if !format.matches(path.Base(name)) {
			continue
		}
		if format.overlays && path.Dir(name) != "." {
			return ErrOtherFolder
		}
		return nil
	}
	return ErrUnknownFormat
}

// UsualNames lists every name that Discover looks for.
func UsualNames() (names []string) {
	for _, format := range formats() {
		names = append(names, format.usual...)
	}
	return names
}

// Discover lists the files in a folder that their tools would read by default.
func Discover(dir string) (found []string) {
	// A listing, since a stat finds "makefile" for "Makefile" on macOS and Windows.
	entries, _ := os.ReadDir(dir)
	for _, format := range formats() {
		for _, name := range format.usual {
			if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == name && !e.IsDir() }) {
				found = append(found, name)
				break
			}
		}
	}
	return found
}
