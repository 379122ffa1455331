package imports

import (
	"fmt"
	"strings"
	"unicode"
)

// quote writes a TOML string on one line, in the way that is easiest to read.
func quote(text string) string {
	if strings.ContainsAny(text, `"\`) && !strings.ContainsFunc(text, unicode.IsControl) {
		if !strings.Contains(text, "'") {
			return "'" + text + "'"
		} else if !strings.Contains(text, "''") && !strings.HasSuffix(text, "'") {
			return "'''" + text + "'''"
		}
	}
	var quoted strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			quoted.WriteString(`\` + string(r))
		case r == '\n':
			quoted.WriteString(`\n`)
		case unicode.IsControl(r):
			fmt.Fprintf(&quoted, `\u%04X`, r)
		default:
			quoted.WriteRune(r)
		}
	}
	return `"` + quoted.String() + `"`
}

// key writes a TOML key, bare if it can be.
func key(name string) string {
	if name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r != '-' && !isNameRune(r) }) {
		return name
	}
	quoted := quote(name)
	if strings.HasPrefix(quoted, "'''") { // which a key can't be
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(name) + `"`
	}
	return quoted
}

func isNameRune(r rune) bool {
	return r == '_' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

func array(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func table(pairs []string) string { return "{ " + strings.Join(pairs, ", ") + " }" }

// printable keeps an imported name from ending a comment, or moving the cursor.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
