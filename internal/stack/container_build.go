package stack

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"devctl/containers"
	"devctl/containers/builds"
	"devctl/internal/plan/resolve"
	"devctl/runner"
	"devctl/shell"
	"devctl/sys/glob"
)

// An imageBuilder is the runner.Resolver and runner.Executor of a container.build.
type imageBuilder struct {
	runner.Resolver
	visitors *visitors
	target   resolve.Target
	step     builds.Step
	engine   string           // the kind that the container asks for
	build    containers.Build // known once it is resolved
}

// Script makes the build stale when its image is missing.
func (b *imageBuilder) Script(ctx context.Context, _ string) (*runner.Script, error) {
	w := b.visitors.walk
	script, build, err := b.visitors.resolver.BuildTask(ctx, b.visitors.mode, b.target)
	if err != nil {
		return nil, err
	}
	b.build = build
	demand, err := b.step.Demand(ctx, func() *containers.Engine { return w.engines.quietly(ctx, b.engine) }, w.dry)
	addSetting(script, "its image", func() (string, error) { return demand, nil })
	addSetting(script, "a folder, link or nested checkout of its context", func() (string, error) { return restOfContext(script.Dir, script.Sources) })
	return script, err
}

func addSetting(script *runner.Script, name string, value func() (string, error)) {
	others := script.Settings
	script.Settings = func() (map[string]string, error) {
		settings, err := others()
		if err == nil {
			settings[name], err = value()
		}
		return settings, err
	}
}

// restOfContext digests what a builder copies, but a task's sources leave out: folders,
// the text of links, and by their sizes and times the files of checkouts inside this one.
func restOfContext(dir string, patterns []string) (string, error) {
	matcher, err := glob.Compile(dir, patterns)
	if err != nil {
		return "", err
	}
	entries, _, err := matcher.Scan(glob.Options{Outputs: true, Others: true, SkipUnreadable: true})
	var nested []string
	for _, entry := range entries {
		if checkout, found := strings.CutSuffix(entry.Path, "/.git"); found {
			nested = append(nested, checkout+"/")
		}
	}
	digest := sha256.New()
	for _, entry := range entries {
		switch {
		case entry.Mode&fs.ModeSymlink != 0:
			target, _ := os.Readlink(glob.Join(dir, entry.Path)) // one that has just gone differs anyway
			fmt.Fprintf(digest, "%q %q\n", entry.Path, target)
		case entry.Mode.IsDir():
			fmt.Fprintf(digest, "%q %v\n", entry.Path, entry.Mode)
		case entry.Mode.IsRegular() && slices.ContainsFunc(nested, func(checkout string) bool { return strings.HasPrefix(entry.Path, checkout) }):
			fmt.Fprintf(digest, "%q %v\n", entry.Path, entry.Stat)
		}
	}
	return hex.EncodeToString(digest.Sum(nil)), err
}

func (b *imageBuilder) Execute(ctx context.Context, job shell.Job, signals *runner.Signals) error {
	engine, err := b.visitors.walk.engines.find(ctx, b.engine)
	if err != nil {
		return err
	}
	if _, err := os.Stat(b.build.Dockerfile); err != nil {
		return fmt.Errorf("there is no %s; create it, or set container.build.dockerfile", b.visitors.walk.config.Display(b.build.Dockerfile))
	}
	if job.Command.Argv, job.Env, err = engine.BuildCommand(ctx, b.build, b.step.Name(), job.Env); err != nil {
		return err
	}
	if err := (runner.Host{Ledger: b.visitors.ledger}).Execute(ctx, job, signals); err != nil {
		return err
	}
	return b.step.Built(ctx, engine)
}
