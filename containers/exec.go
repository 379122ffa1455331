package containers

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"devctl/containers/internal/api"
)

// ExecOptions is a command to run in a container. Any stream may be nil.
type ExecOptions struct {
	Argv, Env      []string
	Stdin          io.Reader // a Read may still be pending when Exec returns
	Stdout, Stderr io.Writer // on a terminal, all output goes to Stdout
	TTY            bool
	Rows, Cols     int
	// Resized, which may be nil, gives the terminal's later sizes.
	Resized <-chan Size
}

// Size is a terminal's size.
type Size struct{ Rows, Cols int }

// Exec runs a command in the container, and returns its exit status. Ending ctx
// ends the command and all that it started, with TERM and then KILL.
func (c *Container) Exec(ctx context.Context, o ExecOptions) (status int, err error) {
	if len(o.Argv) == 0 {
		return -1, errors.New("there is no command to run in the container")
	}
	if status, err = c.exec(ctx, o, execVariable+"="+rand.Text()); err != nil {
		return -1, cmp.Or(ctx.Err(), fmt.Errorf("cannot run %s in the container: %w", o.Argv[0], err))
	}
	return status, nil
}

// exec adds the marker to the command's environment. With "" for that, ending ctx only abandons it.
func (c *Container) exec(ctx context.Context, o ExecOptions, marker string) (int, error) {
	if marker != "" {
		o.Env = append(slices.Clip(o.Env), marker)
	}
	if err := cmp.Or(checkEnv(o.Env), checkText(o.Argv)); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	client := c.engine.client
	created, err := api.Fetch[struct{ ID string }](ctx, client, api.PostJSON(c.path("/exec"), struct {
		Cmd, Env                                     []string
		AttachStdin, AttachStdout, AttachStderr, Tty bool
		DetachKeys                                   string
	}{o.Argv, o.Env, o.Stdin != nil, true, true, o.TTY, detachKeys}))
	if err != nil {
		return 0, err
	}
	path := "/exec/" + created.ID
	// The engine would start it even if we hung up.
	stream, err := client.Upgrade(context.WithoutCancel(ctx), api.PostJSON(path+"/start", struct {
		Tty  bool
		Rows int `json:"h,omitempty"`
		Cols int `json:"w,omitempty"`
	}{o.TTY, o.Rows, o.Cols}))
	if err != nil {
		return 0, err
	}
	defer stream.Close()
	outputOver, ended := make(chan struct{}), make(chan struct{})
	spare := context.AfterFunc(ctx, func() {
		if marker != "" {
			(&execSession{container: c, path: path, marker: marker}).end(outputOver)
		}
		stream.Close()
		close(ended)
	})

	if o.TTY {
		c.engine.forwardResizes(ctx, path+"/resize", Size{o.Rows, o.Cols}, o.Resized)
	}
	if o.Stdin != nil {
		go forwardInput(stream, o.Stdin, o.TTY)
	}
	err = api.Split(stream, o.TTY, orDiscard(o.Stdout), orDiscard(o.Stderr))
	close(outputOver)
	if !spare() {
		<-ended
		return 0, ctx.Err()
	}
	if err != nil && !isReset(err) {
		return 0, err
	}
	return c.engine.execStatus(ctx, path)
}

func forwardInput(to api.Stream, input io.Reader, tty bool) {
	_, _ = io.Copy(to, input) // a command need not read all of it
	if !tty {                 // there it would end the output too
		_ = to.CloseWrite()
	}
}

// isReset reports how a socket ends when its peer leaves input unread.
func isReset(err error) bool { return mentions(err, "connection reset", "forcibly closed") }

// forwardResizes returns once the first size is set, so that no input comes before it.
func (e *Engine) forwardResizes(ctx context.Context, path string, first Size, resized <-chan Size) {
	set := func(size Size) {
		if size != (Size{}) {
			_ = e.resize(ctx, path, size.Rows, size.Cols) // the command may be over
		}
	}
	set(first)
	go func() {
		for {
			select {
			case size, open := <-resized:
				if !open {
					return
				}
				set(size)
			case <-ctx.Done():
				return
			}
		}
	}()
}

func (e *Engine) execStatus(ctx context.Context, path string) (int, error) {
	for delay := time.Millisecond; ; delay = min(2*delay, retryDelay) {
		info, err := api.Fetch[struct {
			Running  bool
			ExitCode *int
		}](ctx, e.client, api.Get(path+"/json"))
		if err != nil {
			return 0, err
		}
		if !info.Running && info.ExitCode != nil {
			e.forgetExec(ctx, path)
			return *info.ExitCode, nil
		}
		if err := pause(ctx, delay); err != nil {
			return 0, err
		}
	}
}

// forgetExec is for Podman, which keeps a session for minutes. Before 4.8 it can't be told not to.
func (e *Engine) forgetExec(ctx context.Context, path string) {
	if e.client.Podman {
		_ = e.client.Do(ctx, api.PostJSON(path+"/remove", struct{}{}).Natively())
	}
}

func orDiscard(w io.Writer) io.Writer {
	if w == nil {
		return io.Discard
	}
	return w
}
