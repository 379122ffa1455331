package shell

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"golang.org/x/term"
	"mvdan.cc/sh/v3/syntax"
)

// interruptible reads a file that others share, and gives up when ctx ends.
// Deadlines can't do that: they need a mode that would break those others.
type interruptible struct {
	ctx  context.Context
	file *os.File // nil for the null device
}

func (r interruptible) Read(buffer []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	} else if r.file == nil {
		return 0, io.EOF
	}
	return readUntilDone(r.ctx, r.file, buffer)
}

func (s *shell) reader(file *os.File) io.Reader { return interruptible{s.ctx, file} }

func delimiter(flags map[byte]string) byte {
	if text, ok := flags['d']; ok {
		return (text + "\x00")[0]
	}
	return '\n'
}

// read is our own because the interpreter's can't be stopped, and lacks -d, -n and -t.
func (s *shell) read(c call) int {
	flags, names, err := parseFlags(c.args, "ers", "adnpt")
	if err != nil {
		return s.fail(c, 2, "read: %v", err)
	}
	ctx, limit, raw := s.ctx, -1, flags['r'] != ""
	if text, ok := flags['t']; ok {
		timeout, err := time.ParseDuration(text + "s")
		if err != nil {
			return s.fail(c, 2, "read: -t: %q is not a number of seconds", text)
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	if text, ok := flags['n']; ok {
		if limit, err = strconv.Atoi(text); err != nil {
			return s.fail(c, 2, "read: -n: %q is not a number", text)
		}
	}
	for _, name := range names {
		if !syntax.ValidName(name) {
			return s.fail(c, 1, "read: %q is not a valid name", name)
		}
	}
	if (flags['p'] != "" || flags['s'] != "" || limit > 0) && c.stdin != nil && term.IsTerminal(int(c.stdin.Fd())) {
		defer setTerminal(c.stdin, flags['s'] == "", limit < 0)()
		fmt.Fprint(c.stderr, flags['p'])
	}

	line, readErr := readRecord(interruptible{ctx, c.stdin}, delimiter(flags), limit, raw)
	status := s.assign(s.splitRecord(c, line, flags['a'], names, raw)...)
	switch {
	case s.ctx.Err() != nil:
		return s.interrupted()
	case readErr == nil:
		return status
	case ctx.Err() != nil:
		return 128 + int(syscall.SIGALRM)
	}
	return 1
}

// readRecord reads a byte at a time, to leave the rest to the next command.
func readRecord(from io.Reader, end byte, limit int, raw bool) (string, error) {
	var record []byte
	var next [1]byte
	for escaped := false; len(record) != limit; {
		if _, err := io.ReadFull(from, next[:]); err != nil {
			return string(record), err
		}
		switch b := next[0]; {
		case escaped && b == '\n':
			record, escaped = record[:len(record)-1], false
		case !escaped && b == end:
			return string(record), nil
		default:
			record, escaped = append(record, b), !raw && !escaped && b == '\\'
		}
	}
	return string(record), nil
}

func (s *shell) splitRecord(c call, record, array string, names []string, raw bool) []*syntax.Assign {
	separators := " \t\n"
	if ifs := c.variables.Get("IFS"); ifs.IsSet() {
		separators = ifs.String()
	}
	if array != "" {
		return []*syntax.Assign{arrayAssignment(s.apart.name(array), splitFields(record, separators, -1, raw))}
	}
	if len(names) == 0 {
		names, separators = []string{"REPLY"}, ""
	}
	values := append(splitFields(record, separators, len(names), raw), make([]string, len(names))...)
	var assignments []*syntax.Assign
	for i, name := range names {
		assignments = append(assignments, assignment(s.apart.name(name), values[i]))
	}
	return assignments
}

// splitFields splits a record into at most limit fields, of which the last takes
// the rest. Unlike the interpreter's, it keeps the empty field in a,,b.
func splitFields(record, separators string, limit int, raw bool) (fields []string) {
	var chars, plain []string // an escaped character is empty in plain
	for record != "" {
		escaped := !raw && record[0] == '\\'
		if escaped {
			record = record[1:]
		}
		_, size := utf8.DecodeRuneInString(record)
		if chars, plain = append(chars, record[:size]), append(plain, record[:size]); escaped {
			plain[len(plain)-1] = ""
		}
		record = record[size:]
	}
	at, end := 0, len(chars)
	separates := func(i int) bool { return i < end && plain[i] != "" && strings.Contains(separators, plain[i]) }
	blank := func(i int) bool { return separates(i) && strings.ContainsAny(plain[i], " \t\n") }
	skipBlanks := func() {
		for blank(at) {
			at++
		}
	}
	for end > 0 && blank(end-1) {
		end--
	}
	for skipBlanks(); at < end; {
		start := at
		for at < end && !separates(at) {
			at++
		}
		stop := at
		if skipBlanks(); separates(at) {
			at++
			skipBlanks()
		}
		if len(fields)+1 == limit && at < end {
			stop, at = end, end
		}
		fields = append(fields, strings.Join(chars[start:stop], ""))
	}
	return fields
}

// readLines is mapfile. The interpreter's can't be stopped, and refuses long lines.
func (s *shell) readLines(c call) int {
	flags, names, err := parseFlags(c.args, "t", "d")
	if err != nil {
		return s.fail(c, 2, "mapfile: %v", err)
	}
	text, err := io.ReadAll(s.reader(c.stdin))
	if s.ctx.Err() != nil {
		return s.interrupted()
	} else if err != nil {
		return s.fail(c, 1, "mapfile: %v", rootCause(err))
	}
	var lines []string
	end := string([]byte{delimiter(flags)})
	for line := range strings.SplitAfterSeq(string(text), end) {
		if line == "" {
			break
		} else if flags['t'] != "" || end == "\x00" {
			line = strings.TrimSuffix(line, end)
		}
		lines = append(lines, line)
	}
	return s.assign(arrayAssignment(s.apart.name(append(names, "MAPFILE")[0]), lines))
}
