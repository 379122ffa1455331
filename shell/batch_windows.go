package shell

import (
	"errors"
	"strings"
)

const percentVariable = "DEVCTL_PERCENT"

// batchCommandLine returns a line from which cmd.exe, and then the program
// that the batch file passes %* to, get back exactly these arguments.
func batchCommandLine(path string, args []string) (string, error) {
	var line batchLine
	line.quoted(path)
	for _, arg := range args {
		if strings.ContainsAny(arg, "\r\n") {
			return "", errors.New("an argument to a .cmd or .bat file cannot hold a line break")
		}
		plain := arg != "" && !strings.ContainsFunc(arg, func(r rune) bool {
			return r < 0x80 && !isNameByte(byte(r)) && !strings.ContainsRune(`#$*+-./:?@\`, r)
		})
		line.write(" ")
		if plain {
			line.write(arg)
		} else {
			line.quoted(arg)
		}
	}
	return `cmd.exe /e:on /v:off /d /s /c "` + line.text.String() + `"`, nil
}

// A batchLine has two readers. Programs agree only on \" for a literal quote,
// but cmd.exe takes that for the start or end of quotes, so after each one the
// two differ on what is quoted. Blanks must then be quoted for the program, and
// all else for cmd.exe, which would act on & or |.
type batchLine struct {
	text                     strings.Builder
	programQuotes, cmdQuotes bool
	backslashes              int // that the text ends in
}

func (l *batchLine) quoted(arg string) {
	if arg == "" || !l.cmdQuotes {
		l.toggle()
	}
	for _, b := range []byte(arg) {
		if b == '"' {
			l.write(strings.Repeat(`\`, l.backslashes) + `\"`)
			l.cmdQuotes = !l.cmdQuotes
			continue
		}
		if blank := b == ' ' || b == '\t'; blank && !l.programQuotes || !blank && !l.cmdQuotes {
			l.toggle()
		}
		if b == '%' { // which quotes don't protect, but a variable's value is not expanded again
			l.write("%" + percentVariable)
		}
		l.write(string([]byte{b}))
	}
	if l.programQuotes {
		l.toggle()
	}
}

// toggle writes a quote that both readers act on.
func (l *batchLine) toggle() {
	l.write(strings.Repeat(`\`, l.backslashes) + `"`)
	l.programQuotes, l.cmdQuotes = !l.programQuotes, !l.cmdQuotes
}

func (l *batchLine) write(text string) {
	l.text.WriteString(text)
	if text == `\` {
		l.backslashes++
	} else {
		l.backslashes = 0
	}
}
