package config

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"devctl/sys/prose"
)

// maxNesting bounds ${A:-${B:-...}}.
const maxNesting = 32

// RefKind says what a reference is about.
type RefKind string

// The kinds of reference, by the word that they start with.
const (
	ServiceRef  RefKind = "services"
	InstanceRef RefKind = "instance"
	RecipeRef   RefKind = "recipes"
	EachRef     RefKind = "each"
	VarRef      RefKind = "vars"
)

// A Ref is a reference, such as ${services.db.ports.pg}.
type Ref struct {
	Text  string // as it was written
	Kind  RefKind
	Name  string // of the service, recipe or var
	Field string // port, host, url, browser_url; an instance's or each's field; a recipe's output
	Port  string // the port that a service's port or url means

	place  Place
	offset int
}

// Problem reports something about the reference, where it stands.
func (r *Ref) Problem(message string) Problem { return r.place.ProblemAt(r.offset, message) }

// A Part is a piece of a string: a reference, a variable, or else Literal.
type Part struct {
	Literal  string
	Ref      *Ref
	Variable string
	Default  []Part // non-nil for ${NAME:-default}
	Offset   int
}

// A Text is a string in which references work.
type Text struct {
	Place Place
	Raw   string
	Parts []Part
}

// A Template is a Text in which $NAME, ${NAME}, ${NAME:-default} and $$ work too.
type Template struct{ Text }

// Refs yields the references, those inside defaults too.
func (t Text) Refs() iter.Seq[*Ref] {
	return func(yield func(*Ref) bool) { yieldRefs(t.Parts, yield) }
}

func yieldRefs(parts []Part, yield func(*Ref) bool) bool {
	for _, part := range parts {
		if part.Ref != nil && !yield(part.Ref) || !yieldRefs(part.Default, yield) {
			return false
		}
	}
	return true
}

// fill gives the text with each reference replaced by what value returns.
func (t Text) fill(value func(*Ref) string) string {
	if len(t.Parts) == 1 && t.Parts[0].Ref == nil {
		return t.Parts[0].Literal
	}
	var filled strings.Builder
	for _, part := range t.Parts {
		if part.Ref != nil {
			filled.WriteString(value(part.Ref))
		}
		filled.WriteString(part.Literal)
	}
	return filled.String()
}

// anyValue widens a glob so that it matches whatever values its references and
// variables may take.
func (t Template) anyValue() string {
	var pattern strings.Builder
	for _, part := range t.Parts {
		switch {
		case part.Ref != nil && part.Ref.Field == "path":
			pattern.WriteString("**/*")
		case part.Ref != nil && part.Ref.Field == "dir":
			pattern.WriteString("**")
		case part.Ref != nil || part.Variable != "":
			pattern.WriteString("*")
		default:
			pattern.WriteString(part.Literal)
		}
	}
	return pattern.String()
}

func (t *Text) decode(l *loader, at Place, raw any) { t.parse(l, at, raw) }

func (t *Text) parse(l *loader, at Place, raw any) bool {
	text, ok := l.text(at, raw)
	return ok && t.scan(l, at, &scanner{text: text})
}

func (*Text) schema() *Schema { return &Schema{Type: "string"} }

func (t *Template) decode(l *loader, at Place, raw any) {
	var text Scalar
	text.decode(l, at, raw)
	t.scan(l, at, &scanner{text: string(text), variables: true})
}

func (*Template) schema() *Schema { return (*Scalar).schema(nil) }

func (t *Text) scan(l *loader, at Place, s *scanner) bool {
	*t = Text{Place: at, Raw: s.text, Parts: s.parts(0)}
	for _, bad := range s.flaws {
		if !l.full() {
			l.report(at, at.ProblemAt(bad.offset, bad.cause).WithFix(bad.fix))
		}
	}
	for ref := range t.Refs() {
		ref.place = at
		l.refs = append(l.refs, ref)
	}
	return len(s.flaws) == 0
}

// A scanner splits a string into parts.
type scanner struct {
	text      string
	variables bool
	at        int
	flaws     []flaw
}

// A flaw is a mistake at a byte offset into some text.
type flaw struct {
	offset     int
	cause, fix string
}

func (s *scanner) fail(offset int, cause, fix string) {
	s.flaws = append(s.flaws, flaw{offset, cause, fix})
}

// parts scans to the end of the text or, inside a default, to its closing brace.
func (s *scanner) parts(depth int) []Part {
	stops := "$"
	if depth > 0 {
		stops = "$}"
	}
	parts := []Part{}
	for s.at < len(s.text) {
		rest := s.text[s.at:]
		switch n := strings.IndexAny(rest, stops); {
		case n < 0:
			parts = append(parts, s.literal(len(rest), rest))
		case n > 0:
			parts = append(parts, s.literal(n, rest[:n]))
		case rest[0] == '}':
			return parts
		default:
			parts = append(parts, s.dollar(rest, depth))
		}
	}
	return parts
}

func (s *scanner) literal(length int, text string) Part {
	s.at += length
	return Part{Literal: text, Offset: s.at - length}
}

func (s *scanner) dollar(rest string, depth int) Part {
	start := s.at
	inner, braced := strings.CutPrefix(rest[1:], "{")
	word := inner[:nameLength(inner)]
	after := inner[len(word):]
	switch {
	case braced && strings.HasPrefix(after, ".") && (s.variables || startsReference(word)):
		return s.reference(rest)
	case !s.variables:
		return s.literal(1, "$")
	case strings.HasPrefix(rest, "$$"):
		return s.literal(2, "$")
	case !braced && word == "":
		return s.literal(1, "$")
	case !braced:
		s.at += 1 + len(word)
		return Part{Variable: word, Offset: start}
	case word != "" && strings.HasPrefix(after, "}"):
		s.at += len("${}") + len(word)
		return Part{Variable: word, Offset: start}
	case word != "" && strings.HasPrefix(after, ":-") && depth == maxNesting:
		s.fail(start, fmt.Sprintf("defaults are nested more than %d deep", maxNesting), "")
		return s.literal(len(rest), rest)
	case word != "" && strings.HasPrefix(after, ":-"):
		s.at += len("${:-") + len(word)
		part := Part{Variable: word, Default: s.parts(depth + 1), Offset: start}
		if s.at < len(s.text) {
			s.at++
		} else if len(s.flaws) == 0 {
			s.fail(start, "this ${ is never closed", "write $$ for a dollar sign")
		}
		return part
	}
	s.fail(start, "after ${ must come NAME}, NAME:-default} or a reference", "write $$ for a dollar sign")
	return s.literal(len(rest), rest)
}

// nameLength is the length of the variable name that text starts with.
func nameLength(text string) int {
	for i, c := range []byte(text) {
		if letter := c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z'; !letter && (i == 0 || c < '0' || c > '9') {
			return i
		}
	}
	return len(text)
}

// startsReference accepts only devctl's own prefixes and likely misspellings of them,
// so that a script can hold another language's ${a.b}.
func startsReference(word string) bool {
	switch word {
	case "services", "instance", "recipes", "each", "vars", "service", "instances", "recipe":
		return true
	}
	return false
}

func (s *scanner) reference(rest string) Part {
	start := s.at
	end := strings.IndexByte(rest, '}')
	if end < 0 {
		s.fail(start, "this reference is never closed", "add a }")
		return s.literal(len(rest), rest)
	}
	ref := &Ref{Text: rest[:end+1], offset: start}
	if problem := ref.split(strings.Split(rest[2:end], ".")); problem != "" {
		s.fail(start, "bad reference "+ref.Text+": "+problem, "")
		return s.literal(end+1, ref.Text)
	}
	s.at += end + 1
	return Part{Ref: ref, Offset: start}
}

// split fills the reference from its dotted words, or says what is wrong.
func (r *Ref) split(words []string) string {
	r.Kind = RefKind(words[0])
	var fields []string
	switch r.Kind {
	case InstanceRef:
		fields, r.Field = []string{"name", "label", "id", "slot", "data_dir", "proxy_url"}, strings.Join(words[1:], ".")
	case EachRef:
		fields, r.Field = []string{"path", "dir", "stem"}, strings.Join(words[1:], ".")
	case VarRef:
		if len(words) != 2 {
			return "write ${vars.NAME}"
		}
		r.Name = words[1]
		return ""
	case RecipeRef:
		if len(words) != 3 {
			return "write ${recipes.NAME.OUTPUT}"
		}
		r.Name, r.Field = words[1], words[2]
		return ""
	case ServiceRef:
		if len(words) == 4 && words[2] == "ports" && words[3] != "" {
			r.Name, r.Field, r.Port = words[1], "port", words[3]
			return ""
		}
		fields, r.Name, r.Field = []string{"port", "host", "url", "browser_url"}, words[1], strings.Join(words[2:], ".")
	default:
		kinds := []string{string(ServiceRef), string(InstanceRef), string(RecipeRef), string(EachRef), string(VarRef)}
		if hint := prose.Hint(words[0], slices.Values(kinds)); hint != "" {
			return "it must start with " + joinOr(kinds) + hint
		}
		return "it must start with " + joinOr(kinds) + "; write $$ for a dollar sign"
	}
	if slices.Contains(fields, r.Field) {
		return ""
	}
	hint := prose.Hint(r.Field, slices.Values(fields))
	if r.Kind == ServiceRef {
		fields = append(fields, "ports.NAME")
	}
	return fmt.Sprintf("it must end with %s%s", joinOr(fields), hint)
}
