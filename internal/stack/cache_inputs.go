package stack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"devctl/containers"
	"devctl/internal/config"
	"devctl/internal/plan/resolve"
	"devctl/runner"
	"devctl/runner/fresh"
	"devctl/services/host"
	"devctl/sys/git"
	"devctl/sys/glob"
)

// inputs are all that decides what one node does, as far as that can be seen without
// visiting it. Their paths are absolute.
type inputs struct {
	resolve.Description
	programs map[string]string // the digests of the Programs, by path
	sources  []fresh.File
	traces
	// later is what must happen before they are known, or "".
	later string
}

// traces are the part of a node's inputs that its own visit may change.
type traces struct {
	created []fresh.File // the outputs that its other inputs stand for
	found   []fresh.File // the rest
	image   string
}

// An inputReader reads each node's inputs once. It is safe for concurrent use.
type inputReader struct {
	*keys
	ctx     context.Context
	nodes   sync.Map // func() (inputs, error), by node
	surveys surveys
	tracked func() map[string]bool
}

func (k *keys) newInputReader(ctx context.Context) *inputReader {
	root := k.walk.stack.Root
	r := &inputReader{keys: k, ctx: ctx, surveys: surveys{store: host.SourceStore(k.walk.stack.Stack)}}
	r.tracked = sync.OnceValue(func() map[string]bool {
		files, _ := git.Files(root) // without git, none is
		tracked := make(map[string]bool, len(files))
		for _, file := range files {
			tracked[glob.Join(root, file.Path)] = file.Tracked
		}
		return tracked
	})
	return r
}

// at gives the inputs of a task or a service. Other nodes have none of their own.
func (r *inputReader) at(node string) (inputs, error) {
	see, _ := r.nodes.LoadOrStore(node, sync.OnceValues(func() (in inputs, err error) {
		switch p := r.walk.plan; {
		case p.Services[node] != nil:
			in, err = r.atService(node)
		case p.Tasks[node] != nil && p.Tasks[node].Elsewhere == "" && p.Tasks[node].Combinations == nil:
			in, err = r.atTask(node)
		}
		return in, err
	}))
	return see.(func() (inputs, error))()
}

func (r *inputReader) atService(name string) (inputs, error) {
	target := r.walk.serviceTarget(name)
	in, err := r.describe(name, target, nil)
	if err == nil {
		in.sources, err = r.survey(target)
	}
	return in, err
}

func (r *inputReader) atTask(node string) (inputs, error) {
	planned, target := r.walk.plan.Tasks[node], r.walk.targetOf(node)
	in, err := r.describe(node, target, nil)
	if err != nil {
		return in, err
	}
	if r.walk.config.Tasks[planned.Name].Builds != nil {
		if in.Settings, err = r.describeBuild(target); err != nil {
			return in, err
		}
	}
	in.Settings["arguments"] = fmt.Sprintf("%q", r.walk.args[node])
	if planned.Conditional || planned.Builds && !planned.Sourced { // only its turn tells what it does
		in.later = node + " has had its turn"
	}
	if planned.Sourced || planned.Builds {
		task := r.walk.bareTask(node, r.resolver, r.mode)
		files, err := task.Footprint(r.ctx, node)
		if err != nil {
			return in, err
		}
		in.sources, in.found = files.Sources, files.Found
		for _, file := range files.Created {
			if r.tracked()[file.Path] { // a new clone has it too, and can't know who wrote it
				in.found = append(in.found, file)
			} else {
				in.created = append(in.created, file)
			}
		}
	}
	if !planned.Sourced && !planned.Group {
		in.sources, err = r.survey(target)
	}
	return in, err
}

// describeBuild gives the settings of a task that stands for a container.build.
func (r *inputReader) describeBuild(target resolve.Target) (map[string]string, error) {
	script, _, err := r.resolver.BuildTask(r.ctx, r.mode, target)
	if err != nil {
		return nil, err
	}
	addSetting(script, "its context", func() (string, error) { return restOfContext(script.Dir, script.Sources) })
	return script.Settings()
}

// describe gives a node's inputs but for its files.
func (r *inputReader) describe(node string, target resolve.Target, present func(string) bool) (in inputs, err error) {
	if in.Description, err = r.resolver.Describe(r.ctx, r.mode, target, present); err != nil {
		return in, err
	}
	in.programs = make(map[string]string, len(in.Programs))
	for _, path := range in.Programs {
		in.programs[path] = r.resolver.ProgramDigest(path)
	}
	if container := r.walk.config.Node(target.Name).Container; container != nil {
		in.image = r.image(node, container, in.Settings["platform"])
		if in.image == "" {
			in.later = "the image " + container.Image + " is there"
		}
	}
	if in.Fetches && r.mode == resolve.Preview {
		in.later = "the recipes and plugins of " + node + " have been asked"
	}
	return in, nil
}

// image sums up the image that a container would run, or gives "" if that isn't known yet.
// A real run pulls one that no task could be about to build.
func (r *inputReader) image(node string, container *config.Container, platform string) string {
	w := r.walk
	if container.Build != nil || strings.Contains(container.Image, "@sha256:") {
		return "as declared"
	}
	tasks := w.plan.TasksBehind(node)
	if build := w.ownBuild(container, tasks); build.Name != "" {
		return build.Content
	}
	engine := w.engines.quietly(r.ctx, container.Engine)
	if engine == nil || w.dry && container.Pull == "always" {
		return ""
	}
	if r.ahead && !w.dry && (len(tasks) == 0 || container.Pull == "always") {
		spec := containers.Spec{Image: container.Image, Pull: container.Pull, Options: containers.Options{Platform: platform}}
		image, _ := engine.Fetch(r.ctx, spec, w.stack.caller, w.notesOn(node)) // its turn reports a fault
		return image.Content
	}
	image, _ := engine.Image(r.ctx, container.Image) // likewise
	return image.Content
}

// survey gives the files that a service, or a task with no sources, may read.
func (r *inputReader) survey(target resolve.Target) ([]fresh.File, error) {
	selection, err := r.resolver.MayRead(target)
	if err != nil || len(selection.Include)+len(selection.Folders) == 0 {
		return nil, err
	}
	survey, err := r.surveys.take(selection, 0)
	if err != nil {
		return nil, err
	}
	files := fresh.AsFiles(survey.files)
	for i := range files {
		files[i].Path = glob.Join(selection.Root, files[i].Path)
	}
	return files, nil
}

// fingerprint names the inputs as any clone would, less the files that are generated.
func (in inputs) fingerprint(cfg *config.Config, generated map[string]bool) fresh.Fingerprint {
	files := slices.DeleteFunc(slices.Concat(in.sources, in.found), func(file fresh.File) bool { return generated[file.Path] })
	for i := range files {
		files[i].Path = cfg.Display(files[i].Path)
	}
	slices.SortFunc(files, func(a, b fresh.File) int { return cmp.Compare(a.Path, b.Path) })
	files = slices.CompactFunc(files, func(a, b fresh.File) bool { return a.Path == b.Path })
	return fresh.Fingerprint{Settings: fresh.Parts(in.settings(generated)), Sources: fresh.AsParts(files)}
}

func (in inputs) settings(generated map[string]bool) map[string]string {
	settings := map[string]string{}
	maps.Copy(settings, in.Settings)
	for _, name := range config.Keys(in.Programs) {
		if path := in.Programs[name]; !generated[filepath.Clean(path)] {
			settings["program "+filepath.Base(name)] += in.programs[path]
		}
	}
	if in.image != "" {
		settings["its image"] = in.image
	}
	return settings
}

// A watched node is one that a cached task needs. It notes the inputs from which it works,
// since they may have changed by the time of that task's turn.
type watched struct {
	runner.Node
	keys *keys
	name string // of its task or service
	// first and last say whether it is those of a service's nodes.
	first, last bool
}

func (n watched) Visit(ctx context.Context, turn runner.Turn) (runner.Result, error) {
	k, w := n.keys, n.keys.walk
	if n.first {
		if in, err := k.newInputReader(ctx).at(n.name); err == nil { // else nothing that needs it is stored
			k.noted.Store(n.name, in)
		}
	}
	result, err := n.Node.Visit(ctx, turn)
	task := w.plan.Tasks[n.name]
	leavesTraces := task != nil && (task.Builds || w.config.Tasks[task.Name].Container != nil) || task == nil && w.config.Services[n.name].Container != nil
	if before, ok := k.noted.Load(n.name); ok && n.last && err == nil && leavesTraces {
		in := before.(inputs)
		after, _ := k.newInputReader(ctx).at(n.name) // likewise
		in.traces = after.traces
		k.noted.Store(n.name, in)
	}
	return result, err
}
