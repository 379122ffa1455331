package cli

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"

	"github.com/urfave/cli/v2"

	"devctl/internal/plan/resolve"
	"devctl/internal/stack"
	"devctl/internal/ui/display"
	"devctl/shell"
)

func envCommand() *command {
	return &command{
		name: "env", group: groupConfig, operands: "[NAME [name=value...]]",
		summary: "Print the environment of a task or service, as shell exports",
		details: "With no name it is the checkout's. Variables that only come from your own\n" +
			"environment are left out, unless --all is given.",
		examples: []string{
			`eval "$(devctl env api)"  # to run it under a debugger`,
			"devctl env api --explain  # where each value comes from",
		},
		flags: []cli.Flag{
			&cli.BoolFlag{Name: "explain", Usage: "give each value's origin, with secrets masked"},
			&cli.BoolFlag{Name: "reveal", Usage: "with --explain, show the secrets"},
			&cli.BoolFlag{Name: "all", Usage: "include what is inherited unchanged"},
			envFlag("this look"),
		},
		json: true, maxNames: unlimited, completes: nodes,
		action: onStack(env),
	}
}

// environmentFor fetches nothing for values that will be masked, unless the node
// has plugins: only they know which variables they set.
func environmentFor(c *call, s *stack.Stack, overrides map[string]string, masked bool) (stack.Environment, error) {
	environment, err := s.Env(c.ctx, c.names, overrides, !masked)
	if _, unfetched := errors.AsType[resolve.FetchError](err); unfetched {
		err = fmt.Errorf("%w\n`devctl env` starts no service that a recipe asks; --explain shows the rest without fetching", err)
	}
	if err != nil || !masked || !hasPlugins(s, c.names) {
		return environment, err
	}
	whole, err := s.Env(c.ctx, c.names, overrides, true)
	if err != nil {
		fmt.Fprintln(os.Stderr, "note: plugins' variables are left out:", err)
		return environment, nil
	}
	return whole, nil
}

func hasPlugins(s *stack.Stack, words []string) bool {
	cfg, err := s.Config()
	if err != nil || len(words) == 0 {
		return false
	}
	name, err := cfg.Canonical(words[0])
	return err == nil && len(cfg.Node(name).EnvFrom) > 0
}

func env(c *call, s *stack.Stack) error {
	overrides, err := c.overrides()
	if err != nil {
		return err
	}
	explain := c.flags.Bool("explain")
	masked := explain && !c.flags.Bool("reveal")
	environment, err := environmentFor(c, s, overrides, masked)
	if err != nil {
		return err
	}
	variables := slices.DeleteFunc(environment.Variables, func(v resolve.Variable) bool {
		return v.Inherited && !c.flags.Bool("all") || explain && v.Name == resolve.InjectedVariable
	})
	values := map[string]string{}
	for i, v := range variables {
		if masked {
			variables[i].Value = v.Masked()
		}
		values[v.Name] = variables[i].Value
	}
	if environment.Provisional {
		fmt.Fprintln(os.Stderr, "note: ports are provisional until `devctl up` claims them")
	}
	switch {
	case c.wantsJSON() && explain:
		return printJSON(orEmpty(variables))
	case c.wantsJSON():
		return printJSON(values)
	}
	page := display.NewPage(os.Stdout)
	exportable := regexp.MustCompile(`^[A-Za-z_]\w*$`)
	for _, v := range variables {
		switch {
		case explain:
			page.Line(page.Paint(display.Cyan, v.Name) + "=" + shell.Quote(v.Value) + page.Paint(display.Dim, "  # "+v.Origin+describeMoves(v.Moves)))
		case exportable.MatchString(v.Name):
			page.Line("export " + v.Name + "=" + shell.Quote(v.Value))
		default:
			fmt.Fprintf(os.Stderr, "note: a shell can't export %q; --json has it\n", v.Name)
		}
	}
	if explain && len(environment.CommandMoves) > 0 {
		page.Line(page.Paint(display.Dim, "# in its commands"+describeMoves(environment.CommandMoves)))
	}
	return page.Flush()
}

func describeMoves(moves []resolve.Move) (text string) {
	for _, move := range moves {
		text += fmt.Sprintf("; port %d of %s moved to %d", move.From, move.Service, move.To)
	}
	return text
}
