package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"devctl/internal/stack"
	"devctl/runner"
)

// A command describes one command for parsing, help and completion.
type command struct {
	name     string
	alias    string
	group    string // its heading in the help
	operands string // as the usage line shows them
	summary  string
	details  string
	examples []string // each may end in "  # what it does"

	flags      []cli.Flag           // beside commonFlags; a word in backquotes in a Usage names the value
	flagValues map[string]completer // by the flag's name
	json       bool                 // it takes --json

	minNames  int
	maxNames  int       // or unlimited
	takesRest bool      // it takes arguments after --
	completes completer // for its names

	action      func(*call) error
	subcommands []subcommand
}

// A subcommand runs in place of its command's action when it is the first name.
// It shares the command's flags and help, and counts toward minNames and maxNames.
type subcommand struct {
	name   string
	action func(*call) error
}

func (c *command) subcommandNames() (names []string) {
	for _, sub := range c.subcommands {
		names = append(names, sub.name)
	}
	return names
}

const unlimited = -1

// The groups of commands.
const (
	groupRun     = "Run and start"
	groupInspect = "Look at a stack"
	groupConfig  = "Understand a config"
	groupSetup   = "Set up and integrate"
)

func commonFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "directory", Aliases: []string{"C"}, Usage: "work in `DIR`"},
		&cli.StringFlag{Name: "instance", Usage: "use the stack called `NAME`, with its own ports and data"},
		&cli.StringFlag{Name: "profile", Usage: "start only the services of `PROFILE`"},
		&cli.BoolFlag{Name: "standalone", Usage: "use the nearest devctl.toml alone, though an outer one includes it"},
	}
}

// ownFlags are those that not every command has.
func (c *command) ownFlags() []cli.Flag {
	if c.json {
		return append(slices.Clip(c.flags), &cli.BoolFlag{Name: "json", Usage: "print the result as JSON"})
	}
	return slices.Clip(c.flags)
}

func (c *command) allFlags() []cli.Flag { return slices.Concat(c.ownFlags(), commonFlags()) }

func envFlag(scope string) cli.Flag {
	return &cli.StringFlag{Name: "env", Aliases: []string{"e"}, Usage: "set `NAME=VALUE` for " + scope}
}

func quietFlag() cli.Flag {
	return &cli.BoolFlag{Name: "quiet", Aliases: []string{"q"}, Usage: "show no progress"}
}

// A call is what an action receives: the parsed command line, and the signal handling.
type call struct {
	flags   *cli.Context
	env     []string // each -e
	names   []string
	rest    []string        // after --
	ctx     context.Context // ends at the first signal
	signals *runner.Signals
}

// onStack opens the stack that the flags name, and passes it to an action.
func onStack(action func(*call, *stack.Stack) error) func(*call) error {
	return func(c *call) error {
		s, err := stack.Open(c.ctx, c.options())
		if err != nil {
			return err
		}
		if s.StandaloneIsUp() {
			fmt.Fprintf(os.Stderr, "note: this is the stack of %s; this folder's own is up too, and `devctl down --standalone` stops that\n", s.Root)
		}
		return action(c, s)
	}
}

func (c *call) options() stack.Options {
	options := stack.Options{Dir: c.flags.String("directory"), Instance: c.flags.String("instance"), Standalone: c.flags.Bool("standalone"), Environ: os.Environ()}
	if c.flags.IsSet("profile") {
		options.Profile = new(c.flags.String("profile"))
	}
	return options
}

func (c *call) wantsJSON() bool { return c.flags.Bool("json") }

// overrides reads -e.
func (c *call) overrides() (map[string]string, error) {
	overrides := map[string]string{}
	for _, pair := range c.env {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return nil, stack.Usagef("-e takes NAME=VALUE, not %q", pair)
		}
		overrides[name] = value
	}
	return overrides, nil
}

func printJSON[T any](value T) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// orEmpty keeps a list that has nothing in it from being null in JSON.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
