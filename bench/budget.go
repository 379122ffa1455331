package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// sharedBudget makes five runs of 20 busy tasks at once, with the machine's budget and without.
func sharedBudget(w *workspace) {
	const runs = 5
	w.write("devctl.toml", `
[tasks.burn]
params.run = ""
matrix = { n = [`+repeat(20, func(i int) string { return fmt.Sprint(i, ",") })+`] }
command = "mkdir -p busy/$run-$n; ls busy | wc -l >> counts; /usr/bin/md5sum input > /dev/null; rmdir busy/$run-$n"
`)
	w.write("input", strings.Repeat("0123456789", 2_000_000))
	together := func(flags ...string) (took time.Duration, most int) {
		w.write("counts", "")
		began := time.Now()
		var all []*exec.Cmd
		for run := range runs {
			all = append(all, w.command(append([]string{w.devctl, "run", "burn", fmt.Sprint("run=", run)}, flags...)...))
			check(all[run].Start())
		}
		for _, cmd := range all {
			check(cmd.Wait())
		}
		took = time.Since(began)
		counts, err := os.ReadFile(filepath.Join(w.dir, "counts"))
		check(err)
		for count := range strings.FieldsSeq(string(counts)) {
			n, err := strconv.Atoi(count)
			check(err)
			most = max(most, n)
		}
		return took, most
	}
	var with, without []time.Duration
	mostWith, mostWithout := 0, 0
	for range 3 {
		took, most := together()
		with, mostWith = append(with, took), max(mostWith, most)
		took, most = together(fmt.Sprint("-j", runtime.NumCPU()))
		without, mostWithout = append(without, took), max(mostWithout, most)
	}
	w.row("five runs of 20 busy tasks", timeFigure(median(with)), "each with `-j`: "+duration(median(without)), ratio(median(with), median(without)), "1x")
	w.row("the most of them at once", figure{fmt.Sprint(mostWith), float64(mostWith)}, fmt.Sprint("each with `-j`: ", mostWithout), "", fmt.Sprint(runtime.NumCPU()+runs))
}
