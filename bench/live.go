package main

import (
	"fmt"
	"strings"
	"time"
)

// liveStack measures what it costs to find that running services are current.
func liveStack(w *workspace) {
	const files = 10_000
	source := func(i int) string { return fmt.Sprintf("src/d%d/f%d.c", i/100, i) }
	for i := range files {
		w.write(source(i), fmt.Sprintf("%4096d", i))
	}
	w.write("build.ninja", "rule touch\n  command = touch $out\nbuild ninja-out: touch"+repeat(files, func(i int) string { return " " + source(i) })+"\n")
	w.write("devctl.toml", "[tasks.test]\ndependencies = ['s0', 's1', 's2', 's3', 's4']\ncommand = 'true'\n"+repeat(5, func(i int) string {
		return fmt.Sprintf("[services.s%d]\ncommand = '%s serve'\nports.http = 'auto'\n", i, w.fixture)
	}))
	w.timed("git", "init", "-q")
	w.timed("git", "add", ".")
	w.sleep(3 * time.Second) // no tool can trust the time of a file that was just written
	w.run("up")
	w.compare("a trivial test on five live services, in a checkout of 10,000 files", "2x", 21, w.devctlRun("test"), w.program("Ninja", "ninja"))
	w.run("run", "test")
	if strings.Count(w.lastOutput(), "already up") != 5 {
		check(fmt.Errorf("a service was not reused: %s", w.lastOutput()))
	}
}
