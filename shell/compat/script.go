package compat

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// Script is a parsed text. Running it doesn't change it.
type Script struct {
	File *syntax.File
	Text string
	// Path is the file that it was read from, if any.
	Path string
	// Show, if set, turns a piece of Text into what the user wrote it to mean.
	Show func(string) string

	linesBefore int // of the script that this is an eval or a trap in
}

// Mistake is a syntax error or a refused construct.
type Mistake struct {
	Pos     syntax.Pos
	Message string
}

func (m *Mistake) Error() string { return fmt.Sprintf("line %d: %s", m.Pos.Line(), m.Message) }

var parsers = sync.Pool{New: func() any { return syntax.NewParser() }}

// Parse parses a script as bash would.
func Parse(text string) (*Script, *Mistake) {
	parser := parsers.Get().(*syntax.Parser)
	defer parsers.Put(parser)
	file, err := parser.Parse(strings.NewReader(text), "")
	if e, ok := errors.AsType[syntax.ParseError](err); ok {
		return nil, &Mistake{e.Pos, e.Text + advice(text, e.Pos)}
	} else if e, ok := errors.AsType[syntax.LangError](err); ok {
		return nil, &Mistake{e.Pos, "the shell doesn't support " + e.Feature + advice(text, e.Pos)}
	} else if err != nil {
		return nil, &Mistake{Message: err.Error()}
	}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Stmt:
			keepLetDescriptor(node)
		case *syntax.TestClause:
			node.X = withPrecedence(node.X)
		case *syntax.ParamExp:
			keepSlashPattern(node, text)
		}
	}
	return &Script{File: file, Text: text}, nil
}

// Value returns a part that is exactly text wherever it stands, in place of another.
func Value(text string, replaced syntax.Node) syntax.WordPart {
	end := replaced.End()
	last := syntax.NewPos(end.Offset()-1, end.Line(), end.Col()-1)
	return &syntax.DblQuoted{Left: replaced.Pos(), Right: last, Parts: exactly(text).Parts}
}

// source returns the text of a node, or its printed form if it is not from this script.
func (s *Script) source(node syntax.Node) string {
	start, end := node.Pos(), node.End()
	if !start.IsValid() || start.Offset() > end.Offset() || int(end.Offset()) > len(s.Text) {
		var text strings.Builder
		_ = syntax.NewPrinter().Print(&text, node) // a Builder takes any write
		return text.String()
	}
	text := s.Text[start.Offset():end.Offset()]
	if s.Show != nil {
		return s.Show(text)
	}
	return text
}

// Run runs a script in this shell, and returns its status.
func (in *Interpreter) Run(script *Script) (status int) {
	outer, line := in.script, in.line
	in.script = script
	for _, mention := range [...]string{"$!", "${!", "jobs"} {
		in.mentionsPIDs = in.mentionsPIDs || strings.Contains(script.Text, mention)
	}
	defer func() { in.script, in.line = outer, line }()
	for stmts := script.File.Stmts; len(stmts) > 0 && !in.options[noExec]; {
		// bash reads a line at a time, and some errors abandon only that line.
		n := 1
		for n < len(stmts) && stmts[n-1].Semicolon.IsValid() && stmts[n].Pos().Line() == stmts[n-1].Semicolon.Line() {
			n++
		}
		status, stmts = in.run(stmts[:n]), stmts[n:]
		if in.jump.kind == abandoning && in.depth == 0 {
			in.jump, in.status = jump{}, status
		}
		if in.jump.kind != noJump {
			break
		}
	}
	return status
}

// MayAskForPIDs reports whether any text that has run might look at $! or at the list of jobs.
func (in *Interpreter) MayAskForPIDs() bool { return in.mentionsPIDs }

// eval runs text as if it stood at the current line.
func (in *Interpreter) eval(what, text string) int {
	script, mistake := Parse(text)
	if mistake != nil {
		return in.Fail(2, "%s: %s", what, mistake.Message)
	}
	script.Path, script.linesBefore = in.script.Path, in.line-1
	status := 2
	in.nested(what, func() { status = in.Run(script) })
	return status
}

// nested runs text that the script has made, unless that has gone on too deep.
func (in *Interpreter) nested(what string, run func()) {
	if in.evals >= maxNesting {
		in.Refuse(fmt.Sprintf("%s is nested over %d deep; look for text that runs itself without end", what, maxNesting))
		return
	}
	in.evals++
	run()
	in.evals--
}

// parseOperand parses text as the word in ${x#word}, where only quotes and expansions are special.
func parseOperand(text string) (*syntax.Word, bool) {
	script, mistake := Parse("${x#_" + text + "}")
	if mistake != nil || len(script.File.Stmts) != 1 {
		return nil, false
	}
	call, ok := script.File.Stmts[0].Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) != 1 || len(call.Args[0].Parts) != 1 {
		return nil, false
	}
	operand := call.Args[0].Parts[0].(*syntax.ParamExp).Exp.Word
	first := operand.Parts[0].(*syntax.Lit)
	first.Value = first.Value[1:]
	return operand, true
}
