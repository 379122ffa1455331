package shell

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/term"
	"mvdan.cc/sh/v3/syntax"

	"devctl/shell/compat"
)

// maxDescriptor is the highest number that a redirection may name.
const maxDescriptor = 1023

// descriptors are a shell's open files. One that the shell opened is closed as
// soon as no descriptor is on it, and no redirection will put one back on it.
type descriptors struct {
	current streams
	owned   []*os.File
	saved   []*savedDescriptors // by the statements that are running
	only    *syntax.Stmt        // all that this subshell runs, whose redirections need no undoing
}

// savedDescriptors are what one statement's redirections have replaced.
type savedDescriptors struct {
	stmt     *syntax.Stmt
	replaced map[int]io.Writer
}

func (d *descriptors) closeUnused() {
	d.owned = slices.DeleteFunc(d.owned, func(file *os.File) bool {
		for _, saved := range d.saved {
			for _, w := range saved.replaced {
				if isOn(w, file) {
					return false
				}
			}
		}
		if d.current.uses(file) {
			return false
		}
		file.Close()
		return true
	})
}

func (d *descriptors) closeAll() {
	for _, file := range d.owned {
		file.Close()
	}
	d.owned = nil
}

// save starts noting what replace changes, until undo is called.
func (d *descriptors) save(stmt *syntax.Stmt) (undo func()) {
	saved := &savedDescriptors{stmt, map[int]io.Writer{}}
	d.saved = append(d.saved, saved)
	return func() {
		for fd, w := range saved.replaced {
			_ = d.current.set(fd, w) // it was there before
		}
		d.saved = d.saved[:len(d.saved)-1]
		d.closeUnused()
	}
}

func (d *descriptors) replace(fd int, w io.Writer) error {
	replaced := d.saved[len(d.saved)-1].replaced
	if _, noted := replaced[fd]; !noted {
		replaced[fd] = d.current.get(fd)
	}
	return d.current.set(fd, w)
}

// keep makes the innermost redirections last.
func (d *descriptors) keep() {
	clear(d.saved[len(d.saved)-1].replaced)
	d.closeUnused()
}

func (s *shell) Redirect(stmt *syntax.Stmt) (undo func(), ok bool) {
	restore, ownIn := s.save(stmt), s.ownIn
	undo = func() {
		restore()
		s.ownIn = ownIn
	}
	for _, redirect := range stmt.Redirs {
		if err := s.redirect(redirect); s.in.Stopped() {
			return undo, false
		} else if err != nil {
			s.Report(err.Error())
			return undo, false
		}
	}
	if _, simple := stmt.Cmd.(*syntax.CallExpr); !simple {
		_, redirected := s.saved[len(s.saved)-1].replaced[0]
		s.ownIn = s.ownIn || redirected
	}
	if stmt == s.only {
		s.keep()
	}
	return undo, true
}

func (s *shell) redirect(redirect *syntax.Redirect) error {
	op := redirect.Op
	var target string
	switch op {
	case syntax.Hdoc, syntax.DashHdoc:
		target = s.document(redirect)
	case syntax.WordHdoc:
		target = s.in.Text(redirect.Word) + "\n"
	default:
		fields := s.in.Fields(redirect.Word)
		if len(fields) != 1 {
			return fmt.Errorf("%s needs one name, and got %d: ambiguous redirect", op, len(fields))
		}
		target = fields[0]
	}
	if s.in.Stopped() {
		return nil
	}
	isCopy := op == syntax.DplIn || op == syntax.DplOut
	if isCopy && strings.Trim(strings.TrimSuffix(target, "-"), "0123456789") != "" {
		if op == syntax.DplIn || redirect.N != nil && redirect.N.Value != "1" {
			return fmt.Errorf("%s: ambiguous redirect", target)
		}
		op, isCopy = syntax.RdrAll, false
	}
	var w io.Writer
	var err error
	if isCopy {
		w, err = s.copyOf(target)
	} else {
		w, err = s.openFor(op, target)
	}
	if err != nil {
		return err
	}
	if op == syntax.RdrAll || op == syntax.AppAll {
		return errors.Join(s.replace(1, w), s.replace(2, w))
	}
	return s.place(redirect, w)
}

// copyOf returns what N or N- is open on, and nil for "-".
func (s *shell) copyOf(target string) (io.Writer, error) {
	if target == "-" {
		return nil, nil
	}
	number, moves := strings.CutSuffix(target, "-")
	fd, err := strconv.Atoi(number)
	w := s.current.get(fd)
	if err != nil || w == nil {
		return nil, fmt.Errorf("%s: %w", number, errClosed)
	}
	if moves {
		return w, s.replace(fd, nil)
	}
	return w, nil
}

// place puts w on the descriptor that a redirection names, or for {name} on a free one.
func (s *shell) place(redirect *syntax.Redirect, w io.Writer) error {
	number := "1"
	if redirect.N != nil {
		number = redirect.N.Value
	} else if strings.HasPrefix(redirect.Op.String(), "<") {
		number = "0"
	}
	variable, named := strings.CutPrefix(strings.TrimSuffix(number, "}"), "{")
	if named && w != nil {
		fd := 10
		for s.current.get(fd) != nil {
			fd++
		}
		if !s.in.Set(variable, strconv.Itoa(fd)) {
			return fmt.Errorf("%s: cannot hold a descriptor", variable)
		}
		return s.current.set(fd, w)
	}
	if named {
		number = s.in.Get(variable)
	}
	fd, err := strconv.Atoi(number)
	if err != nil || fd < 0 || fd > maxDescriptor {
		return fmt.Errorf("%q: %w", number, errClosed)
	}
	return s.replace(fd, w)
}

func (s *shell) document(redirect *syntax.Redirect) string {
	if redirect.Hdoc == nil {
		return ""
	}
	body := redirect.Hdoc
	if redirect.Op == syntax.DashHdoc {
		body = withoutTabs(body)
	}
	text := body.Lit()
	if text == "" || !isQuoted(redirect.Word) {
		text = s.in.Document(body)
	}
	if !redirect.ClosePos.IsValid() && !strings.HasSuffix(text, "\n") && text != "" {
		return text + "\n"
	}
	return text
}

// withoutTabs returns the body of a <<- document without the tabs that start its lines.
func withoutTabs(body *syntax.Word) *syntax.Word {
	stripped := word()
	for i, part := range body.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			text := compat.StripTabs(lit.Value)
			if i > 0 { // it starts in the middle of a line
				text = compat.StripTabs("." + lit.Value)[1:]
			}
			part = &syntax.Lit{Value: text}
		}
		stripped.Parts = append(stripped.Parts, part)
	}
	return stripped
}

func (s *shell) IsTerminal(fd int) bool {
	file, ok := s.current.get(fd).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
