package stack

import (
	"devctl/internal/config"
	"devctl/sys/redact"
)

// A Listing is what a config defines.
type Listing struct {
	Tasks    []Listed `json:"tasks"`
	Services []Listed `json:"services"`
	Profiles []string `json:"profiles"`
}

// Listed is one task or service.
type Listed struct {
	Name         string            `json:"name"`
	Description  string            `json:"description"`
	Aliases      []string          `json:"aliases,omitempty"`
	Dependencies []string          `json:"dependencies,omitempty"`
	Params       map[string]string `json:"params,omitempty"`
	Enabled      bool              `json:"enabled"`
	Interactive  bool              `json:"interactive,omitempty"`
}

// List returns the tasks and services, by name. In an included folder, its own
// come first, and each name is as it is typed there.
func (s *Stack) List() (*Listing, error) {
	resolver, err := s.resolver()
	if err != nil {
		return nil, err
	}
	cfg := resolver.Config()
	listing := &Listing{Tasks: []Listed{}, Services: []Listed{}, Profiles: append([]string{}, config.Keys(cfg.Profiles)...)}
	for _, name := range localFirst(cfg, config.Keys(cfg.Tasks)) {
		if cfg.Tasks[name].Hidden {
			continue
		}
		task := listed(cfg, cfg.Node(name))
		task.Params, task.Interactive = resolver.Params(cfg.Tasks[name], nil), cfg.Tasks[name].Interactive
		for param, value := range task.Params {
			task.Params[param] = redact.Value(param, value)
		}
		listing.Tasks = append(listing.Tasks, task)
	}
	for _, name := range localFirst(cfg, config.Keys(cfg.Services)) {
		listing.Services = append(listing.Services, listed(cfg, cfg.Node(name)))
	}
	return listing, nil
}

func localFirst(cfg *config.Config, names []string) []string {
	var own, others []string
	for _, name := range names {
		if _, local := cfg.Spell(name); local {
			own = append(own, name)
		} else {
			others = append(others, name)
		}
	}
	return append(own, others...)
}

func listed(cfg *config.Config, node *config.Node) Listed {
	spell := func(full string) string {
		name, _ := cfg.Spell(full)
		return name
	}
	entry := Listed{Name: spell(node.Name), Description: node.Description, Enabled: node.Enabled}
	for _, alias := range node.Aliases {
		entry.Aliases = append(entry.Aliases, spell(alias))
	}
	for _, dependency := range node.Dependencies {
		entry.Dependencies = append(entry.Dependencies, spell(dependency.Name))
	}
	return entry
}
