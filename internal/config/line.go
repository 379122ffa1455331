package config

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// LineWith gives the TOML line for a task's sources, outputs or dependencies, with
// more values after those that it has.
func (t *Task) LineWith(key string, more []string) string {
	var values []string
	for _, pattern := range map[string][]Template{"sources": t.Sources, "outputs": t.Outputs}[key] {
		values = append(values, quoteTOML(pattern.Raw))
	}
	if key == "dependencies" {
		values = t.writtenDependencies()
	}
	for _, value := range more {
		values = append(values, quoteTOML(value))
	}
	return fmt.Sprintf("%s = [%s]", key, strings.Join(values, ", "))
}

// writtenDependencies gives a pattern once, in place of all that it matches.
func (t *Task) writtenDependencies() (values []string) {
	for _, dependency := range t.Dependencies {
		if dependency.Written == "" { // an image's build
			continue
		}
		fields := []string{"name = " + quoteTOML(dependency.Written)}
		if dependency.Condition != "" {
			fields = append(fields, "condition = "+quoteTOML(dependency.Condition))
		}
		for _, name := range Keys(dependency.Params) {
			fields = append(fields, fmt.Sprintf("params.%s = %s", name, quoteTOML(string(dependency.Params[name]))))
		}
		if len(fields) == 1 {
			values = append(values, quoteTOML(dependency.Written))
		} else {
			values = append(values, "{ "+strings.Join(fields, ", ")+" }")
		}
	}
	return slices.Compact(values)
}

func quoteTOML(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			quoted.WriteString(`\` + string(r))
		case unicode.IsControl(r):
			fmt.Fprintf(&quoted, `\u%04X`, r)
		default:
			quoted.WriteRune(r)
		}
	}
	return `"` + quoted.String() + `"`
}
