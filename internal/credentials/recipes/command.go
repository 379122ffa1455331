package recipes

import (
	"context"
	"fmt"

	"devctl/internal/credentials/capture"
	"devctl/shell"
)

// run returns what the recipe's command prints.
func (r Recipe) run(ctx context.Context, inputs outputSet) (string, error) {
	command := shell.Command{Script: r.Script, Values: map[string]string{}}
	for placeholder, text := range r.ScriptValues {
		command.Values[placeholder] = inputs.plain(text)
	}
	for _, arg := range r.Argv {
		command.Argv = append(command.Argv, inputs.plain(arg))
	}
	job := shell.Job{Name: r.Name, Command: command, Dir: r.Dir, Env: r.Env}
	stdout, err := capture.Output(ctx, job, inputs.values(r.parts())...)
	if err != nil {
		return "", fmt.Errorf("its command %w", err)
	}
	return string(stdout), nil
}
