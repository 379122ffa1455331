package stack

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"devctl/containers"
	"devctl/containers/builds"
	"devctl/internal/config"
	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/runner"
	"devctl/runner/fresh"
	"devctl/services"
	"devctl/services/keeper"
	"devctl/shell"
	"devctl/sys/env"
)

// buildLocksVariable lists the images whose builds a task has locked, so that a
// devctl which it calls doesn't wait for it.
const buildLocksVariable = "DEVCTL_BUILDING"

// imagesAfter gives, for each task that comes before containers with no service in
// between, the images that it may build, sorted by name.
func imagesAfter(cfg *config.Config) map[string][]*config.Container {
	after := map[string][]*config.Container{}
	for _, node := range cfg.Containers() {
		name, container := node.Name, node.Container
		if container.Build != nil || container.Pull == "always" {
			continue
		}
		for _, task := range cfg.Graph.Reach([]string{name}, func(name string) bool { return cfg.Services[name] == nil }) {
			if !slices.ContainsFunc(after[task], func(other *config.Container) bool { return other.Image == container.Image }) {
				after[task] = append(after[task], container)
			}
		}
	}
	for _, list := range after { // one order for all, so that no two wait for each other's lock
		slices.SortFunc(list, func(a, b *config.Container) int { return strings.Compare(a.Image, b.Image) })
	}
	return after
}

func (w *walk) buildStep(node string, task *plan.Task, image string) builds.Step {
	step := builds.Step{Home: w.stack.Home, Root: w.stack.Root, Scope: w.stack.CheckoutDir(), Image: image, Task: task.Name, Node: node}
	if task.PerStack {
		step.Scope = w.stack.Dir()
	}
	return step
}

// ownBuild returns the image that this checkout has built for a container, or none.
// tasks are the nodes before it.
func (w *walk) ownBuild(container *config.Container, tasks []string) builds.Build {
	if container.Build != nil {
		// Its node may be left out of the plan.
		name := container.Build.Task
		task := &plan.Task{Target: resolve.Target{Name: name}, Rules: runner.Rules{PerStack: container.Build.VariesByStack()}}
		step := w.buildStep(name, task, builds.Declared)
		build := builds.Newest([]builds.Step{step})
		build.Name = step.Name()
		return build
	}
	if container.Pull == "always" {
		return builds.Build{}
	}
	var steps []builds.Step
	for _, node := range tasks {
		steps = append(steps, w.buildStep(node, w.plan.Tasks[node], container.Image))
	}
	return builds.Newest(steps)
}

func (s *serviceVisitor) ownBuild() builds.Build {
	w := s.visitors.walk
	return w.ownBuild(w.config.Services[s.Name].Container, s.tasks)
}

// image gives the part of a container's fingerprint that covers its image.
func (s *serviceVisitor) image(ctx context.Context, launched *keeper.ContainerRecord) (fresh.Part, error) {
	if build := s.ownBuild(); build.Name != "" {
		return fresh.NewPart(services.ImagePart, build.Content), nil
	}
	w := s.visitors.walk
	return w.engines.image(ctx, w.config.Services[s.Name].Container, launched)
}

// watchImages has a task keep track of the images that it may build.
func (w *walk) watchImages(node string, task *runner.Task, images []*config.Container) {
	if len(images) == 0 || task.Group || task.Each {
		return
	}
	watcher := &imageWatcher{Resolver: task.Resolver, executor: task.Executor, walk: w}
	for _, container := range images {
		watcher.images = append(watcher.images, watchedImage{w.buildStep(node, w.plan.Tasks[node], container.Image), container.Engine})
	}
	task.Resolver, task.Executor = watcher, watcher
}

// An imageWatcher is the runner.Resolver and runner.Executor of a task that may build images.
type imageWatcher struct {
	runner.Resolver
	executor runner.Executor
	walk     *walk
	images   []watchedImage
	cleanup  shell.Command // known once it is resolved
}

type watchedImage struct {
	builds.Step
	engine string // the kind that its service asks for
}

// connect gives nil if no engine answers. The task may well need none.
func (iw *imageWatcher) connect(ctx context.Context, image watchedImage) *containers.Engine {
	engine, _ := iw.walk.engines.find(ctx, image.engine)
	return engine
}

// Script makes a builder stale when its image is missing.
func (iw *imageWatcher) Script(ctx context.Context, file string) (*runner.Script, error) {
	script, err := iw.Resolver.Script(ctx, file)
	if err != nil {
		return nil, err
	}
	demands := map[string]string{}
	for _, image := range iw.images {
		demand, err := image.Demand(ctx, func() *containers.Engine { return iw.walk.engines.quietly(ctx, image.engine) }, iw.walk.dry)
		if err != nil {
			return nil, err
		}
		if demand != "" {
			demands["the image "+image.Image] = demand
		}
	}
	watched := *script
	watched.Settings = func() (map[string]string, error) {
		settings, err := script.Settings()
		if err == nil {
			maps.Copy(settings, demands)
		}
		return settings, err
	}
	iw.cleanup = script.Cleanup
	return &watched, nil
}

func (iw *imageWatcher) Execute(ctx context.Context, job shell.Job, signals *runner.Signals) error {
	if !iw.cleanup.IsZero() && job.Command.String() == iw.cleanup.String() {
		return iw.executor.Execute(ctx, job, signals)
	}
	return iw.watch(ctx, job, signals, iw.images)
}

// watch runs the job inside a look at each of the images in turn.
func (iw *imageWatcher) watch(ctx context.Context, job shell.Job, signals *runner.Signals, images []watchedImage) error {
	if len(images) == 0 {
		return iw.executor.Execute(ctx, job, signals)
	}
	image := images[0]
	engine := iw.connect(ctx, image)
	if engine == nil {
		return iw.watch(ctx, job, signals, images[1:])
	}
	// Others, such as a compiler's, would only keep worktrees waiting for each other.
	builder, seen := image.Role()
	exclusive := builder || !seen || strings.Contains(job.Command.String(), image.Image)
	if exclusive {
		unlock, err := iw.lock(ctx, image)
		if err != nil {
			return err
		}
		defer unlock()
		job.Env = env.List(job.Env).With(buildLocksVariable, env.List(job.Env).Get(buildLocksVariable)+" "+image.Image)
	}
	before, err := engine.Image(ctx, image.Image)
	if err != nil {
		return err
	}
	if err := iw.watch(ctx, job, signals, images[1:]); err != nil {
		return err
	}
	if !exclusive {
		if after, err := engine.Image(ctx, image.Image); err != nil || after.ID == before.ID {
			return err
		}
		unlock, err := iw.lock(ctx, image) // for the build that changed it to conclude
		if err != nil {
			return err
		}
		defer unlock()
	}
	if err := image.Conclude(ctx, engine, before.ID, exclusive); err != nil {
		return fmt.Errorf("cannot keep the image %s for this checkout: %w", image.Image, err)
	}
	return nil
}

func (iw *imageWatcher) lock(ctx context.Context, image watchedImage) (unlock func(), err error) {
	if slices.Contains(strings.Fields(iw.walk.stack.environ.Get(buildLocksVariable)), image.Image) {
		return func() {}, nil
	}
	return image.Lock(ctx, func() {
		iw.walk.console.note(image.Node + " waits for another task that may be building " + image.Image)
	})
}
