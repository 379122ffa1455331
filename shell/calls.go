package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// Calls returns the words of each simple command, in order, looking through env,
// exec and the like. A word that needs expansion is "".
func (c Command) Calls() (calls [][]string) {
	add := func(words []string) {
		for inner := words; len(inner) > 0; inner = wrappedCommand(inner) {
			words = inner
		}
		if len(words) > 0 {
			calls = append(calls, words)
		}
	}
	add(c.Argv)
	c.walk(func(node syntax.Node) {
		if call, ok := node.(*syntax.CallExpr); ok {
			add(literalTexts(call.Args))
		}
	})
	return calls
}

// Written returns the files, as they are spelled, that the script redirects output to.
func (c Command) Written() (files []string) {
	c.walk(func(node syntax.Node) {
		redirect, ok := node.(*syntax.Redirect)
		if !ok || !slices.Contains([]string{">", ">>", ">|", "&>", "&>>"}, redirect.Op.String()) {
			return
		}
		if text, _ := literalText(redirect.Word); text != "" {
			files = append(files, text)
		}
	})
	return files
}
