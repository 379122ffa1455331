package coreutils

import (
	"strconv"
	"strings"
)

func isDigit(b byte) bool  { return '0' <= b && b <= '9' }
func isUpper(b byte) bool  { return 'A' <= b && b <= 'Z' }
func isLower(b byte) bool  { return 'a' <= b && b <= 'z' }
func isLetter(b byte) bool { return isUpper(b) || isLower(b) }
func isBlank(b byte) bool  { return b == ' ' || b == '\t' }
func isSpace(b byte) bool  { return b == ' ' || '\t' <= b && b <= '\r' }

// span returns how many bytes at the start of text pass a test.
func span[Text string | []byte](text Text, test func(byte) bool) int {
	n := 0
	for n < len(text) && test(text[n]) {
		n++
	}
	return n
}

func upperASCII(text []byte) []byte {
	upper := make([]byte, len(text))
	for i, b := range text {
		upper[i] = b
		if isLower(b) {
			upper[i] -= 'a' - 'A'
		}
	}
	return upper
}

// cutOctalEscape takes one byte from text, which may be written like \n, \\ or \033.
func cutOctalEscape(text *string) byte {
	s := *text
	if s[0] != '\\' || len(s) == 1 {
		*text = s[1:]
		return s[0]
	}
	for end := min(4, len(s)); end > 1; end-- {
		if code, err := strconv.ParseUint(s[1:end], 8, 8); err == nil {
			*text = s[end:]
			return byte(code)
		}
	}
	*text = s[2:]
	if i := strings.IndexByte("abfnrtv", s[1]); i >= 0 {
		return "\a\b\f\n\r\t\v"[i]
	}
	return s[1]
}
