package check

import "devctl/internal/config"

// onHost is the part of a config that takes effect on the host. What runs
// inside a container has Linux, and a loopback of its own, wherever it is.
type onHost struct {
	commands []config.Command
	envs     []config.Env
	nodes    []*config.Node
}

// hostParts takes a system as runtime.GOOS names it. With "", it has every task, and
// the commands for this one.
func hostParts(cfg *config.Config, profiles map[string]*config.Profile, system string) onHost {
	var h onHost
	for _, scope := range cfg.Scopes {
		h.envs = append(h.envs, scope.Env)
	}
	for _, task := range cfg.Tasks {
		switch {
		case system != "" && !task.RunsOn(system):
		case task.Container != nil:
			h.commands = append(h.commands, task.If)
		case task.Owner != nil: // the rest is its owner's
			h.commands = append(h.commands, task.Command)
		default:
			h.addNode(&task.Node, task.Cleanup)
			h.commands = append(h.commands, task.If)
		}
	}
	for _, v := range cfg.Vars {
		h.commands = append(h.commands, v.Command)
	}
	for _, service := range cfg.Services {
		if service.Container == nil {
			h.addNode(&service.Node, service.Health.Command)
		}
		h.commands = append(h.commands, service.Shutdown.Command, service.Restart.Drain)
		for _, hook := range service.Hooks.All() {
			h.commands, h.envs = append(h.commands, hook.Command), append(h.envs, hook.Env)
		}
	}
	for _, recipe := range cfg.Recipes {
		h.commands = append(h.commands, recipe.Command)
	}
	for _, plugin := range cfg.Plugins {
		h.commands = append(h.commands, plugin.Command)
	}
	for _, profile := range profiles {
		h.envs = append(h.envs, profile.Env)
		for name, env := range profile.ServiceEnv {
			if cfg.Services[name].Container == nil {
				h.envs = append(h.envs, env)
			}
		}
	}
	if system != "" {
		for i, command := range h.commands {
			h.commands[i] = command.For(system)
		}
	}
	return h
}

func (h *onHost) addNode(node *config.Node, other config.Command) {
	h.nodes = append(h.nodes, node)
	h.commands = append(h.commands, node.Command, other)
	h.envs = append(h.envs, node.Env)
}
