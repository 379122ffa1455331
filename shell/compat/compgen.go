package compat

import (
	"slices"
	"strings"
)

// The library has no compgen. Scripts use it to ask which files, variables and functions there are.

const refusedCompgen = "compgen has only -G, -W, -v, -e and -A function, variable or export here; use a glob, or command -v"

func (in *Interpreter) compgen(args []string) int {
	flags, rest, err := ParseFlags(args, "A:G:W:ev")
	if err != nil || !slices.Contains([]string{"", "function", "variable", "export"}, flags['A']) {
		in.Refuse(refusedCompgen)
		return 2
	}
	var words []string
	if flags['A'] == "function" {
		words = in.functionNames()
	}
	for _, name := range in.names() {
		exported := strings.Contains(in.flagsOf(name), "x")
		if in.stored(name).IsSet() && (flags.Has("v") || flags['A'] == "variable" || exported && (flags.Has("e") || flags['A'] == "export")) {
			words = append(words, name)
		}
	}
	if w, ok := parseOperand(flags['W']); ok {
		e := expansion{in: in}
		e.addWord(w, bareOperand)
		for _, field := range in.split(e.pieces) {
			words = append(words, textOf(field))
		}
	}
	words = slices.DeleteFunc(words, func(word string) bool { return len(rest) > 0 && !strings.HasPrefix(word, rest[0]) })
	if flags['G'] != "" {
		paths, _ := in.matchPaths(flags['G'])
		words = append(words, paths...)
	}
	if len(words) == 0 {
		return statusOf(len(flags) == 0)
	}
	return in.print("compgen", strings.Join(words, "\n")+"\n")
}
