package mcp

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"devctl/internal/stack"
	"devctl/runner/history"
)

type noInput struct{}

type planInput struct {
	Names   []string `json:"names,omitempty" jsonschema:"Tasks or services. Default: the services that up would start."`
	Profile string   `json:"profile,omitempty" jsonschema:"A profile from list. Default: the stack's."`
}

type runsInput struct {
	Last int `json:"last,omitempty" jsonschema:"How many. Default: 5."`
}

type runList struct {
	Runs []history.Run `json:"runs" jsonschema:"Of a run with over 200 nodes, the failed and the last ones are given."`
}

type whyInput struct {
	Name   string            `json:"name" jsonschema:"A task or a service."`
	Params map[string]string `json:"params,omitempty" jsonschema:"Values for the task's params."`
}

func readOnly(title string) *sdk.ToolAnnotations {
	return &sdk.ToolAnnotations{Title: title, ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)}
}

func (s *server) addInspections() {
	add(s, sdk.Tool{
		Name: "list", Annotations: readOnly("List tasks and services"),
		Description: "List the project's tasks, services and profiles, with their descriptions, dependencies and params.",
	}, nil, func(c *call, _ noInput) (*stack.Listing, error) { return c.stack.List() })

	add(s, sdk.Tool{
		Name: "status", Annotations: readOnly("Show the stack's status"),
		Description: "Give each service's state, health, ports, URL and last error, and any error in the config. It starts nothing. " +
			"Use browser_url in a browser. A lazy service that is waiting starts at the first request to that address.",
	}, nil, status)

	add(s, sdk.Tool{
		Name: "plan", Annotations: readOnly("Preview a plan"),
		Description: "Show what run or up would do: the order in waves, the ports, and what is blocked and why. It starts nothing.",
	}, nil, plan)

	add(s, sdk.Tool{
		Name: "why", Annotations: readOnly("Explain a task or service"),
		Description: "Explain why a task would run or be skipped, or why a service is up, down, blocked or due for a restart. It changes nothing.",
	}, nil, why)

	add(s, sdk.Tool{
		Name: "runs", Annotations: readOnly("List recent runs"),
		Description: "List the last runs, newest first, from a terminal or a dashboard too, with each node's verdict and reason. For a task's last output, pass its name to logs.",
	}, func(p properties) { between(p["last"], 1, 50) }, runs)
}

func runs(c *call, in runsInput) (*runList, error) {
	all, err := c.stack.History().Runs()
	all = all[:min(len(all), cmp.Or(in.Last, 5))]
	mask := c.mask()
	for i, run := range all {
		all[i].Nodes = []history.Node{}
		for n, node := range run.Nodes {
			if node.State == history.Failed && len(all[i].Nodes) < maxNodes || n >= len(run.Nodes)-maxNodes {
				node.Reason, node.Detail = mask(node.Reason), mask(node.Detail)
				all[i].Nodes = append(all[i].Nodes, node)
			}
		}
	}
	return &runList{all}, err
}

func status(c *call, _ noInput) (*stack.Status, error) {
	status, err := c.stack.Status(c.ctx)
	if err != nil {
		return nil, err
	}
	return c.mask().status(status), nil
}

func plan(c *call, in planInput) (*stack.Preview, error) {
	if err := c.useProfile(in.Profile); err != nil {
		return nil, err
	}
	preview, err := c.stack.Plan(c.ctx, in.Names)
	if err != nil {
		return nil, err
	}
	mask := c.mask()
	for i, blocker := range preview.Blockers {
		preview.Blockers[i].Reason = mask(blocker.Reason)
	}
	return preview, nil
}

func why(c *call, in whyInput) (*stack.Explanation, error) {
	words, err := goal(in.Name, in.Params)
	if err != nil {
		return nil, err
	}
	explanation, err := c.stack.Why(c.ctx, words)
	if err != nil {
		return nil, err
	}
	explanation.Reasons = c.mask().each(explanation.Reasons)
	return explanation, nil
}

// goal spells a name and its params as the command line does.
func goal(name string, params map[string]string) ([]string, error) {
	words := []string{name}
	for _, param := range slices.Sorted(maps.Keys(params)) {
		if strings.Contains(param, "=") {
			return nil, stack.Usagef("%s has no param %q", name, param)
		}
		words = append(words, param+"="+params[param])
	}
	return words, nil
}
