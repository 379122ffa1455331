package imports

import (
	"slices"
	"strings"

	"devctl/shell"
)

// A phrase is a string of a Compose file, split at its variables.
type phrase []piece

// A piece is a literal or, if it has a name, a variable.
type piece struct {
	literal  string
	name     string
	operator string // "", or one of - ? +, perhaps after a colon
	operand  phrase
	invalid  bool // it is a ${ that Compose refuses
	unquoted bool // it stands bare in a command, so its value may be several arguments, or none
}

const maxPhraseDepth = 16

// parsePhrase takes a dollar sign that starts nothing for itself.
func parsePhrase(text string) phrase {
	parsed, _ := scanPhrase(text, 0)
	return parsed
}

// scanPhrase reads to the end of text or, inside braces, to the closing one.
func scanPhrase(text string, depth int) (parsed phrase, rest string) {
	var literal strings.Builder
	flush := func() {
		if literal.Len() > 0 {
			parsed = append(parsed, piece{literal: literal.String()})
			literal.Reset()
		}
	}
	for open := 0; text != "" && (depth == 0 || open > 0 || text[0] != '}'); {
		if variable, after, ok := scanVariable(text, depth); ok {
			flush()
			parsed, text = append(parsed, variable), after
			continue
		}
		if strings.HasPrefix(text, "${") {
			flush()
			parsed = append(parsed, piece{invalid: true})
		}
		open += strings.Count(text[:1], "{") - strings.Count(text[:1], "}")
		literal.WriteByte(text[0])
		if strings.HasPrefix(text, "$$") {
			text = text[1:]
		}
		text = text[1:]
	}
	flush()
	return parsed, text
}

func scanVariable(text string, depth int) (variable piece, rest string, ok bool) {
	if text[0] != '$' {
		return piece{}, "", false
	}
	inner, braced := strings.CutPrefix(text[1:], "{")
	rest = strings.TrimLeftFunc(inner, isNameRune)
	variable.name = inner[:len(inner)-len(rest)]
	if variable.name == "" || variable.name[0] <= '9' {
		return piece{}, "", false
	} else if !braced {
		return variable, rest, true
	} else if after, closed := strings.CutPrefix(rest, "}"); closed {
		return variable, after, true
	}
	for _, operator := range []string{":-", "-", ":?", "?", ":+", "+"} {
		if operand, found := strings.CutPrefix(rest, operator); found && depth < maxPhraseDepth {
			variable.operator = operator
			variable.operand, rest = scanPhrase(operand, depth+1)
			variable.invalid = rest == ""
			return variable, strings.TrimPrefix(rest, "}"), true
		}
	}
	return piece{}, "", false
}

func (p piece) does(operator string) bool { return strings.HasSuffix(p.operator, operator) }

// variables lists them, those in defaults too.
func (p phrase) variables() (all []piece) {
	for _, piece := range p {
		if piece.name != "" {
			all = append(all, piece)
		}
		if !piece.does("?") {
			all = append(all, piece.operand.variables()...)
		}
	}
	return all
}

// evaluate gives the text as Compose would with these variables, and the name of
// one that it needs and they lack, if any.
func (p phrase) evaluate(values map[string]string) (text, lacking string) {
	var whole strings.Builder
	for _, piece := range p {
		part, set := values[piece.name]
		set = set && (part != "" || !strings.HasPrefix(piece.operator, ":"))
		switch {
		case piece.name == "":
			part = piece.literal
		case piece.does("-") && !set || piece.does("+") && set:
			if part, lacking = piece.operand.evaluate(values); lacking != "" {
				return "", lacking
			}
		case !set && !piece.does("+"):
			return "", piece.name
		}
		whole.WriteString(part)
	}
	return whole.String(), ""
}

// interpolate gives the text as Compose does. unset is told of each variable that is
// empty for lack of a value. The Block, if any, is why Compose would stop; it has no position.
func (p phrase) interpolate(lookup func(name string) (string, bool), unset func(name string)) (string, *Block) {
	var whole strings.Builder
	for _, piece := range p {
		if piece.invalid {
			return "", &Block{Cause: "it has a ${ that is not ${NAME}, or like ${NAME:-default}", Fix: "write $$ for a dollar sign"}
		} else if piece.name == "" {
			whole.WriteString(piece.literal)
			continue
		}
		part, set := lookup(piece.name)
		set = set && (part != "" || !strings.HasPrefix(piece.operator, ":"))
		switch {
		case piece.does("-") && !set || piece.does("+") && set:
			var flaw *Block
			if part, flaw = piece.operand.interpolate(lookup, unset); flaw != nil {
				return "", flaw
			}
		case piece.does("?") && !set:
			cause := "it needs the variable " + piece.name
			if message, _ := piece.operand.evaluate(nil); message != "" {
				cause += ": " + message
			}
			return "", &Block{Cause: cause, Fix: "set it in .env, or export it"}
		case piece.operator == "" && !set:
			unset(piece.name)
		}
		whole.WriteString(part)
		if whole.Len() > maxSourceSize {
			return "", &Block{Cause: "with its variables filled in, a value is longer than the limit of 1 MiB"}
		}
	}
	return whole.String(), nil
}

// template spells the phrase as a value of an env table. There an unset name is an
// error, where Compose has an empty string.
func (p phrase) template() string {
	var text strings.Builder
	for _, piece := range p {
		switch {
		case piece.name == "":
			text.WriteString(strings.ReplaceAll(piece.literal, "$", "$$"))
		case piece.does("?"):
			text.WriteString("${" + piece.name + "}")
		default:
			text.WriteString("${" + piece.name + ":-" + piece.operand.template() + "}")
		}
	}
	return text.String()
}

// fitsTemplate reports whether template keeps the phrase's meaning.
func (p phrase) fitsTemplate() bool {
	for _, variable := range p.variables() {
		for _, piece := range variable.operand {
			if variable.does("-") && strings.Contains(piece.literal, "}") {
				return false
			}
		}
		if variable.does("+") {
			return false
		}
	}
	return true
}

// word spells the phrase as one word of a script.
func (p phrase) word() string {
	if i := slices.IndexFunc(p, func(p piece) bool { return p.unquoted }); i >= 0 {
		quoted := p[i : i+1].doubleQuoted()
		text := quoted[1 : len(quoted)-1]
		if i > 0 {
			text = p[:i].word() + text
		}
		if i+1 < len(p) {
			text += p[i+1:].word()
		}
		return text
	}
	if len(p.variables()) == 0 {
		text, _ := p.evaluate(nil)
		return shell.Quote(text)
	}
	return p.doubleQuoted()
}

func (p phrase) doubleQuoted() string {
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")
	var text strings.Builder
	for _, piece := range p {
		switch {
		case piece.name == "":
			text.WriteString(escaper.Replace(piece.literal))
		case piece.operator == "" || piece.does("?"):
			text.WriteString("${" + piece.name + "}")
		default:
			operand := piece.operand.doubleQuoted()
			if bare := operand[1 : len(operand)-1]; !strings.ContainsAny(bare, `\"'}~`) {
				operand = bare
			}
			text.WriteString("${" + piece.name + ":" + strings.TrimPrefix(piece.operator, ":") + operand + "}")
		}
	}
	return `"` + text.String() + `"`
}
