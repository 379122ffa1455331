package tasks

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"devctl/internal/testenv"
)

var (
	buildRounds = flag.Int("builds.rounds", 12, "how many rounds each seed of TestOutputsEqualACleanBuild plays")
	buildSeeds  = flag.Uint64("builds.seeds", 2, "how many seeds it plays")
)

// Each step writes its output in parts, from a child process that outlives a killed
// client, and reads its inputs more than once. Few values are used, so that stamps
// and cache entries from earlier rounds keep matching.
const pipeline = `
[tasks.header]
sources = ["title"]
outputs = ["out/header"]
command = 'devctl sh -c "mkdir -p out; cat title > out/header; sleep 0.01; cat title >> out/header"'

[tasks.compile]
dependencies = ["header"]
each = "src/*"
outputs = ["out/${each.stem}.o"]
cache = true
command = ["devctl", "sh", "-c", "cat ${each.path} > out/${each.stem}.o; sleep 0.01; cat out/header >> out/${each.stem}.o"]

[tasks.link]
dependencies = ["compile"]
params = { mode = "debug" }
sources = ["list"]
outputs = ["out/app"]
cache = true
command = ["devctl", "sh", "-c", 'echo "$mode" > out/app; for name in $(cat list); do sleep 0.005; cat "out/$name.o" >> out/app; done']
`

// A world is a checkout under random edits.
type world struct {
	*testenv.Project
	t       *testing.T
	random  *rand.Rand
	sources map[string]string // by path
	history []string
}

func (w *world) pick(choices ...string) string { return choices[w.random.IntN(len(choices))] }

func (w *world) note(format string, values ...any) {
	w.history = append(w.history, fmt.Sprintf(format, values...))
}

func (w *world) names() (names []string) {
	for _, path := range slices.Sorted(maps.Keys(w.sources)) {
		if name, ok := strings.CutPrefix(path, "src/"); ok {
			names = append(names, name)
		}
	}
	return names
}

// clean gives the outputs of a build from nothing.
func (w *world) clean(mode string) map[string]string {
	header := w.sources["title"] + w.sources["title"]
	outputs := map[string]string{"out/header": header, "out/app": mode + "\n"}
	for _, name := range w.names() {
		object := w.sources["src/"+name] + header
		outputs["out/"+name+".o"] = object
		outputs["out/app"] += object
	}
	return outputs
}

// save writes a source: by a rename, or in place with its size and time kept.
func (w *world) save(path, text string) {
	w.note("save %s = %q", path, text)
	w.sources[path] = text
	full := filepath.Join(w.Dir, path)
	info, err := os.Stat(full)
	if inPlace := w.random.IntN(2) == 0; err != nil || !inPlace {
		w.Write(path, text)
		return
	}
	testenv.Must(w.t, os.WriteFile(full, []byte(text), 0o644))
	testenv.Must(w.t, os.Chtimes(full, info.ModTime(), info.ModTime()))
}

func (w *world) edit() {
	switch w.random.IntN(5) {
	case 0, 1:
		w.save("title", w.pick("T", "U"))
	case 2, 3:
		w.save("src/"+w.pick("a", "b"), w.pick("1", "2"))
	case 4:
		if w.sources["src/c"] == "" {
			w.save("src/c", "3")
		} else {
			w.note("delete src/c")
			delete(w.sources, "src/c")
			remove(w.t, w.Project, "src/c")
		}
		w.save("list", strings.Join(w.names(), " "))
	}
}

// spoil damages an output. It is only for when nothing runs: what is done to an
// output while its own task writes it can't be told from the task's doing.
func (w *world) spoil() {
	output := w.pick("out/header", "out/a.o", "out/b.o", "out/app")
	w.note("spoil %s", output)
	if remove(w.t, w.Project, output); w.random.IntN(2) == 0 {
		w.Write(output, "spoiled")
	}
}

// disturb starts some builds, and edits and kills while they run. They may fail.
func (w *world) disturb() {
	var running []*exec.Cmd
	for range 2 + w.random.IntN(6) {
		switch choice := w.random.IntN(5); {
		case choice < 2 || len(running) == 0:
			args := []string{"run", "link", "mode=" + w.pick("debug", "release"), w.pick("-j1", "-j3", "--force")}
			w.note("start %q", args)
			cmd := w.Command(args...) // without pipes, whose ends a killed run's children would hold
			testenv.Must(w.t, cmd.Start())
			running = append(running, cmd)
		case choice == 2:
			victim := w.random.IntN(len(running))
			w.note("kill %d", victim)
			_ = running[victim].Process.Kill() // it may have ended
		default:
			w.edit()
		}
		time.Sleep(time.Duration(w.random.IntN(50)) * time.Millisecond) // lets the next event land anywhere in a build
	}
	for _, cmd := range running {
		_ = cmd.Wait()
	}
}

func (w *world) check() {
	mode := w.pick("debug", "release")
	result := w.Run("run", "link", "mode="+mode)
	w.note("build %s: %v", mode, result)
	for path, want := range w.clean(mode) {
		if got := w.Read(path); got != want || result.Code != 0 {
			w.t.Fatalf("%s is %q, and a clean build gives %q; the last events were:\n%s", path, got, want, strings.Join(w.history[max(0, len(w.history)-40):], "\n"))
		}
	}
	if again := w.Run("run", "link", "mode="+mode); strings.Contains(again.Stderr, "running") || strings.Contains(again.Stderr, "restored") {
		w.t.Fatalf("a second build had work to do: %v\nafter %v", again, result)
	}
}

func TestOutputsEqualACleanBuild(t *testing.T) {
	t.Parallel()
	for seed := range *buildSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := &world{Project: testenv.NewProject(t, pipeline), t: t, random: rand.New(rand.NewPCG(seed, 7)), sources: map[string]string{}}
			for _, source := range [][2]string{{"title", "T"}, {"src/a", "1"}, {"src/b", "2"}, {"list", "a b"}} {
				w.save(source[0], source[1])
			}
			for range *buildRounds {
				if w.edit(); w.random.IntN(3) == 0 {
					w.spoil()
				}
				w.disturb()
				w.check()
			}
		})
	}
}
