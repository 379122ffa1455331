package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ownProcesses finds the workspace's supervisor and keepers.
func (w *workspace) ownProcesses() (supervisor int, keepers []int) {
	entries, err := os.ReadDir("/proc")
	check(err)
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name())
		if dir, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid)); dir != w.home {
			continue
		}
		if args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(args), "__keeper") {
			keepers = append(keepers, pid)
		} else if strings.Contains(string(args), "__supervisor") {
			supervisor = pid
		}
	}
	return supervisor, keepers
}

func pss(pid int) int { return procField(pid, "smaps_rollup", "Pss:") }

// processorTime adds up that of every thread of some processes.
func processorTime(pids []int) (total time.Duration) {
	for _, pid := range pids {
		files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
		for _, file := range files {
			var used time.Duration
			text, _ := os.ReadFile(file)
			_, _ = fmt.Sscan(string(text), &used) // the thread may have ended
			total += used
		}
	}
	return total
}

func idle(w *workspace) {
	stack := repeat(20, func(i int) string {
		return fmt.Sprintf("services.s%d = { command = '%s serve', ports.http = 'auto', health.http = '/healthz' }\n", i, w.fixture)
	})
	w.write("devctl.toml", stack+`[services.crasher]
command = 'echo >> marks; n=$(wc -l < marks); if [ $n = 100 ]; then until [ -e go ]; do sleep 0.1; done; elif [ $n = 1100 ]; then sleep 1000; fi; sleep 0.02; exit 1'
restart = { policy = "always", backoff_seconds = 0, max_retries = 2000 }
`)
	w.run(append([]string{"up"}, strings.Fields(repeat(20, func(i int) string { return fmt.Sprint(" s", i) }))...)...)
	w.sleep(2 * time.Second)
	supervisor, keepers := w.ownProcesses()
	const period = 30 * time.Second
	all := append(slices.Clone(keepers), supervisor)
	before := processorTime(all)
	w.sleep(period)
	percent := 100 * (processorTime(all) - before).Seconds() / period.Seconds()
	w.row("an idle stack of 20 services with HTTP checks", figure{fmt.Sprintf("%.2f%% of a core", percent), percent}, "", "", "1%")
	largest := 0
	for _, keeper := range keepers {
		largest = max(largest, pss(keeper))
	}
	w.row("its supervisor, PSS", memoryFigure(pss(supervisor)), "", "", "25 MB")
	w.row("its largest keeper, PSS", memoryFigure(largest), "", "", "4 MB")

	w.run("up", "crasher")
	w.await("marks", hasLines(100))
	early := pss(supervisor)
	w.write("go", "")
	w.await("marks", hasLines(1100))
	w.row("its supervisor after 1,000 more restarts", memoryFigure(pss(supervisor)), "after the first 100: "+megabytes(early), ratio(pss(supervisor), early), "flat")
}
