package stack

import (
	"context"
	"sync"
	"time"

	"devctl/containers"
	"devctl/internal/config"
	"devctl/runner/fresh"
	"devctl/services"
	"devctl/services/host"
	"devctl/services/keeper"
)

// engines are the container engines of one walk. Each is looked for once, and
// only when a service asks for it.
type engines struct {
	stack  *Stack
	glance bool // images are looked at only where that is quick
	mu     sync.Mutex
	found  map[string]foundEngine // by the kind that a service asks for
	run    *host.TaskRun          // nil until a task needs it
}

type foundEngine struct {
	engine *containers.Engine
	err    error
}

func (e *engines) find(ctx context.Context, asked string) (*containers.Engine, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	found, sought := e.found[asked]
	if !sought {
		found.engine, found.err = host.Connect(ctx, e.stack.Stack, asked, e.stack.caller)
		if e.found == nil {
			e.found = map[string]foundEngine{}
		}
		e.found[asked] = found
	}
	return found.engine, found.err
}

// quietly is find for a look that can do without. It may give nil.
func (e *engines) quietly(ctx context.Context, asked string) *containers.Engine {
	if e.glance {
		return nil
	}
	engine, _ := e.find(ctx, asked)
	return engine
}

func (e *engines) tasks() *host.TaskRun {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.run == nil {
		e.run = new(host.NewTaskRun(e.stack.Stack))
	}
	return e.run
}

// kind is for resolve.Inputs.Engine.
func (e *engines) kind(ctx context.Context, asked string) string {
	engine, err := e.find(ctx, asked)
	if err != nil {
		return ""
	}
	return engine.Address().Kind
}

func (e *engines) close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, found := range e.found {
		if found.err == nil {
			found.engine.Close()
		}
	}
	if e.run == nil {
		return nil
	}
	return e.run.Close()
}

// glanceWait is how long a look at an image may keep `status` waiting.
const glanceWait = 500 * time.Millisecond

// image gives the part of a container's fingerprint that covers its image, as
// the engine has it now. launched is nil unless it is running.
func (e *engines) image(ctx context.Context, declared *config.Container, launched *keeper.ContainerRecord) (fresh.Part, error) {
	var content string
	var err error
	if e.glance {
		content = glanceAtImage(ctx, declared.Image, launched)
	} else {
		content, err = e.imageContent(ctx, declared)
	}
	if content == "" { // its launch pulls it
		return fresh.Unknown(services.ImagePart), err
	}
	return fresh.NewPart(services.ImagePart, content), err
}

func (e *engines) imageContent(ctx context.Context, declared *config.Container) (string, error) {
	engine, err := e.find(ctx, declared.Engine)
	if err != nil {
		return "", err
	}
	image, err := engine.Image(ctx, declared.Image)
	return image.Content, err
}

// glanceAtImage gives "" unless the engine that runs the container answers at once.
func glanceAtImage(ctx context.Context, image string, launched *keeper.ContainerRecord) string {
	if launched == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, glanceWait)
	defer cancel()
	engine, err := containers.Dial(ctx, launched.Address)
	if err != nil {
		return ""
	}
	defer engine.Close()
	found, _ := engine.Image(ctx, image)
	return found.Content
}
