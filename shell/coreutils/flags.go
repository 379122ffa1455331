package coreutils

import (
	"fmt"
	"slices"
	"strings"
)

// FlagError is a flag that a utility lacks, or that is given wrongly.
type FlagError struct {
	Index   int // of the argument
	Message string
}

func (e *FlagError) Error() string { return e.Message }

// flag is one entry of tool.flags.
type flag struct {
	spellings                       []string
	needsValue, mayValue, needsPair bool
}

func (f flag) name() string { return f.spellings[len(f.spellings)-1] }

func dashed(spelling string) string {
	if len(spelling) == 1 {
		return "-" + spelling
	}
	return "--" + spelling
}

func (t *tool) knownFlags() []flag {
	var flags []flag
	for entry := range strings.FieldsSeq(t.flags) {
		flags = append(flags, flag{
			spellings:  strings.Split(strings.TrimRight(entry, "=?"), ","),
			needsValue: strings.HasSuffix(entry, "="),
			needsPair:  strings.HasSuffix(entry, "=="),
			mayValue:   strings.HasSuffix(entry, "?"),
		})
	}
	return flags
}

// option is a flag as given.
type option struct{ name, value string }

// pairSeparator joins the two values of a flag such as --arg. No argument can hold it.
const pairSeparator = "\x00"

// options are in the order given.
type options []option

// last returns whichever of the named flags came last, or the zero option.
func (o options) last(names ...string) option {
	for _, given := range slices.Backward(o) {
		if slices.Contains(names, given.name) {
			return given
		}
	}
	return option{}
}

// has reports whether any of the named flags was given.
func (o options) has(names ...string) bool { return o.last(names...).name != "" }

func (o options) values(name string) []string {
	var values []string
	for _, given := range o {
		if given.name == name {
			values = append(values, given.value)
		}
	}
	return values
}

// parse separates args into options and the indexes of the operands.
func (t *tool) parse(args []string) (options, []int, *FlagError) {
	if t.name == "find" {
		f, err := parseFind(args)
		return nil, f.starts, err
	}
	p := parser{known: t.knownFlags(), args: args}
	var operands []int
	ended := false
	for ; p.at < len(args); p.at++ {
		var err *FlagError
		switch arg := args[p.at]; {
		case ended || len(arg) < 2 || arg[0] != '-' || t.takesAsOperand(arg):
			operands = append(operands, p.at)
			ended = ended || slices.Contains([]string{"env", "xargs", "tr", "seq"}, t.name) // what follows is a command, a set or a number
		case arg == "--":
			ended = true
		case (t.name == "head" || t.name == "tail") && isNumber(arg[1:]):
			p.given = append(p.given, option{"lines", arg[1:]})
		case arg[1] == '-':
			err = p.long(arg)
		default:
			err = p.cluster(arg[1:])
		}
		if err != nil {
			return nil, nil, err
		}
	}
	if program := t.programFlags(); program != nil && !p.given.has(program...) && len(operands) > 0 {
		return append(p.given, option{program[0], args[operands[0]]}), operands[1:], nil
	}
	return p.given, operands, nil
}

// takesAsOperand spots the mode in `chmod -x` and the number in `seq -1 1`.
func (t *tool) takesAsOperand(arg string) bool {
	return t.name == "chmod" && strings.ContainsAny(arg[1:2], "rwxXstugoa") || t.name == "seq" && (isDigit(arg[1]) || arg[1] == '.')
}

// programFlags are those that give a pattern or script. Without any, the first
// operand is the value of the first.
func (t *tool) programFlags() []string {
	switch t.name {
	case "grep":
		return []string{"regexp", "file"}
	case "sed":
		return []string{"expression", "file"}
	case "jq":
		return []string{"filter", "from-file"}
	}
	return nil
}

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

type parser struct {
	known []flag
	args  []string
	at    int
	given options
}

func (p *parser) long(arg string) *FlagError {
	spelling, value, attached := strings.Cut(arg, "=")
	f, err := p.find(spelling)
	switch {
	case err != nil:
		return err
	case f.needsPair && (attached || p.at+2 >= len(p.args)):
		return &FlagError{p.at, spelling + " needs a name and a value"}
	case f.needsPair:
		value = p.args[p.at+1] + pairSeparator + p.args[p.at+2]
		p.at += 2
	case attached && !f.needsValue && !f.mayValue:
		return &FlagError{p.at, spelling + " takes no value"}
	case !attached && f.needsValue:
		return p.takeNext(f, spelling)
	}
	p.given = append(p.given, option{f.name(), value})
	return nil
}

func (p *parser) cluster(letters string) *FlagError {
	for i, letter := range letters {
		spelling := "-" + string(letter)
		f, err := p.find(spelling)
		switch {
		case err != nil:
			return err
		case f.needsValue && i+1 == len(letters):
			return p.takeNext(f, spelling)
		case f.needsValue || f.mayValue:
			p.given = append(p.given, option{f.name(), letters[i+1:]})
			return nil
		}
		p.given = append(p.given, option{name: f.name()})
	}
	return nil
}

func (p *parser) takeNext(f flag, spelling string) *FlagError {
	if p.at+1 == len(p.args) {
		return &FlagError{p.at, spelling + " needs a value"}
	}
	p.at++
	p.given = append(p.given, option{f.name(), p.args[p.at]})
	return nil
}

func (p *parser) find(spelling string) (flag, *FlagError) {
	var offered []string
	for _, f := range p.known {
		if slices.ContainsFunc(f.spellings, func(s string) bool { return dashed(s) == spelling }) {
			return f, nil
		}
		offered = append(offered, dashed(f.spellings[0]))
	}
	if offered == nil {
		offered = []string{"no flags"}
	}
	return flag{}, &FlagError{p.at, fmt.Sprintf("unknown flag %s; devctl's portable version takes %s", spelling, strings.Join(offered, " "))}
}
