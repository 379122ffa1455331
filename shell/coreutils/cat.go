package coreutils

import (
	"bytes"
	"fmt"
	"io"
)

func cat(inv *invocation) {
	numbered := &lineNumberer{to: inv.out}
	for _, name := range inv.inputs() {
		inv.read(name, func(in *input) error {
			if in.isOutput() {
				return errIsOutput
			}
			if inv.has("number") {
				_, err := io.Copy(numbered, in)
				return err
			}
			return inv.copyOut(in)
		})
	}
}

// lineNumberer puts a number before each line that passes through it.
type lineNumberer struct {
	to      io.Writer
	count   int
	midLine bool
}

func (l *lineNumberer) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if !l.midLine {
			l.count++
			fmt.Fprintf(l.to, "%6d\t", l.count)
		}
		if _, err := l.to.Write(line); err != nil {
			return 0, err
		}
		l.midLine = line[len(line)-1] != '\n'
	}
	return len(p), nil
}
