//go:build unix

package dashboards

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"devctl/internal/testenv"
)

// TestPage has its parts share a browser, which is slow to start.
func TestPage(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	t.Run("controls", func(t *testing.T) { testControls(t, b) })
	t.Run("large", func(t *testing.T) { testLargeProject(t, b) })
	t.Run("log", func(t *testing.T) { testLog(t, b) })
	t.Run("text", func(t *testing.T) { testText(t, b) })
	t.Run("questions", func(t *testing.T) { testQuestions(t, b) })
}

func labelled(label string) string { return fmt.Sprintf("[aria-label=%q]", label) }

func row(name string) string { return fmt.Sprintf("#nodes [data-key=%q]", name) }

const focusedLabel = "document.activeElement.ariaLabel"

// testControls has its parts share a stack, each taking it as the last left it.
func testControls(t *testing.T, b *browser) {
	p := testenv.NewProject(t, shop+`
[services.late]
lazy = true
command = "fixture serve -gate open"
ports = { http = @P2@ }
sources = ["late.conf"]

[tasks.test]
command = "cat verdict; [ \"$(cat verdict)\" = good ]"

[tasks.warn]
sources = ["absent/*"]
command = "exit 4"
`)
	p.Write("late.conf", "1")
	s := serve(t, p)
	b.open(t, s.url.String())
	checkServices(p, b)
	checkVerdicts(p, b)
	checkDoubleClicks(p, b)
	checkSmallWindows(p, b)
	checkOutages(b, s)
	wantState(t, p, "db", "running")
}

func checkServices(p *testenv.Project, b *browser) {
	b.shows(`#graph .idle[data-key=api]`, `stopped`)
	b.click("#start-all")
	b.shows("#result", `start all\s+done`)
	b.shows(`#graph .good[data-key=api]`, `running`)
	b.shows(row("late"), `waiting\s+lazy`)
	b.await(element(row("api")+" a")+".href", p.Expand(`^http://localhost:@P1@/$`))
	b.shows("#timeline", `(?s)start all.*critical path.*db.*migrate.*api.*api#post_start`)
	b.await(`[...document.querySelectorAll('.box')].sort((a, b) => a.getBoundingClientRect().x - b.getBoundingClientRect().x)
		.map(box => box.dataset.key).filter(name => name != 'broken' && name != 'late') + ' ' + document.querySelectorAll('.edges path').length`, `^db,migrate,api 2$`)
	b.click(row("api") + " .name")
	b.shows("#about", `(?s)healthy.*CPU \d+%.*\d+ MB.*needs\s+migrate`)

	pid := p.Status().Service("api").PID
	b.press("Tab", "Enter")
	b.shows("#result", `restart api\s+done`)
	b.await(focusedLabel, `^Restart api$`)
	if p.Status().Service("api").PID == pid {
		b.t.Error("api was not restarted")
	}
	b.press("Tab", "Enter")
	b.shows(`#graph .idle[data-key=api]`, `stopped`)
	b.await(focusedLabel, `^Stop api$`)
	p.OK("up", "api")
	b.shows("#timeline", `(?s)Start-up\s+up api`)
	p.Kill(p.Status().Service("api").PID)
	b.shows(`#graph .bad[data-key=api]`, `failed`)
	b.click("#everything .name")
	b.click("#tally .bad")
	b.sees("#nodes .chosen", `api\s+failed`)

	b.click("#stop-all")
	b.press("Enter") // which is no yes
	b.holds("!" + element("#question") + ".open")
	b.await(focusedLabel, `^Stop all$`)
}

func checkVerdicts(p *testenv.Project, b *browser) {
	p.Write("verdict", "good\n")
	b.click(labelled("Run test"))
	b.shows(row("test")+".good", `done`)
	b.enter("#search", "good")
	b.shows("#count", `^1 match in test`)
	b.press("Enter")
	b.sees("#lines .chosen", `good`)

	p.Write("verdict", "it is broken\n")
	p.Run("run", "test")
	b.shows(row("test")+".bad", `(?s)failed.*\dm?s · just now.*status 1`)
	b.sees("#lines .line:nth-last-child(2)", `it is broken`) // though a match was open
	b.shows("#result", `run test\s+failed`)
	b.await("document.title", `run failed`)
	b.shows("#timeline", `(?s)Start-up\s+up api`)
	b.press("Escape")

	b.click("#runs .row:nth-child(2)")
	b.shows("#lines", `^\S+\s+test\s+running.*\s+\S+\s+test\s+good\s+\S+\s+test\s+done\s*$`)
	b.shows("#timeline", `(?s)Timeline\s+run test.*test\s+\d`)
	b.call("Page.reload", nil)
	b.shows("#runs .chosen", `run test\s+done`)

	process, wait := p.Start("run", "slow")
	b.click(row("slow") + " .name")
	b.shows(row("slow"), `running`)
	b.shows("#lines", `waiting`)
	testenv.Must(b.t, process.Signal(os.Interrupt))
	wait()
	b.shows("#result", `run slow\s+interrupted`)
}

// checkDoubleClicks makes each second click when the first has had its effect, which is the worst time.
func checkDoubleClicks(p *testenv.Project, b *browser) {
	before, _ := strconv.Atoi(b.eval(element("#runs ul") + ".childElementCount"))
	at := b.reach(labelled("Run slow"))
	b.clickAt(at, 1)
	b.shows("#result", `run slow\s+running`)
	b.clickAt(at, 2)
	b.clickAt(at, 1)

	at = b.reach(labelled("Start api"))
	b.clickAt(at, 1)
	b.reach(labelled("Restart api"))
	b.clickAt(at, 2)

	at = b.reach(labelled("Run greet"))
	b.clickAt(at, 1)
	b.clickAt(at, 2)
	b.await("document.activeElement.name", `^who$`)
	b.enter("#question input", "you & me")
	b.press("Enter")
	b.shows("#lines", `hello, you & me`)
	b.shows("#runs ul", `^run greet who=you & me\s+done\s+.*\s+start api\s+done\s+.*\s+run slow\s+running`)
	b.await(element("#runs ul")+".childElementCount + ' ' + "+element("#refusal")+".hidden", fmt.Sprintf(`^%d true$`, before+3))
	b.click(labelled("Cancel run slow"))
	b.shows("#result", `run slow\s+cancelled`)
	b.await("document.activeElement.innerText", `^run slow$`) // its button has gone

	b.click(labelled("Start late"))
	b.shows(row("late"), `starting`)
	b.click("#result .act")
	b.shows("#result", `(?s)start late\s+cancelled.*late was left starting; still up or starting: api, db`)
	p.Write("open", "")
	b.shows(row("late"), `running\s+lazy`)
	p.Write("late.conf", "22")
	b.shows(row("late"), `running\s+stale\s*lazy`)
	b.shows("#tally", `\d stale`)
}

func checkSmallWindows(p *testenv.Project, b *browser) {
	for _, width := range []int{900, 400} {
		b.resize(width, 700)
		b.click(labelled("Run fail"))
		b.sees("#result", `(?s)run fail\s+failed.*status 3`)
		b.click(labelled("Run warn"))
		b.sees("#warnings", `warning: warn: .*absent`)
		b.holds("document.documentElement.scrollWidth <= innerWidth")
	}
	b.click("#result .name")
	b.sees("#lines", `status 4`)

	const rows = "[...document.querySelectorAll('#nodes .row')].map(row => row.dataset.key)"
	before, config := b.eval(rows), p.Read("devctl.toml")
	p.Write("devctl.toml", config+"[oops")
	b.sees("#problems p", `the config is invalid`)
	if after := b.eval(rows); after != before {
		b.t.Errorf("a broken config turned the rows %s into %s", before, after)
	}
	p.Write("devctl.toml", config)
	b.resize(1400, 900)
}

func checkOutages(b *browser, s *server) {
	wantGone := func() {
		b.t.Helper()
		b.sees("#problems p", `not answering`)
		b.sees("#tally", `^Not connected$`)
		b.await("document.title", `^Not connected: shop$`)
	}
	testenv.Must(b.t, s.cmd.Process.Signal(syscall.SIGSTOP))
	wantGone()
	b.await(element(labelled("Stop db"))+".ariaDisabled", `^true$`)
	testenv.Must(b.t, s.cmd.Process.Signal(syscall.SIGCONT))
	b.await("document.title", `^shop: .* up`)

	testenv.Must(b.t, s.cmd.Process.Signal(os.Interrupt))
	wantGone()
	if _ = s.cmd.Wait(); s.cmd.ProcessState.ExitCode() != 130 {
		b.t.Errorf("after Ctrl-C: %v", s.cmd.ProcessState)
	}
}

func testText(t *testing.T, b *browser) {
	const markup = `<img src=x onerror="document.title='ran'"><b>bold</b></script>&amp;`
	p := testenv.NewProject(t, fmt.Sprintf(`
name = %[1]q
[services.app]
description = %[1]q
command = "cat output; fixture idle"
[tasks.constructor]
params = { text = %[1]q }
command = "cat output; exit 1"
[tasks.ask]
interactive = true
command = "read -r answer"
`, markup))
	p.Write("output", markup+"\n\x1b[1;38;2;1;2;3mcoloured\x1b[m \x1b]8;;javascript:1\alink\x1b]8;;\a\n")
	p.OK("up")
	b.open(t, serve(t, p).url.String())
	literal := regexp.QuoteMeta(markup)
	b.click(row("app") + " .name")
	for _, place := range []string{"h1", "#about", "#lines"} {
		b.shows(place, literal)
	}
	b.shows("#lines", `coloured link`)
	b.await("(s => [s.color, s.fontWeight])(getComputedStyle("+element("#lines [style*=bold]")+"))", `^rgb\(1, 2, 3\),700$`)
	b.shows("#tasks [data-key=ask]", `needs a terminal`)
	b.click(labelled("Run constructor"))
	b.await(element("#question input")+".value", "^"+literal+"$")
	b.enter("#question input", markup+"!")
	b.click("#question .primary")
	b.shows("#runs", literal+`!\s+failed`)
	b.click("#result .name")
	b.shows("#timeline", `<b>bold</b>`)
	b.enter("#search", "<b>")
	b.shows("#matches mark", `^<b>$`)
	p.Write("devctl.toml", fmt.Sprintf("[services.%q]\ncommand = 'true'", markup))
	b.shows("#problems", `(?s)the config is invalid.*<b>bold</b>`)
	b.await("document.querySelectorAll('img, b, #lines a').length + ' ' + (document.title == 'ran')", `^0 false$`)
}
