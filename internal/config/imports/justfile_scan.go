package imports

import (
	"strconv"
	"strings"
)

// A justItem is a recipe, assignment, setting, alias, import or module of a justfile.
type justItem struct {
	at         origin
	comment    string     // the line above it
	attributes [][]string // each a name and the tokens of its arguments
	tokens     []string   // strings keep their quotes
	body       string
}

// scanJustfile splits a justfile into its items. Only an unclosed string or bracket is
// an error, since it hides all that follows; any other is for just to report.
func scanJustfile(file, text string) (items []justItem, err error) {
	var next justItem
	for line := 1; text != ""; {
		length := lineLength(text)
		switch first := text[:length]; {
		case strings.TrimSpace(first) == "":
			next.comment = ""
		case first[0] == ' ' || first[0] == '\t':
			for isContinued(strings.TrimSuffix(text[:length], "\n")) && length < len(text) {
				length += lineLength(text[length:])
			}
			if last := len(items) - 1; last >= 0 && len(items[last].body) < maxRecipeSize {
				items[last].body += text[:length]
			}
		case strings.HasPrefix(first, "#!"):
		case first[0] == '#':
			next.comment = strings.TrimSpace(first[1:])
		default:
			next.at = origin{file: file, line: line}
			if next.tokens, length = scanJustLine(text); length < 0 {
				return nil, next.at.problem("a quote or bracket here is never closed")
			}
			if len(next.tokens) > 0 && next.tokens[0] == "[" {
				next.attributes = append(next.attributes, splitAttributes(next.tokens)...)
			} else if len(next.tokens) > 0 {
				items, next = append(items, next), justItem{}
			}
		}
		line += strings.Count(text[:length], "\n")
		text = text[length:]
	}
	return items, nil
}

func lineLength(text string) int {
	if end := strings.IndexByte(text, '\n'); end >= 0 {
		return end + 1
	}
	return len(text)
}

// scanJustLine reads to the end of the first line that leaves no string or bracket
// open. The length is -1 if there is none.
func scanJustLine(text string) (tokens []string, length int) {
	depth := 0
	for length < len(text) {
		rest := text[length:]
		size, keep := 1, false
		switch c := rest[0]; {
		case c == '\n' && depth <= 0:
			return tokens, length + 1
		case c == '#':
			size = len(strings.TrimSuffix(rest[:lineLength(rest)], "\n"))
		case strings.HasPrefix(rest, "\\\n"):
			size = 2
		case c == ' ' || c == '\t' || c == '\n':
		case strings.HasPrefix(rest, ":=") || strings.HasPrefix(rest, "::"):
			size, keep = 2, true
		case strings.IndexByte("'\"`", c) >= 0:
			size, keep = stringLength(rest), true
		case (c == 'x' || c == 'f') && len(rest) > 1 && (rest[1] == '\'' || rest[1] == '"'):
			size, keep = 1+stringLength(rest[1:]), true
		case isNameRune(rune(c)):
			size, keep = len(rest)-len(strings.TrimLeftFunc(rest, func(r rune) bool { return isNameRune(r) || r == '-' })), true
		default:
			keep = true
		}
		if size > len(rest) {
			return nil, -1
		}
		if keep {
			tokens, depth = append(tokens, rest[:size]), depth+nesting(rest[:size])
		}
		length += size
	}
	if depth > 0 {
		return nil, -1
	}
	return tokens, length
}

func nesting(token string) int {
	switch token {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

// stringLength measures the string that a text starts with. It is more than the
// text's length if the string is never closed.
func stringLength(text string) int {
	delimiter := text[:1]
	if triple := strings.Repeat(delimiter, 3); strings.HasPrefix(text, triple) {
		delimiter = triple
	}
	for i := len(delimiter); i < len(text); i++ {
		if strings.HasPrefix(text[i:], delimiter) {
			return i + len(delimiter)
		} else if text[i] == '\\' && delimiter[0] == '"' {
			i++
		}
	}
	return len(text) + 1
}

// justString gives the value of a token that is a plain string.
func justString(token string) (string, bool) {
	switch {
	case strings.HasPrefix(token, "'''") || strings.HasPrefix(token, `"""`):
		return strings.TrimSpace(token[3 : len(token)-3]), false // good enough to show, and not to pass
	case token[0] == '\'':
		return token[1 : len(token)-1], true
	case token[0] == '"':
		text, err := strconv.Unquote(token)
		return text, err == nil
	}
	return "", false
}

func isJustName(token string) bool {
	return isVariable(strings.ReplaceAll(token, "-", "_")) && token[0] != '-'
}

// splitAttributes reads [a, b("x"), c: "y"].
func splitAttributes(tokens []string) (attributes [][]string) {
	depth, starts := 0, true
	for _, token := range tokens {
		depth += nesting(token)
		switch {
		case token == "," && depth == 1:
			starts = true
		case nesting(token) != 0 || token == ":" || token == ",":
		case starts:
			attributes, starts = append(attributes, []string{token}), false
		default:
			attributes[len(attributes)-1] = append(attributes[len(attributes)-1], token)
		}
	}
	return attributes
}
