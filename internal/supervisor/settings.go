package supervisor

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"devctl/internal/config"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/internal/supervisor/machine"
	"devctl/runner/fresh"
	"devctl/services"
	"devctl/slots"
	"devctl/sys/env"
	"devctl/sys/prose"
	"devctl/sys/watch"
)

// settings is what the supervisor takes from the config and the registry. Launches
// don't use it: each comes with a spec from a client. Its work may take long, so it
// is done on a queue of its own, and the rest of the supervisor reads only applied.
type settings struct {
	s       *supervisor
	applied atomic.Pointer[applied]
	queue   queue

	// Only the queue's work touches these.
	env       env.List     // the last client's
	piped     config.Piped // what clients last read
	unread    error        // the pipe, if any, that the last load wanted and lacked
	watched   watch.Spec
	watcher   *watch.Watcher
	listeners listeners
}

// applied is the outcome of the last reload. It never changes.
type applied struct {
	config    *config.Config // the last good one, or nil
	drift     map[string]drift
	warnings  []string
	proxyPort int   // where the proxy listens, or 0
	proxyErr  error // why that is not where the config says; it is among the warnings too
}

// drift is how the config differs from one launch of a service.
type drift struct {
	launchedAt time.Time
	changes    []string
}

func newSettings(s *supervisor) *settings {
	c := &settings{s: s, piped: config.Piped{}, listeners: listeners{s: s}}
	c.applied.Store(&applied{})
	return c
}

// claim takes the stack's slot and ports for a session. It is ordered with close, so
// no claim is made once the slot may have been freed.
func (c *settings) claim(opening client.Opening) (claim slots.Claim, err error) {
	c.queue.do(func() {
		if c.s.closing() {
			err = client.ErrTakenDown
			return
		}
		c.env = opening.Env
		maps.Copy(c.piped, opening.Piped)
		claim, err = c.s.stack.Claim(opening.Want)
	})
	return claim, err
}

// reloadFor reloads with a claim that has just been made.
func (c *settings) reloadFor(claim slots.Claim) (outcome *applied) {
	c.queue.do(func() {
		c.reload(&claim)
		outcome = c.applied.Load()
	})
	return outcome
}

// reloadWith reloads with what a client has read from pipes.
func (c *settings) reloadWith(piped config.Piped) {
	c.queue.do(func() {
		maps.Copy(c.piped, piped)
		c.reload(nil)
	})
}

// recover begins a reload with the variables that adopted services were started with.
func (c *settings) recover(adopted []*services.Spec) {
	c.queue.add(func() {
		for _, spec := range adopted {
			c.env = overlay(c.env, spec.Caller.Env)
		}
		c.reload(nil)
	})
}

// listenAgain is for when the folder of the supervisor's endpoints has been deleted.
func (c *settings) listenAgain() {
	c.queue.add(func() {
		if c.listeners.gateway != nil && !c.s.closing() {
			_ = c.listeners.listenForGateway() // the next reload tries again, and warns
		}
	})
}

// close ends the watcher and the listeners of a supervisor that is closing.
func (c *settings) close() {
	c.queue.do(func() {
		if c.watcher != nil {
			go c.watcher.Close() // the kernel takes its time
			c.watcher = nil
		}
		c.listeners.close()
		last := *c.applied.Load()
		last.proxyPort = 0
		c.applied.Store(&last)
	})
}

// reload reads the config, and renews the claim unless it is given one. If the config
// is invalid, all stays as it was: `status` reads the files itself, and says what is wrong.
func (c *settings) reload(claim *slots.Claim) {
	if c.s.closing() {
		return
	}
	last, profile := *c.applied.Load(), read(c.s, (*machine.State).Profile)
	resolver, drifts, err := c.load(profile)
	if err != nil {
		_ = c.watchConfig(last.config, profile) // the next good one reports a failure
		if c.unread != nil {
			last.warnings = []string{c.unread.Error()}
		}
		last.proxyErr = nil
		c.applied.Store(&last)
		return
	}
	next := &applied{config: resolver.Config(), drift: drifts}
	next.warn("changes to the config won't be noticed: %v", c.watchConfig(next.config, profile))
	if claim == nil {
		c.noteDrift(last.drift, drifts)
		claim = c.renewClaim(resolver, next)
	}
	if claim != nil {
		// If the profile has left the config, routes without it may lead to production.
		if resolver.Profile() == profile {
			c.listeners.applyProxy(resolver, *claim, next)
		}
		next.warn("services cannot refresh their tokens: %v", c.listeners.serveTokens(claim.Ports[resolve.TokensName]["http"]))
	}
	next.proxyPort = c.listeners.proxyPort()
	mask := c.s.masker(nil)
	for i, warning := range next.warnings {
		next.warnings[i] = mask(warning)
	}
	c.applied.Store(next)
}

func (a *applied) warn(format string, err error) {
	if err != nil {
		a.warnings = append(a.warnings, fmt.Sprintf(format, err))
	}
}

// renewClaim returns nil if the stack holds no slot, or can't renew it.
func (c *settings) renewClaim(resolver *resolve.Resolver, outcome *applied) *slots.Claim {
	if _, held := c.s.stack.Held(); !held {
		return nil
	}
	claim, err := c.s.stack.Claim(resolver.Want(nil))
	if err != nil {
		outcome.warn("%v", err)
		return nil
	}
	return &claim
}

// load reads the config, and says what it changes for each running service.
func (c *settings) load(profile string) (*resolve.Resolver, map[string]drift, error) {
	c.unread = nil
	cfg, err := config.LoadWith(c.s.stack.Root, c.env, c.recallPipe)
	if err != nil {
		return nil, nil, err
	}
	inputs := resolve.Inputs{Stack: c.s.stack, Caller: c.env}
	if resolve.CheckProfile(cfg, profile) != nil {
		return resolve.New(cfg, inputs), nil, nil
	}
	inputs.Profile = profile
	resolver, drifts := resolve.New(cfg, inputs), map[string]drift{}
	views := []*resolve.Resolver{resolver}
	for _, m := range c.s.allMembers() {
		now := m.Snapshot()
		if !now.State.Active() || cfg.Services[m.name] == nil || now.Spec.Fingerprint.IsZero() {
			continue
		}
		// A Compose file says what it does for the shell that started the service.
		i := slices.IndexFunc(views, func(view *resolve.Resolver) bool { return view.Config().SameFor(now.Spec.Caller.Env) })
		if i < 0 {
			theirs, err := config.LoadWith(c.s.stack.Root, now.Spec.Caller.Env, c.recallPipe)
			if err != nil {
				return nil, nil, err
			}
			i, views = len(views), append(views, resolve.New(theirs, inputs))
		}
		if views[i].Config().Services[m.name] == nil {
			continue
		}
		settings, err := views[i].Settings(m.name)
		if err != nil {
			return nil, nil, err
		}
		changes := fresh.Compare(fresh.Fingerprint{Settings: now.Spec.Fingerprint.Settings}, fresh.Fingerprint{Settings: settings})
		drifts[m.name] = drift{now.LaunchedAt, changes.Names()}
	}
	return resolver, drifts, nil
}

func (c *settings) noteDrift(before, after map[string]drift) {
	for name, now := range after {
		known := now.launchedAt.Equal(before[name].launchedAt) && slices.Equal(now.changes, before[name].changes)
		if len(now.changes) > 0 && !known {
			c.s.findMember(name).host.Note(prose.List(now.changes, 5) + " changed; the next `devctl up` restarts it")
		}
	}
}

// An unreadPipe is a config or dotenv file that is a pipe, which no client has read.
type unreadPipe string

func (path unreadPipe) Error() string {
	return fmt.Sprintf("the supervisor has not applied the config, since %s is a pipe that it doesn't open; `devctl reload` reads it", string(path))
}

// recallPipe gives what a client has read from a pipe. Opening it here might block,
// prompt the user, or take the text from a client.
func (c *settings) recallPipe(path string) ([]byte, error) {
	if text, ok := c.piped[path]; ok {
		return text, nil
	}
	c.unread = unreadPipe(path)
	return nil, c.unread
}

// ownFiles are those whose deletion checkOwnFiles answers.
func ownFiles(stack slots.Stack) []string {
	return []string{client.SocketMarker(stack), client.LockPath(stack)}
}

// watchConfig watches the supervisor's own files too, since a user has few inotify instances.
func (c *settings) watchConfig(cfg *config.Config, profile string) error {
	stack := c.s.stack
	spec := resolve.ConfigWatch(stack.Root, cfg, profile)
	for _, path := range ownFiles(stack) { // from a folder higher up, so that a move of the whole home shows too
		spec.Include = append(spec.Include, watch.Set{Dir: filepath.Dir(filepath.Dir(path)), Patterns: []string{stack.ID + "/" + filepath.Base(path)}})
	}
	if c.watcher != nil && reflect.DeepEqual(spec, c.watched) {
		return nil
	}
	watcher, err := watch.Start(spec)
	if err != nil {
		return err
	}
	if c.watcher != nil {
		go c.watcher.Close()
	}
	c.watcher, c.watched = watcher, spec
	go c.followChanges(watcher)
	return nil
}

// followChanges returns once the watcher is closed.
func (c *settings) followChanges(watcher *watch.Watcher) {
	isConfig := func(path string) bool { return !slices.Contains(ownFiles(c.s.stack), path) }
	for {
		changed, err := watcher.Next(context.Background())
		if err != nil {
			return
		}
		c.s.checkOwnFiles()
		if slices.ContainsFunc(changed, isConfig) {
			c.queue.add(func() { c.reload(nil) })
		}
	}
}
