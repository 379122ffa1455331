package stack

import "devctl/internal/config"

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

// List returns the tasks and services, by name.
func (s *Stack) List() (*Listing, error) {
	resolver, err := s.resolver()
	if err != nil {
		return nil, err
	}
	cfg := resolver.Config()
	listing := &Listing{Tasks: []Listed{}, Services: []Listed{}, Profiles: append([]string{}, config.Keys(cfg.Profiles)...)}
	for _, name := range config.Keys(cfg.Tasks) {
		task := listed(cfg.Node(name))
		task.Params, task.Interactive = resolver.Params(cfg.Tasks[name], nil), cfg.Tasks[name].Interactive
		listing.Tasks = append(listing.Tasks, task)
	}
	for _, name := range config.Keys(cfg.Services) {
		listing.Services = append(listing.Services, listed(cfg.Node(name)))
	}
	return listing, nil
}

func listed(node *config.Node) Listed {
	entry := Listed{Name: node.Name, Description: node.Description, Aliases: node.Aliases, Enabled: node.Enabled}
	for _, dependency := range node.Dependencies {
		entry.Dependencies = append(entry.Dependencies, dependency.Name)
	}
	return entry
}
