package compat

import (
	"fmt"
	"strings"
)

// Flags are the options given to a builtin, by letter.
type Flags map[byte]string

// Has reports whether any of these letters was given.
func (f Flags) Has(letters string) bool {
	for _, letter := range []byte(letters) {
		if _, given := f[letter]; given {
			return true
		}
	}
	return false
}

// ParseFlags splits a builtin's arguments. In known, a colon follows each letter that takes a value.
func ParseFlags(args []string, known string) (flags Flags, rest []string, err error) {
	flags = Flags{}
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && args[0] != "--" {
		letters := args[0][1:]
		for args = args[1:]; letters != ""; {
			letter := letters[0]
			at := strings.IndexByte(known, letter)
			letters = letters[1:]
			switch {
			case at < 0 || letter == ':':
				return nil, nil, fmt.Errorf("unknown option -%c", letter)
			case !strings.HasPrefix(known[at+1:], ":"):
				flags[letter] = ""
			case letters != "":
				flags[letter], letters = letters, ""
			case len(args) == 0:
				return nil, nil, fmt.Errorf("-%c needs a value", letter)
			default:
				flags[letter], args = args[0], args[1:]
			}
		}
	}
	return flags, WithoutDashes(args), nil
}

// WithoutDashes drops a leading "--".
func WithoutDashes(args []string) []string {
	if len(args) > 0 && args[0] == "--" {
		return args[1:]
	}
	return args
}
