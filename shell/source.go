package shell

import (
	"os"
	"path/filepath"
	"strings"

	"devctl/shell/compat"
)

// parseFile parses the text of a file, which may have come from Windows.
func parseFile(path, text string) (*compat.Script, *compat.Mistake) {
	script, mistake := compat.Parse(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"))
	if mistake == nil {
		script.Path = path
	}
	return script, mistake
}

func (s *shell) source(c call) int {
	args := compat.WithoutDashes(c.args)
	if len(args) == 0 {
		return s.fail(c, 2, "source: a file name is missing")
	}
	path := s.findSource(args[0])
	text, err := s.ReadFile(path)
	if err != nil {
		return s.fail(c, 1, "source: %s: %v", path, err)
	}
	if line, _, _ := strings.Cut(text, "\n"); strings.Contains(line, "\x00") {
		return s.fail(c, 126, "source: %s is not a script; for a file in this folder, write ./%s", path, args[0])
	}
	script, mistake := parseFile(path, text)
	if mistake != nil {
		return s.fail(c, 2, "%s: %v", path, mistake)
	}
	return s.in.Source(script, args[1:])
}

// findSource looks for a bare name in PATH, before it takes it for a file in the working folder.
func (s *shell) findSource(name string) string {
	if filepath.Base(name) != name {
		return name
	}
	for _, dir := range filepath.SplitList(s.in.Get("PATH")) {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(absolute(s.in.Dir, path)); err == nil && info.Mode().IsRegular() {
			return filepath.ToSlash(path)
		}
	}
	return name
}
