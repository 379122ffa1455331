package stack

import (
	"slices"

	"devctl/internal/config"
	"devctl/sys/redact"
)

// A Listing is what a config defines.
type Listing struct {
	Tasks       []Listed `json:"tasks"`
	Services    []Listed `json:"services"`
	Profiles    []string `json:"profiles"`
	DefaultTask string   `json:"default_task,omitempty"`
}

// Listed is one task or service.
type Listed struct {
	Name         string            `json:"name"`
	Description  string            `json:"description"`
	Aliases      []string          `json:"aliases,omitempty"`
	Dependencies []string          `json:"dependencies,omitempty"`
	Params       map[string]string `json:"params,omitempty"` // with their defaults
	ParamDetails []ListedParam     `json:"param_details,omitempty"`
	Steps        [][]string        `json:"steps,omitempty"` // those of one step run in parallel
	Confirm      string            `json:"confirm,omitempty"`
	Platforms    []string          `json:"platforms,omitempty"` // set unless it is for all
	Elsewhere    bool              `json:"elsewhere,omitempty"` // this system is not among them
	Enabled      bool              `json:"enabled"`
	Interactive  bool              `json:"interactive,omitempty"`
}

// A ListedParam is one of a task's params.
type ListedParam struct {
	Name        string   `json:"name"`
	Default     string   `json:"default"`
	Description string   `json:"description,omitempty"`
	Required    bool     `json:"required,omitempty"`
	Choices     []string `json:"choices,omitempty"`
	Env         string   `json:"env,omitempty"`
	Matrix      bool     `json:"matrix,omitempty"` // unless it is given, the task runs for each choice
	Secret      bool     `json:"secret,omitempty"` // its values are masked
}

// Describe returns one task, hidden or not.
func (s *Stack) Describe(word string) (Listed, error) {
	cfg, err := s.Config()
	if err != nil {
		return Listed{}, err
	}
	name, err := nodeNamed(cfg, word)
	if err != nil {
		return Listed{}, err
	} else if cfg.Tasks[name] == nil {
		return Listed{}, Usagef("%s is a service; `devctl up %[1]s` starts it", name)
	}
	return listedTask(cfg, cfg.Tasks[name]), nil
}

// List returns the tasks and services that aren't hidden, by name. In an included
// folder, its own come first, and each name is as it is typed there.
func (s *Stack) List() (*Listing, error) {
	resolver, err := s.Resolver()
	if err != nil {
		return nil, err
	}
	cfg := resolver.Config()
	listing := &Listing{Tasks: []Listed{}, Services: []Listed{}, Profiles: append([]string{}, config.Keys(cfg.Profiles)...)}
	for _, name := range localFirst(cfg, config.Keys(cfg.Tasks)) {
		if !cfg.Tasks[name].Hidden {
			listing.Tasks = append(listing.Tasks, listedTask(cfg, cfg.Tasks[name]))
		}
	}
	if name := defaultTask(cfg); name != "" {
		listing.DefaultTask, _ = cfg.Spell(name)
	}
	for _, name := range localFirst(cfg, config.Keys(cfg.Services)) {
		if !cfg.Services[name].Hidden {
			listing.Services = append(listing.Services, listed(cfg, cfg.Node(name)))
		}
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

func listedTask(cfg *config.Config, task *config.Task) Listed {
	entry := listed(cfg, &task.Node)
	entry.Interactive, entry.Confirm, entry.Params = task.Interactive, task.Confirm, task.Defaults()
	entry.Platforms, entry.Elsewhere = task.OnlyFor(), task.Elsewhere() != ""
	for _, name := range task.ParamNames() {
		param := task.Params[name]
		entry.Params[name] = redact.Value(name, string(param.Default))
		detail := ListedParam{
			Name: name, Default: entry.Params[name], Description: param.Description, Required: param.Required, Env: param.Env,
			Matrix: task.Matrix[name] != nil, Secret: redact.LooksSecret(name) || redact.LooksSecret(param.Env),
		}
		for _, choice := range param.Choices {
			detail.Choices = append(detail.Choices, string(choice))
		}
		if slices.ContainsFunc(detail.Choices, func(choice string) bool { return redact.Value(name, choice) != choice }) {
			detail.Choices, detail.Secret = nil, true
		}
		entry.ParamDetails = append(entry.ParamDetails, detail)
	}
	for _, step := range task.Steps {
		names := []string{}
		for _, action := range step {
			name, _ := cfg.Spell(action.Name)
			if action.Command.Given() {
				name = "(command)"
			}
			names = append(names, name)
		}
		entry.Steps = append(entry.Steps, names)
	}
	return entry
}
