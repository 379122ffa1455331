package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"devctl/internal/config"
	"devctl/internal/stack"
	"devctl/internal/ui/display"
	"devctl/shell"
	"devctl/sys/prose"
)

func initCommand() *command {
	return &command{
		name: "init", group: groupSetup,
		summary: "Write a first devctl.toml, which imports the files that the folder has",
		details: "Those are a Makefile, justfile, Taskfile, package.json, Procfile and Compose file. With none\n" +
			"it writes a starter. It lists what it can't carry over, and never overwrites a config.",
		examples: []string{"devctl init", "devctl init -n  # print it, and write nothing", "devctl init --expand"},
		flags: []cli.Flag{
			&cli.BoolFlag{Name: "dry-run", Aliases: []string{"n"}, Usage: "print the config, and write nothing"},
			&cli.BoolFlag{Name: "expand", Usage: "write out every task and service, in place of importing them"},
			&cli.StringFlag{Name: "engine", Usage: "expand, and pin the containers to `ENGINE`, docker or podman"},
		},
		flagValues: map[string]completer{"engine": oneOf("docker", "podman")},
		json:       true,
		action:     initialize,
	}
}

func initialize(c *call) error {
	engine := c.flags.String("engine")
	if engine != "" && engine != "docker" && engine != "podman" {
		return stack.Usagef("--engine takes docker or podman, not %q", engine)
	}
	dir, err := filepath.Abs(c.flags.String("directory"))
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() {
		return stack.Usagef("cannot work in %s: it is not a folder", cmp.Or(c.flags.String("directory"), "."))
	}
	draft, err := config.NewDraft(c.ctx, dir, config.DraftOptions{Expand: c.flags.Bool("expand") || engine != "", Engine: engine})
	if err != nil {
		return err
	}
	dry := c.flags.Bool("dry-run")
	if !dry {
		if err := draft.Write(dir); errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s is there already, and is left alone; `devctl init -n` prints a new one", filepath.Join(dir, config.FileName))
		} else if err != nil {
			return err
		}
	}
	switch {
	case c.wantsJSON():
		return printJSON(draft)
	case dry:
		_, err = fmt.Print(draft.Text)
		return err
	}
	return describeDraft(draft, dir)
}

func describeDraft(draft *config.Draft, dir string) error {
	page, from := display.NewPage(os.Stdout), "a starter"
	if len(draft.Sources) > 0 {
		from = "from " + strings.Join(draft.Sources, ", ")
	}
	page.Line(fmt.Sprintf("Wrote %s (%s): %s, %s", config.FileName, from, prose.Count(len(draft.Tasks), "task"), prose.Count(len(draft.Services), "service")))
	if outer, found := config.FindFile(filepath.Dir(dir)); found && outer != dir {
		page.Line("To use it from " + filepath.Join(outer, config.FileName) + ", list this folder there under include.")
	}
	var notes, next []display.Row
	for _, note := range draft.Notes {
		notes = append(notes, display.Row{display.Text(note.String())})
	}
	step := func(command, purpose string) {
		next = append(next, display.Row{display.Cyan.Of(command), display.Text(purpose)})
	}
	step("devctl doctor", "checks that this machine has what it needs")
	if len(draft.Services) > 0 {
		step("devctl up", "starts the services")
	}
	// Never just the first, which may be one that deploys.
	for _, name := range []string{"test", "build", "hello"} {
		if slices.Contains(draft.Tasks, name) {
			step("devctl run "+shell.Quote(name), "runs a task")
			break
		}
	}
	page.Section("Left out or changed", notes)
	page.Section("Next", next)
	return page.Flush()
}
