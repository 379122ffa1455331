package tui

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"devctl/internal/ui/board"
)

// Scrolling must act as a window on all the rows, however lines wrap.
func TestScrollingSlidesAWindowOverTheRows(t *testing.T) {
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		var lines board.Lines
		for id := range 1 + random.IntN(30) {
			word := []string{"ab ", "世界", "e\u0301", "👩‍💻"}[random.IntN(4)]
			spans := []board.Span{{Text: fmt.Sprint(id)}, {Text: strings.Repeat(word, random.IntN(60)), Style: board.Style{Colour: "1"}}}
			lines = append(lines, &board.Line{ID: id + 1, Source: "app", Spans: spans, Text: spans[0].Text + spans[1].Text})
		}
		pane := logPane{width: 30 + random.IntN(20), height: 1 + random.IntN(12), wrap: seed%4 != 0}
		pane.show(lines, content{})
		var all []string
		for i, line := range lines {
			var text string
			for _, row := range pane.rows(i) {
				all, text = append(all, row), text+ansi.Strip(row)[1:]
				if ansi.StringWidth(row) > pane.width {
					t.Fatalf("seed %d: %q is wider than %d", seed, row, pane.width)
				}
			}
			if pane.wrap && text != line.Text {
				t.Fatalf("seed %d: %q was wrapped as %q", seed, line.Text, text)
			}
		}
		end := len(all)
		for range 40 {
			if by := random.IntN(31) - 15; by == 0 {
				pane.rewind()
				end = 0
			} else {
				pane.scroll(by)
				end += by
			}
			end = min(max(end, pane.height), len(all))
			if got, want := pane.view(), all[max(end-pane.height, 0):end]; !slices.Equal(got, want) || !pane.held != (end == len(all)) {
				t.Fatalf("seed %d: got %q (held: %v), want %q", seed, got, pane.held, want)
			}
		}
	}
}
