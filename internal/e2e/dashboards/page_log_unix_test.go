//go:build unix

package dashboards

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

func testLog(t *testing.T, b *browser) {
	p := testenv.NewProject(t, `
[services.app]
command = '''
for ((i = 1; i <= 500; i++)); do echo "entry $i."; done
printf 'half a'; fixture await more; echo ' line'
fixture await burst; fixture lines 30000 60; printf '%9000s needle\n' ''; echo calm again; fixture await never'''
health.log = "entry 500"
[tasks.progress]
command = "printf 'working'; fixture await next; printf '...'; fixture await last; echo ' ok'"
[tasks.colours]
command = "cat colours"
`)
	p.OK("up")
	b.open(t, serve(t, p).url.String())
	b.shows("#lines", `half a`)
	p.Write("more", "")
	b.shows("#lines", `half a line`)
	b.await(element("#lines")+".innerText.match(/half a/g).length", `^1$`)
	b.wheel("#scroller", -100000)
	b.shows("#lines", `entry 1\.`)
	b.click("#follow")

	p.Write("burst", "")
	b.sees("#lines .line:last-child", `calm again`)
	if n, _ := strconv.Atoi(b.eval(element("#lines") + ".childElementCount")); n > 1000 {
		t.Errorf("the document holds %d lines", n)
	}
	checkSearch(b)

	b.enter("#search", "an old search")
	b.click(labelled("Run progress"))
	b.sees("#lines .line:last-child", `working$`)
	p.Write("next", "")
	b.sees("#lines .line:last-child", `working\.\.\.$`)
	p.Write("last", "")
	b.shows("#lines", `^\S+\s+running.*\s+\S+\s+working\.\.\. ok\s+\S+\s+done\s*$`)
	checkColours(p, b)
}

// checkSearch looks for lines that have long left the dashboard's memory.
func checkSearch(b *browser) {
	b.press(strings.Split("/ENTRY 49", "")...)
	b.shows("#count", `^11 matches`)
	b.shows("#matches mark", `^entry 49$`)
	b.click("#matches li:first-child")
	b.sees("#lines .chosen", `entry 49\.`)
	b.sees("#lines .line:has(+ .chosen)", `entry 48\.`)
	b.sees("#lines .chosen + .line", `entry 50\.`)
	b.press("ArrowDown")
	b.sees("#lines .chosen", `entry 490\.`)
	b.click("#earlier")
	b.shows("#lines", `entry 1\.`)
	b.enter("#search", "needle")
	b.shows("#matches mark", `^needle$`) // past where a line is cut
	b.enter("#search", "(")
	b.shows("#count", `^0 matches`)
	b.press("Escape")
	b.sees("#lines .line:last-child", `calm again`)
}

// leastContrast is WCAG's ratio for the least legible of the samples.
const leastContrast = `Math.min(...[...document.querySelectorAll('#lines .text span')].map(span => {
	const light = colour => colour.match(/[\d.]+/g).slice(0, 3).map(v => v / 255).map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)
		.reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
	const { color, backgroundColor, opacity } = getComputedStyle(span);
	const ratio = light(color) / light(backgroundColor.startsWith('rgba') ? getComputedStyle(span.closest('.panel')).backgroundColor : backgroundColor);
	return opacity * Math.max(ratio, 1 / ratio);
}))`

func checkColours(p *testenv.Project, b *browser) {
	var samples strings.Builder
	for n := range 256 {
		fmt.Fprintf(&samples, "\x1b[0;38;5;%dma\x1b[2mb\x1b[7mc\x1b[0;48;5;%[1]dmd\x1b[38;5;%[1]dme", n)
	}
	p.Write("colours", samples.String()+"\x1b[m\n\x1b[31mfirst\nsecond\x1b[m\nplain\n")
	b.click(labelled("Run colours"))
	b.shows("#lines", `(?s)plain.*done`)
	b.holds("document.querySelectorAll('#lines .text span').length > 1000")
	colourOf := func(fromEnd int) string {
		return b.eval(fmt.Sprintf("getComputedStyle(%s).color", element(fmt.Sprintf("#lines .line:nth-last-child(%d) .text span", fromEnd))))
	}
	if first, second, plain := colourOf(4), colourOf(3), colourOf(2); first != second || second == plain {
		b.t.Errorf("two red lines and a plain one are %s, %s and %s", first, second, plain)
	}
	for _, background := range []string{`^rgb\(2\d\d,`, `^rgb\(\d\d,`} {
		b.await("getComputedStyle(document.body).backgroundColor", background)
		if least, _ := strconv.ParseFloat(b.eval(leastContrast), 64); least < 4.5 {
			b.t.Errorf("on %s, some text has a contrast of %.2f", background, least)
		}
		b.click("#theme")
	}
}
