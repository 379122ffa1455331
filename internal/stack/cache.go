package stack

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"devctl/internal/config"
	"devctl/runner/cache"
	"devctl/sys/env"
)

// LocalCache is the store that all checkouts under a home share.
func LocalCache(home string) cache.Disk { return cache.Disk{Dir: filepath.Join(home, "cache")} }

// teamOptions reads how to use the team cache. cfg may be nil.
func teamOptions(cfg *config.Config, environ env.List) (options cache.TeamOptions, err error) {
	var declared config.TeamCache
	if cfg != nil {
		declared = cfg.Cache
	}
	options = cache.TeamOptions{
		Token: strings.TrimSpace(environ.Get(cache.TokenVariable)), SigningKey: strings.TrimSpace(environ.Get(cache.SigningKeyVariable)),
		PublicKeys: declared.Keys(),
	}
	switch write := environ.Get(cache.WriteVariable); write {
	case "1", "true":
		options.Write = true
	case "", "0", "false":
	default:
		return options, fmt.Errorf("%s must be 1 or 0, not %q", cache.WriteVariable, write)
	}
	switch address := environ.Get(cache.URLVariable); {
	case address == "off":
	case address != "":
		if options.URL, err = config.ParseCacheURL(address); err != nil {
			return options, fmt.Errorf("%s %w", cache.URLVariable, err)
		}
	case declared.URL != "":
		options.URL, err = config.ParseCacheURL(declared.URL)
	}
	return options, err
}

// newTeam readies the team cache for a walk. It is nil if no task of that is cached.
func (w *walk) newTeam() *cache.Team {
	cached := false
	for _, task := range w.plan.Tasks {
		cached = cached || task.Cache
	}
	if !cached {
		return nil
	}
	options, err := teamOptions(w.config, w.stack.environ)
	if w.glance || w.console.Observer == nil { // it visits nothing, or must be quick
		options.URL = nil
	} else if err != nil {
		w.console.warn("the team cache is left out of this run: " + err.Error())
	}
	options.Warn = w.console.warn
	return cache.NewTeam(options)
}

// A CacheStatus describes the machine's cache, and the team's.
type CacheStatus struct {
	Dir string `json:"dir"`
	cache.Usage
	Limit int64       `json:"limit"`
	Team  *TeamStatus `json:"team"` // nil if there is none
}

// A TeamStatus is how a run would fare with the team cache.
type TeamStatus struct {
	URL        string `json:"url"`
	Reachable  bool   `json:"reachable"`
	Error      string `json:"error,omitempty"`
	Token      bool   `json:"token"`
	PublicKeys int    `json:"public_keys"`
	Write      bool   `json:"write"`
	Signs      bool   `json:"signs"`
	// WriteError says why nothing is uploaded, though Write is set.
	WriteError string `json:"write_error,omitempty"`
}

// DescribeCache asks the team's server once, if there is one. cfg may be nil.
func DescribeCache(ctx context.Context, home string, cfg *config.Config, environ []string) (CacheStatus, error) {
	local := LocalCache(home)
	status := CacheStatus{Dir: local.Dir, Usage: local.Usage(), Limit: cache.DefaultLimit}
	options, err := teamOptions(cfg, environ)
	if err != nil {
		return status, UsageError{err}
	} else if options.URL == nil {
		return status, nil
	}
	team := cache.NewTeam(options)
	defer team.Close()
	status.Team = &TeamStatus{URL: options.URL.String(), Reachable: true, Token: options.Token != "", PublicKeys: len(options.PublicKeys), Write: options.Write}
	if err := team.Probe(ctx); err != nil {
		status.Team.Reachable, status.Team.Error = false, err.Error()
	}
	fault := team.SigningFault()
	status.Team.Signs = options.Write && fault == nil && options.SigningKey != ""
	if options.Write && fault != nil {
		status.Team.WriteError = fault.Error()
	}
	return status, nil
}
