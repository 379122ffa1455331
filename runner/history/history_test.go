package history

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"
)

func mask(text string) string { return strings.ReplaceAll(text, "hunter22", "***") }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func printed(s Store, id string) string {
	var text strings.Builder
	for _, line := range must(s.Output(id)) {
		text.WriteString(line.Text + "\n")
	}
	return text.String()
}

func TestRunsAtOnceStayApart(t *testing.T) {
	s := Store{t.TempDir()}
	var group sync.WaitGroup
	for i := range 20 {
		group.Go(func() {
			name := fmt.Sprint("t\t\n\xff", i)
			r := s.Begin("run", []string{name})
			r.Node(time.Now(), name, "task", Waiting, "waiting for a lock")
			r.Node(time.Now(), name, "task", Running, "a.c changed")
			r.Node(time.Now(), name, "task", Failed, "exit status 3")
			if err := r.End(3); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	runs := must(s.Runs())
	if len(runs) != 20 || runs[0].Start.Before(runs[19].Start) {
		t.Fatalf("got %+v", runs)
	}
	for _, run := range runs {
		if run.State != Failed || *run.ExitCode != 3 || len(run.Nodes) != 1 || run.Nodes[0].Node != run.Goals[0] || run.Nodes[0].Reason != "a.c changed" {
			t.Errorf("got %+v", run)
		}
	}
}

func TestATornOrNewerLineLosesOnlyItself(t *testing.T) {
	s := Store{t.TempDir()}
	if err := os.WriteFile(s.journal(), []byte("2\tnewer\t1\tbegin\t\"1\"\t\"\"\t\"run\"\n1\ttorn\t1\tbegin\t\"1\"\t\"x"), 0o600); err != nil {
		t.Fatal(err)
	}
	r := s.Begin("run", []string{"test"})
	if runs := must(s.Runs()); len(runs) != 1 || runs[0].State != Running || runs[0].ExitCode != nil {
		t.Errorf("got %+v", runs)
	}
	must(0, r.End(0))
}

func TestASecretIsMaskedHoweverItIsWritten(t *testing.T) {
	const text = "a hunter22\nb hunter22"
	s := Store{t.TempDir()}
	for cut := range len(text) {
		r := s.Begin("run", nil)
		transcript := r.Transcript("t", mask)
		stdout, _ := transcript.Streams()
		must(io.WriteString(stdout, text[:cut]))
		must(io.WriteString(stdout, text[cut:]))
		transcript.Close()
		must(0, r.End(0))
		if got := printed(s, r.id); got != "a ***\nb ***\n" {
			t.Errorf("cut at %d: %q", cut, got)
		}
	}
}

func TestALoudTaskKeepsItsStartAndEnd(t *testing.T) {
	s := Store{t.TempDir()}
	r := s.Begin("run", nil)
	transcript := r.Transcript("t", mask)
	stdout, _ := transcript.Streams()
	fmt.Fprintln(stdout, "first")
	for range 100 {
		fmt.Fprint(stdout, strings.Repeat("filler\n", 10_000))
	}
	for range 3 {
		fmt.Fprint(stdout, strings.Repeat("x", nodeOutput))
	}
	fmt.Fprint(stdout, "\nlast\n")
	transcript.Close()
	must(0, r.End(0))
	got := printed(s, r.id)
	if !strings.HasPrefix(got, "first\n") || !strings.HasSuffix(got, "filler\nlast\n") || !strings.Contains(got, "were not kept") || len(got) > 3*nodeOutput {
		t.Errorf("got %d bytes, ending in %q", len(got), got[max(0, len(got)-30):])
	}
}

func TestTheStoreIsBounded(t *testing.T) {
	s := Store{t.TempDir()}
	var last *Recorder
	for range 3 * storeFiles {
		last = s.Begin("run", []string{strings.Repeat("g", journalSize/50)})
		transcript := last.Transcript("t", mask)
		stdout, _ := transcript.Streams()
		fmt.Fprintln(stdout, "hello")
		transcript.Close()
		must(0, last.End(0))
	}
	files, size := 0, int64(0)
	must(0, filepath.Walk(s.Dir, func(_ string, info fs.FileInfo, err error) error {
		files, size = files+1, size+info.Size()
		return err
	}))
	if files > storeFiles+5 || size > 3*journalSize {
		t.Errorf("it has %d files of %d bytes", files, size)
	}
	if runs := must(s.Runs()); len(runs) < 49 || runs[0].ID != last.id || printed(s, last.id) != "hello\n" {
		t.Errorf("it has %d runs, and the last is %s", len(runs), runs[0].ID)
	}
}

func TestAReaderKeepsUpThroughRotation(t *testing.T) {
	s := Store{t.TempDir()}
	reader, long := s.Reader(), s.Begin("run", []string{"long"})
	var before, copied []Run
	for i := range 12 {
		if i < 6 { // after that its journal is dropped
			long.Node(time.Now(), "long", "task", Running, fmt.Sprint(i))
			long.mu.Lock()
			long.flush()
			long.mu.Unlock()
		}
		must(0, s.Begin("run", []string{strings.Repeat("g", journalSize/4)}).End(i))
		runs, changed, err := reader.Runs()
		if err != nil || !changed || !reflect.DeepEqual(runs, must(s.Runs())) {
			t.Fatalf("round %d: %d runs, changed %v, error %v", i, len(runs), changed, err)
		}
		if !reflect.DeepEqual(before, copied) {
			t.Fatalf("round %d changed what an earlier one returned", i)
		}
		if _, changed, _ := reader.Runs(); changed {
			t.Fatalf("round %d: a change with no entry", i)
		}
		before, copied = runs, must(s.Runs())
	}
	must(0, long.End(0))
}
