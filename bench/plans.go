package main

import (
	"errors"
	"fmt"
	"strings"
)

// packages lists a monorepo in which each package builds after the one before it.
func packages(w *workspace) {
	w.write("devctl.toml", "include = { '*' = 'packages/*' }\ntasks.test.dependencies = ['*:test']\n")
	for i := range 200 {
		w.write(fmt.Sprintf("packages/p%d/devctl.toml", i), fmt.Sprintf(`[tasks]
lint = "eslint ."
build = { dependencies = ["p%d:lint"], sources = ["src/**"], outputs = ["dist"], command = "tsc -b" }
test = { steps = ["lint", "build"], params.filter = "", command = 'vitest run "$filter"' }

[services.dev]
dependencies = ["build"]
command = "vite --port $PORT"
ports = { http = "auto" }
`, max(i-1, 0)))
	}
	w.compare("load and list 200 packages", "100 ms", 21, w.program("devctl", w.devctl, "list"))
	if !strings.Contains(w.lastOutput(), "p199:test") {
		check(errors.New("the list lacks a package"))
	}
}

// largePlans plans each shape at two sizes.
func largePlans(w *workspace) {
	list := func(n int, format string) string {
		return repeat(n, func(i int) string { return fmt.Sprintf(format+", ", i) })
	}
	tasks := func(n int, format string) string {
		return repeat(n, func(i int) string { return fmt.Sprintf(format+"\n", i) })
	}
	shapes := []struct {
		work   string
		config func(n int) string
	}{
		{"steps in a row, each with a shared dependency", func(n int) string {
			return "all.dependencies = ['row', 'rest']\nrow.steps = [" + list(n, "'t%d'") + "]\nrest.dependencies = ['d*']\n" +
				tasks(n, "t%d = { dependencies = ['d%[1]d'], command = 'true' }\nd%[1]d = 'true'")
		}},
		{"tasks in each of two parallel steps", func(n int) string {
			return "all.steps = ['a-*', 'b-*']\n" + tasks(n, "a-%d = 'true'\nb-%[1]d = 'true'")
		}},
		{"combinations with steps, an `if` and a var", func(n int) string {
			return "gen = 'true'\nall = { matrix.n = [" + list(n, "%d") + "], if = 'true', steps = ['gen', { command = 'echo $n ${vars.v}' }] }\n"
		}},
	}
	for _, shape := range shapes {
		write := func(n int) { w.write("devctl.toml", "vars.v.command = 'true'\n[tasks]\n"+shape.config(n)) }
		plan := w.program("devctl", w.devctl, "plan", "all")
		write(1000)
		small, smallKB := w.medians(3, plan)[0], w.peak("plan", "all")
		write(10_000)
		w.growth("plan 10,000 "+shape.work, small, w.medians(3, plan)[0], smallKB, w.peak("plan", "all"))
	}
}
