// Package stack is devctl's operations, with no printing: every face calls
// these, and shows the results and events. Each operation reads the config
// afresh, so a Stack can be kept for as long as a dashboard is open.
package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"devctl/internal/config"
	"devctl/internal/credentials/recipes"
	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/runner"
	"devctl/slots"
	"devctl/sys/env"
	"devctl/sys/fault"
)

// Options say which stack is meant, and by whom.
type Options struct {
	Dir      string  // the checkout, or a folder in it
	Instance string  // "": DEVCTL_INSTANCE, or the default
	Profile  *string // nil: the stack's own, or the config's default
	Environ  []string
	// Standalone uses the nearest config alone, though an outer one includes it.
	Standalone bool
}

// A Stack is one instance of one checkout, as one caller sees it. It is safe for
// concurrent use.
type Stack struct {
	slots.Stack
	life    context.Context // the caller's
	cwd     string          // in which devctl was called
	profile *string
	environ env.List // whole
	caller  env.List // less what a parent devctl injected
	// standalone is the own stack of the included folder that the caller is in, or nil.
	standalone *slots.Stack
	answers    *sync.Map // see Polled; nil unless it is
	// from is the caller's folder, as a canonical path, or "" to see the config from its root.
	from string
	// isolatedFrom is the instance for whose run this one was made, or "".
	isolatedFrom string
}

// A UsageError is a mistake in what was asked for. Nothing has been done.
type UsageError struct{ error }

func (e UsageError) Unwrap() error { return e.error }

// Usagef makes a UsageError.
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// ExitCode is the status that a command ends with for an operation's error.
func ExitCode(err error) int {
	if interrupt, ok := errors.AsType[runner.Interrupt](err); ok {
		return interrupt.Status()
	}
	if report, ok := errors.AsType[*runner.Report](err); ok {
		return report.Status()
	}
	if exit, ok := errors.AsType[runner.ExitError](err); ok {
		return int(exit)
	}
	_, usage := errors.AsType[UsageError](err)
	_, unplannable := errors.AsType[plan.Error](err)
	switch {
	case err == nil:
		return 0
	case usage || unplannable || len(config.ProblemsIn(err)) > 0:
		return 2
	}
	return 1
}

// Open finds a stack. It writes nothing, and works while the config is broken. ctx
// ends any later wait for a config or dotenv file that is a pipe.
func Open(ctx context.Context, o Options) (*Stack, error) {
	home, err := slots.Home()
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(o.Dir)
	if err == nil {
		_, err = os.Stat(dir)
	}
	if err != nil {
		return nil, Usagef("cannot work in %s: %w", cmp.Or(o.Dir, "this folder"), errors.Unwrap(err))
	}
	root, missing := config.Find(dir)
	// A stack that is up keeps its place when its file has gone, as on an old branch.
	for at := dir; at != root; at = filepath.Dir(at) {
		if found, err := identify(ctx, home, at, o); err == nil && client.Known(found.Stack) {
			if _, held := found.Held(); held || missing != nil {
				return found, nil
			}
		}
		if at == filepath.Dir(at) {
			return nil, UsageError{missing}
		}
	}
	own, err := identify(ctx, home, root, o)
	if err != nil {
		return nil, err
	}
	found, err := enclosing(ctx, own, o)
	if err == nil && (dir != root || found != own) {
		found.from, _ = filepath.EvalSymlinks(dir) // it was there a moment ago
	}
	return found, err
}

func identify(ctx context.Context, home, root string, o Options) (*Stack, error) {
	environ := env.List(o.Environ)
	caller := resolve.Inherit(environ)
	id, err := locate(ctx, home, root, cmp.Or(o.Instance, caller.Get("DEVCTL_INSTANCE")))
	if parent := filepath.FromSlash(environ.Get("DEVCTL_ROOT")); err == nil && parent == id.Root && o.Instance == "" {
		id, err = locate(ctx, home, root, environ.Get("DEVCTL_INSTANCE"))
	}
	if err != nil {
		return nil, err
	}
	// State that can't be read must not pass for a stack that is down.
	if _, err := os.Stat(id.DataDir()); errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("the state in %s is another user's; run devctl as that user, or set DEVCTL_HOME", home)
	}
	cwd, _ := os.Getwd() // a folder that has been deleted has no name
	return &Stack{Stack: id, life: ctx, cwd: cwd, profile: o.Profile, environ: o.Environ, caller: caller}, nil
}

func (s *Stack) client() client.Client { return client.Client{Stack: s.Stack} }

// Config reads the checkout's config.
func (s *Stack) Config() (*config.Config, error) {
	cfg, err := config.Load(s.life, s.Root, s.caller)
	if err != nil {
		return cfg, err
	}
	return cfg.From(s.from), nil
}

// Resolver reads the config, and readies it for this stack and caller.
func (s *Stack) Resolver() (*resolve.Resolver, error) {
	cfg, err := s.Config()
	if err != nil {
		return nil, err
	}
	profile := s.profileFor(cfg)
	if err := resolve.CheckProfile(cfg, profile); err != nil {
		return nil, UsageError{err}
	}
	return resolve.New(cfg, resolve.Inputs{Stack: s.Stack, Profile: profile, Caller: s.caller, Cwd: s.cwd, Fetch: s.fetcher()}), nil
}

// fetcher fetches recipes through the supervisor's cache, if one runs.
func (s *Stack) fetcher() func(context.Context, recipes.Book, string) (map[string]string, error) {
	local := recipes.NewBroker()
	return func(ctx context.Context, book recipes.Book, name string) (map[string]string, error) {
		if outputs, ok, err := s.client().Fetch(ctx, book, name); ok {
			return outputs, err
		}
		return local.Fetch(ctx, book, name)
	}
}

// CheckProfile refuses to act on a stack whose profile has left the config, since
// that may be what keeps it from production. What only looks goes on without it.
func (s *Stack) CheckProfile(cfg *config.Config) error {
	if kept, started := client.Profile(s.Stack); started && s.profile == nil && kept != "" && cfg.Profiles[kept] == nil {
		return UsageError{fault.New("choose one with `devctl up --profile NAME` ('' for none), or `devctl down`", "this stack keeps the profile %q, which the config no longer has", kept)}
	}
	return nil
}

func (s *Stack) profileFor(cfg *config.Config) string {
	if s.profile != nil {
		return *s.profile
	}
	if len(cfg.Profiles) > 0 {
		if kept, started := client.Profile(s.Stack); started && (kept == "" || cfg.Profiles[kept] != nil) {
			return kept
		}
	}
	return cfg.DefaultProfile
}
