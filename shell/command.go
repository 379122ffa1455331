// Package shell runs scripts and argument vectors with an embedded interpreter,
// the same on every OS, and with no /bin/sh behind it.
//
// The language is mvdan.cc/sh's, as package compat repairs it. All that involves
// another process, a subshell or an open file is done here.
package shell

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"devctl/shell/compat"
)

// Command is a script or an argument vector.
type Command struct {
	// Script runs with -e and pipefail.
	Script string `json:"script,omitempty"`
	// Argv runs with no shell parsing.
	Argv []string `json:"argv,omitempty"`
	// Values maps literal text in Script to what it stands for. Wherever the
	// text is, it is exactly that value: never split, globbed or parsed.
	Values map[string]string `json:"values,omitempty"`
}

// IsZero reports whether there is nothing to run.
func (c Command) IsZero() bool { return c.Script == "" && len(c.Argv) == 0 }

// String returns the command for display.
func (c Command) String() string {
	if len(c.Argv) > 0 {
		return quoteAll(c.Argv)
	}
	var pairs []string
	for _, key := range c.keys() {
		pairs = append(pairs, key, c.Values[key])
	}
	return strings.NewReplacer(pairs...).Replace(c.Script)
}

// keys returns the keys of Values, each before any that is a prefix of it.
func (c Command) keys() []string {
	keys := slices.Sorted(maps.Keys(c.Values))
	slices.Reverse(keys)
	return slices.DeleteFunc(keys, func(key string) bool { return key == "" })
}

// SyntaxError is a mistake in a script, or a construct that this shell refuses,
// at a byte offset into Command.Script.
type SyntaxError struct {
	Offset  int
	Line    int
	Message string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Check returns a *SyntaxError if the script can't be parsed, or can't run here as it would in bash.
func (c Command) Check() error {
	if len(c.Argv) > 0 {
		return nil
	}
	_, err := c.checked()
	return err
}

// Simple reports whether the first program that the command starts is the
// command itself: it is argv, or one simple command with no substitution.
func (c Command) Simple() bool {
	if len(c.Argv) > 0 {
		return true
	}
	file, err := c.parse()
	return err == nil && loneCall(file) != nil && !contains(file, isSubstitution)
}

// TakesArgs reports whether the command does anything with Job.Args.
func (c Command) TakesArgs() bool {
	if len(c.Argv) > 0 {
		return true
	}
	file, err := c.parse()
	return err == nil && (loneCall(file) != nil || usesArgs(file))
}

// Expand returns the command as argv, for running where this shell isn't.
// A script must be one simple command; its variables and quotes are expanded.
func (c Command) Expand(env []string) ([]string, error) { return c.expand(env, false) }

// ExpandForContainer is Expand, but refuses what only a shell in the container could
// expand: `rm -r $PGDATA/base` must not become `rm -r /base`.
func (c Command) ExpandForContainer(env []string) ([]string, error) {
	argv, err := c.expand(env, true)
	if unset, ok := errors.AsType[*compat.UnsetError](err); ok {
		return nil, fmt.Errorf(`$%s is not a variable that devctl gives the container; if the image sets it, write ["sh", "-c", "..."]; if it may be empty, ${%[1]s:-}`, unset.Name)
	}
	return argv, err
}

func (c Command) expand(env []string, strict bool) ([]string, error) {
	if len(c.Argv) > 0 {
		return slices.Clone(c.Argv), nil
	}
	file, err := c.parse()
	if err != nil {
		return nil, err
	}
	call := loneCall(file)
	if call == nil || len(call.Assigns) > 0 || len(file.Stmts[0].Redirs) > 0 || contains(file, isSubstitution) {
		return nil, errors.New(`this is more than one simple command, and needs a shell; write ["sh", "-c", "..."]`)
	}
	if strict && slices.ContainsFunc(call.Args, isPathGlob) {
		return nil, errors.New(`a * in a path needs a shell in the container; write ["sh", "-c", "..."], or quote it`)
	}
	return compat.ExpandWords(env, strict, call.Args)
}

// isPathGlob tells /data/*.log from a * that is meant for the program, as in --allow=* or http://*:80.
func isPathGlob(w *syntax.Word) bool {
	return slices.ContainsFunc(w.Parts, func(part syntax.WordPart) bool {
		text, ok := part.(*syntax.Lit)
		return ok && (strings.HasPrefix(text.Value, "/") || strings.HasPrefix(text.Value, "./")) &&
			strings.Contains(strings.ReplaceAll(text.Value, `\*`, ""), "*")
	})
}

// Quote returns s as one word of this shell or of bash.
func Quote(s string) string { return compat.Quote(s) }

func quoteAll(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

func isNameByte(b byte) bool {
	return b == '_' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}
