package coreutils

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// extent is the amount that head or tail is asked for.
type extent struct {
	count int64
	bytes bool // else lines
	sign  byte // '+', '-' or 0
}

func (inv *invocation) extent() (extent, bool) {
	given := inv.last("lines", "bytes")
	if given.name == "" {
		return extent{count: 10}, true
	}
	e, text := extent{bytes: given.name == "bytes"}, given.value
	if strings.IndexAny(text, "+-") == 0 {
		e.sign, text = text[0], text[1:]
	}
	shift := 0
	if last := len(text) - 1; last > 0 {
		if i := strings.IndexByte("kKMG", text[last]); i >= 0 {
			text, shift = text[:last], 10*max(i, 1)
		}
	}
	count, err := strconv.ParseUint(text, 10, 63)
	if err != nil || count > math.MaxInt64>>shift {
		inv.fail("invalid number of %s '%s'", given.name, given.value)
		return e, false
	}
	e.count = int64(count) << shift
	return e, true
}

// titler returns a function that heads an input's text with its name, where
// there are several and the text before was another's.
func (inv *invocation) titler() func(index int) {
	choice := inv.last("quiet", "verbose").name
	wanted := choice == "verbose" || choice == "" && len(inv.operands) > 1
	current, gap := -1, ""
	return func(index int) {
		if !wanted || index == current {
			return
		}
		name := inv.inputs()[index]
		if name == "-" {
			name = "standard input"
		}
		fmt.Fprintf(inv.out, "%s==> %s <==\n", gap, name)
		current, gap = index, "\n"
	}
}

// copyFirst copies the first e of from, and returns what it read beyond that.
func (e extent) copyFirst(to io.Writer, from io.Reader) (beyond []byte, err error) {
	buffer := make([]byte, chunkSize)
	for left := e.count; left > 0 && err == nil; {
		if e.bytes {
			buffer = buffer[:min(left, chunkSize)]
		}
		var n, end int
		n, err = from.Read(buffer)
		if e.bytes {
			end, left = n, left-int64(n)
		}
		for end < n && left > 0 {
			if i := bytes.IndexByte(buffer[end:n], '\n'); i >= 0 {
				end, left = end+i+1, left-1
			} else {
				end = n
			}
		}
		if _, err := to.Write(buffer[:end]); err != nil {
			return nil, err
		}
		beyond = buffer[end:n]
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return beyond, err
}

// startOfLast returns the offset at which the last e of text begins.
func (e extent) startOfLast(text *io.SectionReader) (int64, error) {
	if e.bytes || e.count == 0 {
		return max(text.Size()-e.count, 0), nil
	}
	buffer := make([]byte, chunkSize)
	left := e.count
	// A final newline starts no line.
	for end := text.Size() - 1; end > 0; end -= chunkSize {
		start := max(end-chunkSize, 0)
		chunk := buffer[:end-start]
		if _, err := text.ReadAt(chunk, start); err != nil {
			return 0, err
		}
		for i := bytes.LastIndexByte(chunk, '\n'); i >= 0; i = bytes.LastIndexByte(chunk[:i], '\n') {
			left--
			if left == 0 {
				return start + int64(i) + 1, nil
			}
		}
	}
	return 0, nil
}

// splitLast returns the last e of from, and copies what precedes it. It holds
// about twice the result at most.
func (e extent) splitLast(before io.Writer, from io.Reader) ([]byte, error) {
	var held bytes.Buffer
	for {
		_, readErr := io.CopyN(&held, from, int64(held.Len()+chunkSize))
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return nil, readErr
		}
		start, err := e.startOfLast(io.NewSectionReader(bytes.NewReader(held.Bytes()), 0, int64(held.Len())))
		if err == nil {
			_, err = before.Write(held.Next(int(start)))
		}
		if err != nil || readErr != nil {
			return held.Bytes(), err
		}
	}
}
