package shell

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Variables that only rewritten scripts use.
const (
	lastJobVariable   = "devctl_last_job" // $!
	firstTurnVariable = "devctl_first_turn"
)

// rewriter changes a syntax tree so that it runs as it would in bash.
type rewriter struct {
	hooks      *hookTable
	wantsPIDs  bool // the script looks at $! or at the list of jobs
	pipeStatus bool // the script looks at PIPESTATUS

	associative map[string]bool // the names that it declares with -A
}

func (t *hookTable) rewrite(file *syntax.File) []*syntax.Stmt {
	r := &rewriter{hooks: t, associative: map[string]bool{}}
	syntax.Walk(file, r.survey)
	syntax.Walk(file, r.fixQuoting)
	r.fixExpansions(file)
	return r.list(file.Stmts)
}

// survey notes what the script uses, before any of it is rewritten. It also renames $! and guards divisions.
func (r *rewriter) survey(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.ParamExp:
		switch parameterName(node) {
		case "!":
			node.Param.Value, r.wantsPIDs = lastJobVariable, true
		case "PIPESTATUS":
			r.pipeStatus = true
		}
	case *syntax.CallExpr:
		r.wantsPIDs = r.wantsPIDs || commandName(node) == "jobs"
	case *syntax.ArithmExp:
		guardDivisions(node)
	case *syntax.DeclClause:
		isMap := false
		for _, arg := range node.Args {
			if arg.Name == nil {
				isMap = isMap || arg.Value != nil && strings.Contains(arg.Value.Lit(), "A")
			} else if isMap {
				r.associative[arg.Name.Value] = true
			}
		}
	}
	return true
}

func (r *rewriter) hook(h hook) *syntax.Stmt { return statement(r.hooks.add(h)) }

// list rewrites a sequence of statements.
//
// Under -e the interpreter exits when a compound command's status is not 0,
// even if that comes from a tested command, as in `{ false && x; }`. So such a
// body ends by setting its status aside, and it is taken up again after the
// whole statement, in a position where -e doesn't look.
func (r *rewriter) list(stmts []*syntax.Stmt) []*syntax.Stmt {
	var out []*syntax.Stmt
	for i, stmt := range stmts {
		jumps := i < len(stmts)-1 && mayJump(stmt)
		out = append(out, r.statement(stmt)...)
		if jumps {
			return append(out, r.unlessJumping(stmts[i+1:])...)
		}
	}
	return out
}

func (r *rewriter) statement(stmt *syntax.Stmt) []*syntax.Stmt {
	site := &site{}
	r.rewrite(stmt, site)
	return r.withRestore(stmt, site)
}

// site is one statement of a list, as the owner of a status set aside.
type site struct{ used bool }

func (r *rewriter) withRestore(stmt *syntax.Stmt, site *site) []*syntax.Stmt {
	if !site.used {
		return []*syntax.Stmt{stmt}
	}
	return []*syntax.Stmt{stmt, r.restore(site)}
}

func (r *rewriter) restore(site *site) *syntax.Stmt {
	return tested(r.hook(func(s *shell, c call) int {
		if s.aside.site != site {
			return c.lastStatus
		}
		status := s.aside.status
		s.aside = asideStatus{}
		return status
	}))
}

// asideStatus is a status set aside.
type asideStatus struct {
	site   *site
	status int
}

func (r *rewriter) setAside(stmts []*syntax.Stmt, site *site) []*syntax.Stmt {
	site.used = true
	return append(stmts, r.hook(func(s *shell, c call) int {
		s.aside = asideStatus{site, c.lastStatus}
		return 0
	}))
}

// body finishes the rewritten body of a compound command.
func (r *rewriter) body(stmts []*syntax.Stmt, site *site) []*syntax.Stmt {
	if len(stmts) == 0 {
		return stmts
	}
	last := stmts[len(stmts)-1]
	if _, andOr := last.Cmd.(*syntax.BinaryCmd); andOr || last.Negated {
		return r.setAside(stmts, site)
	}
	return stmts
}

// mayJump reports whether stmt has a break or continue.
func mayJump(stmt *syntax.Stmt) bool {
	return contains(stmt, func(node syntax.Node) bool {
		name := commandName(node)
		return name == "break" || name == "continue"
	})
}

// unlessJumping guards what follows a break or continue. The interpreter acts
// on them only at the loop's own level, and would run the rest of an inner block.
func (r *rewriter) unlessJumping(rest []*syntax.Stmt) []*syntax.Stmt {
	before, after := &site{}, &site{}
	guard := &syntax.IfClause{
		Cond: []*syntax.Stmt{r.hook(func(s *shell, c call) int {
			if s.jumping() {
				return 1
			}
			s.aside = asideStatus{before, c.lastStatus}
			return 0
		})},
		Then: r.body(append([]*syntax.Stmt{r.restore(before)}, r.list(rest)...), after),
	}
	return r.withRestore(statement(guard), after)
}

// rewrite changes one statement in place.
func (r *rewriter) rewrite(stmt *syntax.Stmt, site *site) {
	if stmt.Background {
		inner := *stmt
		inner.Background = false
		_, simple := inner.Cmd.(*syntax.CallExpr)
		body, realPID := r.statement(&inner), simple && r.wantsPIDs
		*stmt = *r.hook(func(s *shell, c call) int { return s.background(c, body, realPID) })
		return
	}
	if stmt.Negated { // the interpreter leaves -e on inside
		inner := *stmt
		inner.Negated = false
		*stmt = *tested(statement(&syntax.Block{Stmts: r.statement(&inner)}))
		stmt.Negated = true
		return
	}
	for _, redirect := range stmt.Redirs {
		r.redirect(redirect)
	}
	switch cmd := stmt.Cmd.(type) {
	case nil:
	case *syntax.Block:
		cmd.Stmts = r.body(r.list(cmd.Stmts), site)
	case *syntax.Subshell:
		body := r.list(cmd.Stmts)
		stmt.Cmd = r.hooks.add(func(s *shell, c call) int { return s.subshell(c.streams).run(body) })
	case *syntax.BinaryCmd:
		if cmd.Op == syntax.AndStmt || cmd.Op == syntax.OrStmt {
			cmd.X = r.single(cmd.X)
			r.rewrite(cmd.Y, site)
			break
		}
		stages := r.stages(statement(cmd))
		stmt.Cmd = r.hooks.add(func(s *shell, c call) int { return s.pipeline(c, stages, r.pipeStatus) })
	case *syntax.IfClause:
		for ; cmd != nil; cmd = cmd.Else {
			cmd.Cond, cmd.Then = r.list(cmd.Cond), r.body(r.list(cmd.Then), site)
		}
	case *syntax.WhileClause:
		cmd.Cond, cmd.Do = r.list(cmd.Cond), r.setAside(r.list(cmd.Do), site)
	case *syntax.ForClause:
		r.words(cmd.Loop)
		cmd.Do = r.setAside(r.list(cmd.Do), site)
		if loop, ok := cmd.Loop.(*syntax.CStyleLoop); ok {
			stmt.Cmd = countingLoop(loop, cmd.Do)
		}
	case *syntax.CaseClause:
		r.words(cmd.Word)
		for _, item := range cmd.Items {
			for _, pattern := range item.Patterns {
				r.words(pattern)
			}
			item.Stmts = r.body(r.list(item.Stmts), site)
		}
	case *syntax.FuncDecl:
		cmd.Body = r.single(cmd.Body)
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			body := r.statement(cmd.Stmt)
			stmt.Cmd = r.hooks.add(func(s *shell, c call) int { return s.timed(c, body) })
		}
	case *syntax.DeclClause:
		if name := cmd.Variant.Value; name == "local" || name == "typeset" {
			cmd.Variant.Value = "declare" // the interpreter refuses local in a function's subshell
		}
		r.words(cmd)
	default:
		r.words(cmd)
	}
}

// single rewrites a statement that must stay one: a function's body, or the left of && or ||.
func (r *rewriter) single(stmt *syntax.Stmt) *syntax.Stmt {
	if stmts := r.statement(stmt); len(stmts) > 1 {
		return statement(&syntax.Block{Stmts: stmts})
	}
	return stmt
}

// stage is one command of a pipeline.
type stage struct {
	body       []*syntax.Stmt
	withStderr bool // it is followed by |&
}

func (r *rewriter) stages(stmt *syntax.Stmt) []stage {
	pipe, ok := stmt.Cmd.(*syntax.BinaryCmd)
	if !ok || pipe.Op != syntax.Pipe && pipe.Op != syntax.PipeAll {
		return []stage{{body: r.statement(stmt)}}
	}
	left := r.stages(pipe.X)
	left[len(left)-1].withStderr = pipe.Op == syntax.PipeAll
	return append(left, r.stages(pipe.Y)...)
}

// countingLoop turns for ((;;)) into a while loop. The interpreter's own
// doesn't notice exit, return or cancellation, and spins for ever.
func countingLoop(loop *syntax.CStyleLoop, body []*syntax.Stmt) syntax.Command {
	first, one := word(literal(firstTurnVariable)), word(literal("1"))
	orOne := func(expr syntax.ArithmExpr) syntax.ArithmExpr { return cmp.Or[syntax.ArithmExpr](expr, one) }
	begin := binary(binary(first, syntax.Assgn, word(literal("0"))), syntax.Comma, orOne(loop.Init))
	step := choice(first, begin, orOne(loop.Post))
	return &syntax.Block{Stmts: []*syntax.Stmt{
		statement(&syntax.ArithmCmd{X: binary(first, syntax.Assgn, one)}),
		statement(&syntax.WhileClause{
			Cond: []*syntax.Stmt{statement(&syntax.ArithmCmd{X: binary(step, syntax.Comma, orOne(loop.Cond))})},
			Do:   body,
		}),
	}}
}

func (r *rewriter) redirect(redirect *syntax.Redirect) {
	target := redirect.Word.Lit()
	switch {
	case redirect.Op == syntax.RdrClob:
		redirect.Op = syntax.RdrOut
	case redirect.Op == syntax.DplOut && redirect.N == nil && strings.Trim(target, "0123456789-") != "":
		redirect.Op = syntax.RdrAll
	case redirect.Op == syntax.DplIn && target == "0":
		redirect.Op, redirect.Word = syntax.RdrIn, exactly("/dev/stdin")
	}
	r.words(redirect)
}

// words rewrites the substitutions in a node that has no statements of its own.
func (r *rewriter) words(root syntax.Node) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Word:
			for i, part := range node.Parts {
				if substitution, ok := part.(*syntax.ProcSubst); ok {
					node.Parts[i] = r.processSubstitution(substitution)
				}
			}
		case *syntax.CmdSubst:
			// One that was made here has no position.
			if node.Left.IsValid() && slices.ContainsFunc(node.Stmts, hasCommand) {
				body := r.list(node.Stmts)
				node.Stmts = []*syntax.Stmt{r.hook(func(s *shell, c call) int { return s.substitute(c, body) })}
			}
		}
		return true
	})
}

// hasCommand is false for the `< file` of $(< file), which the interpreter reads itself.
func hasCommand(stmt *syntax.Stmt) bool { return stmt.Cmd != nil }

func (r *rewriter) processSubstitution(node *syntax.ProcSubst) syntax.WordPart {
	body := r.list(node.Stmts)
	printPath := r.hook(func(s *shell, c call) int { return s.substituteProcess(c, body, node.Op == syntax.CmdIn) })
	return quoted(&syntax.CmdSubst{Stmts: []*syntax.Stmt{printPath}})
}
