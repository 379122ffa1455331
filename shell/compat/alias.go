package compat

import (
	"maps"
	"slices"
	"strings"
)

// The library's alias and unalias succeed for a name that is no alias. A script
// can define and list aliases, but as in bash they are not expanded.

func (in *Interpreter) alias(args []string) (status int) {
	_, args, err := ParseFlags(args, "p")
	if err != nil {
		return in.Fail(2, "alias: %v", err)
	} else if len(args) == 0 {
		args = slices.Sorted(maps.Keys(in.aliases))
	}
	for _, arg := range args {
		if name, text, defines := strings.Cut(arg, "="); defines {
			in.aliases[name] = text
		} else if text, ok := in.aliases[name]; ok {
			in.print("alias", "alias "+name+"='"+strings.ReplaceAll(text, "'", `'\''`)+"'\n")
		} else {
			status = in.Fail(1, "alias: %s: not found", name)
		}
	}
	return status
}

func (in *Interpreter) unalias(args []string) (status int) {
	flags, names, err := ParseFlags(args, "a")
	switch {
	case flags.Has("a"):
		clear(in.aliases)
		return 0
	case err != nil || len(names) == 0:
		return in.Fail(2, "unalias: usage: unalias -a | NAME...")
	}
	for _, name := range names {
		if _, ok := in.aliases[name]; !ok {
			status = in.Fail(1, "unalias: %s: not found", name)
		}
		delete(in.aliases, name)
	}
	return status
}
