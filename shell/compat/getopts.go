package compat

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The library's getopts doesn't step over --, stops at --long, and answers a
// missing value with a colon even when it isn't asked to be silent.

func (in *Interpreter) getopts(args []string) int {
	args = WithoutDashes(args)
	if len(args) < 2 {
		return in.Fail(2, "getopts: usage: getopts LETTERS NAME [ARGUMENTS]")
	}
	letters, silent := strings.CutPrefix(args[0], ":")
	name, words := args[1], args[2:]
	if len(words) == 0 {
		words = in.runner.Params
	}
	index, _ := parseInteger(in.Get("OPTIND"))
	index, offset := min(max(index, 1), len(words)+1), in.optionOffset
	if index > len(words) || offset >= len(words[index-1]) {
		offset = 0
	}
	finish := func(status int, letter, argument string, hasArgument bool) int {
		in.Set("OPTIND", strconv.Itoa(index))
		in.optionOffset = offset
		if hasArgument {
			in.Set("OPTARG", argument)
		} else {
			in.unsetVariable("OPTARG")
		}
		if !syntax.ValidName(name) {
			return in.Fail(1, "getopts: %q is not a valid name", name)
		} else if !in.Set(name, letter) {
			return 2
		}
		return status
	}
	complain := func(letter, answer, problem string) int {
		if silent {
			return finish(0, answer, letter, true)
		}
		if in.Get("OPTERR") != "0" {
			in.host.Report(problem + " -- " + letter)
		}
		return finish(0, "?", "", false)
	}

	if offset == 0 {
		if index > len(words) || len(words[index-1]) < 2 || words[index-1][0] != '-' {
			return finish(1, "?", "", false)
		} else if words[index-1] == "--" {
			index++
			return finish(1, "?", "", false)
		}
		offset = 1
	}
	letter, rest := words[index-1][offset:offset+1], words[index-1][offset+1:]
	offset++
	if rest == "" {
		index, offset = index+1, 0
	}
	switch {
	case letter == ":" || !strings.Contains(letters, letter):
		return complain(letter, "?", "illegal option")
	case !strings.Contains(letters, letter+":"):
		return finish(0, letter, "", false)
	case rest == "" && index > len(words):
		return complain(letter, ":", "option requires an argument")
	case rest == "":
		rest = words[index-1]
	}
	index, offset = index+1, 0
	return finish(0, letter, rest, true)
}
