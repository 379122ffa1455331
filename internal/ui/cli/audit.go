package cli

import (
	"fmt"
	"os"
	"slices"

	"devctl/internal/stack"
	"devctl/internal/ui/display"
	"devctl/sys/prose"
)

// mostAudited is how many files of a kind are shown for one task. --json has all.
const mostAudited = 10

// showAudit prints what each task used and doesn't declare, with the lines that mend it.
func showAudit(audits []stack.Audit, succeeded, quiet bool) {
	page := display.NewPage(os.Stderr)
	passed := 0
	for _, a := range audits {
		if a.Blind {
			page.Warning(fmt.Sprintf("the audit of %s is incomplete: %s", a.Task, display.OneLine(a.Unchecked)))
		} else if a.Unchecked != "" && !quiet {
			page.Line(fmt.Sprintf("audit: %s is not checked: %s", a.Task, a.Unchecked))
		}
		if len(a.Absent) > 0 && !quiet {
			page.Line(display.OneLine(fmt.Sprintf("audit: %s looked for %s in vain; if it is ever there, it belongs in sources", a.Task, prose.List(a.Absent, 3))))
		}
		if a.Unchecked == "" && !a.Failed() {
			passed++
		}
	}
	if passed > 0 && succeeded && !quiet { // a task that was cut short has shown only a part
		page.Line(fmt.Sprintf("audit: no undeclared files in %s", prose.Count(passed, "task")))
	}
	for _, a := range audits {
		rows := slices.Concat(auditRows("read", a.Read), auditRows("wrote", a.Written), auditRows("removed", a.Removed))
		page.Section(a.Task+" used files that it doesn't declare", rows)
		if len(a.Lines) > 0 {
			page.Line("  in its table at " + a.Place + ", write:")
		}
		for _, line := range a.Lines {
			page.Line("    " + page.Paint(display.Green, line))
		}
		if len(a.Removed) > 0 {
			page.Line("  a skipped run removes nothing; leave that to a task without sources")
		}
	}
	_ = page.Flush() // there is nowhere left to complain
}

func auditRows(verb string, paths []string) (rows []display.Row) {
	for _, path := range paths[:min(len(paths), mostAudited)] {
		rows = append(rows, display.Row{display.Yellow.Of(verb), display.Text(path)})
	}
	if more := len(paths) - mostAudited; more > 0 {
		rows = append(rows, display.Row{display.Yellow.Of(verb), display.Dim.Of(fmt.Sprintf("%d more", more))})
	}
	return rows
}
