// Bench gives devctl and its peers the same work, runs them in turn, and prints
// medians and ratios as a Markdown table. It reads /proc, so it needs Linux.
//
//	go run ./bench DEVCTL [NAME...]
//
// A peer that isn't on the PATH is named and left out.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

type benchmark struct {
	name string
	run  func(*workspace)
}

var benchmarks = []benchmark{
	{"one", oneTask}, {"layers", layers}, {"fresh", nothingToDo},
	{"chain", chain}, {"many", manyServices}, {"loud", loudService}, {"tail", tail},
	{"instance", instance}, {"watch", watch}, {"idle", idle},
	{"proxy", program("./bench/proxy")}, {"container", program("./bench/container")},
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: go run ./bench DEVCTL [NAME...]")
	}
	chosen := benchmarks
	if names := os.Args[2:]; len(names) > 0 {
		chosen = slices.DeleteFunc(slices.Clone(benchmarks), func(b benchmark) bool { return !slices.Contains(names, b.name) })
		if len(chosen) < len(names) {
			log.Fatalf("not all of %q are benchmarks; bench/main.go lists them", names)
		}
	}
	if err := runAll(os.Args[1], chosen); err != nil {
		log.Fatal(err)
	}
}

func runAll(devctl string, chosen []benchmark) error {
	scratch, err := os.MkdirTemp("", "devctl-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	// A copy, like one out of an archive: for as long as Linux caches the linker's
	// own output it does so in small pages, which are slower to map.
	binary, err := os.ReadFile(devctl)
	if err != nil {
		return err
	}
	devctl = filepath.Join(scratch, "devctl")
	if err := os.WriteFile(devctl, binary, 0o755); err != nil {
		return err
	}
	fixture := filepath.Join(scratch, "fixture")
	if output, err := exec.Command("go", "build", "-o", fixture, "./internal/testenv/fixture").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	fmt.Println("| work | devctl | peer | ratio | target |\n|---|---|---|---|---|")
	for _, b := range chosen {
		w := &workspace{devctl: devctl, fixture: fixture, dir: filepath.Join(scratch, b.name), home: filepath.Join(scratch, b.name+"-home")}
		if failure := w.attempt(b.run); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", b.name, failure))
		}
	}
	return err
}

// program runs a benchmark that is a program of its own, and prints its own rows.
func program(pkg string) func(*workspace) {
	return func(w *workspace) {
		cmd := exec.Command("go", "run", pkg, w.devctl)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		check(cmd.Run())
	}
}
