// Package plugins asks a command for variables or for a service's health, in
// one JSON exchange on its stdin and stdout. docs/plugins.md has the protocol.
package plugins

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"devctl/shell"
	"devctl/sys/redact"
)

const variablesTimeout = 10 * time.Second

// A Plugin is a command that speaks the protocol. It runs once per question.
type Plugin struct {
	Name    string
	Command shell.Command
	Dir     string
	Env     []string
}

// A Subject is the task or service that a plugin is asked about.
type Subject struct {
	Name     string         `json:"name"`
	Kind     string         `json:"kind"` // "task" or "service"
	Root     string         `json:"root"`
	Instance string         `json:"instance"`
	Ports    map[string]int `json:"ports"`
}

// Variables returns the variables that the plugin supplies to subject. It
// waits for at most ten seconds, and its errors hold none of the values.
func (p Plugin) Variables(ctx context.Context, subject Subject) (map[string]string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, variablesTimeout, fmt.Errorf("gave no answer within %v", variablesTimeout))
	defer cancel()
	reply, err := p.ask(ctx, "variables", subject)
	if err != nil {
		return nil, p.failure(err)
	}
	if reply.Variables == nil {
		return nil, p.failure(errors.New(`answered without "variables"`))
	}
	variables := make(map[string]string, len(reply.Variables))
	for _, name := range slices.Sorted(maps.Keys(reply.Variables)) {
		if variables[name], err = variable(name, reply.Variables[name]); err != nil {
			return nil, p.failure(err)
		}
		redact.Fetched(ctx, variables[name])
	}
	return variables, nil
}

// Health returns nil if the plugin finds subject healthy before ctx ends.
func (p Plugin) Health(ctx context.Context, subject Subject) error {
	switch reply, err := p.ask(ctx, "health", subject); {
	case err != nil:
		return p.failure(err)
	case reply.Healthy == nil:
		return p.failure(errors.New(`answered without "healthy"`))
	case !*reply.Healthy:
		return p.failure(fmt.Errorf("says: %s", cmp.Or(reply.Message, "unhealthy")))
	}
	return nil
}

func (p Plugin) failure(err error) error {
	return fmt.Errorf("plugin %s %w", p.Name, err)
}

// variable returns a JSON value as the text of an environment variable.
func variable(name string, value json.RawMessage) (string, error) {
	if name == "" || strings.ContainsAny(name, "=\x00") {
		// Not quoted: it may well be NAME=value.
		return "", errors.New(`answered with a variable whose name is empty, or holds "=" or NUL`)
	}
	text := string(value)
	switch value[0] {
	case '{', '[', 'n':
		return "", fmt.Errorf("answered with a variable %q that is not a string, a number or a boolean", name)
	case '"':
		if json.Unmarshal(value, &text) != nil || strings.Contains(text, "\x00") {
			return "", fmt.Errorf("answered with a variable %q that holds NUL, which no environment can", name)
		}
	}
	return text, nil
}
