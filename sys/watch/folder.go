package watch

import (
	"path"
	"slices"
	"strings"

	"devctl/sys/git"
	"devctl/sys/glob"
)

// A Folder selects a project's own files under Dir, with no patterns given: those
// that git tracks, and new code and settings that it doesn't ignore. Where git
// tracks nothing, it is those alone. Logs and the like never count.
type Folder struct {
	Dir string `json:"dir"`
	// All takes every file that git doesn't ignore, code or not.
	All    bool  `json:"all,omitempty"`
	Except []Set `json:"except,omitempty"`
	// Generated is left out too, except for code that git tracks.
	Generated []Set `json:"generated,omitempty"`
}

// maxNesting bounds submodules and linked folders within each other.
const maxNesting = 4

// scan lists the files, relative to Dir, that neither it nor ignored leaves out.
func (f Folder) scan(ignored []*glob.Matcher) ([]glob.Entry, error) {
	except, err := Matchers(f.Except)
	if err != nil {
		return nil, err
	}
	generated, err := Matchers(f.Generated)
	if err != nil {
		return nil, err
	}
	return f.scanWithin(f.Dir, slices.Concat(ignored, except), generated, 0)
}

func (f Folder) scanWithin(dir string, except, generated []*glob.Matcher, depth int) ([]glob.Entry, error) {
	listed, _ := git.Files(dir) // without git, the code is found by its names
	if !slices.ContainsFunc(listed, func(file git.File) bool { return file.Tracked }) && (len(listed) == 0 || depth > 0) {
		return f.scanWithoutGit(dir, slices.Concat(except, generated))
	}
	var committedCode []string
	others := make([]string, 0, len(listed))
	for _, file := range listed {
		switch {
		case IsScratch(path.Base(file.Path)):
		case len(generated) > 0 && file.Tracked && IsCode(file.Path):
			committedCode = append(committedCode, file.Path)
		case file.Tracked || f.takesUntracked(file.Path):
			others = append(others, file.Path)
		}
	}
	entries, err := glob.StatAll(dir, others, slices.Concat(except, generated))
	if err != nil {
		return nil, err
	}
	code, err := glob.StatAll(dir, committedCode, except)
	if err != nil {
		return nil, err
	}
	entries = append(entries, code...)
	var inner []glob.Entry
	for _, entry := range entries {
		if !entry.Mode.IsDir() || depth == maxNesting {
			continue
		}
		sub := glob.Join(dir, entry.Path)
		if glob.LinksBack(sub) {
			continue
		}
		found, err := f.scanWithin(sub, except, generated, depth+1)
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			inner = append(inner, glob.Entry{Path: entry.Path + "/" + file.Path, Stat: file.Stat})
		}
	}
	return append(slices.DeleteFunc(entries, func(entry glob.Entry) bool { return !entry.Mode.IsRegular() }), inner...), nil
}

func (f Folder) takesUntracked(file string) bool {
	for name := range strings.SplitSeq(file, "/") {
		if f.hides(name) {
			return false
		}
	}
	return f.takes(file)
}

// takes decides by its name whether a file that git doesn't track counts.
func (f Folder) takes(file string) bool { return f.All || IsCode(file) || isSettings(file) }

// hides picks the names under which an untracked file is not the project's own.
func (f Folder) hides(name string) bool {
	switch name {
	case "__pycache__", ".venv", "venv":
		return true
	case "target", "vendor", "dist", "build":
		return !f.All
	}
	return noise(name) || IsScratch(name) || !f.All && name[0] == '.'
}

func (f Folder) scanWithoutGit(dir string, except []*glob.Matcher) ([]glob.Entry, error) {
	m, err := glob.Compile(dir, []string{"**"})
	if err != nil {
		return nil, err
	}
	m.Hide = f.hides
	entries, _, err := m.Scan(glob.Options{Except: except, SkipUnreadable: true}) // such as a container's data
	return slices.DeleteFunc(entries, func(entry glob.Entry) bool { return !f.takes(entry.Path) }), err
}

// set selects at least what the folder does, and spares the watcher what git ignores now.
func (f Folder) set() Set {
	set := Set{Dir: f.Dir, Patterns: []string{"**"}}
	ignored, _ := git.Ignored(f.Dir)
	for _, entry := range ignored {
		if strings.HasSuffix(entry, "/") && entry != "./" {
			set.Patterns = append(set.Patterns, "!"+glob.Escape(entry))
		}
	}
	return set
}

// IsCode reports whether a file's name is that of source code or a template.
func IsCode(file string) bool {
	switch strings.ToLower(strings.TrimPrefix(path.Ext(file), ".")) {
	case "go", "rs", "c", "h", "cc", "cpp", "hpp", "zig", "swift", "java", "kt", "kts", "scala", "groovy", "clj", "cs", "fs", "dart",
		"js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "vue", "svelte", "astro",
		"py", "rb", "php", "pl", "pm", "lua", "r", "jl", "ex", "exs", "erl", "hs", "ml", "elm", "sh", "bash", "ps1",
		"html", "css", "scss", "less", "tmpl", "templ", "erb", "heex", "ejs", "hbs", "j2", "jinja", "twig", "razor", "cshtml",
		"gohtml", "tpl", "mdx", "liquid", "njk", "pug", "haml", "slim", "mustache", "handlebars", "jinja2", "sass", "gql", "gradle", "csproj",
		"sql", "graphql", "proto", "prisma", "yaml", "yml", "toml", "ini", "conf", "properties", "mod":
		return true
	}
	return false
}

// isSettings picks the files that a program may read as it does its code, though
// it may as well write them. Names under which programs keep their data don't count.
func isSettings(file string) bool {
	if !slices.Contains([]string{".json", ".jsonc", ".json5", ".cfg"}, path.Ext(file)) {
		return false
	}
	data := []string{"cache", "coverage", "data", "db", "logs", "out", "report", "reports", "results", "sessions", "state", "storage", "store", "test-results", "tmp", "uploads", "var"}
	top, _, _ := strings.Cut(file, "/")
	return !slices.Contains(data, top) && !slices.Contains(data, strings.TrimSuffix(path.Base(file), path.Ext(file)))
}

// IsScratch reports whether a file's name is of a kind that running programs
// write for themselves: logs, pid files, and databases' journals.
func IsScratch(name string) bool {
	suffixes := [...]string{".log", ".pid", ".sock", ".pyc", "-wal", "-shm", "-journal", "nohup.out"}
	return slices.ContainsFunc(suffixes[:], func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}
