package config

import (
	"fmt"
	"path/filepath"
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

// report adds a problem with the value at a place. If that is from a Compose file, it
// blocks its service and leaves the rest of the config usable.
func (l *loader) report(at Place, problem Problem) {
	name := composeServiceAt(at)
	if name == "" {
		l.add(problem)
		return
	}
	blocks := at.Scope.Imported.result.Blocks
	file, _ := filepath.Rel(at.Scope.Dir, filepath.Join(l.Root, problem.File))
	position := imports.Position{File: filepath.ToSlash(file), Line: problem.Line, Column: problem.Column}
	blocks[name] = append(blocks[name], imports.Block{Position: position, Cause: problem.Cause, Fix: problem.Fix})
}

// composeServiceAt names the Compose service that gave the value at a place, or gives "".
// A clash of ports or a cycle is never one service's own.
func composeServiceAt(at Place) string {
	if at.Scope.Imported == nil {
		return ""
	}
	path := at.path()
	if len(path) < 3 || path[0] != "services" && path[0] != "tasks" || path[2] == "ports" || path[2] == "dependencies" {
		return ""
	}
	_, isCompose := at.Scope.Imported.result.Blocks[path[1]]
	if f, _ := at.locate(); !isCompose || f.origins == nil {
		return ""
	}
	return path[1]
}

// blockNodes gives each imported node the reasons that it can't start, less those that it waives.
func (l *loader) blockNodes() {
	for _, scope := range l.Scopes {
		if scope.Imported == nil {
			continue
		}
		for name, blocks := range scope.Imported.result.Blocks {
			if node := l.Node(scope.Prefix + name); node != nil {
				l.blockNode(node, name, blocks)
			}
		}
	}
}

func (l *loader) blockNode(node *Node, name string, blocks []imports.Block) {
	table := "services"
	if l.Tasks[node.Name] != nil {
		table = "tasks"
	}
	for _, block := range blocks {
		if block.Key != "" && slices.Contains(node.Waive, block.Key) {
			continue
		}
		problem := l.problemAt(node.Place.Scope, block.Position)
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
