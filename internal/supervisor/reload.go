package supervisor

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"devctl/internal/config"
	"devctl/internal/plan/resolve"
	"devctl/runner/fresh"
	"devctl/slots"
	"devctl/sys/prose"
	"devctl/sys/watch"
)

// settings is what the supervisor takes from the config. Launches don't use it:
// each comes with a spec from a client.
type settings struct {
	config   *config.Config // the last good one
	warnings []string
	env      []string     // the last client's
	piped    config.Piped // what clients last read

	watched watch.Spec
	watcher *watch.Watcher
	doors   doors
}

func (c *settings) close() {
	if c.watcher != nil {
		go c.watcher.Close() // the kernel takes its time
		c.watcher = nil
	}
	c.doors.close()
}

func (s *supervisor) reload() { s.reloadWith(nil) }

// reloadWith reads the config, given the claim if a client has just made it.
// If the config is invalid, all stays as it was.
func (s *supervisor) reloadWith(claim *slots.Claim) {
	if s.closing {
		return
	}
	var warnings []string
	warn := func(format string, err error) {
		if err != nil {
			warnings = append(warnings, fmt.Sprintf(format, err))
		}
	}
	resolver, changes, err := s.readConfig()
	if err != nil { // status reads the files itself, and says what is wrong
		_ = s.watchConfig()
		return
	}
	s.settings.config = resolver.Config()
	warn("changes to the config won't be noticed: %v", s.watchConfig())
	for name, m := range s.members {
		if !slices.Equal(m.changes, changes[name]) && len(changes[name]) > 0 && claim == nil {
			m.host.Note(prose.List(changes[name], 5) + " changed; the next `devctl up` restarts it")
		}
		m.changes, m.orphan = changes[name], resolver.Config().Services[name] == nil
	}
	if _, held := s.stack.Held(); claim == nil && held {
		renewed, err := s.stack.Claim(resolver.Want(nil))
		if warn("%v", err); err == nil {
			claim = &renewed
		}
	}
	if claim != nil {
		if resolver.Profile() == s.profile { // else it has left the config, and routes without it may lead to production
			warn("the proxy is not serving all of this config: %v", s.applyProxy(resolver, *claim))
		}
		warn("services cannot refresh their tokens: %v", s.serveTokens(claim.Ports[resolve.TokensName]["http"]))
	}
	s.settings.warnings = warnings
}

// readConfig also says what the config changes for each running service.
func (s *supervisor) readConfig() (*resolve.Resolver, map[string][]string, error) {
	cfg, err := config.LoadWith(s.stack.Root, s.recallPipe)
	if err != nil {
		return nil, nil, err
	}
	profile := s.profile
	if cfg.Profiles[profile] == nil {
		profile = ""
	}
	resolver := resolve.New(cfg, resolve.Inputs{Stack: s.stack, Profile: profile, Caller: s.settings.env})
	changes := map[string][]string{}
	for name, m := range s.members {
		if now := m.Snapshot(); now.State.Active() && cfg.Services[name] != nil && profile == s.profile {
			settings, err := resolver.Settings(name)
			if err != nil {
				return nil, nil, err
			}
			changes[name] = fresh.Compare(fresh.Fingerprint{Settings: now.Spec.Fingerprint.Settings}, fresh.Fingerprint{Settings: settings}).Names()
		}
	}
	return resolver, changes, nil
}

// recallPipe gives what a client has read from a pipe. Opening it here might block
// under mu, prompt the user, or take the text from a client.
func (s *supervisor) recallPipe(path string) ([]byte, error) {
	if text, ok := s.settings.piped[path]; ok {
		return text, nil
	}
	unread := fmt.Sprintf("the supervisor has not applied the config, since %s is a pipe that it doesn't open; `devctl reload` reads it", path)
	s.settings.warnings = []string{unread}
	return nil, errors.New(unread)
}

// watchConfig watches the footing too, since a user has few inotify instances.
func (s *supervisor) watchConfig() error {
	spec := resolve.ConfigWatch(s.stack.Root, s.settings.config, s.profile)
	spec.Include = append(spec.Include, footingWatch(s.stack)...)
	if s.settings.watcher != nil && reflect.DeepEqual(spec, s.settings.watched) {
		return nil
	}
	watcher, err := watch.Start(spec)
	if err != nil {
		return err
	}
	if s.settings.watcher != nil {
		go s.settings.watcher.Close()
	}
	s.settings.watcher, s.settings.watched = watcher, spec
	go s.followChanges(watcher)
	return nil
}

// followChanges returns once the watcher is closed.
func (s *supervisor) followChanges(watcher *watch.Watcher) {
	isConfig := func(path string) bool { return !slices.Contains(footing(s.stack), path) }
	for {
		changed, err := watcher.Next(context.Background())
		if err != nil {
			return
		}
		s.mu.Lock()
		s.regainFooting()
		if slices.ContainsFunc(changed, isConfig) {
			s.reload()
		}
		s.mu.Unlock()
	}
}
