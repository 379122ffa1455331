package stack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"devctl/internal/config"
	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/sys/prose"
	"devctl/sys/redact"
)

// readGoals reads the config, and then the goals that words name in it.
func (s *Stack) readGoals(words []string) (*resolve.Resolver, [][]plan.Goal, error) {
	resolver, err := s.Resolver()
	if err != nil {
		return nil, nil, err
	}
	groups, err := parseGoals(resolver.Config(), words)
	return resolver, groups, err
}

// readGoalsOrDefault is readGoals, with the default task before words that name no goal.
func (s *Stack) readGoalsOrDefault(words []string) (*resolve.Resolver, [][]plan.Goal, error) {
	resolver, err := s.Resolver()
	if err != nil {
		return nil, nil, err
	}
	cfg := resolver.Config()
	if task := defaultTask(cfg); task != "" && (len(words) == 0 || strings.Contains(words[0], "=")) {
		words = append([]string{":" + task}, words...)
	}
	groups, err := parseGoals(cfg, words)
	return resolver, groups, err
}

func defaultTask(cfg *config.Config) string {
	return cmp.Or(cfg.Local().DefaultTask, cfg.Top.DefaultTask)
}

// parseGoals reads names, each followed by its params as name=value. The matches
// of a pattern such as '*:test' make one group.
func parseGoals(cfg *config.Config, words []string) ([][]plan.Goal, error) {
	var groups [][]plan.Goal
	for _, word := range words {
		param, value, isParam := strings.Cut(word, "=")
		if isParam {
			word = param + "=" + redact.Value(param, value) // as errors quote it
		}
		if task, _, bracketed := strings.Cut(param, "["); bracketed && cfg.Tasks[task] != nil && !strings.Contains(word, "*") {
			return nil, Usagef("%s is how a node is shown; name the task %s, and put any params after it as name=value", word, task)
		}
		if isParam && len(groups) == 0 {
			return nil, Usagef("%s must follow the task that it is for; to set a variable, write -e %[1]s", word)
		} else if isParam {
			if err := setParam(cfg, groups[len(groups)-1], param, value); err != nil {
				return nil, err
			}
			continue
		}
		names, err := matchGoal(cfg, word)
		if err != nil {
			return nil, err
		}
		var group []plan.Goal
		for _, name := range names {
			group = append(group, plan.Goal{Name: name})
		}
		groups = append(groups, group)
	}
	return groups, nil
}

func matchGoal(cfg *config.Config, word string) ([]string, error) {
	if !strings.Contains(word, "*") {
		name, err := nodeNamed(cfg, word)
		return []string{name}, err
	}
	names := cfg.MatchTasks(cfg.Local(), word)
	if len(names) == 0 {
		names = cfg.MatchTasks(cfg.Top, word)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return cfg.Tasks[name].Elsewhere() != "" })
	if len(names) == 0 {
		return nil, Usagef("no task matches %q; `devctl list` shows what there is", word)
	}
	return names, nil
}

func nodeNamed(cfg *config.Config, word string) (string, error) {
	name, err := cfg.Canonical(word)
	if err != nil {
		return "", UsageError{err}
	}
	if task := cfg.Tasks[name]; task != nil && task.Owner != nil {
		return "", Usagef("%s is a step of %s; name that task", word, task.Owner.Name)
	}
	if cfg.Node(name) == nil {
		return "", Usagef("%s is a recipe; it is fetched for the tasks and services that refer to it", name)
	}
	return name, nil
}

func setParam(cfg *config.Config, group []plan.Goal, param, value string) error {
	var declared map[string]*config.Param
	taken := false
	for i, goal := range group {
		task := cfg.Tasks[goal.Name]
		if task == nil {
			continue
		}
		declared = task.Params
		if task.Takes(param) {
			if goal.Params == nil {
				group[i].Params = map[string]string{}
			}
			group[i].Params[param], taken = value, true
		}
	}
	if taken {
		return nil
	}
	hint := prose.Hint(param, maps.Keys(declared))
	if hint == "" {
		hint = fmt.Sprintf("; to set a variable, write -e %s=..., and to pass an argument, put it after --", param)
	}
	return Usagef("%s has no param %q%s", group[0].Name, param, hint)
}

// single gives a target all its params, for a look at one node of it. Those that
// have no value may stay so, but for a matrix one must be chosen.
func single(ctx context.Context, resolver *resolve.Resolver, given resolve.Target) (resolve.Target, error) {
	target, err := resolver.Complete(ctx, given)
	task := resolver.Config().Tasks[target.Name]
	if err != nil || task == nil {
		return target, err
	}
	for _, name := range config.Keys(task.Params) {
		param := task.Params[name]
		if value, set := target.Params[name]; !set && task.Matrix[name] != nil {
			return target, Usagef("%s has a matrix; choose its %s, as in %[2]s=%s", task.Name, name, param.Choices[0])
		} else if value != "" && !task.Allows(name, value) {
			return target, Usagef("the param %s of %s must be %s, not %q", name, task.Name, param.ChoiceList(), target.Show(name, value))
		}
	}
	return target, nil
}

// serviceNamed gives a service's full name. verb is what was to be done to it.
func serviceNamed(cfg *config.Config, word, verb string) (string, error) {
	name, err := nodeNamed(cfg, word)
	if err == nil && cfg.Services[name] == nil {
		return "", Usagef("cannot %s %s: it is a task; `devctl run %[2]s` runs it", verb, name)
	}
	return name, err
}

// serviceGoals gives the services named, else the profile's with its tasks, else every enabled one.
func serviceGoals(resolver *resolve.Resolver, words []string) ([]plan.Goal, error) {
	var goals []plan.Goal
	for _, word := range words {
		name, err := serviceNamed(resolver.Config(), word, "start")
		if err != nil {
			return nil, err
		}
		goals = append(goals, plan.Goal{Name: name})
	}
	if len(words) > 0 {
		return goals, nil
	}
	for _, name := range config.Keys(resolver.Config().Services) {
		if resolver.Config().Services[name].Enabled && resolver.InProfile(name) {
			goals = append(goals, plan.Goal{Name: name})
		}
	}
	for _, name := range resolver.ProfileTasks() {
		goals = append(goals, plan.Goal{Name: name})
	}
	return goals, nil
}

// knownServices gives the full names of services that are in the config or among
// those that the stack knows of, so it works while the config is broken.
func (s *Stack) knownServices(words, known []string, verb string) ([]string, error) {
	if len(words) == 0 {
		return nil, nil
	}
	cfg, broken := s.Config()
	var names []string
	for _, word := range words {
		var name string
		var err error
		if broken != nil && s.standalone != nil {
			// Only the config can say which of several namespaces is this folder's.
			if slices.ContainsFunc(known, func(full string) bool { return strings.HasSuffix(full, ":"+word) }) {
				return nil, Usagef("the config is broken, so %q may be any folder's; give its full name, or :%s for the root's", word, word)
			}
			word = strings.TrimPrefix(word, ":")
		}
		if broken == nil {
			name, err = serviceNamed(cfg, word, verb)
		} else {
			err = Usagef("this stack has not run a service named %q%s", word, prose.Hint(word, slices.Values(known)))
		}
		if err != nil && !slices.Contains(known, word) {
			return nil, err
		} else if err != nil {
			name = word
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, nil
}
