package coreutils

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A sortKey is a part of each line, and how it compares.
type sortKey struct {
	from, to      keyPosition // to.field is 0 for the end of the line
	order         func(a, b []byte) int
	fold, reverse bool
}

type keyPosition struct {
	field, char int // from 1; char is 0 for the end of the field
	skipBlanks  bool
}

type sorter struct {
	keys      []sortKey
	separator []byte // nil: a field starts with its blanks
	reverse   bool
	stable    bool // lines with equal keys are not compared whole
}

// A sortLine has its keys cut out once.
type sortLine struct {
	text []byte
	keys [][]byte
}

func runSort(inv *invocation) {
	s, err := newSorter(inv.options)
	if err != nil {
		inv.fail("%s", err)
		return
	}
	end := inv.terminator("zero-terminated")
	var lines []sortLine
	for _, name := range inv.inputs() {
		if !inv.eachRecord(name, end, func(text []byte) { lines = append(lines, s.split(bytes.Clone(text))) }) {
			return
		}
	}
	if inv.has("check") {
		inv.checkOrder(s, lines)
		return
	}
	slices.SortStableFunc(lines, s.compare)
	if inv.has("unique") {
		lines = slices.CompactFunc(lines, func(a, b sortLine) bool { return s.compare(a, b) == 0 })
	}
	name := "/dev/stdout"
	if inv.has("output") {
		name = inv.last("output").value
	}
	out, err := inv.create(name, os.O_TRUNC, 0o666)
	if !inv.check(err, "write", name) {
		return
	}
	// From here a cancelled sort still finishes a file, which may be its own input.
	buffered := bufio.NewWriterSize(out.to, chunkSize)
	for _, line := range lines {
		_, _ = buffered.Write(line.text) // Flush reports it
		_ = buffered.WriteByte(end)
	}
	inv.check(cmp.Or(buffered.Flush(), out.Close()), "write", name)
}

func (inv *invocation) checkOrder(s *sorter, lines []sortLine) {
	for i := 1; i < len(lines); i++ {
		if order := s.compare(lines[i-1], lines[i]); order > 0 || order == 0 && inv.has("unique") {
			inv.warn("line %d is out of order: %s", i+1, lines[i].text)
			inv.status = 1
			return
		}
	}
}

func newSorter(given options) (*sorter, error) {
	s := &sorter{reverse: given.has("reverse"), stable: given.has("stable", "unique")}
	if given.has("field-separator") {
		s.separator = []byte(strings.Replace(given.last("field-separator").value, `\0`, "\x00", 1))
		if len(s.separator) != 1 {
			return nil, fmt.Errorf("the separator must be one character, not '%s'", s.separator)
		}
	}
	var defaults string
	for name, letter := range map[string]string{
		"ignore-leading-blanks": "b", "ignore-case": "f", "reverse": "r", "numeric-sort": "n", "human-numeric-sort": "h", "version-sort": "V",
	} {
		if given.has(name) {
			defaults += letter
		}
	}
	definitions := given.values("key")
	if definitions == nil {
		definitions = []string{"1"}
	}
	for _, text := range definitions {
		key, err := parseKey(text, defaults)
		if err != nil {
			return nil, err
		}
		s.keys = append(s.keys, key)
	}
	return s, nil
}

// parseKey reads a -k. One that has no letters of its own takes the defaults.
func parseKey(text, defaults string) (sortKey, error) {
	const position = `0*([1-9]\d*)(?:\.(\d+))?([bfhnrV]*)`
	match := regexp.MustCompile("^" + position + "(?:," + position + ")?$").FindStringSubmatch(text)
	if match == nil {
		return sortKey{}, fmt.Errorf("invalid key '%s'; write it like 2, 2,2 or 2.3,4n, with the letters b, f, h, n, r and V", text)
	}
	if match[3]+match[6] == "" {
		match[3], match[6] = defaults, defaults
	}
	at := func(parts []string) keyPosition {
		field, _ := strconv.Atoi(parts[0])
		char, _ := strconv.Atoi(parts[1])
		return keyPosition{field, min(char, math.MaxInt32), strings.Contains(parts[2], "b")}
	}
	letters := match[3] + match[6]
	key := sortKey{from: at(match[1:]), to: at(match[4:]), order: bytes.Compare, fold: strings.Contains(letters, "f"), reverse: strings.Contains(letters, "r")}
	orders := 0
	for letter, order := range map[string]func(a, b []byte) int{"n": compareNumbers, "h": compareSizes, "V": compareVersions} {
		if strings.Contains(letters, letter) {
			key.order = order
			orders++
		}
	}
	if orders > 1 {
		return key, errors.New("give only one of -h, -n and -V")
	}
	return key, nil
}

func (s *sorter) split(text []byte) sortLine {
	line := sortLine{text, make([][]byte, len(s.keys))}
	for i, key := range s.keys {
		start, end := s.offset(text, key.from, max(key.from.char-1, 0)), len(text)
		switch {
		case key.to.char > 0:
			end = s.offset(text, key.to, key.to.char)
		case key.to.field > 0:
			end = s.fieldEnd(text, s.offset(text, keyPosition{field: key.to.field}, 0))
		}
		line.keys[i] = text[start:max(start, end)]
		if key.fold {
			line.keys[i] = upperASCII(line.keys[i])
		}
	}
	return line
}

// offset returns the place that is some bytes into a field.
func (s *sorter) offset(text []byte, p keyPosition, into int) int {
	at := 0
	for field := 1; field < p.field && at < len(text); field++ {
		at = min(s.fieldEnd(text, at)+len(s.separator), len(text))
	}
	if p.skipBlanks {
		at += span(text[at:], isBlank)
	}
	return min(at+into, len(text))
}

func (s *sorter) fieldEnd(text []byte, at int) int {
	if s.separator != nil {
		return at + span(text[at:], func(b byte) bool { return b != s.separator[0] })
	}
	at += span(text[at:], isBlank)
	return at + span(text[at:], func(b byte) bool { return !isBlank(b) })
}

func (s *sorter) compare(a, b sortLine) int {
	for i, key := range s.keys {
		switch order := key.order(a.keys[i], b.keys[i]); {
		case order != 0 && key.reverse:
			return -order
		case order != 0:
			return order
		}
	}
	switch {
	case s.stable:
		return 0
	case s.reverse:
		return bytes.Compare(b.text, a.text)
	}
	return bytes.Compare(a.text, b.text)
}
