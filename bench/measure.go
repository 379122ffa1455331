package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A contender does the work once, and says how long that took.
type contender struct {
	name string
	once func() time.Duration
}

// program makes a contender of a command line. Its once is nil if it isn't installed.
func (w *workspace) program(name string, argv ...string) contender {
	return installed(contender{name, func() time.Duration { return w.timed(argv...) }}, argv[0])
}

func installed(c contender, program string) contender {
	if _, err := exec.LookPath(program); err != nil {
		log.Printf("%s is not on the PATH", program)
		c.once = nil
	}
	return c
}

// medians runs the contenders in turn, once to warm up and then so many times.
func (w *workspace) medians(rounds int, contenders ...contender) []time.Duration {
	samples := make([][]time.Duration, len(contenders))
	for round := range rounds + 1 {
		for i, c := range contenders {
			if c.once == nil {
				continue
			}
			took := c.once()
			if round > 0 {
				samples[i] = append(samples[i], took)
			}
		}
		w.yield()
	}
	result := make([]time.Duration, len(contenders))
	for i := range samples {
		result[i] = median(samples[i])
	}
	return result
}

func median(samples []time.Duration) time.Duration {
	if len(samples) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

// compare adds a row, and returns devctl's time. The ratio is to the first peer.
func (w *workspace) compare(work, target string, rounds int, devctl contender, peers ...contender) time.Duration {
	times := w.medians(rounds, append([]contender{devctl}, peers...)...)
	var others []string
	for i, peer := range peers {
		if peer.once != nil {
			others = append(others, peer.name+" "+duration(times[i+1]))
		}
	}
	against := ""
	if len(peers) > 0 && peers[0].once != nil {
		against = ratio(times[0], times[1])
	}
	w.row(work, timeFigure(times[0]), strings.Join(others, ", "), against, target)
	return times[0]
}

// growth adds a row for how a cost rose with ten times the work.
func (w *workspace) growth(work string, small, large time.Duration, smallKB, largeKB int) {
	w.row(work, figure{duration(large) + ", " + megabytes(largeKB), large.Seconds()}, "a tenth of it: "+duration(small)+", "+megabytes(smallKB), ratio(large, small)+", "+ratio(largeKB, smallKB), "12x")
}

// procField reads a number, such as "Pss:", from one of a process's files. It is 0 once the process has ended.
func procField(pid int, file, label string) int {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	_, after, _ := strings.Cut(string(text), "\n"+label)
	number, _, _ := strings.Cut(strings.TrimSpace(after), " ")
	n, _ := strconv.Atoi(number)
	return n
}

// peak runs devctl, and returns the most kB that it had resident. The kernel's own
// count of a child starts at its parent's size, so this one watches instead.
func (w *workspace) peak(args ...string) (kB int) {
	cmd := w.command(append([]string{w.devctl}, args...)...)
	check(cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			check(err)
			return kB
		case <-time.After(500 * time.Microsecond):
			kB = max(kB, procField(cmd.Process.Pid, "status", "VmHWM:"))
		}
	}
}
