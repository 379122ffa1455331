package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"devctl/containers"
	"devctl/containers/builds"
	"devctl/internal/config"
	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/runner"
	"devctl/services/host"
	"devctl/shell"
)

// pullNoteInterval spaces the notes on a task's pull.
const pullNoteInterval = 5 * time.Second

// placeTask has a task run in its container, or build an image, if it is one that does.
func (v *visitors) placeTask(node string, planned *plan.Task, task *runner.Task) {
	w, declared := v.walk, v.walk.config.Tasks[planned.Name]
	task.EndRemote = func(ctx context.Context) error { return host.RemoveAbandoned(ctx, w.stack.Home) }
	switch {
	case declared.Builds != nil:
		builder := &imageBuilder{Resolver: task.Resolver, visitors: v, target: w.taskTarget(planned), engine: declared.Builds.Engine}
		builder.step = w.buildStep(node, planned, builds.Declared)
		task.Resolver, task.Executor = builder, builder
	case declared.Container != nil && !task.Group:
		task.Resolver = &containerTask{Resolver: task.Resolver, visitors: v, node: node, target: w.taskTarget(planned), declared: declared}
	}
}

// findEngineFor says why a task has no engine, if it needs one.
func (w *walk) findEngineFor(ctx context.Context, task *config.Task) (err error) {
	if container := cmp.Or(task.Container, task.Builds); container != nil && !w.glance {
		_, err = w.engines.find(ctx, container.Engine)
	}
	return err
}

// A containerTask is the runner.Resolver of a task that runs in a container.
type containerTask struct {
	runner.Resolver
	visitors *visitors
	node     string
	target   resolve.Target
	declared *config.Task

	looked  sync.Once // for all the files of an `each`
	content string    // of its image
	err     error
}

// Script gives a script with the image in its fingerprint, and so pulls that first.
func (t *containerTask) Script(ctx context.Context, file string) (*runner.Script, error) {
	w, target := t.visitors.walk, t.target
	target.File = file
	script, spec, err := t.visitors.resolver.ContainerTask(ctx, t.visitors.mode, target)
	if err != nil {
		return nil, err
	}
	spec.Build = w.ownBuild(t.declared.Container, w.plan.TasksBehind(t.node)).Name
	t.looked.Do(func() { t.content, t.err = t.imageContent(ctx, spec) })
	addSetting(script, "its image", func() (string, error) { return t.content, nil })
	spec.Pull = "never"
	script.Executor = containerExecutor{w, t.declared, spec}
	return script, t.err
}

func (t *containerTask) imageContent(ctx context.Context, spec containers.Spec) (string, error) {
	w, asked := t.visitors.walk, t.declared.Container.Engine
	if w.dry {
		engine := w.engines.quietly(ctx, asked)
		if engine == nil {
			return "", nil
		}
		image, err := engine.Image(ctx, cmp.Or(spec.Build, spec.Image))
		return image.Content, err
	}
	engine, err := w.engines.find(ctx, asked)
	if err != nil {
		return "", err
	}
	image, err := engine.Fetch(ctx, spec, w.stack.caller, w.notesOn(t.node))
	return image.Content, err
}

func (w *walk) notesOn(node string) func(string) {
	var last time.Time
	return func(text string) {
		if time.Since(last) >= pullNoteInterval {
			w.console.note(node + ": " + text)
			last = time.Now()
		}
	}
}

// A containerExecutor is the runner.Executor that runs each job in a new container.
type containerExecutor struct {
	walk     *walk
	declared *config.Task
	spec     containers.Spec
}

func (x containerExecutor) Execute(ctx context.Context, job shell.Job, signals *runner.Signals) error {
	if job.Command.Script != "" { // it has only steps, and this stands before its cleanup
		return nil
	}
	err := x.execute(ctx, job, signals)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (x containerExecutor) execute(ctx context.Context, job shell.Job, signals *runner.Signals) error {
	w, asked, repeated := x.walk, x.declared.Container.Engine, signals.Repeated()
	engine, err := w.engines.find(ctx, asked)
	if err != nil {
		return err
	}
	x.spec.Command = slices.Concat(job.Command.Argv, job.Args)
	spec, err := w.engines.tasks().Prepare(ctx, engine, asked, x.spec, w.stack.caller, w.notesOn(job.Name))
	if err != nil {
		return err
	}
	keys := w.console.takeInput(job.Stdin, x.declared.Interactive)
	defer keys.close()
	spec.TTY = keys.terminal != nil
	container, err := engine.StartTask(ctx, spec, keys.input())
	if err != nil {
		return err
	}

	following, abandon := context.WithCancel(context.WithoutCancel(ctx))
	ended := make(chan struct{})
	var outcome error
	go func() {
		defer close(ended)
		outcome = exitOf(container.Follow(following, job.Stdout, job.Stderr))
	}()
	killed := awaitContainer(ctx, container, ended, keys, repeated)
	abandon()
	<-ended
	if err := container.Remove(context.WithoutCancel(ctx)); err != nil {
		w.console.warn(fmt.Sprintf("%s: %v; `devctl down` tries again", job.Name, err))
	}
	keys.settle(outcome)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case killed:
		return errors.New("killed")
	}
	return outcome
}

func exitOf(status int, err error) error {
	switch {
	case status > 0 && err != nil:
		return fmt.Errorf("%w: %w", runner.ExitError(status), err)
	case status > 0:
		return runner.ExitError(status)
	}
	return err
}

// awaitContainer is runner.Supervise's wait, for a container. It reports whether that
// is yet to be killed.
func awaitContainer(ctx context.Context, container *containers.Container, ended <-chan struct{}, keys *keyboard, repeated <-chan struct{}) bool {
	var expired <-chan time.Time
	for cancelled := ctx.Done(); ; cancelled = nil {
		select {
		case <-ended:
			return false
		case <-cancelled:
			signal, grace := runner.Ending(context.Cause(ctx))
			expired = grace
			if keys.interrupts.Load() == 0 { // else its own terminal has signalled it
				go container.Signal(context.WithoutCancel(ctx), strconv.Itoa(int(signal))) //nolint:errcheck // the kill follows
			}
			continue
		case <-expired:
		case <-repeated:
		case <-keys.insisted:
		}
		return true
	}
}
