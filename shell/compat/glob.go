package compat

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// The library doesn't glob @(a|b) unless the word has a *, ? or [ too, has no
// failglob, gives up at a folder that it can't read, and gives backslashes on Windows.

// glob returns the paths that a field matches, or else the field.
func (in *Interpreter) glob(field []piece) []string {
	text := textOf(field)
	if in.options[noGlob] || !slices.ContainsFunc(field, func(p piece) bool { return p.kind != quoted && strings.ContainsAny(p.text, "*?[(") }) {
		return []string{text}
	}
	if runtime.GOOS == "windows" { // where a backslash in a value separates folders
		field = slices.Clone(field)
		for i := range field {
			field[i].text = filepath.ToSlash(field[i].text)
		}
	}
	paths, isPattern := in.matchPaths(escapedText(field))
	switch {
	case !isPattern:
	case len(paths) > 0:
		return paths
	case in.options[failGlob]:
		in.abandon("no match: %s", text)
	case in.options[nullGlob]:
		return nil
	}
	return []string{text}
}

// Absolute doesn't clean the path, since link/.. is not the folder that holds link.
func Absolute(dir, path string) string {
	switch {
	case path == "" || filepath.IsAbs(path) || filepath.VolumeName(path) != "":
		return path
	case os.IsPathSeparator(path[0]):
		return filepath.VolumeName(dir) + path
	}
	return strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator) + path
}

// matchPaths returns the sorted paths that text matches, and whether it has a wildcard at all.
func (in *Interpreter) matchPaths(text string) (paths []string, isPattern bool) {
	parts := strings.Split(text, "/")
	paths = []string{""} // each is empty or ends in a slash, until the last part
	for i, part := range parts {
		p, last := in.compile(part, in.options[extGlob], in.options[noCaseGlob]), i == len(parts)-1
		name, isLiteral := p.literal()
		if isLiteral && name == "" && isPattern && !last {
			continue
		}
		var next []string
		for _, dir := range paths {
			switch {
			case isLiteral && !last:
				next = append(next, dir+name+"/")
			case isLiteral:
				if _, err := os.Lstat(Absolute(in.Dir, dir+name)); err == nil {
					next = append(next, dir+name)
				}
			case part == "**" && in.options[globStar]:
				self := dir
				if last && isPattern {
					self = strings.TrimSuffix(dir, "/")
				}
				if !last || dir != "" && in.isFolder(dir) {
					next = append(next, self)
				}
				next = in.appendTree(next, dir, last, i == len(parts)-2 && parts[i+1] == "")
			default:
				next = in.appendMatches(next, dir, p, last)
			}
		}
		paths, isPattern = next, isPattern || !isLiteral || hasBrackets(part)
	}
	slices.Sort(paths)
	return slices.Compact(paths), isPattern
}

// hasBrackets is true of [] too, which matches only itself but counts for nullglob.
func hasBrackets(text string) bool {
	opening := indexUnescaped(text, '[')
	return opening >= 0 && indexUnescaped(text[opening:], ']') >= 0
}

func (in *Interpreter) isFolder(path string) bool {
	info, err := os.Stat(Absolute(in.Dir, path))
	return err == nil && info.IsDir()
}

// entriesOf returns what can be read of a folder.
func (in *Interpreter) entriesOf(dir string) []fs.DirEntry {
	if _, stopped := in.host.Stopped(); stopped {
		return nil
	}
	entries, _ := os.ReadDir(Absolute(in.Dir, dir+"."))
	return entries
}

func (in *Interpreter) appendMatches(paths []string, dir string, p *pattern, last bool) []string {
	hidden := in.options[dotGlob] || startsWithDot(p.nodes)
	for _, entry := range in.entriesOf(dir) {
		switch name := entry.Name(); {
		case name[0] == '.' && !hidden || !p.matches(name):
		case last:
			paths = append(paths, dir+name)
		case entry.IsDir() || !entry.Type().IsRegular() && in.isFolder(dir+name):
			paths = append(paths, dir+name+"/")
		}
	}
	return paths
}

func startsWithDot(nodes []patternNode) bool {
	if len(nodes) == 0 {
		return false
	}
	first := nodes[0]
	if first.kind != '(' {
		return first.char == '.'
	}
	return first.char != '!' && slices.ContainsFunc(first.alternatives, startsWithDot) || strings.ContainsRune("?*", first.char) && startsWithDot(nodes[1:])
}

// appendTree appends all that is below dir if this is the last part, and else its folders. It enters no link.
func (in *Interpreter) appendTree(paths []string, dir string, last, withLinks bool) []string {
	for _, entry := range in.entriesOf(dir) {
		path := dir + entry.Name()
		switch {
		case entry.Name()[0] == '.' && !in.options[dotGlob]:
			continue
		case last:
			paths = append(paths, path)
		case entry.IsDir() || (withLinks || dir != "") && !entry.Type().IsRegular() && in.isFolder(path):
			paths = append(paths, path+"/")
		}
		if entry.IsDir() {
			paths = in.appendTree(paths, path+"/", last, withLinks)
		}
	}
	return paths
}
