package tui

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"devctl/internal/ui/board"
	"devctl/internal/ui/display"
	"devctl/runner"
	"devctl/sys/prose"
)

// drawTimeline gives a rule and some bars, in so many rows. If they don't all fit, the
// failures and the longest are shown.
func drawTimeline(timeline board.Timeline, width, rows int) []string {
	bars := timeline.Bars
	if len(bars) == 0 || rows < 2 {
		return nil
	}
	start := bars[0].Start
	length := max(slices.MaxFunc(bars, func(a, b board.Bar) int { return a.End.Compare(b.End) }).End.Sub(start), time.Millisecond)
	timeline = timeline.Longest(rows - 1)
	note := " " + display.Duration(length) + " in all"
	if timeline.Omitted > 0 {
		note += " ·" + prose.More(timeline.Omitted)
	}
	lines := []string{spread(dim("── ")+paint(display.Bold, display.OneLine(timeline.Title))+" ", "─", dim(note+" ──"), width)}

	var names []string
	nameWidth := 0
	for _, bar := range timeline.Bars {
		names, nameWidth = append(names, bar.Node), min(max(nameWidth, ansi.StringWidth(bar.Node)), width/3)
	}
	const tookWidth = len("interrupted")
	short, track := board.Abbreviate(names, nameWidth), max(width-markWidth-nameWidth-tookWidth-3, 1)
	column := func(at time.Time) int { return int(float64(track) * float64(at.Sub(start)) / float64(length)) }
	for _, bar := range timeline.Bars {
		from := min(column(bar.Start), track-1)
		cells := max(column(bar.End)-from, 1)
		tone, _ := toneStyle(bar.Tone)
		name, stroke, took := display.OneLine(cmp.Or(short[bar.Node], bar.Node)), "─", string(bar.State)
		if bar.Critical {
			name, stroke = paint(display.Bold, name), "━"
		}
		if bar.State == runner.Done || bar.State == runner.Running {
			took = display.Duration(bar.End.Sub(bar.Start))
		}
		drawn := fit(strings.Repeat(" ", from)+paint(tone, strings.Repeat(stroke, cells)), track)
		lines = append(lines, fit("", markWidth)+fit(name, nameWidth)+" "+drawn+" "+dim(took))
	}
	return lines
}
