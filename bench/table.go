package main

import (
	"fmt"
	"strings"
	"time"
)

// A row is one line of the table.
type row struct {
	work                string
	result              figure
	peer, ratio, target string
}

// A figure is a measurement. Its value is in any unit, and 0 if only the text is known.
type figure struct {
	text  string
	value float64
}

func timeFigure(d time.Duration) figure { return figure{duration(d), d.Seconds()} }

func memoryFigure(kB int) figure { return figure{megabytes(kB), float64(kB)} }

func (w *workspace) row(work string, result figure, peer, ratio, target string) {
	w.rows = append(w.rows, row{work, result, peer, ratio, target})
}

func printHeader(withBaseline bool) {
	names := []string{"work", "devctl", "peer", "ratio", "target"}
	if withBaseline {
		names = append(names, "baseline", "ratio to it")
	}
	printCells(names)
	fmt.Println(strings.Repeat("|---", len(names)) + "|")
}

// printRows prints the first workspace's rows, each beside the baseline's if there is one.
func printRows(workspaces []*workspace) {
	for i, r := range workspaces[0].rows {
		cells := []string{r.work, r.result.text, r.peer, r.ratio, r.target}
		if len(workspaces) > 1 && i < len(workspaces[1].rows) {
			baseline, change := workspaces[1].rows[i].result, ""
			if baseline.value != 0 {
				change = ratio(r.result.value, baseline.value)
			}
			cells = append(cells, baseline.text, change)
		}
		printCells(cells)
	}
}

func printCells(cells []string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func parseRows(markdown string) (rows []row) {
	for line := range strings.Lines(markdown) {
		if cells := strings.Split(strings.Trim(line, "| \n"), " | "); len(cells) == 5 {
			rows = append(rows, row{cells[0], figure{text: cells[1]}, cells[2], cells[3], cells[4]})
		}
	}
	return rows
}

func ratio[N int | float64 | time.Duration](a, b N) string {
	return fmt.Sprintf("%.2fx", float64(a)/float64(b))
}

func megabytes(kB int) string { return fmt.Sprintf("%.1f MB", float64(kB)/1000) }

func duration(d time.Duration) string {
	switch ms := d.Seconds() * 1000; {
	case ms < 100:
		return fmt.Sprintf("%.1f ms", ms)
	case ms < 1000:
		return fmt.Sprintf("%.0f ms", ms)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}
