package imports

import (
	"slices"
	"strings"

	"devctl/sys/redact"
)

// unknown stands for a part of a value that only make can work out. No file has one.
const unknown = "\x00"

// maxExpansion bounds the work of one expansion, since each variable can double the last.
const maxExpansion = 1 << 14

type makeVariable struct {
	value    string
	optional bool // set by ?=, for the caller to override
}

type makeVariables map[string]makeVariable

// assign takes an assignment, given as what stands before its = or :=, and after.
func (vs makeVariables) assign(left, value string, immediate bool) {
	name := strings.TrimSpace(strings.TrimRight(left, "?+!"))
	old, defined := vs[name]
	switch {
	case strings.HasSuffix(left, "?"):
		if !defined {
			vs[name] = makeVariable{value, true}
		}
	case strings.HasSuffix(left, "+"):
		if len(old.value) < maxExpansion {
			vs[name] = makeVariable{old.value + " " + value, old.optional}
		}
	case strings.HasSuffix(left, "!"):
		vs[name] = makeVariable{value: unknown}
	case immediate && slices.Contains(references(value), name):
		vs[name] = makeVariable{value: vs.expand(value, new(maxExpansion))}
	default:
		vs[name] = makeVariable{value: value}
	}
}

// words gives those of a text that can be known.
func (vs makeVariables) words(text string) []string {
	words := strings.Fields(vs.expand(text, new(maxExpansion)))
	return slices.DeleteFunc(words, func(word string) bool { return strings.Contains(word, unknown) })
}

func (vs makeVariables) expand(text string, budget *int) string {
	var whole strings.Builder
	for {
		before, name, after, found := cutReference(text)
		whole.WriteString(before)
		if !found {
			return whole.String()
		}
		variable, defined := vs[name]
		if list, strips := strings.CutPrefix(name, "strip "); strips {
			variable.value, defined = list, true
		} else if name == "CURDIR" {
			variable.value, defined = ".", true
		}
		*budget -= len(variable.value) + 16
		if defined && *budget > 0 {
			whole.WriteString(vs.expand(variable.value, budget))
		} else {
			whole.WriteString(unknown)
		}
		text = after
	}
}

// optional lists the variables set by ?= that a recipe uses, directly or through others.
func (vs makeVariables) optional(body string) (params []param) {
	const mostVariables = 100
	seen := map[string]bool{}
	for queue := references(body); len(queue) > 0 && len(seen) < mostVariables; queue = queue[1:] {
		name := queue[0]
		variable, defined := vs[name]
		if seen[name] || !defined {
			continue
		}
		seen[name] = true
		queue = append(queue, references(variable.value[:min(len(variable.value), maxRecipeSize)])...)
		if variable.optional && isVariable(name) {
			// Not its default, which would be passed, and win over the environment.
			p := param{name: name}
			if variable.value != "" && !redact.LooksSecret(name) {
				p.description = "Unset: " + summary(redact.MaskURLs(variable.value))
			}
			params = append(params, p)
		}
	}
	return params
}

// references lists the variables that a text names, in the arguments of functions too.
func references(text string) (names []string) {
	for _, part := range strings.Split(strings.ReplaceAll(text, "$$", ""), "$")[1:] {
		if end := strings.IndexAny(part, ")}"); end > 1 && strings.ContainsAny(part[:1], "({") {
			names = append(names, part[1:end])
		}
	}
	return names
}

// cutReference cuts a text around its first $(name), ${name} or $n.
func cutReference(text string) (before, name, after string, found bool) {
	start := strings.IndexByte(text, '$')
	if start < 0 || start == len(text)-1 {
		return text, "", "", false
	}
	end := start + referenceLength(text[start:])
	if end-start < len("$(x)") {
		return text[:start], text[start+1 : end], text[end:], true
	}
	return text[:start], text[start+2 : end-1], text[end:], true
}

// referenceLength measures the reference that a text starts with.
func referenceLength(text string) int {
	kind := strings.IndexAny("({", text[1:min(2, len(text))])
	if kind < 0 {
		return min(2, len(text))
	}
	depth := 0
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case "({"[kind]:
			depth++
		case ")}"[kind]:
			depth--
		}
		if depth == 0 {
			return i + 1
		}
	}
	return len(text)
}

// indexOutside finds the first of some characters that is not escaped or in a reference, or gives -1.
func indexOutside(text, characters string) int {
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '$':
			i += referenceLength(text[i:]) - 1
		case text[i] == '\\':
			i++
		case strings.IndexByte(characters, text[i]) >= 0:
			return i
		}
	}
	return -1
}
