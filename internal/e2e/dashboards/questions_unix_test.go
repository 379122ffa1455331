//go:build unix

package dashboards

import (
	"testing"

	"devctl/internal/testenv"
	"devctl/internal/testenv/terminal"
)

const asking = `
env.API_TOKEN = "${vars.token}"
vars.token.command = "echo >> computed; echo t"

[tasks.release]
params.target = { required = true, choices = ["staging", "prod"], description = "Where to" }
matrix.zone = ["a", "b"]
confirm = "Release to $target?"
command = "echo $target-$zone >> released"

[services.sidecar]
hidden = true
command = "fixture idle"
`

func TestRunAsksOnATerminal(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, asking)
	for _, refusal := range []struct {
		keys   string
		status int
	}{{terminal.Enter, 1}, {"no" + terminal.Enter, 1}, {"\x03", 130}} {
		run := terminal.Start(t, p.Command("run", "release", "target=prod"))
		run.Shows(`Release to prod\? \[y/N\]`)
		run.Press(refusal.keys)
		run.Exits(refusal.status)
	}
	run := terminal.Start(t, p.Command("run", "release", "target=staging", "zone=a"))
	run.Shows(`Release to staging\? \[y/N\]`)
	run.Press("y" + terminal.Enter)
	run.Exits(0)
	wantReleased(t, p, "staging-a\n")
}

func wantReleased(t *testing.T, p *testenv.Project, want string) {
	t.Helper()
	if got := p.Read("released"); got != want {
		t.Errorf("released %q, want %q", got, want)
	}
}

func TestUIAsksWithAMenuAndToConfirm(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, asking)
	ui := terminal.Start(t, p.Command("ui"))
	ui.Shows(`release`, `!sidecar`)
	ui.Press("j" + terminal.Enter)
	ui.Shows(`run release target=\[staging\]  prod`)
	ui.Press(terminal.Enter)
	ui.Shows(`zone=\[\(all\)\]  a  b`)
	ui.Press(terminal.Enter)
	ui.Shows(`Release to staging\? \(y/n\)`)
	ui.Press("n")
	ui.Shows(`run release target=staging cancelled`)
	if p.Read("computed") != "" {
		t.Error("a var was computed, though nothing has run")
	}

	ui.Press(terminal.Enter + terminal.Down + terminal.Enter + "k" + terminal.Enter)
	ui.Shows(`Release to prod\? \(y/n\)`)
	ui.Press("y")
	ui.Shows(`run release target=prod zone=b done`)
	wantReleased(t, p, "prod-b\n")
}

func testQuestions(t *testing.T, b *browser) {
	p := testenv.NewProject(t, asking)
	b.open(t, serve(t, p).url.String())
	for _, c := range []struct{ target, answer, ending string }{{"staging", "no", "cancelled"}, {"prod", "yes", "done"}} {
		b.click(labelled("Run release"))
		b.shows("#question", `(?s)target.*staging.*prod.*Where to`)
		b.press(c.target[:1], "Tab", "b")
		b.click("#question .primary")
		b.shows("#question[open] h2", `Release to `+c.target+`\?`)
		b.click("#question [value=" + c.answer + "]")
		b.shows("#result", `run release target=`+c.target+` zone=b\s+`+c.ending)
	}
	wantReleased(t, p, "prod-b\n")
}
