package coreutils

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"devctl/shell/posixre"
)

// matcher is all of grep's patterns as one.
type matcher struct {
	text  *posixre.Regexp
	words *posixre.Regexp // under -w: text, between characters that no word has
}

// patterns are the lines of each -e and -f.
func (inv *invocation) patterns() []string {
	var patterns []string
	for _, text := range inv.values("regexp") {
		patterns = append(patterns, strings.Split(text, "\n")...)
	}
	for _, name := range inv.values("file") {
		inv.read(name, func(in *input) error {
			text, err := io.ReadAll(in)
			for line := range strings.Lines(string(text)) {
				patterns = append(patterns, strings.TrimSuffix(line, "\n"))
			}
			return err
		})
	}
	return patterns
}

func newMatcher(patterns []string, given options) (*matcher, error) {
	dialects := []string{"basic-regexp", "extended-regexp", "fixed-strings"}
	dialect := given.last(dialects...).name
	if slices.ContainsFunc(dialects, func(other string) bool { return other != dialect && given.has(other) }) {
		return nil, errors.New("give only one of -E, -F and -G")
	}
	var alternatives []string
	for _, pattern := range patterns {
		expression, err := regexp.QuoteMeta(pattern), error(nil)
		if dialect != "fixed-strings" {
			expression, err = translate(pattern, dialect == "extended-regexp")
		}
		if err == nil {
			_, err = posixre.Compile(expression)
		}
		if err != nil {
			return nil, fmt.Errorf("invalid pattern '%s': %w", pattern, err)
		}
		alternatives = append(alternatives, expression)
	}
	if alternatives == nil {
		alternatives = []string{`\n`} // which no line holds
	}
	expression := "(?:" + strings.Join(alternatives, "|") + ")"
	if given.has("ignore-case") {
		expression = "(?i:" + expression + ")"
	}
	if given.has("line-regexp") {
		expression = "^" + expression + "$"
	}
	var m matcher
	var err error
	if m.text, err = posixre.Compile(expression); err != nil {
		return nil, errors.New("the patterns are too large")
	}
	if given.has("word-regexp") {
		m.words, err = posixre.Compile("(?:^|[^" + wordClass + "])" + expression + "(?:[^" + wordClass + "]|$)")
	}
	return &m, err
}

func (m *matcher) matches(line []byte) bool {
	return m.text.Matches(line) && (m.words == nil || m.words.Matches(line))
}

// parts are the matches that -o prints.
func (m *matcher) parts(line []byte) [][]byte {
	var parts [][]byte
	for _, span := range m.text.FindAll(line, -1) {
		before, _ := utf8.DecodeLastRune(line[:span[0]])
		after, _ := utf8.DecodeRune(line[span[1]:])
		if span[0] < span[1] && (m.words == nil || !posixre.IsWordChar(before) && !posixre.IsWordChar(after)) {
			parts = append(parts, line[span[0]:span[1]])
		}
	}
	return parts
}
