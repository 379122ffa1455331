package coreutils

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"devctl/shell/posixre"
)

// A sedCommand is one command of a script. A block is its "{", then what it holds.
type sedCommand struct {
	from, to *sedAddress // nil if not given
	negated  bool
	name     byte

	text       string // of a, i and c; a label; a file's name
	number     int    // the status of q and Q
	jump       int    // the command after a block, or at a label
	substitute *substitution
	mapping    map[rune]rune // of y
}

type sedAddress struct {
	kind       byte // 'n' for a line, '$', '/' for a pattern, '~' for steps or '+' for a count
	line, step int
	pattern    *posixre.Regexp // nil is the one that was used last
}

type sedParser struct {
	rest     string
	extended bool
	commands []sedCommand
	blocks   []int // the commands that opened them
}

// parseSed reads a script, with its labels and blocks resolved.
func parseSed(script string, extended bool) ([]sedCommand, error) {
	p := sedParser{rest: script, extended: extended}
	for p.skip(" \t\r\n;"); p.rest != ""; p.skip(" \t\r\n;") {
		line, _, _ := strings.Cut(p.rest, "\n")
		if err := p.command(); err != nil {
			return nil, fmt.Errorf("cannot read the command '%s': %w", line, err)
		}
	}
	if len(p.blocks) > 0 {
		return nil, errors.New("a { is not closed")
	}
	labels := map[string]int{"": len(p.commands)}
	for i, c := range p.commands {
		if c.name == ':' {
			labels[c.text] = i
		}
	}
	for i, c := range p.commands {
		if c.name != 'b' && c.name != 't' && c.name != 'T' {
			continue
		}
		target, ok := labels[c.text]
		if !ok {
			return nil, fmt.Errorf("there is no label '%s'", c.text)
		}
		p.commands[i].jump = target
	}
	return p.commands, nil
}

func (p *sedParser) skip(chars string) { p.rest = strings.TrimLeft(p.rest, chars) }

func (p *sedParser) take(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

// until takes the text before any of some characters, less its leading blanks.
func (p *sedParser) until(chars string) string {
	p.skip(" \t")
	end := strings.IndexAny(p.rest, chars)
	if end < 0 {
		end = len(p.rest)
	}
	text := p.rest[:end]
	p.rest = p.rest[end:]
	return text
}

func (p *sedParser) integer() (n int, ok bool) {
	before := p.rest
	p.skip("0123456789")
	digits := before[:len(before)-len(p.rest)]
	n, _ = strconv.Atoi(digits) // too large is the largest
	return n, digits != ""
}

func (p *sedParser) command() error {
	var c sedCommand
	if err := p.addresses(&c); err != nil {
		return err
	}
	if p.rest == "" {
		return errors.New("an address has no command")
	}
	c.name, p.rest = p.rest[0], p.rest[1:]
	if c.from != nil && strings.IndexByte("#:}", c.name) >= 0 {
		return fmt.Errorf("%c takes no address", c.name)
	}
	if err := p.arguments(&c); err != nil {
		return err
	}
	p.commands = append(p.commands, c)
	p.skip(" \t\r")
	if strings.IndexByte("{:btT", c.name) < 0 && p.rest != "" && strings.IndexAny(p.rest, ";\n}#") != 0 {
		return fmt.Errorf("there is more text after %c", c.name)
	}
	return nil
}

func (p *sedParser) addresses(c *sedCommand) (err error) {
	if c.from, err = p.address(); err != nil {
		return err
	}
	p.skip(" \t")
	if c.from != nil && p.take(",") {
		p.skip(" \t")
		if c.to, err = p.address(); err != nil {
			return err
		} else if c.to == nil {
			return errors.New("a comma has no address after it")
		}
	}
	switch {
	case c.from == nil:
	case c.from.kind == '+':
		return errors.New("+N can only end a range")
	case c.from.kind == 'n' && c.from.line == 0 && (c.to == nil || c.to.kind != '/'):
		return errors.New("line 0 can only start a range that ends at a pattern")
	}
	p.skip(" \t")
	c.negated = p.take("!")
	p.skip(" \t")
	return nil
}

func (p *sedParser) address() (*sedAddress, error) {
	if line, ok := p.integer(); ok {
		if p.take("~") {
			if step, _ := p.integer(); step > 0 {
				return &sedAddress{kind: '~', line: line, step: step}, nil
			}
		}
		return &sedAddress{kind: 'n', line: line}, nil
	}
	switch {
	case p.take("$"):
		return &sedAddress{kind: '$'}, nil
	case p.take("+"):
		count, _ := p.integer()
		return &sedAddress{kind: '+', line: count}, nil
	case strings.HasPrefix(p.rest, "/") || p.take(`\`):
		text, err := p.delimited(p.delimiter(), true)
		if err != nil {
			return nil, err
		}
		pattern, err := p.compile(text, p.take("I"))
		return &sedAddress{kind: '/', pattern: pattern}, err
	}
	return nil, nil
}

func (p *sedParser) arguments(c *sedCommand) (err error) {
	switch c.name {
	case '=', 'd', 'D', 'g', 'G', 'h', 'H', 'n', 'N', 'p', 'P', 'x', 'z':
	case '#':
		p.until("\n")
	case '{':
		p.blocks = append(p.blocks, len(p.commands))
	case '}':
		last := len(p.blocks) - 1
		if last < 0 {
			return errors.New("a } closes nothing")
		}
		p.commands[p.blocks[last]].jump, p.blocks = len(p.commands), p.blocks[:last]
	case ':', 'b', 't', 'T':
		if c.text = p.until(" \t\r\n;}"); c.text == "" && c.name == ':' {
			return errors.New("a label has no name")
		}
	case 'q', 'Q':
		if c.to != nil {
			return errors.New("it takes one address at most")
		}
		p.skip(" \t")
		c.number, _ = p.integer()
	case 'r':
		if c.text = p.until("\n"); c.text == "" {
			return errors.New("r needs a file")
		}
	case 'a', 'i', 'c':
		c.text, err = p.text()
	case 's':
		c.substitute, err = p.substitution()
	case 'y':
		c.mapping, err = p.mapping()
	default:
		return errors.New("devctl's portable version has the commands = a b c d D g G h H i n N p P q Q r s t T x y z")
	}
	return err
}

// text reads the lines of a, i or c, which may start on the command's own.
func (p *sedParser) text() (string, error) {
	p.skip(" \t")
	if p.rest == "" {
		return "", errors.New("it needs a text")
	}
	if p.take(`\`) {
		if p.rest == "" {
			return "", nil // the idiom that only ends the last line
		}
		p.take("\n")
	}
	var text []byte
	for p.rest != "" && p.rest[0] != '\n' {
		if char, ok := cutEscape(&p.rest); ok {
			text = append(text, char)
			continue
		}
		p.take(`\`)
		if p.rest != "" {
			text, p.rest = append(text, p.rest[0]), p.rest[1:]
		}
	}
	return string(text) + "\n", nil
}

// cutEscape takes an escape that stands for one byte, such as \t or \x1b, from the start of text.
func cutEscape(text *string) (byte, bool) {
	s := *text
	if len(s) < 2 || s[0] != '\\' {
		return 0, false
	}
	if i := strings.IndexByte("afnrtv", s[1]); i >= 0 {
		*text = s[2:]
		return "\a\f\n\r\t\v"[i], true
	}
	base, width := 0, 3
	switch s[1] {
	case 'x':
		base, width = 16, 2
	case 'o':
		base = 8
	case 'd':
		base = 10
	}
	for end := min(2+width, len(s)); base != 0 && end > 2; end-- {
		if code, err := strconv.ParseUint(s[2:end], base, 8); err == nil {
			*text = s[end:]
			return byte(code), true
		}
	}
	return 0, false
}

func (p *sedParser) delimiter() string {
	delimiter := p.rest[:min(1, len(p.rest))]
	p.rest = p.rest[len(delimiter):]
	return delimiter
}

// delimited takes the text up to the next bare delimiter, and unescapes the others.
func (p *sedParser) delimited(delimiter string, isPattern bool) (string, error) {
	var text strings.Builder
	for p.rest != "" && p.rest[0] != '\n' {
		size := 1
		switch {
		case p.take(delimiter):
			return text.String(), nil
		case strings.HasPrefix(p.rest, `\`+delimiter) && (isPattern || delimiter != "&"):
			p.rest = p.rest[1:]
		case p.rest[0] == '\\':
			size = min(2, len(p.rest))
		case p.rest[0] == '[' && isPattern:
			size = max(bracketLength(p.rest), 1)
		}
		text.WriteString(p.rest[:size])
		p.rest = p.rest[size:]
	}
	return "", fmt.Errorf("a closing %s is missing", cmp.Or(delimiter, "/"))
}

// compile returns nil for the empty pattern.
func (p *sedParser) compile(pattern string, ignoreCase bool) (*posixre.Regexp, error) {
	if pattern == "" {
		return nil, nil
	}
	var plain []byte
	for pattern != "" {
		if char, ok := cutEscape(&pattern); ok {
			plain = append(plain, char)
			continue
		}
		size := 1
		if pattern[0] == '\\' {
			size = min(2, len(pattern))
		}
		plain, pattern = append(plain, pattern[:size]...), pattern[size:]
	}
	return compilePattern(string(plain), p.extended, ignoreCase)
}

func (p *sedParser) mapping() (map[rune]rune, error) {
	var sides [2][]rune
	delimiter := p.delimiter()
	for i := range sides {
		text, err := p.delimited(delimiter, false)
		if err != nil {
			return nil, err
		}
		for text != "" {
			if char, ok := cutEscape(&text); ok {
				sides[i] = append(sides[i], rune(char))
				continue
			}
			if strings.HasPrefix(text, `\\`) {
				text = text[1:]
			}
			char, size := utf8.DecodeRuneInString(text)
			sides[i], text = append(sides[i], char), text[size:]
		}
	}
	if len(sides[0]) != len(sides[1]) {
		return nil, errors.New("its two lists differ in length")
	}
	mapping := map[rune]rune{}
	for i, char := range sides[0] {
		if _, listed := mapping[char]; !listed {
			mapping[char] = sides[1][i]
		}
	}
	return mapping, nil
}
