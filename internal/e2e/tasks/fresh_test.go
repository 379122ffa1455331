package tasks

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"devctl/internal/testenv"
)

const copying = `
[tasks.build]
sources = ["in"]
outputs = ["out"]
cache = true
command = "cp in out"
`

func TestTimesNeitherCauseNorHideARebuild(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, copying)
	in, then := filepath.Join(p.Dir, "in"), time.Now().Add(-time.Hour).Truncate(time.Second)
	p.Write("in", "first")
	p.OK("run", "build")
	testenv.Must(t, os.Chtimes(in, then, then))
	expect(t, p, "^build: up to date", "run", "build")

	for i := range 5 {
		text := fmt.Sprint("edit", i) // of the same size, in place, with its time set back
		testenv.Must(t, os.WriteFile(in, []byte(text), 0o644))
		testenv.Must(t, os.Chtimes(in, then, then))
		if p.OK("run", "build"); p.Read("out") != text {
			t.Fatalf("out is %q after an edit to %q", p.Read("out"), text)
		}
		expect(t, p, "^build: up to date", "run", "build")
	}
}

func TestAskingChangesNothing(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, copying)
	snapshot := func() map[string]string {
		files := map[string]string{}
		testenv.Must(t, filepath.Walk(filepath.Dir(p.Dir), func(path string, info fs.FileInfo, err error) error {
			if err == nil {
				files[path] = fmt.Sprint(info.Size(), info.ModTime())
			}
			return err
		}))
		return files
	}
	for _, step := range []struct{ source, want string }{
		{"one", "it has not succeeded yet"},
		{"one", "up to date"},
		{"two", `\(in changed\)`},
		{"one", "in changed; the cache has its outputs"},
	} {
		p.Write("in", step.source)
		before := snapshot()
		expect(t, p, step.want, "run", "-n", "build")
		p.OK("why", "build")
		if after := snapshot(); !maps.Equal(before, after) {
			t.Fatalf("where the answer is %q, the files went from\n%v\nto\n%v", step.want, before, after)
		}
		p.OK("run", "build")
	}
}
