package coreutils

import (
	"bytes"
	"cmp"
	"io"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// search is grep's settings, and what it has found so far.
type search struct {
	*invocation
	*matcher
	summary                       string // the flag that replaces the lines, if any
	invert, numbered, onlyMatches bool
	limit, before, after          int

	found   bool // a line was selected
	printed bool // a group of lines was, so the next needs a separator
}

func grep(inv *invocation) {
	if !inv.has("regexp", "file") {
		inv.need(1, "PATTERN [FILE...]")
		return
	}
	s := search{invocation: inv, invert: inv.has("invert-match"), numbered: inv.has("line-number"), onlyMatches: inv.has("only-matching")}
	s.summary = cmp.Or(inv.last("quiet").name, inv.last("files-with-matches", "files-without-match").name, inv.last("count").name)
	s.limit = inv.number("max-count", math.MaxInt)
	around := inv.number("context", 0)
	s.before, s.after = inv.number("before-context", around), inv.number("after-context", around)
	if color := inv.last("color").value; color != "" && color != "auto" && color != "never" {
		inv.fail("devctl's portable version has no colours; use --color=auto or --color=never")
	}
	var err error
	if s.matcher, err = newMatcher(inv.patterns(), inv.options); err != nil {
		inv.fail("%s", err)
	}
	if inv.status != 0 {
		return
	}
	if len(inv.operands) == 0 && inv.has("recursive") {
		s.directory("")
	} else {
		for _, name := range inv.inputs() {
			s.visit(name, name != "-" && inv.has("recursive") && inv.isDir(name), len(inv.operands) > 1)
		}
	}
	if s.answered() {
		inv.status = 0
	} else if inv.status == 0 && !s.found {
		inv.status = 1
	}
}

// number is a flag's value, which must be a count.
func (inv *invocation) number(flag string, otherwise int) int {
	if !inv.has(flag) {
		return otherwise
	}
	text := inv.last(flag).value
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		inv.fail("invalid number '%s' for --%s", text, flag)
	}
	return n
}

// answered reports whether -q has nothing more to learn.
func (s *search) answered() bool { return s.found && s.summary == "quiet" }

func (s *search) visit(name string, isDir, labelled bool) {
	switch {
	case s.answered() || s.stopped() || name != "-" && s.excluded(name, isDir):
	case isDir:
		s.directory(name)
	default:
		in, err := s.open(name)
		if err == nil {
			defer in.Close()
			err = s.file(in, name, labelled)
		}
		s.checkRead(err, name)
	}
}

func (s *search) checkRead(err error, name string) {
	if err != nil && s.has("no-messages") {
		s.status = s.tool.trouble
	} else {
		s.check(err, "read", name)
	}
}

// directory searches the files below name, which is "" for the call's folder. It follows no link.
func (s *search) directory(name string) {
	entries, err := os.ReadDir(s.path(cmp.Or(name, ".")))
	s.checkRead(err, name)
	for _, entry := range entries {
		child := join(name, entry.Name())
		if child == "-" {
			child = "./-"
		}
		if entry.IsDir() || entry.Type().IsRegular() {
			s.visit(child, entry.IsDir(), true)
		}
	}
}

// excluded applies --include, --exclude and --exclude-dir. The last that matches
// decides; failing that, a file is left out if the first is an --include.
func (s *search) excluded(name string, isDir bool) bool {
	matches := func(glob string) bool {
		matched, _ := path.Match(strings.ReplaceAll(strings.TrimRight(glob, "/"), "[!", "[^"), base(name))
		return matched || glob == name
	}
	if isDir {
		return name != "." && slices.ContainsFunc(s.values("exclude-dir"), matches)
	}
	excluded, first := false, true
	for _, o := range s.options {
		if o.name != "include" && o.name != "exclude" {
			continue
		}
		if matches(o.value) {
			excluded = o.name == "exclude"
		} else if first {
			excluded = o.name == "include"
		}
		first = false
	}
	return excluded
}

func (s *search) file(in *input, name string, labelled bool) error {
	if s.summary == "" && in.isOutput() {
		return errIsOutput
	}
	if name == "-" {
		name = "(standard input)"
	}
	p := linePrinter{search: s, name: name}
	if choice := s.last("with-filename", "no-filename").name; choice == "with-filename" || choice == "" && labelled {
		p.labelled = true
	}
	count, err := p.scan(in)
	s.found = s.found || count > 0
	switch {
	case err != nil:
	case s.summary == "count" && p.labelled:
		s.print(name + ":" + strconv.Itoa(count) + "\n")
	case s.summary == "count":
		s.print(strconv.Itoa(count) + "\n")
	case s.summary == "files-with-matches" && count > 0, s.summary == "files-without-match" && count == 0:
		s.print(name + "\n")
	}
	return err
}

// linePrinter prints one file's selected lines and their context.
type linePrinter struct {
	*search
	name     string
	labelled bool
	latest   int      // the number of the last line printed
	recent   [][]byte // the unprinted lines that -B may want
	owed     int      // how many lines -A still wants
}

// scan returns how many lines it selected, reading no further than it must.
func (p *linePrinter) scan(in *input) (count int, err error) {
	watch := &nulWatcher{Reader: in}
	binaries := p.last("text", "I").name
	lines := newRecords(watch, '\n')
	for number := 1; (count < p.limit || p.owed > 0) && lines.Scan(); number++ {
		binary := watch.seen && binaries != "text"
		if binary && binaries == "I" {
			return 0, nil
		}
		line := lines.Bytes()
		if count == p.limit || p.matches(line) == p.invert {
			p.pass(number, line)
			continue
		}
		count++
		switch {
		case p.summary == "count":
		case p.summary != "":
			return count, nil
		case binary:
			p.warn("%s: binary file matches", p.name)
			return count, nil
		default:
			p.selected(number, line)
		}
	}
	return count, cmp.Or(lines.Err(), in.unread(lines.ahead))
}

// nulWatcher notices the byte that makes a file binary.
type nulWatcher struct {
	io.Reader
	seen bool
}

func (w *nulWatcher) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.seen = w.seen || bytes.IndexByte(p[:n], 0) >= 0
	return n, err
}

// pass takes a line that is at most context.
func (p *linePrinter) pass(number int, line []byte) {
	switch {
	case p.owed > 0:
		p.owed--
		p.line(number, "-", line)
	case p.before > 0:
		p.recent = append(p.recent, bytes.Clone(line))
		p.recent = p.recent[max(len(p.recent)-p.before, 0):]
	}
}

func (p *linePrinter) selected(number int, line []byte) {
	first := number - len(p.recent)
	if p.printed && (p.latest == 0 || first > p.latest+1) && p.has("context", "before-context", "after-context") {
		p.print("--\n")
	}
	for i, earlier := range p.recent {
		p.line(first+i, "-", earlier)
	}
	p.line(number, ":", line)
	p.recent, p.owed, p.printed = nil, p.after, true
}

func (p *linePrinter) line(number int, mark string, line []byte) {
	p.latest = number
	parts := [][]byte{line}
	if p.onlyMatches {
		parts = p.parts(line)
	}
	for _, part := range parts {
		if p.labelled {
			p.print(p.name + mark)
		}
		if p.numbered {
			p.print(strconv.Itoa(number) + mark)
		}
		p.write(part)
		p.print("\n")
	}
}
