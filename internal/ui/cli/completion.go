package cli

import (
	"context"
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devctl/internal/stack"
	"devctl/internal/ui/display"
	"devctl/slots"
	"devctl/sys/git"
)

// completeCommand is the hidden command that the completion scripts call. Its
// arguments are the words after "devctl", ending with the one being typed, which
// has a "." before it: some shells drop an empty argument.
const completeCommand = "__complete"

//go:embed completions
var completions embed.FS

func completionCommand() *command {
	return &command{
		name: "completion", group: groupSetup, operands: "bash | zsh | fish | powershell",
		summary: "Print a script that completes commands, flags and this project's names",
		examples: []string{
			`eval "$(devctl completion bash)"  # in ~/.bashrc`,
			"source <(devctl completion zsh)  # in ~/.zshrc, after compinit",
			"devctl completion fish | source  # in config.fish",
			"devctl completion powershell | Out-String | Invoke-Expression  # in $PROFILE",
		},
		minNames: 1, maxNames: 1, completes: oneOf("bash", "zsh", "fish", "powershell"),
		action: func(c *call) error {
			script, err := completions.ReadFile("completions/" + c.names[0])
			if err != nil {
				return stack.Usagef("there is completion for bash, zsh, fish and powershell, not %q", c.names[0])
			}
			_, err = os.Stdout.Write(script)
			return err
		},
	}
}

// A completer lists the candidates for a name or a flag's value in a checkout.
// It runs none of the config's commands, and returns nothing if it fails.
type completer func(where stack.Options) []string

func oneOf(words ...string) completer { return func(stack.Options) []string { return words } }

func listingIn(where stack.Options) *stack.Listing {
	if s, err := stack.Open(context.Background(), where); err == nil {
		if listing, err := s.List(); err == nil {
			return listing
		}
	}
	return &stack.Listing{}
}

func namesOf(nodes []stack.Listed) (words []string) {
	for _, node := range nodes {
		words = append(append(words, node.Name), node.Aliases...)
	}
	return words
}

func tasks(where stack.Options) []string { return namesOf(listingIn(where).Tasks) }

func services(where stack.Options) []string { return namesOf(listingIn(where).Services) }

func nodes(where stack.Options) []string { return append(tasks(where), services(where)...) }

func profiles(where stack.Options) []string { return listingIn(where).Profiles }

func gitRefs(where stack.Options) []string { return git.Refs(where.Dir) }

func instances(where stack.Options) []string {
	s, err := stack.Open(context.Background(), where)
	if err != nil {
		return nil
	}
	words := []string{"default"}
	entries, _ := slots.List(s.Home) // stack.Instances would wait for every supervisor
	for _, entry := range entries {
		if entry.Stack.Root == s.Root {
			words = append(words, entry.Stack.Instance)
		}
	}
	return words
}

// complete prints the candidates, one to a line. With none, shells offer files.
func complete(args []string) int {
	if len(args) == 0 {
		return 2
	}
	typed := strings.TrimPrefix(args[len(args)-1], ".")
	words := candidates(args[:len(args)-1], typed)
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		if strings.HasPrefix(word, typed) {
			fmt.Println(word)
		}
	}
	return 0
}

// valuesOf returns the completer for a flag spelled as "--name", or nil.
func (c *command) valuesOf(flag string) completer {
	name, long := strings.CutPrefix(flag, "--")
	switch {
	case !long:
		return nil
	case name == "instance":
		return instances
	case name == "profile":
		return profiles
	}
	return c.flagValues[name]
}

func candidates(before []string, typed string) (words []string) {
	if slices.Contains(before, "--") {
		return nil
	}
	all := commands()
	l, _ := splitLine(all, before) // a line being typed is often wrong; what was read is enough
	where := l.where()
	if rest, found := strings.CutPrefix(where.Dir, "~/"); found { // shells expand nothing for a completion
		home, _ := os.UserHomeDir()
		where.Dir = filepath.Join(home, rest)
	}
	if l.command == nil && l.help {
		return append(commandNames(all), tasks(where)...)
	} else if l.command == nil {
		return commandNames(all)
	}
	if flag, _, joined := strings.Cut(typed, "="); joined && l.command.valuesOf(flag) != nil {
		for _, value := range l.command.valuesOf(flag)(where) {
			words = append(words, flag+"="+value)
		}
		return words
	}
	if len(before) > 0 {
		last := before[len(before)-1]
		if values := l.command.valuesOf(last); values != nil {
			return values(where)
		}
		if isFlag(last) && takesValue(flagNamed(l.command.allFlags(), strings.TrimLeft(last, "-"))) {
			return nil
		}
	}
	switch {
	case strings.HasPrefix(typed, "-"):
		for _, flag := range l.command.allFlags() {
			words = append(words, "--"+flag.Names()[0])
		}
		return append(words, "--help")
	case commandIndex(all, before) < 0:
		return commandNames(all)
	case len(l.command.subcommands) > 0 && len(l.names) == 0:
		return l.command.subcommandNames()
	case l.command.completes == nil || len(l.names) == l.command.maxNames:
		return nil
	case l.command.name == "exec" && len(l.names) > 0: // the rest is its command
		return nil
	}
	words = slices.DeleteFunc(l.command.completes(where), func(word string) bool { return slices.Contains(l.names, word) })
	if slices.Contains([]string{"run", "plan", "why", "env"}, l.command.name) {
		words = append(words, params(where, l.names)...)
	}
	return words
}

// params offers those that the last task on a line has yet to be given: name=choice
// for each choice, or else name=.
func params(where stack.Options, names []string) (words []string) {
	given := map[string]bool{}
	for _, word := range slices.Backward(names) {
		if param, _, isParam := strings.Cut(word, "="); isParam {
			given[param] = true
			continue
		}
		task, _ := describeTask(where, word)
		for _, param := range task.ParamDetails {
			if given[param.Name] {
				continue
			}
			if len(param.Choices) == 0 {
				words = append(words, param.Name+"=")
			}
			for _, choice := range param.Choices {
				if display.OneLine(choice) == choice {
					words = append(words, param.Name+"="+choice)
				}
			}
		}
		break
	}
	return words
}
