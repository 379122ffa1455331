package shell

import (
	"errors"
	"strings"
)

// batchCommandLine returns a line from which cmd.exe, and then the program
// that the batch file passes %* to, get back exactly these arguments.
func batchCommandLine(path string, args []string) (string, error) {
	words := []string{batchQuote(path)}
	for _, arg := range args {
		if strings.ContainsAny(arg, "\r\n") {
			return "", errors.New("an argument to a .cmd or .bat file cannot hold a line break")
		}
		plain := arg != "" && !strings.ContainsFunc(arg, func(r rune) bool {
			return r < 0x80 && !isNameByte(byte(r)) && !strings.ContainsRune(`#$*+-./:?@\`, r)
		})
		if !plain {
			arg = batchQuote(arg)
		}
		words = append(words, arg)
	}
	return `cmd.exe /e:on /v:off /d /s /c "` + strings.Join(words, " ") + `"`, nil
}

const percentVariable = "DEVCTL_PERCENT"

func batchQuote(arg string) string {
	quoted := []byte{'"'}
	backslashes := 0
	for _, b := range []byte(arg) {
		switch b {
		case '"': // doubled, since cmd.exe would take \" for the end of the quotes
			quoted = append(quoted, strings.Repeat(`\`, backslashes)+`"`...)
		case '%': // which quotes don't protect, but a variable's value is not expanded again
			quoted = append(quoted, "%"+percentVariable...)
		}
		if quoted = append(quoted, b); b == '\\' {
			backslashes++
		} else {
			backslashes = 0
		}
	}
	return string(quoted) + strings.Repeat(`\`, backslashes) + `"`
}
