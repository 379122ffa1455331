package compat

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// body is a list of statements made ready for the runner. Blocks, if, && and ||
// stay as they are, and every other statement has become a call of a hook.
type body struct {
	block syntax.Block
	hooks []func() int
}

func (in *Interpreter) prepare(stmts []*syntax.Stmt) *body {
	b := &body{}
	b.block.Stmts = in.hookAll(b, stmts, false)
	return b
}

func (in *Interpreter) hookAll(b *body, stmts []*syntax.Stmt, tested bool) []*syntax.Stmt {
	hooked := make([]*syntax.Stmt, len(stmts))
	for i, stmt := range stmts {
		hooked[i] = in.hook(b, stmt, tested)
	}
	return hooked
}

func (in *Interpreter) hook(b *body, stmt *syntax.Stmt, tested bool) *syntax.Stmt {
	if !stmt.Negated && !stmt.Background && len(stmt.Redirs) == 0 {
		switch cmd := stmt.Cmd.(type) {
		case *syntax.Block:
			return &syntax.Stmt{Cmd: &syntax.Block{Stmts: in.hookAll(b, cmd.Stmts, tested)}}
		case *syntax.IfClause:
			return &syntax.Stmt{Cmd: in.hookIf(b, cmd, tested)}
		case *syntax.BinaryCmd:
			if !isPipe(cmd) {
				return &syntax.Stmt{Cmd: &syntax.BinaryCmd{Op: cmd.Op, X: in.hook(b, cmd.X, true), Y: in.hook(b, cmd.Y, tested)}}
			}
		}
	}
	b.hooks = append(b.hooks, func() int { return in.step(stmt, tested) })
	return &syntax.Stmt{Cmd: hookCall(len(b.hooks) - 1)}
}

func (in *Interpreter) hookIf(b *body, clause *syntax.IfClause, tested bool) *syntax.IfClause {
	if clause == nil {
		return nil
	}
	return &syntax.IfClause{Cond: in.hookAll(b, clause.Cond, true), Then: in.hookAll(b, clause.Then, tested), Else: in.hookIf(b, clause.Else, tested)}
}

func (in *Interpreter) runBody(b *body) int {
	if len(b.hooks) == 0 {
		return 0
	}
	if _, alone := b.block.Stmts[0].Cmd.(*syntax.CallExpr); alone && len(b.hooks) == 1 {
		in.status = b.hooks[0]()
	} else {
		in.status = in.within(&b.block, b.hooks...)
	}
	return in.status
}

func (in *Interpreter) run(stmts []*syntax.Stmt) int { return in.runBody(in.prepare(stmts)) }

// perform runs a statement's command under its redirections. It reports
// whether the status is the statement's own, and not that of a command inside it.
func (in *Interpreter) perform(stmt *syntax.Stmt) (status int, own bool) {
	in.line = in.script.linesBefore + lineOf(stmt)
	switch cmd := stmt.Cmd.(type) {
	case nil:
		return in.simple(stmt, &syntax.CallExpr{}), true
	case *syntax.CallExpr:
		return in.simple(stmt, cmd), true
	case *syntax.DeclClause:
		return in.declaration(stmt, cmd), true
	}
	own = true
	status = in.redirected(stmt, func() (status int) {
		status, own = in.compound(stmt)
		return status
	})
	return status, own
}

// lineOf returns a statement's line. That of a simple command is where bash's
// parser is once it knows what it has: after an assignment, or after the second word.
func lineOf(stmt *syntax.Stmt) int {
	at := stmt.Pos()
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && len(call.Assigns) > 0 {
		at = call.Assigns[0].End()
	} else if ok {
		at = call.Args[min(1, len(call.Args)-1)].End()
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.TestClause, *syntax.ArithmCmd:
		at = cmd.End()
	case *syntax.BinaryCmd:
		if isPipe(cmd) {
			return lineOf(cmd.Y)
		}
	}
	return int(max(at.Line(), stmt.Pos().Line()))
}

func (in *Interpreter) redirected(stmt *syntax.Stmt, run func() int) int {
	if in.Stopped() {
		return in.jump.status
	}
	if len(stmt.Redirs) > 0 {
		undo, ok := in.host.Redirect(stmt)
		defer undo()
		if in.Stopped() {
			return in.jump.status
		} else if !ok {
			return 1
		}
	}
	return run()
}

func (in *Interpreter) compound(stmt *syntax.Stmt) (status int, own bool) {
	switch cmd := stmt.Cmd.(type) {
	case *syntax.Subshell:
		status = in.host.Subshell(func(sub *Interpreter) int { return sub.runSubshell(cmd.Stmts) })
		if status != 0 && in.tested == 0 && in.actions["ERR"] != "" {
			in.starting(stmt)
		}
		in.line = in.script.linesBefore + int(cmd.Rparen.Line())
		return status, true
	case *syntax.TestClause:
		in.starting(stmt)
		in.traceStatement(stmt)
		return in.conditional(cmd.X), true
	case *syntax.ArithmCmd:
		in.starting(stmt)
		text := in.arithmeticText(cmd.X)
		in.trace("(( "+text+" ))", nil)
		return in.arithmeticCommand("((", text), true
	case *syntax.LetClause:
		in.starting(stmt)
		return in.letClause(cmd), true
	case *syntax.WhileClause:
		return in.while(cmd), false
	case *syntax.ForClause:
		return in.forClause(cmd), false
	case *syntax.CaseClause:
		return in.caseClause(cmd), false
	case *syntax.FuncDecl:
		return in.define(cmd), false
	case *syntax.TimeClause:
		return in.timed(cmd), false
	case *syntax.CoprocClause:
		in.Refuse(refusedCoproc)
		return 2, false
	case *syntax.BinaryCmd:
		if isPipe(cmd) {
			return in.pipeline(cmd), true
		}
	}
	return in.run([]*syntax.Stmt{{Cmd: stmt.Cmd}}), false
}

func isPipe(cmd syntax.Command) bool {
	binary, ok := cmd.(*syntax.BinaryCmd)
	return ok && (binary.Op == syntax.Pipe || binary.Op == syntax.PipeAll)
}

// stageOf returns a subshell for a statement whose failure is for its parent to judge.
func stageOf(stmt *syntax.Stmt) Stage {
	return Stage{stmt, func(sub *Interpreter) int {
		if subshell, ok := stmt.Cmd.(*syntax.Subshell); ok { // needs no second one, and its traps are the job's
			return sub.redirected(stmt, func() int { return sub.runSubshell(subshell.Stmts) })
		}
		status, _ := sub.perform(stmt)
		return status
	}}
}

func stagesOf(stmt *syntax.Stmt, withStderr bool) []Stage {
	if pipe, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && isPipe(pipe) {
		return append(stagesOf(pipe.X, pipe.Op == syntax.PipeAll), stagesOf(pipe.Y, withStderr)...)
	}
	if withStderr {
		merged := *stmt
		merged.Redirs = append(slices.Clip(stmt.Redirs), &syntax.Redirect{Op: syntax.DplOut, N: literal("2"), Word: word(literal("1"))})
		stmt = &merged
	}
	return []Stage{stageOf(stmt)}
}

func (in *Interpreter) pipeline(pipe *syntax.BinaryCmd) (status int) {
	stages := stagesOf(&syntax.Stmt{Cmd: pipe}, false)
	for _, stage := range stages {
		if _, simple := stage.Stmt.Cmd.(*syntax.CallExpr); simple {
			in.starting(stage.Stmt)
		}
	}
	in.pipeStatus = in.host.Pipeline(stages, in.options[lastPipe])
	for _, each := range in.pipeStatus {
		if each != 0 || !in.options[PipeFail] {
			status = each
		}
	}
	return status
}

// background starts a job. A ! in front of one turns -e off in it, and leaves its status alone.
func (in *Interpreter) background(stmt *syntax.Stmt) int {
	job := *stmt
	job.Background, job.Negated = false, false
	return in.host.Background(stageOf(&job))
}
