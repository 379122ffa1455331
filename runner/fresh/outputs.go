package fresh

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"devctl/sys/glob"
)

// A File is an output, as glob.Options.Outputs gives it.
type File struct {
	Path string            // relative to the task's folder, slash-separated
	Hash [sha256.Size]byte // of its content, or of a symlink's target
	glob.Stat
}

// AsFiles describes parts that are files.
func AsFiles(parts []Part) []File {
	files := make([]File, len(parts))
	for i := range parts {
		files[i] = File{parts[i].Path, parts[i].hash, parts[i].Stat}
	}
	return files
}

// Outputs returns the outputs as they were last found, sorted by path.
func (v *Verdict) Outputs() []File { return AsFiles(v.now.Outputs) }

// OutputsNow looks at the outputs again, as after a run that failed.
func (v *Verdict) OutputsNow() ([]File, error) {
	outputs, err := v.resurveyOutputs()
	return AsFiles(outputs.files), err
}

// SurveyOutputs returns the outputs of a task that has no stamp to go by.
func SurveyOutputs(dir string, patterns []string) ([]File, error) {
	m, err := glob.Compile(dir, patterns)
	if err != nil {
		return nil, err
	}
	outputs, err := (&Verdict{dir: dir, outputs: m}).surveyOutputs(nil)
	return AsFiles(outputs.files), err
}

// Matchers returns the compiled patterns.
func (v *Verdict) Matchers() (sources, outputs *glob.Matcher) { return v.sources, v.outputs }

// SourceNames returns the paths of the sources as they were last found.
func (v *Verdict) SourceNames() []string {
	names := make([]string, len(v.now.Sources))
	for i := range names {
		names[i] = v.now.Sources[i].Path
	}
	return names
}

// SourceFiles returns the sources as they were last found.
func (v *Verdict) SourceFiles() []File { return AsFiles(v.now.Sources) }

// Restored says what has just been put among the outputs, so that Record needn't read it
// again. The next look does, since nothing vouches for those files' times.
func (v *Verdict) Restored(files []File) { v.restored = AsParts(files) }

// Dir returns the folder that its paths are relative to.
func (v *Verdict) Dir() string { return v.dir }

// surveyOutputs leaves out scratch, unless the task's last run wrote it.
func (v *Verdict) surveyOutputs(last []Part) (survey, error) {
	v.scratch = map[string]glob.Stat{}
	return v.scanOutputs(last, func(entry glob.Entry) bool {
		was, wrote := Find(last, entry.Path)
		if !wrote || !sameWrite(was.Stat, entry.Stat) {
			v.scratch[entry.Path] = entry.Stat
		}
		return wrote
	})
}

// resurveyOutputs leaves out scratch, unless this run or the last wrote it.
func (v *Verdict) resurveyOutputs() (survey, error) {
	return v.scanOutputs(v.now.Outputs, func(entry glob.Entry) bool {
		was, others := v.scratch[entry.Path]
		return !others || !sameWrite(was, entry.Stat)
	})
}

func sameWrite(a, b glob.Stat) bool { return a.Size == b.Size && a.Modified == b.Modified }

// scanOutputs asks counts about each file that lies in a scratch folder.
func (v *Verdict) scanOutputs(known []Part, counts func(glob.Entry) bool) (survey, error) {
	began := time.Now()
	entries, unmatched, err := v.outputs.Scan(glob.Options{Outputs: true})
	if err != nil {
		return survey{}, err
	}
	entries = slices.DeleteFunc(entries, func(entry glob.Entry) bool {
		folder := ScratchFolder(v.outputs, entry.Path)
		return folder != "" && (path.Base(folder) == bytecodeFolder || !counts(entry))
	})
	if v.restored != nil {
		return v.takeAsRestored(entries, known, unmatched, began)
	}
	files, hashed, err := digestFiles(v.dir, entries, known, began)
	return survey{files, unmatched, hashed}, err
}

// takeAsRestored is a survey that reads only what Restored has not described.
func (v *Verdict) takeAsRestored(entries []glob.Entry, known []Part, unmatched []string, began time.Time) (survey, error) {
	files := make([]Part, 0, len(entries))
	var others []glob.Entry
	for _, entry := range entries {
		if part, ok := Find(v.restored, entry.Path); ok && entry.Mode.IsRegular() && entry.Mode == part.Mode && entry.Size == part.Size {
			files = append(files, Part{Entry: entry, hash: part.hash})
		} else {
			others = append(others, entry)
		}
	}
	rest, _, err := digestFiles(v.dir, others, known, began)
	files = append(files, rest...)
	slices.SortFunc(files, func(a, b Part) int { return strings.Compare(a.Path, b.Path) })
	return survey{files, unmatched, true}, err
}

// bytecodeFolder is scratch even if the task wrote it, since Python rewrites it
// whenever the time of a module changes.
const bytecodeFolder = "__pycache__"

// ScratchFolder returns the folder, inside an output, in which tools keep what
// they can make again, if the file lies in one. Otherwise it returns "".
func ScratchFolder(outputs *glob.Matcher, file string) string {
	if !strings.Contains(file, "/.") && !strings.Contains(file, bytecodeFolder) {
		return ""
	}
	parent, end := "", 0
	for name := range strings.SplitSeq(path.Dir(file), "/") {
		end += len(name) + 1
		if folder := file[:end-1]; isScratch(parent, name) && outputs.Match(path.Join(path.Dir(folder), "any")) {
			return folder
		}
		parent = name
	}
	return ""
}

func isScratch(parent, name string) bool {
	switch name {
	case bytecodeFolder, ".cache", ".pytest_cache", ".mypy_cache", ".ruff_cache":
		return true
	case ".bin", ".pnpm", ".store", ".bun", ".deno", ".prisma": // part of what is installed
		return false
	}
	return parent == "node_modules" && strings.HasPrefix(name, ".")
}

// Rewritten tells of an output that is no longer the one that Result covered,
// unless excused accepts its path. The time of the last change of status doesn't
// count here, since merely linking to a file moves it.
func (v *Verdict) Rewritten(excused func(path string) bool) string {
	for i := range v.now.Outputs {
		was := &v.now.Outputs[i]
		if path := glob.Join(v.dir, was.Path); !v.stillHolds(was, path) && !excused(path) {
			return fmt.Sprintf("%s, which a dependency made, changed", was.Path)
		}
	}
	return ""
}

func (v *Verdict) stillHolds(was *Part, path string) bool {
	now, err := glob.StatOf(path, strings.HasSuffix(was.Path, "/"))
	if err != nil || !sameWrite(was.Stat, now) {
		return false
	}
	if now.Inode == was.Inode {
		return true
	}
	copied := Part{Entry: was.Entry} // as a running program is, to free its name
	return copied.read(v.dir) == nil && copied.hash == was.hash
}

// DigestFiles sums up some outputs.
func DigestFiles(files []File) string { return digest(AsParts(files)) }

// AsParts is the reverse of AsFiles.
func AsParts(files []File) []Part {
	parts := make([]Part, len(files))
	for i, file := range files {
		parts[i] = Part{Entry: glob.Entry{Path: file.Path, Stat: file.Stat}, hash: file.Hash}
	}
	return parts
}
