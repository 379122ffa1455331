package cli

import (
	"errors"
	"slices"
	"strings"

	"devctl/internal/stack"
	"devctl/runner"
)

func execCommand() *command {
	return &command{
		name: "exec", group: groupInspect, operands: "SERVICE -- COMMAND...",
		summary: "Run a command in a service's folder and environment, or its container",
		details: "One argument is a script; more are a program and its arguments. In place of\n" +
			"a service you may name a task, with its params.",
		examples: []string{
			"devctl exec db -- psql",
			`devctl exec api -- 'curl "localhost:$PORT/healthz"'`,
		},
		minNames: 1, maxNames: unlimited, takesRest: true, completes: services,
		action: onStack(func(c *call, s *stack.Stack) error {
			request := stack.ExecRequest{Service: c.names[0], Command: slices.Concat(c.names[1:], c.rest), Terminal: rawTerminal}
			if len(c.rest) > 0 && !slices.ContainsFunc(c.names[1:], func(word string) bool { return !strings.Contains(word, "=") }) {
				request.Params, request.Command = c.names[1:], c.rest
			}
			return exitCodeOnly(s.Exec(c.ctx, request, c.signals))
		}),
	}
}

// exitCodeOnly marks a command's exit or a signal as needing no message.
func exitCodeOnly(err error) error {
	_, exited := errors.AsType[runner.ExitError](err)
	if _, interrupted := errors.AsType[runner.Interrupt](err); exited || interrupted {
		return shownError{err}
	}
	return err
}
