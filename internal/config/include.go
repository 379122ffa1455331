package config

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"devctl/sys/glob"
)

// Folders is a folder or a pattern for folders, or a list of patterns.
type Folders []string

func (f *Folders) decode(l *loader, at Place, raw any) {
	list, isList := raw.([]any)
	if !isList {
		list = []any{raw}
	}
	for _, item := range list {
		if text, ok := l.text(at, item); ok {
			*f = append(*f, text)
		}
	}
}

func (*Folders) schema() *Schema {
	return &Schema{AnyOf: []*Schema{{Type: "string"}, {Type: "array", Items: &Schema{Type: "string"}}}}
}

// includeAll adds a scope's includes: those with a name first, so that a folder
// which a pattern matches too keeps that name.
func (l *loader) includeAll(parent *Scope, includes map[string]Folders) {
	var patterns []string
	for _, namespace := range Keys(includes) {
		at := Place{Scope: parent}.Key("include", namespace)
		switch folders := includes[namespace]; {
		case strings.Contains(namespace, "*"):
			patterns = append(patterns, namespace)
		case len(folders) == 1:
			l.checkName(at, namespace, "_-")
			l.include(parent, at, namespace, folders[0])
		default:
			l.fail(at, fmt.Sprintf(`%s must be one folder`, at), `for several, name it "*"`)
		}
	}
	for _, namespace := range patterns {
		l.includeMatches(parent, namespace, includes[namespace])
	}
}

// includeMatches includes each folder that has a config, under its own name in
// place of the * in namespace.
func (l *loader) includeMatches(parent *Scope, namespace string, patterns Folders) {
	at := Place{Scope: parent}.Key("include", namespace)
	l.checkName(at, strings.Replace(namespace, "*", "x", 1), "_-")
	configs := make([]string, len(patterns))
	for i, pattern := range patterns {
		configs[i] = path.Join(pattern, FileName)
	}
	files, _, err := glob.Files(parent.Dir, append(configs, "!**/node_modules"))
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("no folder that it matches has a %s", FileName)
	}
	if err != nil {
		l.fail(at, fmt.Sprintf("%s: %v", at, err), "")
		l.unparsed = true
	}
	for _, file := range files {
		folder := path.Dir(file)
		name := strings.Replace(namespace, "*", NamespaceOf(folder), 1)
		dir, _ := filepath.EvalSymlinks(parent.Abs(folder))
		if other := parent.includes[name]; other != nil && other.Dir != dir && l.scopes[dir] == nil {
			l.fail(at, fmt.Sprintf("%s and %s would both be included as %q", l.Display(other.Dir), folder, name), "give one a name of its own in include")
		} else if other == nil && folder != "." {
			l.include(parent, at, name, folder)
		}
	}
}

// NamespaceOf gives a folder's name in a form that a namespace can have.
func NamespaceOf(folder string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' {
			return r
		}
		return '-'
	}, strings.TrimLeft(path.Base(folder), ".@-"))
}
