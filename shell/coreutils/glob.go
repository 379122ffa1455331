package coreutils

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"devctl/shell/posixre"
)

// compileGlob reads a pattern as fnmatch does with no flags: a star matches slashes and leading dots too.
func compileGlob(glob string, ignoreCase bool) (*posixre.Regexp, error) {
	var expression strings.Builder
	for glob != "" {
		_, size := utf8.DecodeRuneInString(glob)
		part := regexp.QuoteMeta(glob[:size])
		switch glob[0] {
		case '*':
			part = ".*"
		case '?':
			part = "."
		case '\\':
			_, next := utf8.DecodeRuneInString(glob[1:])
			part, size = regexp.QuoteMeta(glob[1:1+next]), 1+next
		case '[':
			class := glob
			if rest, negated := strings.CutPrefix(glob, "[!"); negated {
				class = "[^" + rest
			}
			if length := bracketLength(class); length > 0 {
				part, size = class[:length], length
			}
		}
		expression.WriteString(part)
		glob = glob[size:]
	}
	return compilePattern("^"+expression.String()+"$", true, ignoreCase)
}
