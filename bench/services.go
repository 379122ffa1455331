package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// upAndDown times up, less the down that follows.
func (w *workspace) upAndDown(flags ...string) contender {
	return contender{"devctl", func() time.Duration {
		defer w.run(append([]string{"down"}, flags...)...)
		return w.run(append([]string{"up"}, flags...)...)
	}}
}

func chain(w *workspace) {
	const firstPort = 9700
	describe := func(count int) {
		w.write("devctl.toml", repeat(count, func(i int) string {
			text := fmt.Sprintf("[services.s%d]\ncommand = '%s serve -delay 200ms'\nports.http = %d\n", i, w.fixture, firstPort+i)
			if i > 0 {
				text += fmt.Sprintf("dependencies = ['s%d']\n", i-1)
			}
			return text
		}))
	}
	describe(5)
	small := w.compare("five chained services, each listening after 200 ms", "1.15 s", 5, w.upAndDown())
	smallKB := w.upMemory()
	describe(50)
	w.growth("50 such services", small, w.upAndDown().once(), smallKB, w.upMemory())
}

// upMemory is the PSS of devctl's own processes once the stack is up.
func (w *workspace) upMemory() (kB int) {
	w.run("up")
	defer w.run("down")
	supervisor, keepers := w.ownProcesses()
	for _, pid := range append(keepers, supervisor) {
		kB += pss(pid)
	}
	return kB
}

// independentServices times up and down for so many services, and then each peer.
func (w *workspace) independentServices(count, rounds int, peers ...contender) (up, down time.Duration, others []time.Duration) {
	w.write("devctl.toml", repeat(count, func(i int) string { return fmt.Sprintf("services.s%d.command = 'sleep 1000'\n", i) }))
	times := w.medians(rounds, append([]contender{w.program("", w.devctl, "up"), w.program("", w.devctl, "down")}, peers...)...)
	return times[0], times[1], times[2:]
}

func manyServices(w *workspace) {
	// The least that any keeper costs is one start of the binary.
	w.write("Makefile", "all:"+repeat(100, func(i int) string { return fmt.Sprint(" s", i) })+"\ns%:\n\t"+w.devctl+" version\n\tsleep 0\n")
	up, down, others := w.independentServices(100, 7, w.program("make", "make", "-j"))
	w.row("100 independent services up", timeFigure(up), "`devctl version` and `sleep 0`, 100 times, by `make -j`: "+duration(others[0]), ratio(up, others[0]), "1.5x")
	w.row("and down", timeFigure(down), "", "", "0.5 s")
	w.row("their supervisor and keepers", memoryFigure(w.upMemory()), "", "", "150 MB")
}

func thousandServices(w *workspace) {
	up, down, _ := w.independentServices(100, 3)
	smallKB := w.upMemory()
	manyUp, manyDown, _ := w.independentServices(1000, 1)
	w.growth("1,000 independent services, up and down", up+down, manyUp+manyDown, smallKB, w.upMemory())
}

func loudService(w *workspace) {
	var keeperKB int
	logged := func(lines int) contender {
		return contender{"devctl", func() time.Duration {
			w.write("devctl.toml", fmt.Sprintf("services.loud.command = '%s lines %d 80; echo > marks; sleep 1000'", w.fixture, lines))
			w.write("marks", "")
			start := time.Now()
			w.run("up")
			w.await("marks", hasLines(1))
			took := time.Since(start)
			_, keepers := w.ownProcesses()
			keeperKB = procField(keepers[0], "status", "VmHWM:")
			w.run("down")
			// Past the size that is kept, the oldest lines have been rotated away.
			kept := min(lines, 1_000_000)
			w.run("logs", "--raw", "-n", fmt.Sprint(kept))
			if text := w.lastOutput(); len(text) != 80*kept || !strings.HasPrefix(text, fmt.Sprint(lines-kept, " ")) {
				check(fmt.Errorf("the log has %d bytes of %d", len(text), 80*kept))
			}
			check(os.RemoveAll(w.home))
			return took
		}}
	}
	cat := contender{"`cat` to a file", func() time.Duration {
		defer os.Remove(filepath.Join(w.dir, "plain"))
		return w.timed("sh", "-c", w.fixture+" lines 1000000 80 | cat > plain")
	}}
	small := w.compare("a service that prints 1,000,000 lines of 80 bytes, from `up`; none lost", "1.5x", 7, logged(1_000_000), cat)
	smallKB := keeperKB
	large := w.medians(3, logged(10_000_000))[0]
	w.growth("10,000,000 such lines", small, large, smallKB, keeperKB)
}

func tail(w *workspace) {
	w.write("devctl.toml", repeat(2, func(i int) string {
		return fmt.Sprintf("services.s%d.command = '%s lines %d 80; echo >> marks; sleep 1000'\n", i, w.fixture, []int{1000, 1_250_000}[i])
	}))
	w.run("up")
	w.await("marks", hasLines(2))
	w.run("down")
	w.compare("`logs -n 100` of a 100 MB log", "1x", 51,
		w.program("", w.devctl, "logs", "-n", "100", "s1"), w.program("of an 80 kB log", w.devctl, "logs", "-n", "100", "s0"))
}

func instance(w *workspace) {
	w.write("devctl.toml", fmt.Sprintf("services.api = { command = '%s serve', ports.http = 2180 }", w.fixture))
	first := w.upAndDown()
	first.name = "the default instance"
	w.compare("`up --instance b`", "1.1x", 31, w.upAndDown("--instance", "b"), first)
	for i := range 200 {
		w.run("up", "--instance", fmt.Sprint("s", i))
		w.run("stop", "--instance", fmt.Sprint("s", i))
	}
	var stacks []struct{ Slot *int }
	w.run("instances", "--json")
	check(json.Unmarshal([]byte(w.lastOutput()), &stacks))
	if len(stacks) < 200 {
		check(fmt.Errorf("only %d stacks are registered", len(stacks)))
	}
	w.compare("the same, with 200 stacks registered", "1.1x", 31, w.upAndDown("--instance", "c"), first)
}

func watch(w *workspace) {
	w.write("devctl.toml", fmt.Sprintf("services.api = { command = '%s idle', env.JOURNAL = 'journal', watch = { enabled = true, paths = ['src'], debounce_ms = 100 } }", w.fixture))
	restartAmong := func(files int) time.Duration {
		for i := range files {
			w.write(fmt.Sprintf("src/d%d/f%d.c", i/100, i), fmt.Sprint(i))
		}
		w.write("journal", "")
		w.sleep(3 * time.Second) // no tool can trust the time of a file that was just written
		w.run("up")
		defer w.run("down")
		saves := 0
		return w.medians(11, contender{"", func() time.Duration {
			w.sleep(time.Second) // or saves in step with the restarts would look like a loop
			saves++
			start := time.Now()
			w.write("src/d0/f0.c", fmt.Sprint("save ", saves))
			w.await("journal", hasLines(2*saves+1)) // a stop and a start for each
			return time.Since(start)
		}})[0]
	}
	small := restartAmong(500)
	w.row("from a save until the service has started again, with 500 watched files; the debounce is 100 ms", timeFigure(small), "", "", "200 ms")
	large := restartAmong(50_000)
	w.row("with 50,000", timeFigure(large), "with 500: "+duration(small), ratio(large, small), "2x")
}
