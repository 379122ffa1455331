package compat

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// The library drops the empty field in a,,c, and doesn't split $((...)). It
// expands the words that are never split; the others are taken apart here.

type pieceKind int

const (
	written  pieceKind = iota // unquoted text of the script: may be a pattern
	expanded                  // the unquoted result of an expansion: may be split too
	quoted
	boundary // between two elements of "$@"
)

type piece struct {
	text string
	kind pieceKind
}

// quoting is what surrounds a part of a word.
type quoting int

const (
	bare          quoting = iota
	bareOperand           // ${x:-here}
	inQuotes              // "here"
	quotedOperand         // "${x:-here}"
	inDocument
)

func (q quoting) isQuoted() bool { return q >= inQuotes }

// expansion collects the pieces of one word.
type expansion struct {
	in         *Interpreter
	pieces     []piece
	joined     bool // the word is to be one string
	assignment bool // a tilde may follow a colon
	emptyList  bool // the current double quotes have held a "$@" with no elements
}

func (e *expansion) add(text string, kind pieceKind) { e.pieces = append(e.pieces, piece{text, kind}) }

func (e *expansion) addResult(text string, q quoting) {
	if q.isQuoted() {
		e.add(text, quoted)
	} else if text != "" {
		e.add(text, expanded)
	}
}

func (e *expansion) addWord(w *syntax.Word, q quoting) {
	if w != nil {
		e.addParts(w.Parts, q)
	}
}

func (e *expansion) addParts(parts []syntax.WordPart, q quoting) {
	for i, part := range parts {
		if e.in.jump.kind != noJump {
			return
		}
		switch part := part.(type) {
		case *syntax.Lit:
			if q.isQuoted() {
				e.add(unescapeQuoted(part.Value, q), quoted)
			} else {
				e.addWithTildes(part.Value, q, i == 0, i == len(parts)-1)
			}
		case *syntax.SglQuoted:
			e.addSingleQuoted(part, q)
		case *syntax.DblQuoted:
			e.addDoubleQuoted(part, q)
		case *syntax.ParamExp:
			e.addParameter(part, q)
		case *syntax.CmdSubst:
			e.addResult(e.in.substitute(part), q)
		case *syntax.ArithmExp:
			e.addResult(number(e.in.integer(e.in.arithmeticText(part.X))).Str, q)
		case *syntax.ProcSubst:
			e.add(e.in.substituteProcess(part), quoted)
		case *syntax.ExtGlob:
			e.addExtGlob(part)
		}
	}
}

// addUnquoted adds text of the script, in which a backslash quotes the next character.
func (e *expansion) addUnquoted(text string, q quoting) {
	kind := written
	if q == bareOperand {
		kind = expanded
	}
	for text != "" {
		before, after, _ := strings.Cut(text, `\`)
		if after == "" {
			e.add(text, kind)
			return
		}
		if before != "" {
			e.add(before, kind)
		}
		_, size := utf8.DecodeRuneInString(after)
		e.add(after[:size], quoted)
		text = after[size:]
	}
}

func unescapeQuoted(text string, q quoting) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	special := map[quoting]string{inDocument: "\\$`", inQuotes: "\\$`\"", quotedOperand: "\\$`\"}"}[q]
	var out []byte
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && strings.IndexByte(special, text[i+1]) >= 0 {
			i++
		}
		out = append(out, text[i])
	}
	return string(out)
}

func (e *expansion) addSingleQuoted(part *syntax.SglQuoted, q quoting) {
	switch {
	case part.Dollar:
		text, _ := unescape(part.Value, ansiEscapes)
		text, _, _ = strings.Cut(text, "\x00")
		e.add(text, quoted)
	case q == quotedOperand && part.Left.IsValid(): // where a single quote is only a character
		inner, err := syntax.NewParser().Document(strings.NewReader("'" + part.Value + "'"))
		if err != nil {
			e.in.abandon("'%s': bad substitution", part.Value)
			return
		}
		e.addWord(inner, q)
	default:
		e.add(part.Value, quoted)
	}
}

func (e *expansion) addDoubleQuoted(part *syntax.DblQuoted, q quoting) {
	if q == quotedOperand {
		e.addParts(part.Parts, q)
		return
	}
	start := len(e.pieces)
	e.emptyList = false
	e.addParts(part.Parts, inQuotes)
	if e.emptyList && !slices.ContainsFunc(e.pieces[start:], func(p piece) bool { return p.text != "" || p.kind == boundary }) {
		e.pieces = e.pieces[:start]
	} else {
		e.add("", quoted)
	}
}

// addExtGlob adds @(a|$b), whose inside the parser has left as text.
func (e *expansion) addExtGlob(part *syntax.ExtGlob) {
	if !e.in.options[extGlob] {
		e.in.Refuse(part.Op.String() + "...) is a pattern only with extglob; put `shopt -s extglob` on a line above it")
		return
	}
	inner, ok := parseOperand(part.Pattern.Value)
	if !ok {
		inner = word(literal(part.Pattern.Value))
	}
	e.add(part.Op.String(), written)
	e.addWord(inner, bare)
	e.add(")", written)
}

func (in *Interpreter) joinedPieces(w *syntax.Word, q quoting) []piece {
	e := expansion{in: in, joined: true}
	e.addWord(w, q)
	return e.pieces
}

func textOf(pieces []piece) string {
	if len(pieces) == 1 {
		return pieces[0].text
	}
	var text strings.Builder
	for _, p := range pieces {
		text.WriteString(p.text)
	}
	return text.String()
}

// Text expands a word into one string.
func (in *Interpreter) Text(w *syntax.Word) string { return textOf(in.joinedPieces(w, bare)) }

// Document expands the body of a here-document.
func (in *Interpreter) Document(w *syntax.Word) string { return textOf(in.joinedPieces(w, inDocument)) }

func (in *Interpreter) assignedText(w *syntax.Word) string {
	e := expansion{in: in, joined: true, assignment: true}
	e.addWord(w, bare)
	return textOf(e.pieces)
}

// Fields expands words as a command's arguments. After an error, Stopped is true.
func (in *Interpreter) Fields(words ...*syntax.Word) (fields []string) {
	for _, w := range words {
		fields = append(fields, in.fields(w, true)...)
	}
	return fields
}

func (in *Interpreter) fields(w *syntax.Word, isArgument bool) (fields []string) {
	if w == nil || in.jump.kind != noJump {
		return nil
	}
	if staysWhole(w.Parts, false) {
		return []string{in.libraryText(w)}
	}
	alternatives := in.braces(w)
	for _, w := range alternatives {
		e := expansion{in: in}
		if isArgument && len(alternatives) == 1 {
			w = e.addAssignedName(w)
		}
		e.addWord(w, bare)
		for _, field := range in.split(e.pieces) {
			fields = append(fields, in.glob(field)...)
		}
	}
	return fields
}

// staysWhole reports whether parts are only text, and plain variables in double quotes.
func staysWhole(parts []syntax.WordPart, inQuotes bool) bool {
	for _, part := range parts {
		ok := false
		switch part := part.(type) {
		case *syntax.Lit:
			ok = inQuotes || part.Value != "" && !strings.ContainsAny(part.Value, `*?[{~`)
		case *syntax.SglQuoted:
			ok = !part.Dollar
		case *syntax.DblQuoted:
			ok = staysWhole(part.Parts, true)
		case *syntax.ParamExp:
			ok = inQuotes && part.Short && syntax.ValidName(part.Param.Value) && part.Param.Value != "LINENO"
		}
		if !ok {
			return false
		}
	}
	return true
}

func (in *Interpreter) libraryText(w *syntax.Word) string {
	text, err := expand.Literal(&expand.Config{Env: environ{in}, NoUnset: in.options[noUnset]}, w)
	if unset, ok := errors.AsType[expand.UnsetParameterError](err); ok {
		in.unbound(unset.Node.Param.Value)
	} else if err != nil {
		in.Refuse(err.Error() + "; keep so much text in a file")
	}
	return text
}

// separators returns the characters that split fields.
func (in *Interpreter) separators() string {
	if ifs, isSet := in.Lookup("IFS"); isSet {
		return ifs
	}
	return " \t\n"
}

func isBlank(r rune) bool { return r == ' ' || '\t' <= r && r <= '\r' }

// split cuts a word into fields, at each boundary and at the separators in what was expanded.
func (in *Interpreter) split(pieces []piece) (fields [][]piece) {
	separators := in.chars(in.separators())
	var field []piece
	afterBlank := false // a field has just ended in blanks, of which one other separator is a part
	end := func() { fields, field = append(fields, field), nil }
	for _, p := range pieces {
		if p.kind == boundary {
			afterBlank = false
			if field != nil {
				end()
			}
			continue
		}
		if p.kind != expanded {
			field = append(field, p)
			continue
		}
		for rest := in.chars(p.text); len(rest) > 0; rest = rest[1:] {
			n := slices.IndexFunc(rest, func(r rune) bool { return slices.Contains(separators, r) })
			if n < 0 {
				field = append(field, piece{fromChars(rest), expanded})
				break
			} else if n > 0 {
				field, rest = append(field, piece{fromChars(rest[:n]), expanded}), rest[n:]
			}
			switch blank := isBlank(rest[0]); {
			case field != nil:
				afterBlank = blank
				end()
			case blank:
			case afterBlank:
				afterBlank = false
			default:
				end()
			}
		}
	}
	if field != nil {
		end()
	}
	return fields
}
