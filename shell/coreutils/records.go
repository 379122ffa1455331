package coreutils

import (
	"bufio"
	"bytes"
	"io"
	"math"
)

// terminator is NUL under the named flag, and otherwise a newline.
func (inv *invocation) terminator(flag string) byte {
	if inv.has(flag) {
		return 0
	}
	return '\n'
}

func (inv *invocation) printRecord(text []byte, end byte) {
	inv.write(text)
	_ = inv.out.WriteByte(end)
}

// records scans lines of any length, and keeps their carriage returns.
type records struct {
	*bufio.Scanner
	ended bool // the last one scanned had its terminator
	ahead int  // how many bytes have been read beyond it
}

func newRecords(from io.Reader, end byte) *records {
	r := &records{Scanner: bufio.NewScanner(from)}
	r.Buffer(make([]byte, chunkSize/2), math.MaxInt)
	searched := 0 // a long line is searched once, however many reads it takes
	r.Split(func(data []byte, atEOF bool) (advance int, line []byte, err error) {
		i := bytes.IndexByte(data[searched:], end)
		switch {
		case i >= 0:
			advance, line, searched, r.ended = searched+i+1, data[:searched+i], 0, true
		case atEOF && len(data) > 0:
			advance, line, searched, r.ended = len(data), data, 0, false
		default:
			searched = len(data)
		}
		r.ahead = len(data) - advance
		return advance, line, nil
	})
	return r
}

// eachRecord passes each line of the named input to use, which may not keep it.
func (inv *invocation) eachRecord(name string, end byte, use func(line []byte)) bool {
	return inv.read(name, func(in *input) error {
		lines := newRecords(in, end)
		for lines.Scan() {
			use(lines.Bytes())
		}
		return lines.Err()
	})
}

// unread leaves the last n bytes of a file to the next command that reads this stdin.
func (in *input) unread(n int) error {
	if in.file == nil {
		return nil
	}
	_, err := in.file.Seek(-int64(n), io.SeekCurrent)
	return err
}
