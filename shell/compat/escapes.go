package compat

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// The library has one set of backslash escapes. bash has four, which differ in
// how they read octal, \c and quotes.

type escapes int

const (
	ansiEscapes     escapes = iota // $'...'
	formatEscapes                  // printf's format
	argumentEscapes                // printf's %b
	echoEscapes
)

// unescape replaces the escapes in text. It reports whether a \c has ended all output.
func unescape(text string, style escapes) (string, bool) {
	var out []byte
	for {
		before, after, _ := strings.Cut(text, `\`)
		if after == "" {
			return string(out) + text, false
		}
		out = append(out, before...)
		if after[0] == 'c' && style >= argumentEscapes {
			return string(out), true
		}
		var length int
		out, length = appendEscape(out, after, style)
		text = after[length:]
	}
}

// appendEscape reads what follows a backslash, and returns how much of it that took.
func appendEscape(out []byte, text string, style escapes) ([]byte, int) {
	digits := func(from, most, base int) (n uint64, end int) {
		for end = from; end < min(len(text), from+most); end++ {
			digit, err := strconv.ParseUint(text[end:end+1], base, 8)
			if err != nil {
				break
			}
			n = n*uint64(base) + digit
		}
		return n, end
	}
	switch b := text[0]; {
	case strings.IndexByte(`abeEfnrtv\`, b) >= 0:
		return append(out, "\a\b\x1b\x1b\f\n\r\t\v\\"[strings.IndexByte(`abeEfnrtv\`, b)]), 1
	case strings.IndexByte(`'"?`, b) >= 0 && style <= formatEscapes:
		return append(out, b), 1
	case b == '0' && style >= argumentEscapes:
		n, end := digits(1, 3, 8)
		return append(out, byte(n)), end
	case '0' <= b && b <= '7' && style != echoEscapes:
		n, end := digits(0, 3, 8)
		return append(out, byte(n)), end
	case b == 'x':
		if n, end := digits(1, 2, 16); end > 1 {
			return append(out, byte(n)), end
		}
	case b == 'u', b == 'U':
		if n, end := digits(1, map[byte]int{'u': 4, 'U': 8}[b], 16); end > 1 {
			return utf8.AppendRune(out, rune(n)), end
		}
	case b == 'c' && style == ansiEscapes && len(text) > 1:
		if text[1] == '?' {
			return append(out, 0x7f), 2
		} else if strings.HasPrefix(text[1:], `\\`) {
			return append(out, '\\'&0x1f), 3
		}
		return append(out, text[1]&0x1f), 2
	}
	return append(out, '\\'), 0
}

// Echo returns what echo prints. With escapes, -e is the default.
func Echo(args []string, escapes bool) string {
	end := "\n"
	for ; len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], "neE") == ""; args = args[1:] {
		for _, flag := range args[0][1:] {
			if flag == 'n' {
				end = ""
			} else {
				escapes = flag == 'e'
			}
		}
	}
	text := strings.Join(args, " ")
	if escapes {
		var ended bool
		if text, ended = unescape(text, echoEscapes); ended {
			return text
		}
	}
	return text + end
}
