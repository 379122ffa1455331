package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"devctl/shell/compat"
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

// recordReader leaves what it isn't asked for to the next command. So it reads
// a byte at a time, unless it can seek back or is to take all.
type recordReader struct {
	from           interruptible
	buffer, unread []byte

	end        int // the delimiter, or -1
	limit      int // in characters, or -1
	raw        bool
	countBytes bool
}

func newRecordReader(from interruptible, flags compat.Flags, takesAll bool) *recordReader {
	size := 1
	if info, err := from.file.Stat(); takesAll {
		size = 32 << 10
	} else if err == nil && info.Mode().IsRegular() {
		size = 256
	}
	r := &recordReader{from: from, buffer: make([]byte, size), end: '\n', limit: -1, raw: true}
	if flags.Has("d") {
		r.end = int((flags['d'] + "\x00")[0])
	}
	return r
}

func (r *recordReader) giveBack() {
	if len(r.unread) > 0 {
		_, _ = r.from.file.Seek(-int64(len(r.unread)), io.SeekCurrent)
	}
}

// next returns a record without its delimiter, or with an error what it got before that.
func (r *recordReader) next() (string, error) {
	var record []byte
	escaped, count, charStart := false, 0, 0
	for count != r.limit {
		if len(r.unread) == 0 {
			n, err := io.ReadAtLeast(r.from, r.buffer, 1)
			r.unread = r.buffer[:n]
			if err != nil {
				return string(record), err
			}
		}
		b := r.unread[0]
		r.unread = r.unread[1:]
		switch {
		case escaped && b == '\n':
			record = record[:len(record)-1]
			escaped, charStart = false, len(record)
		case !escaped && int(b) == r.end:
			return string(record), nil
		case b == 0:
		case !escaped && !r.raw && b == '\\':
			record = append(record, b)
			escaped, charStart = true, len(record)
		default:
			record, escaped = append(record, b), false
			if r.countBytes || utf8.FullRune(record[charStart:]) {
				count, charStart = count+1, len(record)
			}
		}
	}
	return string(record), nil
}

// counts reads the values of those flags that take a number.
func counts(flags compat.Flags, letters string) (map[byte]int, error) {
	numbers := map[byte]int{}
	for _, letter := range []byte(letters) {
		if text, given := flags[letter]; given {
			n, err := strconv.Atoi(strings.TrimSpace(text))
			numbers[letter] = n
			if err != nil || n < 0 {
				return nil, fmt.Errorf("-%c: %q is not a number", letter, text)
			}
		}
	}
	return numbers, nil
}

func (s *shell) read(c call) int {
	flags, names, err := compat.ParseFlags(c.args, "ersa:d:i:n:N:p:t:u:")
	if err != nil {
		return s.fail(c, 2, "read: %v", err)
	}
	numbers, err := counts(flags, "nNu")
	if err != nil {
		return s.fail(c, 1, "read: %v", err)
	}
	if len(names) > 0 && !compat.IsReference(names[0]) {
		return s.fail(c, 1, "read: %q is not a valid name", names[0])
	}
	file, err := c.file(numbers['u'])
	if err != nil {
		return s.fail(c, 1, "read: %d: %v", numbers['u'], err)
	}
	ctx := s.ctx
	if flags.Has("t") {
		timeout, err := time.ParseDuration(flags['t'] + "s")
		if err != nil || timeout < 0 {
			return s.fail(c, 1, "read: -t: %q is not a number of seconds", flags['t'])
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
		if timeout == 0 {
			return s.hasInput(ctx, file)
		}
	}
	r := newRecordReader(interruptible{ctx, file}, flags, false)
	r.raw, r.countBytes = flags.Has("r"), s.in.CountsBytes()
	if flags.Has("N") {
		r.limit, r.end = numbers['N'], -1
	} else if flags.Has("n") {
		r.limit = numbers['n']
	}
	if byLine := r.limit < 0 && r.end == '\n'; (flags.Has("ps") || !byLine) && term.IsTerminal(int(file.Fd())) {
		defer setTerminal(file, !flags.Has("s"), byLine)()
		fmt.Fprint(c.stderr, flags['p'])
	}

	record, err := r.next()
	r.giveBack()
	switch {
	case s.ctx.Err() != nil:
		return s.interrupted()
	case err != nil && !errors.Is(err, io.EOF) && ctx.Err() == nil:
		return s.fail(c, 1, "read: %v", rootCause(err))
	case !s.assignRecord(record, flags, names):
		return 1
	case err == nil:
		return 0
	case ctx.Err() != nil:
		return 128 + int(syscall.SIGALRM)
	}
	return 1
}

// hasInput is read -t 0, whose ctx has ended.
func (s *shell) hasInput(ctx context.Context, file *os.File) int {
	if runtime.GOOS == "windows" {
		s.in.Refuse("read -t 0 does not work on Windows; give it a time such as 0.1, and use what it reads")
		return 2
	}
	if _, err := readUntilDone(ctx, file, nil); err != nil {
		return 1
	}
	return 0
}

func (s *shell) assignRecord(record string, flags compat.Flags, names []string) bool {
	limit := len(names)
	if flags.Has("N") {
		limit = 0
	} else if flags.Has("a") {
		limit = -1
	}
	fields := s.in.SplitRecord(record, limit, flags.Has("r"))
	if flags.Has("a") {
		return s.in.SetList(flags['a'], fields, -1)
	}
	if len(names) == 0 {
		names = []string{"REPLY"}
	}
	fields = append(fields, make([]string, len(names))...)
	for i, name := range names {
		if !s.in.Set(name, fields[i]) {
			return false
		}
	}
	return true
}

// readLines is mapfile.
func (s *shell) readLines(c call) int {
	flags, names, err := compat.ParseFlags(c.args, "tc:d:n:O:s:u:")
	if err != nil {
		return s.fail(c, 2, "mapfile: %v", err)
	}
	numbers, err := counts(flags, "nOsu")
	if err != nil {
		return s.fail(c, 1, "mapfile: %v", err)
	}
	file, err := c.file(numbers['u'])
	if err != nil {
		return s.fail(c, 1, "mapfile: %d: %v", numbers['u'], err)
	}
	r := newRecordReader(interruptible{s.ctx, file}, flags, numbers['n'] == 0)
	var lines []string
	for err == nil && (numbers['n'] == 0 || len(lines) < numbers['s']+numbers['n']) {
		var line string
		if line, err = r.next(); err == nil && !flags.Has("t") {
			line += string([]byte{byte(r.end)})
		}
		if err == nil || line != "" {
			lines = append(lines, line)
		}
	}
	r.giveBack()
	from := -1
	if flags.Has("O") {
		from = numbers['O']
	}
	switch {
	case s.ctx.Err() != nil:
		return s.interrupted()
	case err != nil && !errors.Is(err, io.EOF):
		return s.fail(c, 1, "mapfile: %v", rootCause(err))
	case !s.in.SetList(append(names, "MAPFILE")[0], lines[min(len(lines), numbers['s']):], from):
		return 1
	}
	return 0
}
