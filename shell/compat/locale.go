package compat

import (
	"runtime"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The library always counts UTF-8 characters, and spoils bytes that are not UTF-8.

// rawByte plus a byte stands for that byte where it is no character.
const rawByte = 0xdc00

// CountsBytes reports whether the script's locale is one in which a character is a byte.
func (in *Interpreter) CountsBytes() bool {
	for _, name := range [...]string{"LC_ALL", "LC_CTYPE", "LANG"} {
		if locale := in.Get(name); locale != "" {
			return !strings.Contains(strings.ToLower(locale), "utf")
		}
	}
	return runtime.GOOS != "windows"
}

// chars returns the characters of text in the script's locale.
func (in *Interpreter) chars(text string) []rune {
	chars := make([]rune, 0, len(text))
	bytewise := strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) && in.CountsBytes()
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r >= utf8.RuneSelf && (bytewise || size == 1) {
			r, size = rawByte+rune(text[0]), 1
		}
		chars, text = append(chars, r), text[size:]
	}
	return chars
}

func isRaw(r rune) bool { return rawByte <= r && r <= rawByte+0xff }

func fromChars(chars []rune) string {
	text := make([]byte, 0, len(chars))
	for _, r := range chars {
		if isRaw(r) {
			text = append(text, byte(r-rawByte))
		} else {
			text = utf8.AppendRune(text, r)
		}
	}
	return string(text)
}

// changeCase converts the first or all of the characters, if they match only, or if only is nil.
func (in *Interpreter) changeCase(text string, toUpper, all bool, only *pattern) string {
	chars := in.chars(text)
	for i, r := range chars {
		switch {
		case i > 0 && !all, only != nil && !only.matches(fromChars(chars[i:i+1])):
		case toUpper:
			chars[i] = unicode.ToUpper(r)
		default:
			chars[i] = unicode.ToLower(r)
		}
	}
	return fromChars(chars)
}
