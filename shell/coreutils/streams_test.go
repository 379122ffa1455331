package coreutils

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var filters = []string{"cat", "cat -n", "tee", "grep y", "head -n 999999999", "head -n -1", "tail -n +1", "cp /dev/stdin /dev/stdout", "sed p", "tr a b", "cut -c1", "jq -R ."}

// yes is an endless input.
type yes struct{}

func (yes) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = "y\n"[i%2]
	}
	return len(p), nil
}

type readerFunc func(p []byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { r.Close(); w.Close() })
	return r, w
}

func TestClosedOutputEndsAnEndlessInput(t *testing.T) {
	for _, command := range filters {
		r, w := pipe(t)
		r.Close()
		var stderr bytes.Buffer
		if status := call(t.Context(), Call{Stdin: yes{}, Stdout: w, Stderr: &stderr}, words(command)...); status != 141 || stderr.Len() > 0 {
			t.Errorf("%s: status %d, stderr %q", command, status, &stderr)
		}
	}
}

func TestFailedOutputIsReported(t *testing.T) {
	r, w := io.Pipe()
	r.CloseWithError(errors.New("disk full"))
	var stderr bytes.Buffer
	status := call(t.Context(), Call{Stdout: w, Stderr: &stderr}, "dirname", "a")
	if want := "dirname: cannot write the output: disk full\n"; status != 1 || stderr.String() != want {
		t.Errorf("status %d, stderr %q", status, &stderr)
	}
}

func TestCancellingEndsABlockedRead(t *testing.T) {
	for _, command := range append([]string{"wc", "wc -l", "tail", "sort", "uniq", "xargs", "jq .", "jq -s .", "sha256sum"}, filters...) {
		ctx, cancel := context.WithCancel(t.Context())
		stdin := readerFunc(func([]byte) (int, error) {
			cancel()
			<-t.Context().Done()
			return 0, io.EOF
		})
		var output bytes.Buffer
		if status := call(ctx, Call{Stdin: stdin, Stdout: &output, Stderr: &output}, words(command)...); status != 130 || output.Len() > 0 {
			t.Errorf("%s: status %d, output %q", command, status, &output)
		}
	}
}

func TestCancellingEndsABlockedWrite(t *testing.T) {
	r, w := pipe(t)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = r.Read(make([]byte, 1))
		cancel()
	}()
	if status := call(ctx, Call{Stdout: w, Stderr: io.Discard}, "basename", strings.Repeat("x", 4<<20)); status != 130 {
		t.Errorf("status %d", status)
	}
}

func TestLinesPassWithoutWaitingForMore(t *testing.T) {
	for _, command := range []string{"cat", "tee", "grep y", "head", "tail -n +1", "sed s/a/b/", "tr a b", "cut -c1", "uniq", "jq -Rr ."} {
		var stdout bytes.Buffer
		seen := ""
		stdin := io.MultiReader(strings.NewReader("y\n"), readerFunc(func([]byte) (int, error) {
			seen = stdout.String()
			return 0, io.EOF
		}))
		if call(t.Context(), Call{Stdin: stdin, Stdout: &stdout, Stderr: io.Discard}, words(command)...); seen != "y\n" {
			t.Errorf("%s had printed %q when it read again", command, seen)
		}
	}
}

func TestReadingStopsOnceTheAnswerIsKnown(t *testing.T) {
	for _, command := range []string{"head", "head -c 1", "grep -q y", "grep -l y", "grep -m 2 y", "sed 2q", "jq -Rn input"} {
		if status := call(t.Context(), Call{Stdin: yes{}, Stdout: io.Discard, Stderr: io.Discard}, words(command)...); status != 0 {
			t.Errorf("%s: status %d", command, status)
		}
	}
}

func TestMemoryDoesNotGrowWithTheInput(t *testing.T) {
	const size = 16 << 20
	chunk := strings.Repeat(strings.Repeat("y", 1023)+"\n", 64)
	for _, command := range []string{"cat", "tee", "tail", "head -n -5", "wc -l", "grep -B3 z", "sed $!d", "tr y z", "cut -f1", "uniq -c", "sha256sum"} {
		var parts []io.Reader
		for range size / len(chunk) {
			parts = append(parts, strings.NewReader(chunk))
		}
		var before, atEnd runtime.MemStats
		measure := func(stats *runtime.MemStats) { runtime.GC(); runtime.ReadMemStats(stats) }
		parts = append(parts, readerFunc(func([]byte) (int, error) { measure(&atEnd); return 0, io.EOF }))
		measure(&before)
		call(t.Context(), Call{Stdin: io.MultiReader(parts...), Stdout: io.Discard, Stderr: io.Discard}, words(command)...)
		if atEnd.HeapAlloc == 0 || atEnd.HeapAlloc > before.HeapAlloc+size/4 {
			t.Errorf("%s: the heap went from %d to %d bytes", command, before.HeapAlloc, atEnd.HeapAlloc)
		}
	}
}

func TestHeadLeavesTheRestOfAFile(t *testing.T) {
	stdin, err := os.Open(filepath.Join(fixture(t), "a"))
	must(t, err)
	defer stdin.Close()
	var output bytes.Buffer
	c := Call{Stdin: stdin, Stdout: &output, Stderr: &output}
	call(t.Context(), c, "head", "-1")
	call(t.Context(), c, "wc", "-l")
	if output.String() != "one\n2\n" {
		t.Errorf("got %q", &output)
	}
}

func TestAFileIsNotAppendedToItself(t *testing.T) {
	dir := fixture(t)
	stdout, err := os.OpenFile(filepath.Join(dir, "b"), os.O_RDWR|os.O_APPEND, 0)
	must(t, err)
	defer stdout.Close()
	for _, command := range []string{"cat b", "grep -m1 e b"} {
		var stderr bytes.Buffer
		if call(t.Context(), Call{Dir: dir, Stdout: stdout, Stderr: &stderr}, words(command)...) == 0 || !strings.Contains(stderr.String(), "also the output") {
			t.Errorf("%s: stderr %q", command, &stderr)
		}
	}
}

func TestSleep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		if status := call(t.Context(), Call{}, "sleep", "1m", "0.5"); status != 0 || time.Since(start) != 60500*time.Millisecond {
			t.Errorf("status %d after %v", status, time.Since(start))
		}
		ctx, cancel := context.WithTimeout(t.Context(), 1000*time.Hour)
		defer cancel()
		if status := call(ctx, Call{}, "sleep", "infinity"); status != 130 {
			t.Errorf("status %d", status)
		}
	})
}

func TestTailFollows(t *testing.T) {
	dir := fixture(t)
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		var stdout bytes.Buffer
		status := make(chan int)
		go func() {
			status <- call(ctx, Call{Dir: dir, Stdout: &stdout, Stderr: io.Discard}, "tail", "-Fn1", "a", "later")
		}()
		for _, step := range [][2]string{{"tee -a a", "four\n"}, {"tee a", "cut\n"}, {"tee later", "new\n"}, {"mv a old"}, {"tee a", "rotated\n"}} {
			synctest.Wait()
			ours(t, dir, step[1], words(step[0])...)
			time.Sleep(time.Second + time.Millisecond)
		}
		cancel()
		want := "==> a <==\nthree\nfour\ncut\n\n==> later <==\nnew\n\n==> a <==\nrotated\n"
		if <-status != 130 || stdout.String() != want {
			t.Errorf("got %q, want %q", &stdout, want)
		}
	})
}
