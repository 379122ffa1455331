package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"devctl/shell/compat"
)

// Most tasks are one command with nothing to expand. Setting up an interpreter
// would cost them more than the rest of their start, so they run without one.

// plainCall returns the words of such a script, or else nil.
func plainCall(script *syntax.File) []string {
	call := loneCall(script)
	if call == nil || len(call.Assigns) > 0 || len(script.Stmts[0].Redirs) > 0 {
		return nil
	}
	words := make([]string, len(call.Args))
	for i, w := range call.Args {
		var plain bool
		if words[i], plain = plainText(w.Parts, `\*?[{~`); !plain {
			return nil
		}
	}
	if name := words[0]; name == "" || name != "echo" && compat.IsBuiltin(name) {
		return nil
	}
	return words
}

// plainText joins parts that are quoted, or have none of the special characters.
func plainText(parts []syntax.WordPart, special string) (text string, plain bool) {
	for _, part := range parts {
		var piece string
		switch part := part.(type) {
		case *syntax.Lit:
			piece, plain = part.Value, !strings.ContainsAny(part.Value, special)
		case *syntax.SglQuoted:
			piece, plain = part.Value, !part.Dollar
		case *syntax.DblQuoted:
			piece, plain = plainText(part.Parts, `\`)
		default:
			plain = false
		}
		if !plain {
			return "", false
		}
		text += piece
	}
	return text, true
}

// runPlain runs the words from plainCall.
func (s *shell) runPlain(c call, words []string) int {
	if words[0] == "echo" && s.ctx.Err() == nil {
		return s.write(c, "echo", compat.Echo(words[1:], false))
	}
	return s.runArgv(c, words)
}

func (s *shell) runArgv(c call, argv []string) int {
	c.args, c.env = argv, withWorkingDir(c.env, c.dir)
	return s.execute(c)
}
