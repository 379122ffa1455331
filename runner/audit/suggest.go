package audit

import (
	"maps"
	"path"
	"slices"
	"strings"

	"devctl/sys/glob"
)

// mostNamed is how many files of a folder are suggested one by one.
const mostNamed = 3

// Patterns gives a few patterns that cover some files, whose paths are slash-separated
// and relative.
func Patterns(files []string) []string {
	byFolder := map[string][]string{}
	for _, file := range files {
		top := topFolder(file)
		byFolder[top] = append(byFolder[top], file)
	}
	var patterns []string
	for _, top := range slices.Sorted(maps.Keys(byFolder)) {
		under, common := byFolder[top], path.Dir(byFolder[top][0])
		if len(under) <= mostNamed || top == "" {
			for _, file := range under {
				patterns = append(patterns, escape(file))
			}
			continue
		}
		extension := path.Ext(under[0])
		for _, file := range under {
			for !strings.HasPrefix(file, common+"/") {
				common = path.Dir(common)
			}
			if path.Ext(file) != extension {
				extension = ""
			}
		}
		if extension == "" {
			patterns = append(patterns, escape(common)+"/**")
		} else {
			patterns = append(patterns, escape(common)+"/**/*"+escape(extension))
		}
	}
	return patterns
}

// topFolder gives the first folder that a path goes down into, or "".
func topFolder(file string) string {
	rest := file
	for strings.HasPrefix(rest, "../") {
		rest = rest[len("../"):]
	}
	name, _, inFolder := strings.Cut(rest, "/")
	if !inFolder {
		return ""
	}
	return file[:len(file)-len(rest)] + name
}

// PatternForEach gives the pattern for an output that is named after a file of a
// task's `each`, or "" if it isn't.
func PatternForEach(output, file string) string {
	stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
	dir, name := path.Split(output)
	rest, named := strings.CutPrefix(name, stem)
	if file == "" || !named || rest != "" && rest[0] != '.' {
		return ""
	}
	if own := path.Dir(file) + "/"; strings.HasSuffix("/"+dir, "/"+own) {
		return escape(strings.TrimSuffix(dir, own)) + "${each.dir}/${each.stem}" + escape(rest)
	}
	return escape(dir) + "${each.stem}" + escape(rest)
}

// escape writes a name as a pattern of the config, in which $$ is a dollar sign.
func escape(name string) string { return strings.ReplaceAll(glob.Escape(name), "$", "$$") }
