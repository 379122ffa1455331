package config

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"devctl/shell"
)

// A Scalar is a string that may be written as a number or a boolean.
type Scalar string

func (s *Scalar) decode(l *loader, at Place, raw any) {
	switch raw := raw.(type) {
	case string:
		text, _ := l.text(at, raw)
		*s = Scalar(text)
	case int64, bool:
		*s = Scalar(fmt.Sprint(raw))
	case []any, map[string]any:
		l.mismatch(at, raw, "a string")
	default:
		// As it was typed, for version 1.10 is not version 1.1.
		f, where := at.locate()
		*s = Scalar(f.text[where.value:where.end])
	}
}

func (*Scalar) schema() *Schema { return anyOf("string", "number", "boolean") }

// A PortNumber is 1 to 65535, or Auto.
type PortNumber int

// Auto is a port that devctl picks.
const Auto PortNumber = 0

const maxPort = 65535

func (p *PortNumber) decode(l *loader, at Place, raw any) {
	number, isNumber := raw.(int64)
	switch {
	case raw == "auto":
	case !isNumber:
		l.mismatch(at, raw, `"auto" or a number`)
	case number < 1 || number > maxPort:
		l.reject(at, fmt.Sprintf(`%s must be from 1 to %d, or "auto"`, at, maxPort), "")
	default:
		*p = PortNumber(number)
	}
}

func (*PortNumber) schema() *Schema {
	return &Schema{AnyOf: []*Schema{{Type: "integer", Minimum: new(1.0), Maximum: maxPort}, {Type: "string", Enum: []string{"auto"}}}}
}

// Retries is a count, or Unlimited.
type Retries int

// Unlimited is a budget that is never spent.
const Unlimited Retries = -1

func (r *Retries) decode(l *loader, at Place, raw any) {
	number, isNumber := raw.(int64)
	switch {
	case raw == "unlimited":
		*r = Unlimited
	case !isNumber:
		l.mismatch(at, raw, `"unlimited" or a whole number`)
	case number < 0 || number > math.MaxInt32:
		l.reject(at, fmt.Sprintf(`%s must be from 0 to %d, or "unlimited"`, at, math.MaxInt32), "")
	default:
		*r = Retries(number)
	}
}

func (*Retries) schema() *Schema {
	return &Schema{AnyOf: []*Schema{{Type: "integer", Minimum: new(0.0)}, {Type: "string", Enum: []string{"unlimited"}}}}
}

// Off is set by writing false in place of a table.
type Off bool

func (o *Off) decode(l *loader, at Place, raw any) {
	*o = raw == false
	if !*o {
		l.mismatch(at, raw, `a table, such as { http = "/healthz" }, or false`)
	}
}

func (*Off) schema() *Schema { return &Schema{Type: "boolean", Const: new(false)} }

// Env is a table of variables.
type Env map[string]*Template

func (e *Env) decode(l *loader, at Place, raw any) {
	table, _ := expect[map[string]any](l, at, raw, `a table, such as { NAME = "value" }`)
	*e = make(Env, len(table))
	for name, value := range table {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			l.failKey(at.Key(name), fmt.Sprintf("%q can't be the name of a variable", name), "")
			continue
		}
		(*e)[name] = &Template{}
		(*e)[name].decode(l, at.Key(name), value)
	}
}

func (*Env) schema() *Schema {
	return &Schema{Type: "object", Additional: (*Scalar).schema(nil)}
}

// A Command is a script, or argv.
type Command struct {
	Place  Place
	Script Text
	Argv   []Text
	// BySystem is set if each system has its own. The rest is then this system's.
	BySystem map[string]Command
}

// IsZero reports whether no command was given.
func (c Command) IsZero() bool { return c.Script.Raw == "" && len(c.Argv) == 0 }

// Texts returns the script, or the arguments.
func (c Command) Texts() []Text {
	if c.Script.Raw != "" {
		return []Text{c.Script}
	}
	return c.Argv
}

// Shell gives the command with each reference replaced by what value returns.
func (c Command) Shell(value func(*Ref) string) shell.Command {
	command := shell.Command{Script: c.Script.Raw}
	for ref := range c.Script.Refs() {
		if command.Values == nil {
			command.Values = map[string]string{}
		}
		command.Values[ref.Text] = value(ref)
	}
	for _, arg := range c.Argv {
		command.Argv = append(command.Argv, arg.fill(value))
	}
	return command
}

// Shape gives the command with stand-ins for its references, to ask about its
// form before their values are known.
func (c Command) Shape() shell.Command {
	return c.Shell(func(*Ref) string { return "0" })
}

func (c *Command) decode(l *loader, at Place, raw any) {
	c.Place = at
	switch raw := raw.(type) {
	case string:
		if !c.Script.parse(l, at, raw) || isPlainCommand(raw) {
			return
		}
		if bad, ok := errors.AsType[*shell.SyntaxError](c.Shape().Check()); ok && !l.full() {
			l.report(at, at.ProblemAt(bad.Offset, fmt.Sprintf("shell syntax error in %s: %s", at, bad.Message)))
		}
	case []any:
		c.Argv = make([]Text, len(raw))
		for i, arg := range raw {
			var text Scalar
			text.decode(l, at.Index(i), arg)
			c.Argv[i].scan(l, at.Index(i), &scanner{text: string(text)})
		}
		if len(raw) > 0 && raw[0] == "" {
			l.fail(at, fmt.Sprintf("%s must start with the name of a program", at), "")
		}
	case map[string]any:
		c.decodeBySystem(l, at, raw)
	default:
		l.mismatch(at, raw, "a script (a string) or argv (an array)")
	}
}

// isPlainCommand reports whether a script is a program's name and bare words, which
// can't have a syntax error. Most are, and parsing them would double a load's garbage.
func isPlainCommand(script string) bool {
	for _, c := range []byte(script) {
		if (c|0x20 < 'a' || c|0x20 > 'z') && (c < '+' || c > ':') && c != ' ' && c != '_' && c != '=' {
			return false
		}
	}
	switch program, _, _ := strings.Cut(script, " "); program {
	case "", "let", "declare", "local", "export", "readonly", "typeset", "nameref", "elif":
		return false
	default:
		return !syntax.IsKeyword(program) && !strings.Contains(program, "=")
	}
}

func (*Command) schema() *Schema {
	one := []*Schema{{Type: "string"}, {Type: "array", Items: (*Scalar).schema(nil)}}
	bySystem := &Schema{Type: "object", Properties: map[string]*Schema{}, Additional: &Schema{never: true}}
	for _, system := range append(systems(), anySystem) {
		bySystem.Properties[system] = &Schema{AnyOf: one}
	}
	return &Schema{AnyOf: append(one, bySystem)}
}
