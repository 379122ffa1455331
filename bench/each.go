package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// eachOnEach builds two stages of `each` from nothing, and then adds one file.
func eachOnEach(w *workspace) {
	w.write("devctl.toml", `
[tasks.first]
each = "in/*"
outputs = ["one/${each.stem}"]
command = "echo x > one/${each.stem}"

[tasks.second]
dependencies = ["first"]
each = "one/*"
outputs = ["two/${each.stem}"]
command = "echo x > two/${each.stem}"
`)
	build := func(files int) time.Duration {
		for i := range files {
			w.write(fmt.Sprint("in/", i), "")
		}
		for _, folder := range []string{"one", "two"} {
			check(os.RemoveAll(filepath.Join(w.dir, folder)))
			check(os.Mkdir(filepath.Join(w.dir, folder), 0o777))
		}
		check(os.RemoveAll(w.home))
		return w.run("run", "second")
	}
	small, large := build(500), build(5000)
	w.row("an `each` after an `each`, 5,000 files", timeFigure(large), "500 files: "+duration(small), ratio(large, small), "12x")

	w.write("in/new", "")
	took := w.run("run", "second")
	ran := strings.Count(w.lastOutput(), "]: running")
	w.row("one more such file", timeFigure(took), "nodes that ran", fmt.Sprint(ran), "2")
}
