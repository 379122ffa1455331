package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const repository = "../.."

// A snippet is a fenced block of TOML in the manual.
type snippet struct {
	page     string
	line     int // of its opening fence
	fragment bool
	text     string
}

func snippets(t testing.TB) (all []snippet) {
	for _, pattern := range []string{"README.md", "docs/*.md"} {
		pages, _ := filepath.Glob(filepath.Join(repository, pattern))
		for _, page := range pages {
			var open *snippet
			for i, line := range strings.Split(read(t, page), "\n") {
				switch fence := strings.TrimSpace(line); {
				case open == nil && strings.HasPrefix(fence, "```toml"):
					name, _ := filepath.Rel(repository, page)
					open = &snippet{page: filepath.ToSlash(name), line: i + 1, fragment: fence == "```toml fragment"}
				case open != nil && fence == "```":
					all, open = append(all, *open), nil
				case open != nil:
					open.text += line + "\n"
				}
			}
		}
	}
	return all
}

// leftOut reports whether a problem is only that something is defined elsewhere.
func leftOut(p Problem) bool {
	return slices.ContainsFunc([]string{
		"which is not defined", "has no command", "has no image", "has no ports", "needs a port",
		"which has no " + FileName, "no folder that it matches", "cannot import", "is in no workspace", "doesn't exist; create it",
	}, func(problem string) bool { return strings.Contains(p.Text(), problem) })
}

// Each ```toml block of the manual is a whole, valid config. One that opens with
// ```toml fragment may lean on names, keys and files that it doesn't show, and
// must be valid in every other way.
func TestTheManualsSnippetsAreValid(t *testing.T) {
	all := snippets(t)
	if len(all) == 0 {
		t.Fatal("the manual has no snippets")
	}
	for _, s := range all {
		_, err := Load(t.Context(), files{FileName: s.text}.write(t), os.Environ())
		problems, _ := err.(Problems) //nolint:errorlint // Load wraps nothing
		for _, p := range problems {
			if !leftOut(p) {
				t.Errorf("%s:%d:%d: in the block that opens on line %d: %s", s.page, s.line+p.Line, p.Column, s.line, p.Text())
			} else if !s.fragment {
				t.Errorf("%s:%d:%d: in the block that opens on line %d: %s\nIf it leaves that out on purpose, open it with ```toml fragment", s.page, s.line+p.Line, p.Column, s.line, p.Text())
			}
		}
	}
}

func (s *Schema) object() *Schema {
	if len(s.AnyOf) > 0 {
		return s.AnyOf[0]
	}
	return s
}

// documented maps each table's title, in the comment that stands before it in
// docs/config.md, to its rows.
func documented() map[string][]string {
	titles := map[string]string{
		"": "top", "tasks.*.": "task", "services.*.": "service", "services.*.container.": "container", "tasks.*.container.": "container",
		"tasks.*.dependencies.*.": "dependency", "services.*.dependencies.*.": "dependency",
		"tasks.*.params.*.": "param", "tasks.*.steps.*.": "step", "vars.*.": "var",
		"services.*.ports.*.": "port", "profiles.*.": "profile", "recipes.*.": "recipe", "plugins.*.": "plugin", "proxy.": "proxy",
	}
	for name := range (Hooks{&Hook{}, &Hook{}, &Hook{}, &Hook{}}).All() {
		titles["services.*.hooks."+name+"."] = "hook"
	}
	tables, markdown := map[string][]string{}, strings.NewReplacer("<", `\<`, "*", `\*`, "$", `\$`)
	var walk func(s *Schema, path, title, prefix string)
	walk = func(s *Schema, path, title, prefix string) {
		if own, ok := titles[path]; ok {
			title, prefix, tables[own] = own, "", nil
		}
		s = s.object()
		for _, element := range []*Schema{s.Items, s.Additional} {
			if element != nil {
				walk(element, path+"*.", title, prefix)
			}
		}
		for _, key := range s.order {
			property, meaning := s.Properties[key], markdown.Replace(s.Properties[key].Description)
			if property.Enum != nil && !strings.Contains(meaning, property.Enum[len(property.Enum)-1]) {
				meaning = "`" + strings.Join(property.Enum, "`, `") + "`. " + meaning
			}
			if property.Default != nil {
				meaning += fmt.Sprintf(" Default: `%s`.", property.Default)
			}
			tables[title] = append(tables[title], fmt.Sprintf("| `%s%s` | %s |", prefix, key, meaning))
			walk(property, path+key+".", title, prefix+key+".")
		}
	}
	walk(JSONSchema(), "", "", "")
	for _, row := range slices.Clone(tables["task"]) {
		if i := slices.Index(tables["service"], row); i >= 0 {
			tables["node"], tables["service"] = append(tables["node"], row), slices.Delete(tables["service"], i, i+1)
			tables["task"] = slices.DeleteFunc(tables["task"], func(other string) bool { return other == row })
		}
	}
	return tables
}

// The tables of keys in docs/config.md are written from the schema, by -update.
func TestTheReferenceHasEveryKey(t *testing.T) {
	const marker = "<!-- keys: "
	page, tables := filepath.Join(repository, "docs/config.md"), documented()
	sections := strings.Split(read(t, page), marker)
	for i := 1; i < len(sections); i++ {
		title, rest, _ := strings.Cut(sections[i], " -->\n")
		_, after, _ := strings.Cut(rest, "\n\n")
		sections[i] = title + " -->\n| key | meaning |\n|---|---|\n" + strings.Join(tables[title], "\n") + "\n\n" + after
		delete(tables, title)
	}
	if len(tables) > 0 {
		t.Errorf("%s has no %s... --> for %v", page, marker, slices.Collect(maps.Keys(tables)))
	}
	golden(t, page, strings.Join(sections, marker))
}
