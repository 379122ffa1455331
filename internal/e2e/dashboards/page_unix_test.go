//go:build unix

package dashboards

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"

	"devctl/internal/testenv"
)

// TestPage has its parts share a browser, which is slow to start.
func TestPage(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	t.Run("controls", func(t *testing.T) { testControls(t, b) })
	t.Run("log", func(t *testing.T) { testLog(t, b) })
	t.Run("text", func(t *testing.T) { testText(t, b) })
	t.Run("questions", func(t *testing.T) { testQuestions(t, b) })
}

func labelled(label string) string { return fmt.Sprintf("[aria-label=%q]", label) }

func testControls(t *testing.T, b *browser) {
	p := testenv.NewProject(t, shop)
	s := serve(t, p)
	b.open(t, s.url.String())
	b.shows(`#graph .idle[data-key=api]`, `stopped`)
	b.click("#start-all")
	b.shows(`#graph .good[data-key=api]`, `running`)
	b.shows(`#services [data-key=api]`, `(?s)healthy.*CPU \d+%.*\d+ MB`)
	b.await(element(`#services [data-key=api] a`)+".href", p.Expand(`^http://localhost:@P1@/$`))
	b.shows("#timeline", `(?s)start all.*db.*migrate.*api.*api#post_start.*critical path`)
	b.await(`[...document.querySelectorAll('.box')].sort((a, b) => a.getBoundingClientRect().x - b.getBoundingClientRect().x)
		.map(box => box.dataset.key).filter(name => name != 'broken') + ' ' + document.querySelectorAll('.link').length`, `^db,migrate,api 2$`)

	pid := p.Status().Service("api").PID
	b.click(labelled("Restart api"))
	b.shows("#activity", `restart api\s+done`)
	if p.Status().Service("api").PID == pid {
		t.Error("api was not restarted")
	}
	b.click(labelled("Stop api"))
	b.shows(`#graph .idle[data-key=api]`, `stopped`)
	p.OK("up")
	b.shows("#timeline", `(?s)from launch to ready.*db.*api`)
	p.Kill(p.Status().Service("api").PID)
	b.shows(`#graph .bad[data-key=api]`, `failed`)

	b.click(labelled("Run greet"))
	b.enter("#question input", "you & me")
	b.click("#question .primary")
	b.shows("#lines", `hello, you & me`)
	b.shows("#activity", `run greet who=you & me\s+done`)
	b.click(labelled("Run fail"))
	b.shows("#activity", `(?s)run fail\s+failed.*status 3`)
	b.click(labelled("Run slow"))
	b.shows("#lines", `waiting`)
	b.click(labelled("Cancel slow"))
	b.shows("#activity", `run slow\s+cancelled`)

	b.click("#stop-all")
	b.click("#question [value=no]")
	background := "getComputedStyle(document.body).backgroundColor"
	b.await(background, `^rgb\(2\d\d,`)
	b.click("#theme")
	b.await(background, `^rgb\(\d\d,`)

	testenv.Must(b.t, s.cmd.Process.Signal(os.Interrupt))
	b.shows("#problems", `not answering`)
	if _ = s.cmd.Wait(); s.cmd.ProcessState.ExitCode() != 130 {
		t.Errorf("after Ctrl-C: %v", s.cmd.ProcessState)
	}
	wantState(t, p, "db", "running")
}

func testLog(t *testing.T, b *browser) {
	p := testenv.NewProject(t, `
[services.app]
command = '''
for ((i = 1; i <= 500; i++)); do echo "entry $i."; done
printf 'half a'; fixture await more; echo ' line'
fixture await burst; fixture lines 100000 60; echo calm again; fixture idle'''
health.log = "entry 500"
[services.other]
command = "echo a rare word; fixture idle"
`)
	p.OK("up")
	b.open(t, serve(t, p).url.String())
	b.shows("#lines", `half a`)
	p.Write("more", "")
	b.shows("#lines", `half a line`)
	b.await(element("#lines")+".innerText.match(/half a/g).length", `^1$`)
	b.eval(element("#scroller") + ".scrollTop = 0")
	b.shows("#lines", `entry 1\.`)
	b.click("#follow")

	b.enter("#search", "ENTRY 49")
	b.shows("#count", `^11 matching lines`)
	b.shows("#lines mark", `^entry 49$`)
	b.enter("#search", "(")
	b.shows("#count", `^0 matching`)
	b.enter("#search", "")
	p.Write("burst", "")
	b.shows("#lines", `calm again`)
	if n, _ := strconv.Atoi(b.eval(element("#lines") + ".childElementCount")); n > 1000 {
		t.Errorf("the document holds %d lines", n)
	}
	b.await("(e => e.scrollHeight - e.scrollTop - e.clientHeight < 8)("+element("#scroller")+")", `true`)
	b.click(`#graph [data-key=other]`)
	b.shows("#lines", `a rare word`)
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
	for _, place := range []string{"h1", "#services", "#lines"} {
		b.shows(place, literal)
	}
	b.shows("#lines", `coloured link`)
	b.await("(s => [s.color, s.fontWeight])(getComputedStyle("+element("#lines [style*=bold]")+"))", `^rgb\(1, 2, 3\),700$`)
	b.shows("#tasks [data-key=ask]", `needs a terminal`)
	b.click(labelled("Run constructor"))
	b.await(element("#question input")+".value", "^"+literal+"$")
	b.enter("#question input", markup+"!")
	b.click("#question .primary")
	b.shows("#activity", literal+`!\s+failed`)
	b.shows("#timeline", `<b>bold</b>`)
	b.enter("#search", "<b>")
	b.shows("#lines mark", `^<b>$`)
	p.Write("devctl.toml", fmt.Sprintf("[services.%q]\ncommand = 'true'", markup))
	b.shows("#problems", `(?s)the config is invalid.*<b>bold</b>`)
	b.await("document.querySelectorAll('img, b, #lines a').length + ' ' + (document.title == 'ran')", `^0 false$`)
}
