package coreutils

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"os"
	"strings"
)

// sedUnreadable is sed's status if it couldn't open an input.
const sedUnreadable = 2

func sed(inv *invocation) {
	if !inv.has("expression", "file") {
		inv.need(1, "SCRIPT [FILE...]")
		return
	}
	script := inv.sedScript()
	commands, err := parseSed(script, inv.has("regexp-extended"))
	if err != nil {
		inv.fail("%s", err)
	}
	if inv.status != 0 {
		return
	}
	e := &editor{invocation: inv, commands: commands, quiet: inv.has("quiet") || strings.HasPrefix(script, "#n\n"), end: inv.terminator("null-data")}
	switch {
	case inv.has("in-place") && len(inv.operands) == 0:
		inv.fail("-i needs a file to edit")
	case inv.has("in-place"):
		for _, name := range inv.operands {
			if !e.quit && !e.stopped() {
				e.editInPlace(name, inv.last("in-place").value)
			}
		}
	case inv.has("separate"):
		for _, name := range inv.inputs() {
			e.editFiles(inv.out, name)
		}
	default:
		e.editFiles(inv.out, inv.inputs()...)
	}
}

// sedScript joins each -e and -f.
func (inv *invocation) sedScript() string {
	var parts []string
	for _, given := range inv.options {
		switch given.name {
		case "expression":
			parts = append(parts, given.value)
		case "file":
			inv.read(given.value, func(in *input) error {
				text, err := io.ReadAll(in)
				parts = append(parts, string(text))
				return err
			})
		}
	}
	return strings.Join(parts, "\n")
}

// editFiles reports whether it could read them all.
func (e *editor) editFiles(output *bufio.Writer, names ...string) bool {
	input := &sedInput{inv: e.invocation, names: names, end: e.end}
	e.edit(input, output)
	input.close()
	return !input.failed
}

// editInPlace replaces a file only once its new text is whole.
func (e *editor) editInPlace(name, backupSuffix string) {
	info, err := e.stat(name)
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a regular file")
	}
	if !e.check(err, "edit", name) {
		e.status = sedUnreadable
		return
	}
	if strings.ContainsAny(backupSuffix, "*/") {
		e.fail("devctl's portable version takes a plain suffix after -i, such as -i.bak")
		return
	}
	draft, err := os.CreateTemp(e.path(parent(name)), ".sed*.tmp")
	if !e.check(err, "edit", name) {
		return
	}
	output := bufio.NewWriterSize(draft, chunkSize)
	e.owesEnd = false
	whole := e.editFiles(output, asFile(name)) && !e.stopped()
	_ = draft.Chmod(info.Mode()) // some file systems have no modes
	err = cmp.Or(output.Flush(), draft.Close())
	path := e.path(name)
	if whole && err == nil && backupSuffix != "" {
		err = overriding(path+backupSuffix, func() error { return os.Rename(path, path+backupSuffix) })
	}
	if whole && err == nil {
		err = overriding(path, func() error { return os.Rename(draft.Name(), path) })
	}
	if !e.check(err, "edit", name) || !whole {
		_ = os.Remove(draft.Name())
	}
}

// A sedInput is the lines of several files. It reads ahead only when it is
// asked whether a line is the last, so that a slow pipe isn't held up.
type sedInput struct {
	inv    *invocation
	names  []string // not opened yet
	end    byte
	number int // of the last line given
	failed bool

	name   string
	file   *input
	lines  *records
	peeked bool // lines holds one that has not been given
}

// next returns a line that lasts until the next call of any method.
func (s *sedInput) next() (sedLine, bool) {
	if s.atLast() {
		return sedLine{}, false
	}
	s.peeked = false
	s.number++
	return sedLine{s.lines.Bytes(), !s.lines.ended}, true
}

func (s *sedInput) atLast() bool {
	for !s.peeked {
		if s.file != nil && s.lines.Scan() {
			s.peeked = true
			break
		}
		s.close()
		if len(s.names) == 0 {
			return true
		}
		s.name, s.names = s.names[0], s.names[1:]
		var err error
		s.file, err = s.inv.open(s.name)
		if s.check(err) {
			s.lines = newRecords(s.file, s.end)
		}
	}
	return false
}

func (s *sedInput) check(err error) bool {
	if !s.inv.check(err, "read", s.name) {
		s.failed, s.inv.status = true, sedUnreadable
	}
	return err == nil
}

func (s *sedInput) close() {
	if s.file == nil {
		return
	}
	unused := s.lines.ahead
	if s.peeked {
		unused += len(s.lines.Bytes())
		if s.lines.ended {
			unused++
		}
	}
	s.check(cmp.Or(s.lines.Err(), s.file.unread(unused)))
	s.file.Close()
	s.file = nil
}
