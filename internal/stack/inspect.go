package stack

import (
	"devctl/internal/config"
	"devctl/internal/plan/resolve"
)

// Resolver reads the config, and readies it for this stack and caller.
func (s *Stack) Resolver() (*resolve.Resolver, error) { return s.resolver() }

// CheckProfile returns an error if the stack keeps a profile that the config has lost.
func (s *Stack) CheckProfile(cfg *config.Config) error { return s.checkProfile(cfg) }
