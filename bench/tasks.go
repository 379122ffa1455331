package main

import (
	"fmt"
	"strings"
	"time"
)

func (w *workspace) devctlRun(args ...string) contender {
	return w.program("devctl", append([]string{w.devctl, "run"}, args...)...)
}

func oneTask(w *workspace) {
	w.write("devctl.toml", "[tasks]\nhi = 'echo hi'\n")
	w.write("Makefile", ".PHONY: hi\nhi:\n\techo hi\n")
	w.write("justfile", "hi:\n\techo hi\n")
	w.write("Taskfile.yml", "version: '3'\ntasks:\n  hi: echo hi\n")
	took := w.compare("one task, `echo hi`", "1.5x", 200, w.devctlRun("hi"),
		w.program("just", "just", "hi"), w.program("make", "make", "hi"), w.program("Task", "task", "hi"))
	w.recording("of which, recording it in the history", "0.3 ms", 1, "hi\n", took)
}

// writeLayers describes ten layers of tasks, each of which needs two of the layer before.
func writeLayers(w *workspace, count int) {
	width := count / 10
	needs := func(i int) []string {
		if i == count {
			return strings.Fields(repeat(width, func(j int) string { return fmt.Sprint(" t", count-width+j) }))
		} else if i < width {
			return nil
		}
		return []string{fmt.Sprint("t", i-width), fmt.Sprint("t", i-width-i%width+(i+1)%width)}
	}
	each := func(format string, list func([]string) string) string {
		return repeat(count+1, func(i int) string { return fmt.Sprintf(format, i, list(needs(i))) })
	}
	spaced := func(names []string) string { return strings.Join(names, " ") }
	quoted := func(names []string) string { return strings.ReplaceAll(fmt.Sprintf("%q", names), " ", ", ") }
	w.write("devctl.toml", each("[tasks.t%d]\ndependencies = %s\ncommand = '/bin/true'\n", quoted))
	w.write("Makefile", each(".PHONY: t%d\nt%[1]d: %s\n\t/bin/true\n", spaced))
	w.write("build.ninja", "rule true\n  command = /bin/true\n"+each("build t%d: true %s\n", spaced))
	w.write("justfile", each("t%d: %s\n\t/bin/true\n", spaced))
	w.write("Taskfile.yml", "version: '3'\nrun: once\ntasks:\n"+each("  t%d:\n    deps: %s\n    cmd: /bin/true\n", quoted))
}

func layers(w *workspace) {
	writeLayers(w, 1000)
	small := w.compare("1,000 tasks in 10 layers, `/bin/true`, `-j2`", "1.05x", 11, w.devctlRun("-j2", "t1000"),
		w.program("make", "make", "-j2", "t1000"), w.program("Ninja", "ninja", "-j2", "t1000"),
		w.program("just", "just", "t1000"), w.program("Task", "task", "-C2", "t1000"))
	w.recording("of which, recording them", "5%", 1000, "", small)
	smallKB := w.peak("run", "-j2", "t1000")
	writeLayers(w, 10_000)
	w.growth("10,000 such tasks", small, w.medians(3, w.devctlRun("-j2", "t10000"))[0], smallKB, w.peak("run", "-j2", "t10000"))
}

func nothingToDo(w *workspace) {
	source := func(i int) string { return fmt.Sprintf("src/d%d/f%d.c", i/100, i) }
	add := func(from, to int) {
		for i := from; i < to; i++ {
			w.write(source(i), fmt.Sprintf("%4096d", i))
		}
		w.sleep(3 * time.Second) // no tool can trust the time of a file that was just written
	}
	w.write("devctl.toml", "[tasks.out]\nsources = ['src/**/*.c']\noutputs = ['out']\ncommand = 'touch out'\n")
	inputs := repeat(10_000, func(i int) string { return " " + source(i) })
	w.write("build.ninja", "rule touch\n  command = touch $out\nbuild ninja-out: touch"+inputs+"\n")
	w.write("Makefile", "make-out:"+inputs+"\n\ttouch $@\n")
	w.write("Taskfile.yml", "version: '3'\ntasks:\n  out:\n    sources: ['src/**/*.c']\n    generates: [task-out]\n    cmd: touch task-out\n")
	add(0, 10_000)
	small := w.compare("nothing to do over 10,000 sources of 4 kB", "0.9x", 21, w.devctlRun("out"),
		w.program("Ninja", "ninja"), w.program("make", "make"), w.program("Task", "task", "out"))
	smallKB := w.peak("run", "out")
	add(10_000, 100_000)
	w.growth("100,000 such sources", small, w.medians(5, w.devctlRun("out"))[0], smallKB, w.peak("run", "out"))
	if !strings.Contains(w.lastOutput(), "up to date") {
		check(fmt.Errorf("there was something to do: %s", w.lastOutput()))
	}
}
