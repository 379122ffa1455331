package coreutils

import (
	"bufio"
	"bytes"
	"io"
	"strconv"

	"devctl/shell/posixre"
)

// An editor runs a sed script over one stream of lines.
type editor struct {
	*invocation
	commands []sedCommand
	quiet    bool
	end      byte
	input    *sedInput
	output   *bufio.Writer

	space, hold sedLine
	ranges      []sedRange    // by command
	appended    []*sedCommand // the a and r commands that wait for the cycle's end
	lastPattern *posixre.Regexp
	replaced    bool // since the last line was read, or t asked
	owesEnd     bool // the last line printed had no terminator
	quit        bool
}

type sedLine struct {
	text    []byte
	unended bool // it was the last of a file with no final newline
}

func (l *sedLine) set(from sedLine) {
	l.text, l.unended = append(l.text[:0], from.text...), from.unended
}

func (l *sedLine) add(end byte, from sedLine) {
	l.text, l.unended = append(append(l.text, end), from.text...), from.unended
}

type sedRange struct {
	active, begun bool
	lastLine      int // if it ends at a number
}

// An outcome says how a pass over the script ended.
type outcome int

const (
	goOn       outcome = iota
	printSpace         // the cycle ends as usual
	dropSpace
	passAgain // with no new line
)

func (e *editor) edit(input *sedInput, output *bufio.Writer) {
	e.input, e.output, e.hold, e.ranges = input, output, sedLine{}, make([]sedRange, len(e.commands))
	for i, c := range e.commands {
		if c.from != nil && c.from.kind == 'n' && c.from.line == 0 {
			e.ranges[i] = sedRange{active: true, begun: true}
		}
	}
	for !e.quit && !e.stopped() && e.readLine(false) {
		result := passAgain
		for result == passAgain {
			result = e.pass()
		}
		if result == printSpace && !e.quiet {
			e.emit(e.space)
		}
		e.flushAppended()
	}
}

// readLine replaces the pattern space, or adds to it.
func (e *editor) readLine(add bool) bool {
	line, ok := e.input.next()
	if !ok {
		return false
	}
	e.flushAppended()
	if add {
		e.space.add(e.end, line)
	} else {
		e.space.set(line)
	}
	e.replaced = false
	return true
}

func (e *editor) pass() outcome {
	for i := 0; i < len(e.commands); i++ {
		c := &e.commands[i]
		if e.selects(c, &e.ranges[i]) == c.negated {
			if c.name == '{' {
				i = c.jump
			}
			continue
		}
		jumps := c.name == 'b'
		if c.name == 't' || c.name == 'T' {
			jumps, e.replaced = e.replaced == (c.name == 't'), false
		}
		switch result := e.perform(c, e.ranges[i].active); {
		case e.stopped():
			return dropSpace
		case result != goOn:
			return result
		case jumps:
			i = c.jump
		}
	}
	return printSpace
}

func (e *editor) perform(c *sedCommand, midRange bool) outcome {
	switch c.name {
	case '=':
		e.emit(sedLine{text: strconv.AppendInt(nil, int64(e.input.number), 10)})
	case 'a', 'r':
		e.appended = append(e.appended, c)
	case 'i':
		e.emitText(c.text)
	case 'c':
		if !midRange || c.negated {
			e.emitText(c.text)
		}
		return dropSpace
	case 'd':
		return dropSpace
	case 'D':
		_, rest, found := bytes.Cut(e.space.text, []byte{e.end})
		if !found {
			return dropSpace
		}
		e.space.text = rest
		return passAgain
	case 'g':
		e.space.set(e.hold)
	case 'G':
		e.space.add(e.end, e.hold)
	case 'h':
		e.hold.set(e.space)
	case 'H':
		e.hold.add(e.end, e.space)
	case 'x':
		e.space, e.hold = e.hold, e.space
	case 'z':
		e.space.text = e.space.text[:0]
	case 'n', 'N':
		if e.input.atLast() {
			return printSpace
		}
		if c.name == 'n' && !e.quiet {
			e.emit(e.space)
		}
		e.readLine(c.name == 'N')
	case 'p':
		e.emit(e.space)
	case 'P':
		first, _, found := bytes.Cut(e.space.text, []byte{e.end})
		e.emit(sedLine{first, !found && e.space.unended})
	case 'q', 'Q':
		return e.leave(c)
	case 's':
		e.substitute(c.substitute)
	case 'y':
		e.space.text = appendMapped(nil, e.space.text, func(char rune) rune {
			if changed, ok := c.mapping[char]; ok {
				return changed
			}
			return char
		})
	}
	return goOn
}

func (e *editor) leave(c *sedCommand) outcome {
	e.quit, e.status = true, max(e.status, c.number%256)
	if c.name == 'Q' {
		e.appended = nil
		return dropSpace
	}
	if !e.quiet {
		e.emit(e.space)
	}
	e.emitText("")
	return dropSpace
}

func (e *editor) substitute(s *substitution) {
	pattern := e.use(s.pattern)
	if pattern == nil {
		return
	}
	text, replaced := s.apply(pattern, e.space.text)
	e.space.text, e.replaced = text, e.replaced || replaced
	if replaced && s.print {
		e.emit(e.space)
	}
}

// use resolves the empty pattern, and aborts if there is none for it to repeat.
func (e *editor) use(pattern *posixre.Regexp) *posixre.Regexp {
	if pattern != nil {
		e.lastPattern = pattern
	} else if e.lastPattern == nil {
		e.abort("the pattern is empty, and there is no earlier one to repeat; is a variable unset?")
	}
	return e.lastPattern
}

func (e *editor) selects(c *sedCommand, r *sedRange) bool {
	line := e.input.number
	switch {
	case c.from == nil:
		return true
	case c.to == nil:
		return e.at(c.from)
	case r.active && (c.to.kind == 'n' || c.to.kind == '+'):
		r.active = line < r.lastLine
		return line <= r.lastLine || c.to.kind == '+'
	case r.active:
		r.active = !e.at(c.to)
		return true
	case c.from.kind == 'n': // n, N or d may have carried the script past that very line
		if r.begun || line < c.from.line {
			return false
		}
	case !e.at(c.from):
		return false
	}
	r.begun, r.lastLine = true, c.to.line
	switch c.to.kind {
	case '/':
		r.active = true
	case '+':
		r.active, r.lastLine = c.to.line > 0, line+c.to.line
	case 'n':
		r.active = line < r.lastLine
		return line <= r.lastLine || e.at(c.from)
	default:
		r.active = !e.at(c.to)
	}
	return true
}

func (e *editor) at(a *sedAddress) bool {
	switch line := e.input.number; a.kind {
	case '$':
		return e.input.atLast()
	case '~':
		return line >= a.line && (line-a.line)%a.step == 0
	case '/':
		pattern := e.use(a.pattern)
		return pattern != nil && pattern.Matches(e.space.text)
	default:
		return line == a.line
	}
}

// The writes to output drop their errors, which its Flush reports.

func (e *editor) emit(line sedLine) {
	e.emitText("")
	_, _ = e.output.Write(line.text)
	e.owesEnd = line.unended
	if !line.unended {
		_ = e.output.WriteByte(e.end)
	}
}

func (e *editor) emitText(text string) {
	if e.owesEnd {
		_ = e.output.WriteByte(e.end)
	}
	e.owesEnd = false
	_, _ = e.output.WriteString(text)
}

func (e *editor) flushAppended() {
	for _, c := range e.appended {
		if c.name == 'a' {
			e.emitText(c.text)
			continue
		}
		e.emitText("")
		if in, err := e.open(c.text); err == nil { // POSIX takes a missing file for an empty one
			_, err = io.Copy(struct{ io.Writer }{e.output}, in)
			in.Close()
			e.check(err, "read", c.text)
		}
	}
	e.appended = e.appended[:0]
}
