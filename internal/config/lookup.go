package config

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devctl/internal/config/imports"
	"devctl/sys/prose"
)

// ProxyName stands for the proxy where ports are listed by service. No service
// can have this name.
const ProxyName = "(proxy)"

// A Scope is one folder with a config: the checkout, or an include.
type Scope struct {
	Shared
	Prefix string // "" or "web:"
	Dir    string

	DefaultTask string // for a bare `devctl run`

	Imported *Imported // nil if it imports nothing

	member   *imports.Package // if it is a package of a workspace
	uses     []*Scope         // the packages that it depends on; nil outside a workspace
	parent   *Scope           // the first to include it
	files    []*file
	includes map[string]*Scope
	depth    int
}

// Abs makes a path from this scope's files absolute. It may begin with ~.
func (s *Scope) Abs(path string) string {
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, path[1:])
		}
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.Dir, path)
}

// Lineage lists the scope, and those that include it in turn.
func (s *Scope) Lineage() (scopes []*Scope) {
	for ; s != nil; s = s.parent {
		scopes = append(scopes, s)
	}
	return scopes
}

// Uses lists the packages of its workspace that it depends on, directly or not.
func (s *Scope) Uses() []*Scope {
	used := slices.Clone(s.uses)
	for i := 0; i < len(used); i++ {
		for _, next := range used[i].uses {
			if !slices.Contains(used, next) {
				used = append(used, next)
			}
		}
	}
	return used
}

// WorkDir is the node's absolute working folder.
func (n *Node) WorkDir() string { return n.Place.Scope.Abs(n.Dir) }

// Node returns the task or service with that full name, or nil.
func (c *Config) Node(name string) *Node {
	if task := c.Tasks[name]; task != nil {
		return &task.Node
	}
	if service := c.Services[name]; service != nil {
		return &service.Node
	}
	return nil
}

// Canonical gives the full name of a task, service or recipe as a user may
// type it, or an error with a suggestion. The Local scope's names come first.
func (c *Config) Canonical(name string) (string, error) {
	for _, scope := range []*Scope{c.Local(), c.Top} {
		if full, ok := c.find(scope, name); ok {
			return full, nil
		}
	}
	hint := cmp.Or(prose.Hint(name, c.namesFrom(c.Local())), prose.Hint(name, c.namesFrom(c.Top)))
	if hint == "" {
		hint = "; `devctl list` shows what there is"
	}
	return "", fmt.Errorf("no task or service is named %q%s", name, hint)
}

// qualify turns a name written in scope into the full names that it may mean,
// the likeliest first. A task's own name may hold a colon, as in test:unit.
func (c *Config) qualify(scope *Scope, name string) []string {
	if rest, rooted := strings.CutPrefix(name, ":"); rooted {
		scope, name = c.Top, rest
	}
	names := []string{scope.Prefix + name}
	for {
		namespace, rest, found := strings.Cut(name, ":")
		scope, name = scope.includes[namespace], rest
		if !found || scope == nil {
			return names
		}
		names = append(names, scope.Prefix+name)
	}
}

func (c *Config) find(scope *Scope, name string) (string, bool) {
	if scope == c.Top && c.defines(name) {
		return name, true
	}
	for _, full := range c.qualify(scope, name) {
		if c.defines(full) {
			return full, true
		}
		if target, ok := c.aliases[full]; ok {
			return target, true
		}
	}
	// A sibling is named as the file that includes both would name it.
	if namespace, _, found := strings.Cut(name, ":"); found {
		for outer := scope.parent; outer != nil; outer = outer.parent {
			if outer.includes[namespace] != nil {
				return c.find(outer, name)
			}
		}
	}
	return "", false
}

func (c *Config) defines(name string) bool {
	return c.Node(name) != nil || c.Recipes[name] != nil
}

// namesFrom lists every name as it would be written in scope.
func (c *Config) namesFrom(scope *Scope) iter.Seq[string] {
	return func(yield func(string) bool) {
		all := []iter.Seq[string]{maps.Keys(c.Tasks), maps.Keys(c.Services), maps.Keys(c.Recipes), maps.Keys(c.aliases)}
		for _, names := range all {
			for name := range names {
				local, inside := strings.CutPrefix(name, scope.Prefix)
				if !inside {
					local = ":" + name
				}
				if !yield(local) {
					return
				}
			}
		}
	}
}

// MainPort is the name of the port that PORT, the URL and the default health
// check use, or "" if there is none.
func (s *Service) MainPort() string {
	if s.Ports["http"] != nil {
		return "http"
	}
	if len(s.Ports) == 1 {
		return Keys(s.Ports)[0]
	}
	return ""
}

// IsUDP reports whether the port takes datagrams, and so no connections.
func (p Port) IsUDP() bool { return p.Protocol == "udp" }

// UDPPorts names those of its ports that take datagrams.
func (s *Service) UDPPorts() []string {
	return slices.DeleteFunc(Keys(s.Ports), func(name string) bool { return !s.Ports[name].IsUDP() })
}

// InnerPort is the number that a container's program listens on.
func (s *Service) InnerPort(name string) int {
	if inner, ok := s.Container.Ports[name]; ok {
		return inner
	}
	return int(s.Ports[name].Number)
}

// PortVariables maps each injected port variable to the port that it holds.
func (s *Service) PortVariables() map[string]string {
	variables := map[string]string{}
	for name := range s.Ports {
		variables[portVariable(name)] = name
	}
	if main := s.MainPort(); main != "" {
		variables["PORT"], variables["SERVICE_PORT"] = main, main
	}
	return variables
}

func portVariable(port string) string {
	return strings.ToUpper(strings.ReplaceAll(port, "-", "_")) + "_PORT"
}

// All yields the hooks that are set, by their keys, in the order that they run.
func (h Hooks) All() iter.Seq2[string, *Hook] {
	return func(yield func(string, *Hook) bool) {
		names := []string{"pre_start", "post_start", "pre_stop", "post_stop"}
		for i, hook := range []*Hook{h.PreStart, h.PostStart, h.PreStop, h.PostStop} {
			if hook != nil && !yield(names[i], hook) {
				return
			}
		}
	}
}

// Effective is the policy with `enabled` applied.
func (r Restart) Effective() string {
	switch {
	case r.Enabled == nil:
		return r.Policy
	case !*r.Enabled:
		return "never"
	case r.Policy == "never":
		return "on_failure"
	}
	return r.Policy
}

// Keys returns a table's names in order.
func Keys[V any](table map[string]V) []string {
	if len(table) == 0 {
		return nil
	}
	keys := slices.AppendSeq(make([]string, 0, len(table)), maps.Keys(table))
	slices.Sort(keys)
	return keys
}

// HostLabel returns a service's or instance's name as it stands in a host name:
// web:API is web-api.
func HostLabel(service string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(service))
}

// ServiceAt returns the service with a port that a HostLabel stands for, or nil. Of
// several it is the one with that very name, or else the first.
func (c *Config) ServiceAt(label string) (found *Service) {
	if service := c.Services[label]; service != nil && len(service.Ports) > 0 {
		return service
	}
	for name, service := range c.Services {
		if len(service.Ports) > 0 && HostLabel(name) == label && (found == nil || name < found.Name) {
			found = service
		}
	}
	return found
}
