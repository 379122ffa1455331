package cli

import (
	"cmp"
	"errors"
	"os"
	"strings"

	"devctl/internal/check"
	"devctl/internal/stack"
	"devctl/internal/ui/display"
	"devctl/sys/prose"
)

func doctorCommand() *command {
	return &command{
		name: "doctor", group: groupSetup,
		summary: "Find what would keep this checkout from running here, each with its fix",
		details: "It checks the config, programs, requirements, ports, the container engine, running\n" +
			"services, inotify limits and stale stacks, and runs none of the config's commands.\n" +
			"It exits 2 for an error in the config, 1 for any other, and 0 for warnings alone.",
		examples: []string{"devctl doctor", "devctl doctor --profile frontend  # only what that profile needs", "devctl doctor --json"},
		json:     true,
		action:   diagnose,
	}
}

func diagnose(c *call) error {
	report, err := check.Doctor(c.ctx, c.options())
	if err != nil {
		return err
	}
	var failure error
	if report.Failed(check.Config) {
		failure = shownError{stack.Usagef("the config has errors")}
	} else if report.Errors > 0 {
		failure = shownError{errors.New("there are errors")}
	}
	if c.wantsJSON() {
		return cmp.Or(printJSON(report), failure)
	}
	styles := map[check.Status]display.Style{check.OK: display.Green, check.Warning: display.Yellow, check.Error: display.Red}
	var rows []display.Row
	for _, finding := range report.Findings {
		rows = append(rows, display.Row{styles[finding.Status].Of(string(finding.Status)), display.Bold.Of(string(finding.Check)), display.Text(finding.Message)})
		if finding.Fix != "" {
			for line := range strings.Lines("fix: " + finding.Fix) {
				rows = append(rows, display.Row{display.Text(""), display.Text(""), display.Cyan.Of(line)})
			}
		}
	}
	page := display.NewPage(os.Stdout)
	page.Table("", rows)
	page.Line("")
	page.Line(prose.Count(report.Errors, "error") + ", " + prose.Count(report.Warnings, "warning"))
	return cmp.Or(page.Flush(), failure)
}
