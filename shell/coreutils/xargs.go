package coreutils

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"sync"
)

// The statuses of xargs.
const (
	xargsSomeFailed = 123
	xargsGaveUp     = 124 // a command exited 255
	xargsKilled     = 125
)

// A launcher runs the commands of xargs.
type launcher struct {
	*invocation
	line              commandLine
	placeholder       string // of -I
	maxArgs, maxLines int
	lines             int // that have added to line
	launched          bool

	slots   chan struct{} // one for each running command
	running sync.WaitGroup
	mu      sync.Mutex
	worst   int // of the statuses of xargs
}

func xargs(inv *invocation) {
	l := &launcher{invocation: inv, line: commandLine{fixed: inv.operands}, maxArgs: math.MaxInt, maxLines: math.MaxInt}
	if len(inv.operands) == 0 {
		l.line.fixed = []string{"echo"}
	}
	l.configure()
	end, literal := inv.xargsDelimiter()
	if inv.status != 0 {
		return
	}
	source := "-"
	if inv.has("arg-file") {
		source = inv.last("arg-file").value
	}
	inv.read(source, func(in *input) error {
		lines := newRecords(in, end)
		for !l.givenUp() && lines.Scan() {
			if err := l.take(lines.Bytes(), literal); err != nil {
				return err
			}
		}
		return lines.Err()
	})
	if len(l.line.added) > 0 || !l.launched && inv.status == 0 && l.placeholder == "" && !inv.has("no-run-if-empty") {
		l.launch(l.line.take())
	}
	l.running.Wait()
	inv.status = max(inv.status, l.worst)
}

func (l *launcher) configure() {
	// The last of -I, -L and -n counts, except that -n1 leaves -I as it is.
	mode := l.last("I", "i", "max-lines", "max-args")
	if mode.name == "max-args" && mode.value == "1" && l.has("I", "i") {
		mode = l.last("I", "i")
	}
	switch mode.name {
	case "I", "i":
		l.placeholder = cmp.Or(mode.value, "{}")
		if mode.name == "I" && mode.value == "" {
			l.fail("-I needs the text to replace, such as {}")
		}
	case "max-lines":
		l.maxLines = l.number(mode.name, 0)
	case "max-args":
		l.maxArgs = l.number(mode.name, 0)
	}
	if l.status == 0 && (l.maxArgs == 0 || l.maxLines == 0) {
		l.fail("--%s must be 1 or more", mode.name)
	}
	const most = 1024
	parallel := l.number("max-procs", 1)
	if parallel <= 0 || parallel > most {
		parallel = most
	}
	l.slots = make(chan struct{}, parallel)
}

// xargsDelimiter returns what ends a line, and whether each line is one argument as it stands.
func (inv *invocation) xargsDelimiter() (end byte, literal bool) {
	switch given := inv.last("null", "delimiter"); given.name {
	case "null":
		return 0, true
	case "delimiter":
		rest := given.value
		if rest != "" {
			end = cutOctalEscape(&rest)
		}
		if given.value == "" || rest != "" {
			inv.fail("the delimiter must be one character, not '%s'", given.value)
		}
		return end, true
	}
	return '\n', false
}

func (l *launcher) take(line []byte, literal bool) (err error) {
	args := []string{string(line)}
	if !literal {
		if runtime.GOOS == "windows" { // where programs end their lines so
			line = bytes.TrimSuffix(line, []byte("\r"))
		}
		if args, err = splitArguments(line, l.placeholder == ""); err != nil {
			return err
		}
	}
	for _, arg := range args {
		if l.placeholder != "" {
			l.launch(append(l.line.fixed[:1:1], replaceIn(l.line.fixed[1:], l.placeholder, arg)...))
			continue
		}
		if !l.line.fits(arg) {
			l.launch(l.line.take())
		}
		l.line.add(arg)
		if len(l.line.added) == l.maxArgs {
			l.launch(l.line.take())
		}
	}
	// A line that ends in a blank goes on in the next.
	if len(args) > 0 && (literal || !isBlank(line[len(line)-1])) {
		l.lines++
	}
	if l.lines == l.maxLines {
		l.lines = 0
		l.launch(l.line.take())
	}
	return nil
}

// splitArguments removes a line's quotes and backslashes.
func splitArguments(line []byte, atBlanks bool) (args []string, err error) {
	if bytes.IndexByte(line, 0) >= 0 {
		return nil, errors.New("it has a NUL; use -0")
	}
	var arg []byte // nil between arguments
	for i := 0; i < len(line); i++ {
		switch char := line[i]; {
		case arg == nil && isSpace(char):
		case atBlanks && isBlank(char):
			args, arg = append(args, string(arg)), nil
		case char == '\'' || char == '"':
			quoted, _, closed := bytes.Cut(line[i+1:], []byte{char})
			if !closed {
				return args, fmt.Errorf(`a %c is not closed; use -0 or -d '\n' to take quotes as they are`, char)
			}
			if arg == nil {
				arg = []byte{}
			}
			arg, i = append(arg, quoted...), i+len(quoted)+1
		case char == '\\' && i+1 == len(line):
			return args, errors.New(`a line ends in a backslash; use -0 or -d '\n' to take it as it is`)
		case char == '\\':
			i++
			arg = append(arg, line[i])
		default:
			arg = append(arg, char)
		}
	}
	if arg != nil {
		args = append(args, string(arg))
	}
	return args, nil
}

func (l *launcher) givenUp() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.worst > xargsSomeFailed || l.stopped()
}

func (l *launcher) launch(args []string) {
	l.launched = true
	l.slots <- struct{}{}
	if l.givenUp() {
		<-l.slots
		return
	}
	if l.has("verbose") {
		fmt.Fprintln(l.Stderr, strings.Join(args, " "))
	}
	l.running.Go(func() {
		defer func() { <-l.slots }()
		status := l.Exec(l.ctx, Command{Args: args, Dir: l.Dir, Env: l.Env, NoInput: !l.has("arg-file")})
		switch status {
		case 0, statusCannotRun, statusNotFound:
		case 255:
			fmt.Fprintf(l.Stderr, "xargs: %s exited 255, so no more commands are run\n", args[0])
			status = xargsGaveUp
		case statusBrokenPipe, statusCancelled:
			status = xargsKilled
		default:
			status = xargsSomeFailed
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.worst = max(l.worst, status)
	})
}
