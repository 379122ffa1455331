package coreutils

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A byteFilter is what tr does to each byte.
type byteFilter struct {
	to                [256]byte
	deleted, squeezed [256]bool
}

func tr(inv *invocation) {
	f, err := newByteFilter(inv.operands, inv.options)
	if err != nil {
		inv.fail("%s", err)
		return
	}
	inv.read("-", func(in *input) error {
		buffer, last := make([]byte, chunkSize), -1
		for {
			n, err := in.Read(buffer)
			kept := buffer[:0]
			for _, b := range buffer[:n] {
				if to := f.to[b]; !f.deleted[b] && (!f.squeezed[to] || int(to) != last) {
					kept, last = append(kept, to), int(to)
				}
			}
			inv.write(kept)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
	})
}

func newByteFilter(sets []string, given options) (*byteFilter, error) {
	deletes, squeezes := given.has("delete"), given.has("squeeze-repeats")
	switch n := len(sets); {
	case deletes && !squeezes && n != 1:
		return nil, errors.New("-d takes one set; usage: tr -d SET")
	case n != 2 && deletes == squeezes, n == 0, n > 2:
		return nil, errors.New("it takes two sets, and reads stdin; usage: tr FROM TO")
	}
	from, err := expandSet(sets[0], 0)
	if err != nil {
		return nil, err
	}
	if given.has("complement") {
		from = bytesWhere(func(b byte) bool { return !slices.Contains(from, b) })
	}
	to := from
	if len(sets) == 2 {
		if to, err = expandSet(sets[1], len(from)); err != nil {
			return nil, err
		}
	}
	var f byteFilter
	copy(f.to[:], bytesWhere(func(byte) bool { return true }))
	for _, b := range to {
		f.squeezed[b] = squeezes
	}
	for i, b := range from {
		switch {
		case deletes:
			f.deleted[b] = true
		case i >= len(to) && given.has("truncate-set1"):
		case len(to) == 0:
			return nil, errors.New("the second set is empty; use -d to delete")
		default:
			f.to[b] = to[min(i, len(to)-1)]
		}
	}
	return &f, nil
}

func bytesWhere(test func(byte) bool) (set []byte) {
	for b := range 256 {
		if test(byte(b)) {
			set = append(set, byte(b))
		}
	}
	return set
}

// expandSet lists a set's bytes. A [c*] fills it up to length.
func expandSet(text string, length int) (set []byte, err error) {
	class, repeat := regexp.MustCompile(`^\[:(\w*):\]`), regexp.MustCompile(`(?s)^\[(\\[0-7]{1,3}|\\?.)\*(\d*)\]`)
	fillAt, filler := -1, byte(0)
	for text != "" {
		if match := class.FindStringSubmatch(text); match != nil {
			members, err := regexp.Compile("[" + match[0] + "]")
			if err != nil {
				return nil, fmt.Errorf("there is no class %s", match[0])
			}
			set, text = append(set, bytesWhere(func(b byte) bool { return members.Match([]byte{b}) })...), text[len(match[0]):]
			continue
		}
		if match := repeat.FindStringSubmatch(text); match != nil {
			char := cutOctalEscape(&match[1])
			count, _ := strconv.ParseUint(match[2], 0, 16) // too large is the largest
			if count == 0 {
				fillAt, filler = len(set), char
			}
			set, text = append(set, bytes.Repeat([]byte{char}, int(count))...), text[len(match[0]):]
			continue
		}
		if len(text) >= 5 && text[:2] == "[=" && text[3:5] == "=]" {
			set, text = append(set, text[2]), text[5:]
			continue
		}
		first := cutOctalEscape(&text)
		last := first
		if len(text) > 1 && strings.HasPrefix(text, "-") {
			text = text[1:]
			last = cutOctalEscape(&text)
		}
		if last < first {
			return nil, fmt.Errorf("the range %c-%c runs backwards; put a plain - last", first, last)
		}
		set = append(set, bytesWhere(func(b byte) bool { return first <= b && b <= last })...)
	}
	if fillAt >= 0 {
		set = slices.Insert(set, fillAt, bytes.Repeat([]byte{filler}, max(length-len(set), 0))...)
	}
	return set, nil
}
