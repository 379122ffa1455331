package shell

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// sourcedFile is the name under which the interpreter's source is handed a
// file that is parsed already, and of the builtin that runs it from there.
const sourcedFile = internalPrefix + "sourced"

// compile parses and rewrites text that turns up while the script runs. It
// remembers what needs hooks, so that a loop doesn't grow the table.
func (s *shell) compile(text string) ([]*syntax.Stmt, error) {
	if stmts, ok := s.compiled[text]; ok {
		return stmts, nil
	}
	file, err := parseText(text)
	if err != nil {
		return nil, err
	}
	stmts := s.prepare(file)
	if slices.ContainsFunc(stmts, func(stmt *syntax.Stmt) bool { return contains(stmt, isHook) }) {
		if s.compiled == nil {
			s.compiled = map[string][]*syntax.Stmt{}
		}
		s.compiled[text] = stmts
	}
	return stmts, nil
}

func isHook(node syntax.Node) bool {
	quoted, ok := node.(*syntax.SglQuoted)
	return ok && quoted.Value == hookCommand
}

// parseText parses a script that has no values, and names the line of a mistake.
func parseText(text string) (*syntax.File, error) {
	text = strings.TrimPrefix(text, "\ufeff")
	file, err := Command{Script: text}.parse()
	if mistake, ok := err.(*SyntaxError); ok { //nolint:errorlint // never wrapped
		return nil, fmt.Errorf("line %d: %w", 1+strings.Count(text[:min(mistake.Offset, len(text))], "\n"), err)
	}
	return file, err
}

func (s *shell) eval(c call) int {
	stmts, err := s.compile(strings.Join(withoutDashes(c.args), " "))
	if err != nil {
		return s.fail(c, 2, "eval: %v", err)
	}
	return s.evaluate(stmts)
}

func (s *shell) source(c call) int {
	args := withoutDashes(c.args)
	if len(args) == 0 {
		return s.fail(c, 2, "source: a file name is missing")
	}
	text, err := s.readSource(c, args[0])
	if err != nil {
		return s.fail(c, 1, "source: %s: %v", args[0], rootCause(err))
	}
	if s.sourcing, err = s.compile(string(text)); err != nil {
		return s.fail(c, 2, "%s: %v", args[0], err)
	}
	outer := c.variables.Get("BASH_SOURCE").String()
	s.assign(arrayAssignment("BASH_SOURCE", args[:1]))
	// Only the interpreter's own source can set the parameters and allow return.
	status := c.builtin(append([]string{"source", sourcedFile}, args[1:]...)...)
	if s.runner.Exited() {
		return status
	}
	s.assign(arrayAssignment("BASH_SOURCE", []string{outer}))
	return status
}

func (s *shell) readSource(c call, name string) ([]byte, error) {
	if name == "/dev/stdin" {
		return io.ReadAll(s.reader(c.stdin))
	}
	path := absolute(c.dir, name)
	if _, err := os.Stat(path); err != nil && filepath.Base(name) == name {
		for _, dir := range filepath.SplitList(c.variables.Get("PATH").String()) {
			if text, err := os.ReadFile(absolute(c.dir, filepath.Join(dir, name))); err == nil {
				return text, nil
			}
		}
	}
	file, err := s.open(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(s.reader(file))
}
