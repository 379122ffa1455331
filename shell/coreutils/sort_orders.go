package coreutils

import (
	"bytes"
	"cmp"
	"strings"
)

// A decimal is the number that some text starts with, at any length.
type decimal struct {
	sign            int
	whole, fraction []byte // without the zeros that say nothing
	rest            []byte
}

func readDecimal(text []byte) decimal {
	d := decimal{sign: 1}
	text, negative := bytes.CutPrefix(text[span(text, isBlank):], []byte("-"))
	n := span(text, isDigit)
	d.whole, d.rest = bytes.TrimLeft(text[:n], "0"), text[n:]
	if text, ok := bytes.CutPrefix(d.rest, []byte(".")); ok {
		n = span(text, isDigit)
		d.fraction, d.rest = bytes.TrimRight(text[:n], "0"), text[n:]
	}
	if len(d.whole)+len(d.fraction) == 0 {
		d.sign = 0
	} else if negative {
		d.sign = -1
	}
	return d
}

func compareDigits(a, b []byte) int { return cmp.Or(cmp.Compare(len(a), len(b)), bytes.Compare(a, b)) }

func compareNumbers(a, b []byte) int {
	x, y := readDecimal(a), readDecimal(b)
	return cmp.Or(cmp.Compare(x.sign, y.sign), x.sign*cmp.Or(compareDigits(x.whole, y.whole), bytes.Compare(x.fraction, y.fraction)))
}

// compareSizes orders by the unit first, so that 1G follows 900M.
func compareSizes(a, b []byte) int {
	unit := func(text []byte) int {
		d := readDecimal(text)
		if len(d.rest) == 0 {
			return 0
		}
		return d.sign * max(strings.IndexByte("kKMGTPEZY", d.rest[0]), strings.IndexByte(" k", d.rest[0]), 0)
	}
	return cmp.Or(cmp.Compare(unit(a), unit(b)), compareNumbers(a, b))
}

// compareVersions is Debian's order of versions, with GNU's additions for
// file names: hidden ones come first, and extensions only break ties.
func compareVersions(a, b []byte) int {
	rank := func(name []byte) int {
		switch {
		case len(name) <= 2 && len(bytes.Trim(name, ".")) == 0:
			return len(name)
		case name[0] == '.':
			return 3
		}
		return 4
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), compareRuns(withoutExtensions(a), withoutExtensions(b)), compareRuns(a, b))
}

func withoutExtensions(name []byte) []byte {
	for {
		dot := bytes.LastIndexByte(name, '.')
		extension := name[dot+1:]
		if dot < 0 || len(extension) == 0 || isDigit(extension[0]) ||
			span(extension, func(b byte) bool { return isLetter(b) || isDigit(b) || b == '~' }) < len(extension) {
			return name
		}
		name = name[:dot]
	}
}

// compareRuns takes runs of other characters and runs of digits by turns.
func compareRuns(a, b []byte) int {
	weight := func(text []byte) int {
		switch {
		case len(text) == 0:
			return -1
		case text[0] == '~':
			return -2
		case isDigit(text[0]):
			return 0
		case isLetter(text[0]):
			return int(text[0])
		}
		return int(text[0]) + 256
	}
	for len(a) > 0 || len(b) > 0 {
		for len(a) > 0 && !isDigit(a[0]) || len(b) > 0 && !isDigit(b[0]) {
			if order := cmp.Compare(weight(a), weight(b)); order != 0 {
				return order
			}
			a, b = a[1:], b[1:]
		}
		m, n := span(a, isDigit), span(b, isDigit)
		if order := compareDigits(bytes.TrimLeft(a[:m], "0"), bytes.TrimLeft(b[:n], "0")); order != 0 {
			return order
		}
		a, b = a[m:], b[n:]
	}
	return 0
}
