package main

import (
	"fmt"
	"io"
	"path/filepath"
	"time"

	"devctl/runner/history"
)

// recording adds a row for the history's share of a run. devctl can't run without
// it, so this makes the calls that a run makes, for tasks that each print output.
func (w *workspace) recording(work, target string, tasks int, output string, run time.Duration) {
	store := history.Store{Dir: filepath.Join(w.dir, "history")}
	took := w.medians(200, contender{"", func() time.Duration {
		start := time.Now()
		recorder := store.Begin("run", []string{"goal"})
		for i := range tasks {
			name := fmt.Sprint("t", i)
			recorder.Node(time.Now(), name, "task", history.Running, "")
			transcript := recorder.Transcript(name, func(text string) string { return text })
			stdout, _ := transcript.Streams()
			_, _ = io.WriteString(stdout, output) // it never fails
			transcript.Close()
			recorder.Node(time.Now(), name, "task", "done", "")
		}
		check(recorder.End(0))
		return time.Since(start)
	}})[0]
	w.row(work, figure{fmt.Sprintf("%.2f ms", took.Seconds()*1000), 0}, "", fmt.Sprintf("%.1f%%", 100*float64(took)/float64(run)), target)
}
