package imports

import (
	"slices"
	"strings"
)

// program carries over the entrypoint and the command.
func (s *composed) program() {
	given := s.take("entrypoint")
	entrypoint := s.words(given)
	cleared := given != nil && (len(entrypoint) == 0 || len(entrypoint) == 1 && len(entrypoint[0]) == 0)
	if !cleared {
		s.setCommand("container.entrypoint", entrypoint)
	}
	switch command := s.words(s.take("command")); {
	case !cleared:
		s.setCommand("command", command)
	case len(command) > 0: // any entrypoint replaces both of the image's
		s.setCommand("container.entrypoint", command)
	default:
		s.refuse(given.origin, "entrypoint", "it clears the image's entrypoint, and gives no command in its place")
	}
}

// words reads a command, which is a list or one string.
func (s *composed) words(v *value) (words []phrase) {
	if v == nil {
		return nil
	}
	if v.is(mapping) || slices.ContainsFunc(v.items, func(item *value) bool { return !item.is(scalar) }) {
		s.refuse(v.origin, "", "its %s must be a string, or a list of them", v.key)
		return nil
	}
	if v.is(list) {
		for _, item := range v.items {
			words = append(words, parsePhrase(item.text))
		}
		return words
	}
	words, stop, valid := splitWords(parsePhrase(v.text))
	if !valid {
		s.refuse(v.origin, "", "its %s has a stray quote or bracket", v.key)
	} else if stop != 0 {
		s.note(v.origin, "the %s of %s ends at %c, as it does for Compose, since no shell runs it", v.key, s.name, stop)
	}
	for _, piece := range slices.Concat(words...) {
		if fallback, _ := piece.operand.evaluate(nil); piece.unquoted && !piece.does("?") && strings.ContainsAny(fallback, `"'\`) {
			s.note(v.origin, "quotes and backslashes in $%s reach the %s of %s as they are", piece.name, v.key, s.name)
		}
	}
	return words
}

// setCommand writes argv or, if it has variables, the simple command that devctl
// expands to argv. That sees the container's variables, so the caller's are passed in.
func (s *composed) setCommand(key string, words []phrase) {
	var argv []string
	variables := slices.Concat(words...).variables()
	for _, word := range words {
		text, _ := word.evaluate(nil)
		argv = append(argv, text)
	}
	switch {
	case len(variables) > 0:
		s.set(key, quote(s.script(words)))
	case slices.ContainsFunc(argv, looksLikeReference): // argv can't escape one
		s.set(key, quote(strings.ReplaceAll(s.script(words), "${", "$''{")))
	case len(argv) > 0 && argv[0] == "":
		s.refuse(s.from, "", "the first word of its %s is empty", strings.TrimPrefix(key, "container."))
	default:
		s.setList(key, argv)
	}
	for _, variable := range variables {
		switch {
		case s.shadows(variable.name):
			s.note(s.at, "$%s in the %s of %s is the container's variable, not the host's", variable.name, key, s.name)
		case s.variable(variable.name) != nil:
		case variable.does("-") && len(variable.operand.variables()) == 0 && (phrase{variable}).fitsTemplate():
			s.set("env."+variable.name, quote(phrase{variable}.template()))
		default:
			s.set("env."+variable.name, quote(phrase{{name: variable.name}}.template()))
		}
	}
}

// looksLikeReference reports whether text has something like ${vars.x}.
func looksLikeReference(text string) bool {
	return slices.ContainsFunc(strings.Split(text, "${")[1:], func(rest string) bool {
		return strings.HasPrefix(strings.TrimLeftFunc(rest, isNameRune), ".")
	})
}

// script spells words for the embedded shell.
func (s *composed) script(words []phrase) string {
	spelled := make([]string, len(words))
	for i, word := range words {
		spelled[i] = word.word()
		s.require(word)
	}
	return strings.Join(spelled, " ")
}

// splitWords breaks a command that is one string into arguments, as Compose does: by
// quotes and backslashes, and with no shell. It stops at a bare operator, such as &.
func splitWords(command phrase) (words []phrase, stop rune, valid bool) {
	var word phrase
	var quote, closer, last rune // closer ends a `...` or $(...), which stays as it is written
	started, escaped := false, false
	add := func(r rune) { word, started, last = append(word, piece{literal: string(r)}), true, r }
scan:
	for _, p := range command {
		if p.name != "" {
			p.unquoted = quote == 0
			word, started, escaped, last = append(word, p), true, false, 0
		}
		for _, r := range p.literal {
			switch {
			case escaped:
				escaped = false
				if control := strings.IndexRune("nt", r); control >= 0 {
					r = rune("\n\t"[control])
				}
				add(r)
			case r == '\\' && quote != '\'':
				started, escaped = true, true
			case r == quote:
				quote = 0
			case quote != 0:
				add(r)
			case closer != ')' && (r == '"' || r == '\''):
				started, quote = true, r
			case closer != 0:
				add(r)
				if r == closer {
					closer = 0
				}
			case r == '`':
				add(r)
				closer = r
			case r == '(' && last == '$':
				add(r)
				closer = ')'
			case r == '(' || r == ')':
				return nil, 0, false
			case strings.ContainsRune(";&|<>", r):
				// In 2>file, the number is no word.
				stop, started = r, started && (r != '>' || len(word) == 0 || strings.IndexAny(word[0].literal, "0123456789") != 0)
				break scan
			case !strings.ContainsRune(" \t\r\n", r):
				add(r)
			case started:
				words, word, started, last = append(words, word), nil, false, 0
			}
		}
	}
	if started {
		words = append(words, word)
	}
	return words, stop, quote == 0 && closer == 0 && !escaped
}
