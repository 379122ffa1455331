package containers

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"devctl/containers/mounts"
	"devctl/sys/env"
)

// TaskInput is what a task's container reads. With the zero value it reads nothing.
type TaskInput struct {
	Stdin io.Reader // a Read may still be pending once the container is gone
	// Size and Resized, which may be nil, are for a Spec with TTY.
	Size    Size
	Resized <-chan Size
}

// StartTask is Start for a spec that has a Run, of which there may be several at
// once. It passes on the terminal's sizes until ctx ends.
func (e *Engine) StartTask(ctx context.Context, spec Spec, input TaskInput) (*Container, error) {
	body, err := e.createBody(spec)
	if err != nil {
		return nil, err
	}
	body.OpenStdin, body.StdinOnce = input.Stdin != nil, input.Stdin != nil
	body.HostConfig.ConsoleSize = [2]int{input.Size.Rows, input.Size.Cols}
	c, err := e.launch(ctx, spec, spec.Owner.nameOf(spec.Service)+".task-"+randomSuffix(), body)
	if err != nil {
		return nil, err
	}
	if spec.TTY {
		e.forwardResizes(ctx, c.path("/resize"), input.Size, input.Resized)
	}
	if stream := c.attached.Load(); input.Stdin != nil {
		go forwardInput(stream, input.Stdin, spec.TTY)
	}
	return c, nil
}

// writeAsCaller picks the user of a task that names none, so that what it writes
// to the host belongs to the caller. An engine in a VM sees to that itself.
func (e *Engine) writeAsCaller(ctx context.Context, spec *Spec, image imageInfo) error {
	if spec.User != "" || !slices.ContainsFunc(spec.Mounts, writesToHost) {
		return nil
	}
	switch m, err := e.machine(ctx); {
	case err != nil || !m.shared:
		return err
	case m.rootless || os.Geteuid() == 0:
		spec.User = "0:0"
		return nil
	}
	spec.User, spec.asCaller = fmt.Sprint(os.Geteuid(), ":", os.Getegid()), true
	// The image doesn't know this user, whose home would be / and read-only.
	if _, set := env.List(slices.Concat(image.Config.Env, spec.Env)).Lookup("HOME"); !set {
		spec.Env = append(slices.Clip(spec.Env), "HOME=/tmp")
	}
	return nil
}

// writesToHost goes by folders, since a file that is mounted keeps its owner.
func writesToHost(m mounts.Mount) bool {
	if m.Kind != mounts.Bind || m.ReadOnly {
		return false
	}
	info, err := os.Stat(m.Source)
	return err == nil && info.IsDir()
}
