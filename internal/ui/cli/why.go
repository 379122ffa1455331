package cli

import (
	"os"

	"devctl/internal/stack"
	"devctl/internal/ui/display"
	"devctl/runner"
)

func whyCommand() *command {
	return &command{
		name: "why", group: groupConfig, operands: "NAME [name=value...]",
		summary: "Explain why a task would run, or why a service is as it is",
		details: "For a task: which input changed, or why it is fresh. For a service: what blocks\n" +
			"it, why it last started and who holds it up. It changes nothing.",
		examples: []string{"devctl why build", "devctl why api"},
		json:     true, minNames: 1, maxNames: unlimited, completes: nodes,
		action: onStack(why),
	}
}

func why(c *call, s *stack.Stack) error {
	explanation, err := s.Why(c.ctx, c.names)
	if err != nil {
		return err
	}
	if c.wantsJSON() {
		return printJSON(explanation)
	}
	verdict := "is " + explanation.State
	switch runner.State(explanation.State) {
	case runner.WouldRun:
		verdict = "would run"
	case runner.Skipped:
		verdict = "would be skipped"
	case runner.Failed:
		verdict = "has failed"
	}
	page := display.NewPage(os.Stdout)
	page.Line(page.Paint(display.Bold, explanation.Name) + " " + verdict)
	for _, reason := range explanation.Reasons {
		page.Line("  " + reason)
	}
	return page.Flush()
}
