package config

import (
	"fmt"
	"slices"
	"strings"

	"devctl/internal/config/imports"
	"devctl/sys/env"
)

// A variable is what a lookup in the caller's environment found.
type variable struct {
	value string
	set   bool
}

// getenv looks up one of the caller's variables for an import, and remembers it.
func (l *loader) getenv(name string) (string, bool) {
	value, set := l.caller.Lookup(name)
	if l.consulted == nil {
		l.consulted = map[string]variable{}
	}
	l.consulted[name] = variable{value, set}
	return value, set
}

// SameFor reports whether another caller's variables would have given this config too.
// Only a Compose file makes it depend on any.
func (c *Config) SameFor(caller env.List) bool {
	for name, found := range c.consulted {
		if value, set := caller.Lookup(name); found != (variable{value, set}) {
			return false
		}
	}
	return true
}

// HoldsSecret reports whether an import may have put a secret variable's value in text.
func (s *Scope) HoldsSecret(text string) bool {
	return slices.ContainsFunc(s.ImportedSecrets(), func(secret string) bool { return secret != "" && strings.Contains(text, secret) })
}

// ImportedSecrets lists the values of the secret variables that the scope's imports use.
func (s *Scope) ImportedSecrets() []string {
	if s.Imported == nil {
		return nil
	}
	return s.Imported.result.Secrets
}

// blockNodes gives each imported node the reasons that it can't start, less those that it waives.
func (l *loader) blockNodes(scope *Scope, blocks map[string][]imports.Block) {
	for name, all := range blocks {
		node := l.Node(scope.Prefix + name)
		if node == nil {
			continue
		}
		table := "services"
		if l.Tasks[node.Name] != nil {
			table = "tasks"
		}
		for _, block := range all {
			if block.Key != "" && slices.Contains(node.Waive, block.Key) {
				continue
			}
			problem := l.problemAt(scope, block.Position)
			problem.Cause, problem.Fix = block.Cause, block.Fix
			if block.Key != "" && block.Fix == "" {
				problem.Fix = fmt.Sprintf("to go without that, set %s.%q.waive = [%q] in %s", table, name, block.Key, localName)
			}
			node.Blocks = append(node.Blocks, problem)
			if node.Enabled {
				problem.Cause = node.Name + " can't start: " + problem.Cause
				l.Notes = append(l.Notes, problem)
			}
		}
	}
}

// dropSharedAliases keeps the containers that an include imports from answering to a name
// that another folder's has. A stack has one network, so the name would lead to either.
func (l *loader) dropSharedAliases() {
	if !slices.ContainsFunc(l.Scopes[1:], func(scope *Scope) bool { return scope.Imported != nil }) {
		return
	}
	users, nodes := map[string]map[*Scope]bool{}, l.Containers()
	for _, node := range nodes {
		for _, name := range append([]string{node.Name}, node.Container.Aliases...) {
			if users[name] == nil {
				users[name] = map[*Scope]bool{}
			}
			users[name][node.Place.Scope] = true
		}
	}
	for _, node := range nodes {
		if scope := node.Place.Scope; scope == l.Top || scope.Imported == nil {
			continue
		}
		node.Container.Aliases = slices.DeleteFunc(node.Container.Aliases, func(name string) bool {
			if len(users[name]) > 1 {
				cause := fmt.Sprintf("containers can't reach %s as %s, since another folder's container has that name", node.Name, name)
				l.Notes = append(l.Notes, node.Place.Problem(cause).WithFix(fmt.Sprintf("give them ${services.%s.host}", node.Name)))
			}
			return len(users[name]) > 1
		})
	}
}
