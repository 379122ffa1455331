package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"time"

	"golang.org/x/term"

	"devctl/containers"
	"devctl/internal/stack"
	"devctl/internal/ui/display"
	"devctl/services/keeper"
)

const (
	// detachKey matches Ctrl-], as in telnet: plain, and as a terminal spells it
	// once a program has asked for kitty's or xterm's richer keys.
	detachKey = `\x1d|\x1b\[93;5(?::1)?u|\x1b\[27;5;93~`

	// plainModes undoes what a service may have asked of the terminal: colours,
	// a hidden cursor, the other screen, mouse and focus reports, bracketed
	// paste, and other spellings of keys.
	plainModes = "\x1b[m\x1b[?25h\x1b[?1047l\x1b[?1000;1002;1003;1004;1006l\x1b[?2004l\x1b[?1l\x1b>\x1b[=0u\x1b[>4m"

	// resizePoll is how often the terminal is measured: Windows has no SIGWINCH.
	resizePoll = 100 * time.Millisecond
)

func attachCommand() *command {
	return &command{
		name: "attach", group: groupInspect, operands: "SERVICE",
		summary:  "Type into a service that has tty = true",
		details:  "Ctrl-] detaches, and leaves it running. Every other key, Ctrl-C included, goes to the service.",
		examples: []string{"devctl attach api  # to answer its debugger's prompt"},
		minNames: 1, maxNames: 1, completes: services,
		action: onStack(attach),
	}
}

func attach(c *call, s *stack.Stack) error {
	attachment, err := s.Attach(c.ctx, c.names[0])
	if err != nil {
		return err
	}
	defer attachment.Close()
	terminal := rawTerminal()
	if terminal == nil {
		return stack.Usagef("attach needs a terminal; `devctl logs -f %s` doesn't", c.names[0])
	}
	defer terminal.Restore()
	fmt.Fprintf(os.Stderr, "attached to %s; Ctrl-] detaches\r\n", c.names[0])
	live := display.For(os.Stdout).Live
	ended := relay(c.ctx, attachment, terminal)
	if live {
		fmt.Print(plainModes)
	}
	if ended {
		fmt.Fprintf(os.Stderr, "\r\n%s has ended\r\n", c.names[0])
	} else {
		fmt.Fprintf(os.Stderr, "\r\ndetached; %s is still running\r\n", c.names[0])
	}
	return context.Cause(c.ctx)
}

// relay connects the user's terminal to the service's until the user detaches, ctx
// ends or the service ends. It reports whether the service ended, and prints nothing
// after it returns.
func relay(ctx context.Context, attachment *keeper.Attachment, terminal *stack.Terminal) (ended bool) {
	silent, detached := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(silent)
		_, _ = io.Copy(os.Stdout, attachment) // however it ends, there is no more
	}()
	defer func() {
		attachment.Close()
		<-silent
	}()
	// The size goes before any key. Sending fails only once the service has ended.
	_ = attachment.Resize(terminal.Rows, terminal.Cols)
	go func() {
		defer close(detached)
		forwardKeys(attachment)
	}()
	for {
		select {
		case size := <-terminal.Resized:
			_ = attachment.Resize(size.Rows, size.Cols)
		case <-silent:
			return true
		case <-detached:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

func forwardKeys(to io.Writer) {
	buffer, detach := make([]byte, 4096), regexp.MustCompile(detachKey)
	for {
		n, err := os.Stdin.Read(buffer)
		at := detach.FindIndex(buffer[:n])
		if at != nil {
			n = at[0]
		}
		_, _ = to.Write(buffer[:n]) // the reading side notices a service that has ended
		if at != nil || err != nil {
			return
		}
	}
}

// rawTerminal takes over the terminal, or returns nil if stdin and stdout aren't one.
func rawTerminal() *stack.Terminal {
	stdin := int(os.Stdin.Fd())
	if !term.IsTerminal(int(os.Stdout.Fd())) {
		return nil
	}
	before, err := term.MakeRaw(stdin)
	if err != nil {
		return nil
	}
	measure := func() containers.Size {
		columns, rows := display.Size(os.Stdout)
		return containers.Size{Rows: rows, Cols: columns}
	}
	first, resized, restored := measure(), make(chan containers.Size), make(chan struct{})
	go func() {
		for last, ticks := first, time.Tick(resizePoll); ; {
			var changed chan containers.Size
			size := measure()
			if size != last {
				changed = resized
			}
			select {
			case changed <- size:
				last = size
			case <-ticks:
			case <-restored:
				return
			}
		}
	}()
	return &stack.Terminal{Size: first, Resized: resized, Restore: func() {
		close(restored)
		_ = term.Restore(stdin, before) // it fails only if the terminal has gone
	}}
}
