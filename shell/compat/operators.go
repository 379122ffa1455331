package compat

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// In ${x#...} and ${x/.../...} the library knows no extglob, no nocasematch and
// no &. It takes any length in ${x:1:-9}, and quotes ${x@Q} in its own way.

// operate applies an operator that works on each element, or a slice.
func (in *Interpreter) operate(v value, exp *syntax.ParamExp) value {
	var change func(string) string
	switch {
	case exp.Exp != nil && exp.Exp.Op == syntax.OtherParamOps:
		return in.transform(v, exp.Exp.Word.Lit())
	case !v.isSet && (exp.Slice == nil || v.hasSubscript || !v.isList):
		return v
	case exp.Slice != nil:
		v.elems = in.slice(v, exp.Slice)
		return v
	case exp.Repl != nil:
		change = in.replacer(exp.Repl)
	case exp.Exp == nil:
		return v
	case strings.ContainsAny(exp.Exp.Op.String(), "#%"):
		change = in.trimmer(exp.Exp)
	default:
		var only *pattern
		if text := in.patternText(exp.Exp.Word); text != "" {
			only = in.compile(text, in.options[extGlob], false)
		}
		op := exp.Exp.Op.String()
		change = func(text string) string { return in.changeCase(text, op[0] == '^', len(op) == 2, only) }
	}
	return v.each(change)
}

func (v value) each(change func(string) string) value {
	v.elems = slices.Clone(v.elems)
	for i, elem := range v.elems {
		v.elems[i] = change(elem)
	}
	return v
}

func (in *Interpreter) trimmer(exp *syntax.Expansion) func(string) string {
	op := exp.Op.String()
	p := in.compile(in.patternText(exp.Word), in.options[extGlob], false)
	return func(text string) string {
		chars := in.chars(text)
		if op[0] == '#' {
			n, _ := p.prefix(chars, len(op) == 2)
			return fromChars(chars[n:])
		}
		n, _ := p.suffix(chars, len(op) == 2)
		return fromChars(chars[:len(chars)-n])
	}
}

func (in *Interpreter) replacer(replace *syntax.Replace) func(string) string {
	text, anchor := in.patternText(replace.Orig), byte(0)
	if !replace.All && text != "" && (text[0] == '#' || text[0] == '%') {
		text, anchor = text[1:], text[0]
	}
	p := in.compile(text, in.options[extGlob], in.options[noCaseMatch])
	between := in.replacement(replace.With)
	with := func(match []rune) string { return strings.Join(between, fromChars(match)) }
	return func(subject string) string {
		chars := in.chars(subject)
		switch {
		case anchor == '%':
			if n, ok := p.suffix(chars, true); ok {
				return fromChars(chars[:len(chars)-n]) + with(chars[len(chars)-n:])
			}
		case anchor == '#', subject == "" && text != "":
			if n, ok := p.prefix(chars, true); ok {
				return with(chars[:n]) + fromChars(chars[n:])
			}
		case text != "" && p.occursIn(chars):
			var out strings.Builder
			for len(chars) > 0 {
				n, ok := p.prefix(chars, true)
				if ok {
					out.WriteString(with(chars[:n]))
					if !replace.All {
						return out.String() + fromChars(chars[n:])
					}
				}
				if n == 0 {
					out.WriteString(fromChars(chars[:1]))
				}
				chars = chars[max(n, 1):]
			}
			return out.String()
		}
		return subject
	}
}

// replacement returns the texts between the & that stand for the match.
func (in *Interpreter) replacement(w *syntax.Word) (between []string) {
	var current []byte
	for _, p := range in.joinedPieces(w, bare) {
		if p.kind == quoted || !in.options[patsubReplacement] {
			current = append(current, p.text...)
			continue
		}
		for i := 0; i < len(p.text); i++ {
			if p.text[i] == '&' {
				between, current = append(between, string(current)), nil
				continue
			}
			if strings.HasPrefix(p.text[i:], `\&`) || strings.HasPrefix(p.text[i:], `\\`) {
				i++
			}
			current = append(current, p.text[i])
		}
	}
	return append(between, string(current))
}

func (in *Interpreter) slice(v value, slice *syntax.Slice) []string {
	ofElements := v.isList && isArray(v.variable)
	var chars []rune
	size := nextIndex(v.variable)
	switch {
	case !ofElements:
		chars = in.chars(v.elems[0])
		size = len(chars)
	case !v.hasSubscript:
		v.elems = append([]string{in.Name}, v.elems...)
		size = len(v.elems)
	case v.variable.Kind == expand.Associative: // whose first element is both 0 and 1
		size = len(v.elems) + 1
	}
	start := in.integer(in.arithmeticText(slice.Offset))
	if start < 0 {
		start += size
	}
	if start < 0 || start > size || start == size && ofElements && v.hasSubscript {
		if v.isList {
			return nil
		}
		return []string{""}
	}
	length := size
	if slice.Length != nil {
		length = in.integer(in.arithmeticText(slice.Length))
	}
	if length < 0 && (ofElements || size+length < start) {
		in.abandon("%s: the length %d ends before the offset", v, length)
		return []string{""}
	}
	if !ofElements {
		if length < 0 {
			length += size - start
		}
		return []string{fromChars(chars[start:][:min(length, size-start)])}
	}
	if v.variable.Kind == expand.Associative {
		start = max(0, start-1)
	} else if v.variable.Indexes != nil {
		start, _ = slices.BinarySearch(v.variable.Indexes, start)
	}
	return v.elems[start:][:min(length, len(v.elems)-start)]
}

// transform is ${x@letter}.
func (in *Interpreter) transform(v value, letter string) value {
	if letter == "a" {
		return v.each(func(string) string {
			if !syntax.ValidName(v.name) {
				return ""
			}
			return in.flagsOf(v.name)
		})
	}
	if !v.isSet {
		return v
	}
	if letter == "A" {
		return in.asCommand(v)
	}
	if (letter == "K" || letter == "k") && v.isList && v.hasSubscript && isArray(v.variable) {
		return in.withKeys(v, letter == "K")
	}
	return v.each(func(text string) string {
		switch letter {
		case "E":
			text, _ = unescape(text, ansiEscapes)
			text, _, _ = strings.Cut(text, "\x00")
			return text
		case "U", "u", "L":
			return in.changeCase(text, letter != "L", letter != "u", nil)
		}
		return in.singleQuoted(text)
	})
}

func (in *Interpreter) asCommand(v value) value {
	flags := in.flagsOf(v.name)
	switch {
	case v.isList && !v.hasSubscript:
		v.elems = append([]string{"set", "--"}, v.each(in.singleQuoted).elems...)
	case !syntax.ValidName(v.name):
		v.elems = []string{""}
	case v.isList && isArray(v.variable):
		v.elems = strings.SplitN(in.declarationOf(v.name), " ", 3)
	case flags == "":
		v.elems = []string{v.name + "=" + in.singleQuoted(v.elems[0])}
	default:
		v.elems = []string{"declare -" + flags + " " + v.name + "=" + in.singleQuoted(v.elems[0])}
	}
	return v
}

func (in *Interpreter) withKeys(v value, asOneWord bool) value {
	keys, values := in.entries(v.name, v.variable)
	v.elems = nil
	for i, key := range keys {
		if asOneWord {
			v.elems = append(v.elems, in.keyText(key), in.doubleQuoted(values[i]))
		} else {
			v.elems = append(v.elems, key, values[i])
		}
	}
	if asOneWord && v.variable.Kind == expand.Associative {
		v.elems = append(v.elems, "")
	}
	if asOneWord {
		v.elems = []string{strings.Join(v.elems, " ")}
	}
	return v
}
