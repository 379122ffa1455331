package compat

import (
	"cmp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The library prints a function as shfmt would. bash has a layout of its own,
// for declare -f, type and $BASH_COMMAND.

// FunctionText returns a function's definition as bash prints it.
func (in *Interpreter) FunctionText(name string) string {
	f := in.functions[name]
	p := &printer{script: f.script}
	p.function(f.decl)
	p.documents()
	return strings.TrimSuffix(p.String(), "\n") + "\n"
}

// StatementText returns a statement of the running script as bash prints it.
func (in *Interpreter) StatementText(stmt *syntax.Stmt) string {
	return location{stmt, in.script}.String()
}

func (l location) String() string {
	if l.stmt == nil {
		return ""
	}
	p := &printer{script: l.script, oneLine: true}
	p.command(l.stmt)
	p.documents()
	return p.String()
}

type printer struct {
	strings.Builder
	script  *Script
	indent  int
	oneLine bool
	pending []*syntax.Redirect // here-documents, whose bodies follow the line
}

func (p *printer) write(texts ...string) {
	for _, text := range texts {
		p.WriteString(text)
	}
}

func (p *printer) documents() {
	for _, redirect := range p.pending {
		p.write("\n")
		if redirect.Hdoc != nil {
			p.write(p.documentText(redirect))
		}
		p.write(strings.NewReplacer(`\`, "", `'`, "", `"`, "").Replace(p.script.source(redirect.Word)))
	}
	if len(p.pending) > 0 {
		p.write("\n")
	}
	p.pending = nil
}

func (p *printer) documentText(redirect *syntax.Redirect) string {
	var text strings.Builder
	for _, part := range redirect.Hdoc.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			text.WriteString(lit.Value)
		} else {
			text.WriteString(p.script.source(part))
		}
	}
	if redirect.Op == syntax.DashHdoc {
		return StripTabs(text.String())
	}
	return text.String()
}

// StripTabs removes the tabs at the start of each line, as <<- does.
func StripTabs(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimLeft(line, "\t")
	}
	return strings.Join(lines, "\n")
}

func (p *printer) newline() {
	p.documents()
	p.write("\n", strings.Repeat("    ", p.indent))
}

// end finishes a statement that another, or a keyword, follows.
func (p *printer) end(stmt *syntax.Stmt) {
	if !stmt.Background && len(p.pending) == 0 {
		p.write(";")
	}
}

func (p *printer) list(stmts []*syntax.Stmt) {
	for i, stmt := range stmts {
		if i > 0 {
			p.end(stmts[i-1])
			if (stmts[i-1].Background || p.oneLine) && len(p.pending) == 0 {
				p.write(" ")
			} else {
				p.newline()
			}
		}
		p.statement(stmt)
	}
}

// nested prints an indented list, and starts the line after it.
func (p *printer) nested(stmts []*syntax.Stmt, ended bool) {
	p.indent++
	if len(stmts) > 0 {
		p.newline()
	} else {
		p.write("\n")
	}
	p.list(stmts)
	if ended && len(stmts) > 0 {
		p.end(stmts[len(stmts)-1])
	}
	p.indent--
	p.newline()
}

func (p *printer) statement(stmt *syntax.Stmt) {
	if stmt.Negated {
		p.write("! ")
	}
	p.command(stmt)
	if stmt.Background {
		p.write(" &")
	}
}

func (p *printer) function(decl *syntax.FuncDecl) {
	p.write(decl.Name.Value, " () ")
	p.newline()
	body := decl.Body
	if _, ok := body.Cmd.(*syntax.Block); !ok {
		body = &syntax.Stmt{Cmd: &syntax.Block{Stmts: []*syntax.Stmt{body}}}
	}
	p.statement(body)
}

func (p *printer) command(stmt *syntax.Stmt) {
	var words []string
	switch cmd := stmt.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		words = append(p.assignments(cmd.Assigns), p.words(cmd.Args)...)
	case *syntax.DeclClause:
		words = append(append(p.assignments(cmd.Assigns), cmd.Variant.Value), p.assignments(cmd.Args)...)
	default:
		p.compound(cmd)
		words = []string{""}
	}
	for _, redirect := range stmt.Redirs {
		words = append(words, p.redirect(redirect))
	}
	p.write(strings.Join(words, " "))
}

func (p *printer) words(words []*syntax.Word) (texts []string) {
	for _, w := range words {
		texts = append(texts, p.script.source(w))
	}
	return texts
}

func (p *printer) assignments(nodes []*syntax.Assign) (texts []string) {
	for _, node := range nodes {
		text := p.script.source(node)
		if node.Array != nil {
			var elems []string
			for _, elem := range node.Array.Elems {
				if elem.Index != nil {
					elems = append(elems, "["+p.script.source(elem))
				} else {
					elems = append(elems, p.script.source(elem))
				}
			}
			name, _, _ := strings.Cut(text, "=")
			text = name + "=(" + strings.Join(elems, " ") + ")"
		}
		texts = append(texts, text)
	}
	return texts
}

func (p *printer) redirect(redirect *syntax.Redirect) string {
	number, op, target := "", redirect.Op.String(), p.script.source(redirect.Word)
	if redirect.N != nil {
		number = redirect.N.Value
	}
	usual := map[byte]string{'<': "0", '>': "1"}[op[0]]
	switch redirect.Op {
	case syntax.DplIn, syntax.DplOut:
		if strings.Trim(target, "0123456789-") == "" {
			number = cmp.Or(number, usual)
		}
		if target == "-" {
			op = ">&"
		}
		return number + op + target
	case syntax.Hdoc, syntax.DashHdoc:
		p.pending = append(p.pending, redirect)
		if strings.ContainsAny(target, `\'"`) {
			target = "'" + strings.NewReplacer(`\`, "", `'`, "", `"`, "").Replace(target) + "'"
		}
		return number + op + target
	}
	if number == usual {
		number = ""
	}
	return number + op + " " + target
}

func (p *printer) compound(cmd syntax.Command) {
	switch cmd := cmd.(type) {
	case *syntax.Block:
		p.write("{ ")
		if p.oneLine {
			p.list(cmd.Stmts)
			p.write("; }")
			return
		}
		p.nested(cmd.Stmts, false)
		p.write("}")
	case *syntax.Subshell:
		p.write("( ")
		p.list(cmd.Stmts)
		p.documents()
		p.write(" )")
	case *syntax.BinaryCmd:
		p.statement(cmd.X)
		p.write(" ", strings.Replace(cmd.Op.String(), "|&", "2>&1 |", 1))
		p.documents()
		p.write(" ")
		p.statement(cmd.Y)
	case *syntax.IfClause:
		p.ifClause(cmd)
	case *syntax.WhileClause:
		keyword := "while"
		if cmd.Until {
			keyword = "until"
		}
		p.condition(keyword, cmd.Cond, "do")
		p.nested(cmd.Do, true)
		p.write("done")
	case *syntax.ForClause:
		p.forClause(cmd)
	case *syntax.CaseClause:
		p.caseClause(cmd)
	case *syntax.FuncDecl:
		p.write("function ")
		p.function(cmd)
	case *syntax.TestClause:
		p.write("[[ ", p.test(cmd.X), " ]]")
	default:
		p.write(p.script.source(cmd))
	}
}

func (p *printer) condition(keyword string, stmts []*syntax.Stmt, next string) {
	p.write(keyword, " ")
	p.list(stmts)
	p.end(stmts[len(stmts)-1])
	p.documents()
	p.write(" ", next)
}

func (p *printer) ifClause(clause *syntax.IfClause) {
	p.condition("if", clause.Cond, "then")
	p.nested(clause.Then, true)
	if other := clause.Else; other != nil {
		stmts := other.Then
		if len(other.Cond) > 0 {
			stmts = []*syntax.Stmt{{Cmd: other}}
		}
		p.write("else")
		p.nested(stmts, true)
	}
	p.write("fi")
}

func (p *printer) forClause(clause *syntax.ForClause) {
	if clause.Select {
		p.write("select ")
	} else {
		p.write("for ")
	}
	switch loop := clause.Loop.(type) {
	case *syntax.WordIter:
		items := p.words(loop.Items)
		if !loop.InPos.IsValid() {
			items = []string{`"$@"`}
		}
		p.write(loop.Name.Value, " in ", strings.Join(items, " "), ";")
	case *syntax.CStyleLoop:
		parts := strings.Split(strings.TrimSuffix(p.script.source(loop)[2:], "))"), ";")
		for i, part := range parts {
			parts[i] = cmp.Or(strings.TrimLeft(part, " "), "1")
		}
		p.write("((", strings.Join(parts, "; "), "))")
	}
	p.newline()
	p.write("do")
	p.nested(clause.Do, true)
	p.write("done")
}

func (p *printer) caseClause(clause *syntax.CaseClause) {
	p.write("case ", p.script.source(clause.Word), " in ")
	p.indent++
	for _, item := range clause.Items {
		p.newline()
		p.write(strings.Join(p.words(item.Patterns), " | "), ")")
		p.nested(item.Stmts, false)
		p.write(item.Op.String())
	}
	p.indent--
	p.newline()
	p.write("esac")
}

func (p *printer) test(expr syntax.TestExpr) string {
	switch expr := expr.(type) {
	case *syntax.ParenTest:
		return "( " + p.test(expr.X) + " )"
	case *syntax.UnaryTest:
		if expr.Op == syntax.TsNot {
			return "! " + p.test(expr.X)
		}
		return p.script.source(expr)[:2] + " " + p.script.source(expr.X)
	case *syntax.BinaryTest:
		if expr.Op == syntax.AndTest || expr.Op == syntax.OrTest {
			return p.test(expr.X) + " " + expr.Op.String() + " " + p.test(expr.Y)
		}
		return p.script.source(expr.X) + " " + expr.Op.String() + " " + p.script.source(expr.Y)
	}
	return "-n " + p.script.source(expr)
}
