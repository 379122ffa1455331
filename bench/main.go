// Bench gives devctl and its peers the same work, runs them in turn, and prints
// medians and ratios as a Markdown table. It reads /proc, so it needs Linux.
//
//	go run ./bench DEVCTL [-baseline OTHER] [NAME...]
//
// A peer that isn't on the PATH is named and left out. With -baseline, a second
// devctl does the same work in alternate rounds, and each row compares the two.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"iter"
	"log"
	"os"
	"path/filepath"
	"slices"

	"devctl/bench/interrupt"
)

type benchmark struct {
	name string
	run  func(*workspace)
}

var benchmarks = []benchmark{
	{"one", oneTask}, {"layers", layers}, {"fresh", nothingToDo}, {"each", eachOnEach}, {"budget", sharedBudget},
	{"cache", teamCache}, {"packages", packages}, {"plans", largePlans},
	{"live", liveStack}, {"chain", chain}, {"many", manyServices}, {"loud", loudService}, {"tail", tail},
	{"instance", instance}, {"watch", watch}, {"idle", idle}, {"gateway", gateway},
	{"proxy", program("./bench/proxy")}, {"container", program("./bench/container")},
}

// heavyBenchmarks can exhaust a small machine, so they run only when named.
var heavyBenchmarks = []benchmark{{"thousand", thousandServices}}

func main() {
	log.SetFlags(0)
	baseline := flag.String("baseline", "", "compare with the devctl at this `path`")
	if len(os.Args) < 2 {
		log.Fatal("usage: go run ./bench DEVCTL [-baseline OTHER] [NAME...]")
	}
	_ = flag.CommandLine.Parse(os.Args[2:]) // it exits on an error
	chosen, err := choose(flag.Args())
	if err != nil {
		log.Fatal(err)
	}
	binaries := []string{os.Args[1]}
	if *baseline != "" {
		binaries = append(binaries, *baseline)
	}
	if err := runAll(interrupt.Context(), binaries, chosen); err != nil {
		log.Fatal(err)
	}
}

func choose(names []string) (chosen []benchmark, err error) {
	if len(names) == 0 {
		return benchmarks, nil
	}
	all := slices.Concat(benchmarks, heavyBenchmarks)
	for _, name := range names {
		i := slices.IndexFunc(all, func(b benchmark) bool { return b.name == name })
		if i < 0 {
			return nil, fmt.Errorf("%q is not a benchmark; bench/main.go lists them", name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// runAll measures binaries: a devctl, and perhaps its baseline.
func runAll(ctx context.Context, binaries []string, chosen []benchmark) error {
	scratch, err := os.MkdirTemp("", "devctl-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	var copies []string
	for i, binary := range binaries {
		copies = append(copies, filepath.Join(scratch, fmt.Sprint(i), "devctl"))
		if err := copyBinary(binary, copies[i]); err != nil {
			return err
		}
	}
	fixture := filepath.Join(scratch, "fixture")
	if err := build(ctx, "./internal/testenv/fixture", fixture); err != nil {
		return err
	}
	printHeader(len(binaries) > 1)
	var failures error
	for _, b := range chosen {
		var workspaces []*workspace
		for _, devctl := range copies {
			dir := filepath.Join(filepath.Dir(devctl), b.name)
			workspaces = append(workspaces, &workspace{ctx: ctx, devctl: devctl, fixture: fixture, dir: dir, home: dir + "-home"})
		}
		if err := interleave(b, workspaces); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", b.name, err))
		}
		printRows(workspaces)
		if ctx.Err() != nil {
			return errors.Join(failures, context.Cause(ctx))
		}
	}
	return failures
}

// interleave runs a benchmark in each workspace. One runs at a time, until it calls yield.
func interleave(b benchmark, workspaces []*workspace) (err error) {
	var queue []func() (struct{}, bool)
	for _, w := range workspaces {
		resume, _ := iter.Pull(func(yield func(struct{}) bool) {
			w.yield = func() { yield(struct{}{}) }
			failure := w.attempt(b.run)
			err = errors.Join(err, failure)
		})
		queue = append(queue, resume)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if _, unfinished := queue[0](); unfinished {
			queue = append(queue, queue[0])
		}
	}
	return err
}

// copyBinary makes a copy like one out of an archive. While Linux caches the
// linker's own output it does so in small pages, which are slower to map.
func copyBinary(from, to string) error {
	binary, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	return os.WriteFile(to, binary, 0o755)
}

func build(ctx context.Context, pkg, path string) error {
	if output, err := interrupt.Command(ctx, "go", "build", "-o", path, pkg).CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", pkg, err, output)
	}
	return nil
}

// program runs a benchmark that is a program of its own, and prints Markdown rows.
// It is built first because `go run` doesn't pass TERM on.
func program(pkg string) func(*workspace) {
	return func(w *workspace) {
		path := filepath.Join(w.dir, "program")
		check(build(w.ctx, pkg, path))
		cmd := interrupt.Command(w.ctx, path, w.devctl)
		cmd.Stderr = os.Stderr
		output, err := cmd.Output()
		w.rows = parseRows(string(output))
		check(err)
	}
}
