package compat

import (
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// The library's while loses the status of its body, its for goes on assigning
// after a return, and its for ((;;)) ends when the body fails.

func (in *Interpreter) while(loop *syntax.WhileClause) (status int) {
	in.loops++
	defer func() { in.loops-- }()
	condition, body := in.prepare(loop.Cond), in.prepare(loop.Do)
	for {
		in.tested++
		holds := in.runBody(condition) == 0
		in.tested--
		if holds == loop.Until {
			in.loopEnds()
			return status
		}
		if in.jump.kind == noJump {
			status = in.runBody(body)
		} else {
			status = in.jump.status
		}
		if in.loopEnds() {
			return status
		}
	}
}

func (in *Interpreter) forClause(loop *syntax.ForClause) (status int) {
	in.loops++
	defer func() { in.loops-- }()
	body := in.prepare(loop.Do)
	words, ok := loop.Loop.(*syntax.WordIter)
	if !ok {
		return in.count(loop.Loop.(*syntax.CStyleLoop), body)
	}
	name, items := words.Name.Value, in.runner.Params
	if !syntax.ValidName(name) {
		return in.Fail(1, "for: %q is not a valid name", name)
	}
	if words.InPos.IsValid() {
		items = in.Fields(words.Items...)
	}
	if loop.Select {
		return in.choose(name, items, body)
	}
	for _, item := range items {
		if in.Stopped() || !in.setLoopVariable(name, item) {
			return 1
		}
		status = in.runBody(body)
		if in.loopEnds() {
			break
		}
	}
	return status
}

// setLoopVariable points a nameref at each word in turn, and assigns any other variable.
func (in *Interpreter) setLoopVariable(name, value string) bool {
	if in.stored(name).Kind == expand.NameRef {
		return in.declareInRunner("n", name, &syntax.Assign{Value: exactly(in.storedName(value))}, !in.isLocal(name))
	}
	return in.Set(name, value)
}

func (in *Interpreter) count(loop *syntax.CStyleLoop, body *body) (status int) {
	evaluate := func(expr syntax.ArithmExpr) (holds, ok bool) {
		if expr == nil {
			return true, true
		}
		n, err := in.arithmetic(in.arithmeticText(expr))
		if err != nil {
			in.Fail(1, "((: %v", err)
		}
		return n != 0, err == nil && !in.Stopped()
	}
	for _, ok := evaluate(loop.Init); ok; _, ok = evaluate(loop.Post) {
		holds, ok := evaluate(loop.Cond)
		if !ok {
			break
		} else if !holds {
			return status
		}
		status = in.runBody(body)
		if in.loopEnds() {
			return status
		}
	}
	return 1
}

// choose is select.
func (in *Interpreter) choose(name string, items []string, body *body) (status int) {
	var menu strings.Builder
	for i, item := range items {
		fmt.Fprintf(&menu, "%d) %s\n", i+1, item)
	}
	for shown := menu.String(); len(items) > 0 && !in.Stopped(); {
		prompt, isSet := in.Lookup("PS3")
		if !isSet {
			prompt = "#? "
		}
		in.host.Write(2, "select", shown+prompt)
		if in.host.Builtin("read")(nil) != 0 {
			in.print("select", "\n")
			return 1
		}
		reply, choice := in.Get("REPLY"), ""
		shown = menu.String()
		if reply == "" {
			continue
		}
		if n, _ := parseInteger(reply); 0 < n && n <= len(items) {
			choice = items[n-1]
		}
		if !in.Set(name, choice) {
			return 1
		}
		status, shown = in.runBody(body), ""
		if in.loopEnds() {
			break
		}
	}
	return status
}
