//go:build unix

package dashboards

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

const (
	westOne = "payments-reconciliation-consumer-eu-west-1"
	westTwo = "payments-reconciliation-consumer-eu-west-2"

	// graphText is the size of the graph's text on the screen, in pixels.
	graphText = "(text => text.getScreenCTM().a * parseFloat(getComputedStyle(text).fontSize))(document.querySelector('.box text'))"
	boxesSeen = "[...document.querySelectorAll('.box')].filter" + uncovered + ".length"
)

// testLargeProject comes to its stack by way of `web --all`.
func testLargeProject(t *testing.T, b *browser) {
	p := testenv.NewProject(t, large()+"[services.site]\ncommand = 'fixture serve'\nports = { http = @P0@ }\n")
	p.Git("init", "--initial-branch", "trunk")
	p.OK("up", "site", "store")
	p.OK("up", "--instance", "b", "store")
	p.OK("run", "test-03")
	b.open(t, serve(t, p, "--all", "-C", t.TempDir()).url.String())
	b.shows("#stacks li:first-child", `(?s)large b.*1 of 31 up.*trunk.*\d+ MB.*up store done`)
	b.shows("#stacks li:last-child", p.Expand(`(?s)large default.*2 of 31 up.*trunk.*`+regexp.QuoteMeta(p.Dir)+`.*\d+ MB.*run test-03 done.*site\s+localhost:@P0@`))
	b.click("#stacks li:first-child .name")
	b.click(labelled("Stop store"))
	b.shows("#result", `stop store\s+done`)
	if stopped, other := p.Status("--instance", "b").Service("store"), p.Status().Service("store"); stopped.PID != 0 || other.PID == 0 {
		t.Errorf("stopping it in b left %+v there, and %+v in the default instance", stopped, other)
	}
	b.click("#home")
	b.click("#stacks li:last-child .name")
	b.shows("#lines", `tested 3`)
	checkFinding(b)
	checkGraph(b)
	checkFocus(b)
}

func wantChosen(b *browser, name string) {
	b.t.Helper()
	b.sees("#nodes .chosen .name", "^"+name+"$")
	b.sees("#graph .box.chosen text", "^"+name+"$")
	b.sees("#subject", "^"+name+"$")
}

func checkFinding(b *browser) {
	b.press(strings.Split("fRECON west", "")...)
	b.shows("#nodes .list", `^SERVICES\s+`+westOne+`\s+stopped\s+`+westTwo+`\s+stopped\s*$`)
	b.press("ArrowDown", "ArrowDown", "Enter")
	wantChosen(b, westTwo)
	b.holds("(name => name.scrollWidth <= name.clientWidth)(document.activeElement)")
	b.call("Page.reload", nil)
	wantChosen(b, westTwo)

	b.click("#about .link") // what it needs
	wantChosen(b, "part-08")
	b.press("Escape")
	b.click(`#lines .source[title=test-03]`)
	wantChosen(b, "test-03")
	b.click(`#timeline [data-key=store]`)
	wantChosen(b, "store")
	b.click(`#graph [data-key=part-01]`)
	wantChosen(b, "part-01")
}

func checkGraph(b *browser) {
	b.holds(graphText + " > 10.99")
	b.click("[data-scope=near]")
	b.await("[...document.querySelectorAll('.box')].map(box => box.dataset.key)", `^part-01,part-06,part-07,part-08,store$`)
	b.await(boxesSeen, `^5$`)
	b.click("[data-scope=all]")
	b.click("#zoom-fit")
	b.await(boxesSeen, `^91$`)
	b.click("[data-scope=services]")
	b.click("#graph .enlarge")
	b.await(boxesSeen, `^31$`)
	b.holds(graphText + " > 10.99")

	before := b.eval(graphText)
	zoom := b.reach("#zoom-in")
	b.clickAt(zoom, 1)
	b.clickAt(zoom, 2) // here each click counts
	b.holds(graphText + " > 1.5 * " + before)
	from := b.reach(`#graph [data-key=store]`)
	top := b.eval(element("#graph .drawing") + ".scrollTop")
	b.drag(from, point{from.x, from.y - 60})
	b.holds(element("#graph .drawing") + ".scrollTop > " + top)
	b.press("Escape")
	wantChosen(b, "part-01") // the drag was no click
}

// checkFocus goes round the page with Tab, and tries / from each stop.
func checkFocus(b *browser) {
	const visible = `(e => ` + uncovered + `(e) && getComputedStyle(e).outlineStyle != 'none')(document.activeElement)`
	b.click("#theme")
	b.eval("window.stops = []")
	for b.press("Tab"); b.eval("document.activeElement.id") != "theme"; b.press("Tab") {
		if b.eval("document.activeElement != document.body && stops.push(document.activeElement) > 60") == "true" {
			b.t.Fatal("it takes more than 60 stops to go round the page")
		}
		if b.eval("document.activeElement == document.body || "+visible) != "true" {
			b.t.Errorf("the focus can't be seen on %s", b.eval("document.activeElement.outerHTML"))
		}
	}
	stops, _ := strconv.Atoi(b.eval("stops.length"))
	if stops < 20 {
		b.t.Errorf("Tab reached only %d controls", stops)
	}
	for i := range stops {
		stop := "stops[" + strconv.Itoa(i) + "]"
		if b.eval(stop+".focus() || "+stop+".id") == "search" {
			continue
		}
		b.press("/")
		if got := b.eval("document.activeElement.id + document.activeElement.value"); got != "search" {
			b.t.Errorf("/ on %s led to %q", b.eval(stop+".outerHTML"), got)
		}
	}
	b.click("#nodes .chosen .name")
	b.press("End", "ArrowUp")
	wantChosen(b, "test-28")
	b.holds(visible)
	b.resize(400, 500)
	b.sees("#nodes .chosen .name", `^test-28$`)
}
