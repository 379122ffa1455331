package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"devctl/internal/check"
	"devctl/internal/config"
	"devctl/internal/stack"
	"devctl/internal/ui/display"
	"devctl/sys/prose"
)

func validateCommand() *command {
	return &command{
		name: "validate", group: groupConfig,
		summary:  "Check the config, and report every mistake at once",
		examples: []string{"devctl validate", "devctl validate --portable  # will it run on Windows?"},
		flags:    []cli.Flag{&cli.BoolFlag{Name: "portable", Usage: "also refuse what won't run on Windows"}},
		json:     true,
		action:   onStack(validate),
	}
}

func validate(c *call, s *stack.Stack) error {
	validation, err := check.Validate(c.ctx, s, c.flags.Bool("portable"))
	if err != nil {
		return err
	}
	if !validation.Valid {
		err = validation.Errors
	}
	if c.wantsJSON() {
		return cmp.Or(printJSON(validation), err)
	}
	warnings := display.NewPage(os.Stderr)
	for _, warning := range validation.Warnings {
		warnings.Warning(warning.Error())
	}
	if err := cmp.Or(warnings.Flush(), err); err != nil {
		return err
	}
	_, err = fmt.Printf("valid: %s, %s\n", prose.Count(validation.Tasks, "task"), prose.Count(validation.Services, "service"))
	return err
}

func schemaCommand() *command {
	return &command{
		name: "schema", group: groupSetup,
		summary:  "Print the JSON Schema of devctl.toml, for editors",
		examples: []string{"devctl schema > devctl.schema.json  # then begin devctl.toml with #:schema ./devctl.schema.json"},
		json:     true,
		action:   func(*call) error { return printJSON(config.JSONSchema()) },
	}
}
