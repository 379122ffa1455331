package runner

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"devctl/runner/fresh"
	"devctl/sys/glob"
)

// A restorePreview is what a preview knows of a task that would be restored, which lets it look
// up the tasks after that one too.
type restorePreview struct {
	dir           string
	digest        string // as in Result
	before, after []fresh.File
}

// previewRestore follows a preview that has found the unit in the cache.
func (u *unit) previewRestore(d decision) *restorePreview {
	if u.isCheck() || u.fan != nil {
		return nil
	}
	after := d.caching.hit.Outcome()
	for i := range after {
		if after[i].Mode&fs.ModeSymlink != 0 {
			after[i].Mode |= fs.ModePerm // as a survey finds it
		}
	}
	return &restorePreview{dir: u.Dir, digest: fresh.DigestFiles(after), before: d.verdict.Outputs(), after: after}
}

// afterRestores brings a preview's settings and sources to what they would be at the unit's
// turn. known is false unless all that would run before it is restored.
func (u *unit) afterRestores(verdict *fresh.Verdict, settings map[string]string, sources []fresh.File) (_ []fresh.File, known bool) {
	isSource, isOutput := verdict.Matchers()
	for name, result := range u.turn.needed() {
		if result.Pending == "" {
			continue
		}
		restore := result.restore
		if restore == nil || u.fan != nil {
			return nil, false
		}
		settings[dependencyPart(name)] = restore.digest
		replaced := make(map[string]bool, len(restore.before))
		for _, file := range restore.before {
			replaced[glob.Join(restore.dir, file.Path)] = true
		}
		sources = slices.DeleteFunc(sources, func(file fresh.File) bool { return replaced[glob.Join(u.Dir, file.Path)] })
		for _, file := range restore.after {
			path := glob.Join(restore.dir, file.Path)
			if relative, err := filepath.Rel(u.Dir, path); err == nil && isSource.Match(path) && !isOutput.Match(path) {
				file.Path = filepath.ToSlash(relative)
				sources = append(sources, file)
			}
		}
	}
	slices.SortFunc(sources, func(a, b fresh.File) int { return strings.Compare(a.Path, b.Path) })
	return sources, true
}
