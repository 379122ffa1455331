package logs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"devctl/sys/statefile"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t testing.TB) Store {
	dir := t.TempDir()
	t.Cleanup(func() { check(t, statefile.RemoveAll(dir)) })
	return Store{dir}
}

func open(t testing.TB, s Store, service string) *Writer {
	w, err := s.Open(service)
	check(t, err)
	t.Cleanup(func() { w.Close() })
	return w
}

// say logs text as one short-lived process would.
func say(t testing.TB, s Store, service, text string) {
	w := open(t, s, service)
	fmt.Fprint(w.Stream(Stdout), text)
	check(t, w.Close())
}

// show is a line's text, with "…" for a missing newline.
func show(l Line) string {
	if l.Partial {
		return string(l.Text) + "…"
	}
	return string(l.Text)
}

func read(t testing.TB, s Store, q Query) (lines []string) {
	t.Helper()
	check(t, s.Read(t.Context(), q, func(l Line) error { lines = append(lines, show(l)); return nil }))
	return lines
}

func expect(t testing.TB, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %d lines %.40q\nwant %d lines %.40q", len(got), got[:min(len(got), 20)], len(want), want[:min(len(want), 20)])
	}
}

var all = Query{Last: -1}

func TestNoByteIsLost(t *testing.T) {
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for name, c := range map[string]struct {
		data  []byte
		lines int
	}{
		"no last newline": {[]byte("a\n\r\n\nb"), 4},
		"a 20 MB line":    {append(bytes.Repeat([]byte("x"), 20<<20), "\nend\n"...), 2},
		"past maxLine":    {append(bytes.Repeat([]byte("x"), maxLine+1), '\n'), 2},
		"binary":          {append(noise, '\n'), bytes.Count(noise, []byte("\n")) + 1},
		"a million lines": {bytes.Repeat([]byte("0123456789\n"), 1e6), 1e6},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t)
			w := open(t, s, "web:api[a=B]")
			_, err := io.Copy(w.Stream(Stderr), struct{ io.Reader }{bytes.NewReader(c.data)})
			check(t, errors.Join(err, w.Close()))
			got, lines := make([]byte, 0, len(c.data)), 0
			check(t, s.Read(t.Context(), all, func(l Line) error {
				if l.Service != "web:api[a=B]" || l.Stream != Stderr || len(l.Text) > maxLine {
					return fmt.Errorf("%d bytes from %s of %s", len(l.Text), l.Stream, l.Service)
				}
				got, lines = append(got, l.Text...), lines+1
				if !l.Partial {
					got = append(got, '\n')
				}
				return nil
			}))
			if !bytes.Equal(got, c.data) || lines != c.lines {
				t.Errorf("read %d bytes in %d lines, want %d in %d", len(got), lines, len(c.data), c.lines)
			}
		})
	}
}

// TestTangledOutput has several sources write short and long lines in random
// pieces, and holds every way of reading them against the plain one.
func TestTangledOutput(t *testing.T) {
	for seed := range uint64(4) {
		synctest.Test(t, func(t *testing.T) {
			s := newStore(t)
			written := writeTangle(t, s, rand.New(rand.NewPCG(seed, 0)))
			var lines []string
			var cursors []Cursor
			check(t, s.Read(t.Context(), all, func(l Line) error {
				lines, cursors = append(lines, show(l)), append(cursors, l.Cursor())
				return nil
			}))
			for i, want := range written {
				expect(t, slices.DeleteFunc(slices.Clone(lines), func(l string) bool { return l[0] != byte('a'+i) }), want...)
			}
			for i, cursor := range cursors {
				parsed, err := ParseCursor(cursor.String())
				check(t, err)
				expect(t, read(t, s, Query{Last: -1, After: parsed}), lines[i+1:]...)
			}
			for n := range len(lines) + 2 {
				want := lines[max(len(lines)-n, 0):]
				expect(t, read(t, s, Query{Last: n}), want...)
				if n > 0 {
					expect(t, read(t, s, Query{Last: -1, After: firstCursor(t, s, Query{Last: n})}), want[1:]...)
				}
			}
		})
	}
}

func writeTangle(t *testing.T, s Store, random *rand.Rand) (lines [4][]string) {
	api, db := open(t, s, "api"), open(t, s, "db")
	streams := []io.WriteCloser{api.Stream(Stdout), api.Stream(Stderr), open(t, s, "api").Stream(Stdout), db.Stream(Stdout)}
	var left [4]string
	for i := range streams {
		for n := range 12 {
			length := random.IntN([]int{9, 9, 9, 900, 150_000}[random.IntN(5)])
			lines[i] = append(lines[i], fmt.Sprintf("%c%d%s", 'a'+i, n, strings.Repeat(".", length)))
		}
		left[i] = strings.Join(lines[i], "\n") + "\n"
	}
	for left != [4]string{} {
		i := random.IntN(len(streams))
		n := min(len(left[i]), 1+random.IntN([]int{20, 90_000}[random.IntN(2)]))
		fmt.Fprint(streams[i], left[i][:n])
		left[i] = left[i][n:]
		time.Sleep(time.Duration(1 + random.IntN(int(batchDelay))))
	}
	time.Sleep(time.Second)
	return lines
}

func firstCursor(t *testing.T, s Store, q Query) (cursor Cursor) {
	enough := errors.New("enough")
	if err := s.Read(t.Context(), q, func(l Line) error { cursor = l.Cursor(); return enough }); !errors.Is(err, enough) {
		t.Fatalf("Read returned %v, not the callback's error", err)
	}
	return cursor
}

func TestFilters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start := newStore(t), time.Now()
		expect(t, read(t, s, all))
		for i, service := range []string{"db", "api", "db", "api"} {
			say(t, s, service, fmt.Sprintf("%s %d\n", service, i))
			time.Sleep(time.Second)
		}
		db := open(t, s, "db")
		db.Notice("exited")
		check(t, db.Close())
		since := Query{Last: -1, Since: start.Add(2 * time.Second)}
		expect(t, read(t, s, all), "db 0", "api 1", "db 2", "api 3", "exited")
		expect(t, read(t, s, since), "db 2", "api 3", "exited")
		expect(t, read(t, s, Query{Last: -1, After: firstCursor(t, s, since)}), "api 3", "exited")
		expect(t, read(t, s, Query{Last: 2, OutputOnly: true}), "db 2", "api 3")
		expect(t, read(t, s, Query{Last: 2, Grep: regexp.MustCompile(`[01]$`)}), "db 0", "api 1")
		expect(t, read(t, s, Query{Last: 9, Services: []string{"api", "api", "none"}}), "api 1", "api 3")

		end, err := s.End()
		check(t, err)
		say(t, s, "api", "later\n")
		expect(t, read(t, s, Query{Last: 5, After: end}), "later")
		check(t, statefile.RemoveAll(s.Dir))
		time.Sleep(time.Second)
		say(t, s, "api", strings.Repeat("anew\n", 99))
		expect(t, read(t, s, Query{Last: -1, After: end}), slices.Repeat([]string{"anew"}, 99)...)
	})
}

func TestUnfinishedLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t)
		w := open(t, s, "api")
		out := w.Stream(Stdout)
		fmt.Fprint(out, "compiling")
		time.Sleep(100 * time.Millisecond)
		expect(t, read(t, s, all), "compiling…")
		time.Sleep(time.Minute)
		fmt.Fprint(out, " done\npassword:")
		time.Sleep(time.Minute)
		w.Notice("not ready")
		fmt.Fprint(out, "bye")
		out.Close()
		w.Notice("exited")
		expect(t, read(t, s, all), "compiling done", "password:…", "not ready", "bye…", "exited")
	})
}

// follow runs a follower in a synctest bubble, and returns a way to take the
// lines that it had when it last caught up.
func follow(t *testing.T, s Store, q Query) (take func(wait time.Duration) []string, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	flushed, done := make(chan string, 100), make(chan error)
	var lines []string
	q.Follow, q.Idle = true, func() {
		for _, line := range lines {
			flushed <- line
		}
		lines = nil
	}
	go func() { done <- s.Read(ctx, q, func(l Line) error { lines = append(lines, show(l)); return nil }) }()
	stop = sync.OnceFunc(func() { cancel(); check(t, <-done) })
	t.Cleanup(stop)
	synctest.Wait()
	return func(wait time.Duration) (got []string) {
		time.Sleep(wait)
		synctest.Wait()
		for len(flushed) > 0 {
			got = append(got, <-flushed)
		}
		return got
	}, stop
}

func TestFollow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t)
		say(t, s, "api", "old\nrecent\n")
		take, stop := follow(t, s, Query{Last: 1})
		takeReady, _ := follow(t, s, Query{Grep: regexp.MustCompile(`^ready on \d+$`)})
		expect(t, take(5*time.Second), "recent")
		out := open(t, s, "Late").Stream(Stdout)
		fmt.Fprint(out, "hello\nready ")
		expect(t, take(discoveryPoll+activePoll), "hello")
		expect(t, take(300*time.Millisecond), "ready …")
		fmt.Fprint(out, "on 80\n")
		expect(t, take(60*time.Millisecond), "on 80")
		expect(t, takeReady(0), "ready on 80")
		say(t, s, "api", "last words")
		stop()
		expect(t, take(0), "last words…")
	})
}

func TestRotation(t *testing.T) {
	s := newStore(t)
	const lines, width = 2600, 60_000 // 156 MB
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	caughtUp, done := make(chan bool, 1), make(chan error, 1)
	followed := 0
	go func() {
		done <- s.Read(ctx, Query{Last: -1, Follow: true}, func(l Line) error {
			if want := fmt.Sprint(followed, " "); !bytes.HasPrefix(l.Text, []byte(want)) || len(l.Text) != width {
				return fmt.Errorf("line %d is %.10q, of %d bytes", followed, l.Text, len(l.Text))
			}
			followed++
			if followed == lines/2 {
				caughtUp <- true
			}
			return nil
		})
		close(caughtUp)
	}()
	writers := []*Writer{open(t, s, "api"), open(t, s, "api")}
	line := append(bytes.Repeat([]byte(" "), width), '\n')
	for i := range lines {
		if i == lines/2 {
			<-caughtUp // or a starved follower could fall behind what is kept
		}
		copy(line, fmt.Sprint(i))
		out := writers[i/700%2].Stream(Stdout) // each in turn is left with a segment long full
		_, _ = out.Write(line)
		out.Close()
	}
	check(t, errors.Join(writers[0].Close(), writers[1].Close()))
	cancel()
	check(t, <-done)
	if followed != lines {
		t.Errorf("followed %d lines of %d", followed, lines)
	}
	kept := 0
	check(t, s.Read(t.Context(), all, func(l Line) error { kept += len(l.Text); return nil }))
	if kept < 128e6 || kept > segmentsKept*segmentSize {
		t.Errorf("%d bytes are kept", kept)
	}

	// The last lines cost no look at older segments, here made unreadable.
	bases, err := s.folder("api").segments()
	check(t, err)
	for _, base := range bases[:len(bases)-1] {
		path := s.folder("api").segmentPath(base)
		check(t, errors.Join(os.Remove(path), os.Mkdir(path, 0o700)))
	}
	if err := s.Read(t.Context(), all, func(Line) error { return nil }); err == nil {
		t.Error("an unreadable segment gave no error")
	}
	if last := read(t, s, Query{Last: 10}); len(last) != 10 || !strings.HasPrefix(last[9], "2599 ") {
		t.Errorf("the last lines are %.10q", last)
	}
}

// inChild runs the calling test again in a process of its own, which finds the
// store in LOGS_TEST_DIR.
func inChild(t *testing.T, s Store, env ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(append(os.Environ(), "LOGS_TEST_DIR="+s.Dir), env...)
	return cmd
}

func TestProcessesShareALog(t *testing.T) {
	const processes, lines = 4, 500
	if dir := os.Getenv("LOGS_TEST_DIR"); dir != "" {
		w := open(t, Store{dir}, "api")
		for i := range lines {
			w.Notice(fmt.Sprint(os.Getpid(), " ", i, " ", strings.Repeat(".", 10_000)))
		}
		return
	}
	s := newStore(t)
	var children sync.WaitGroup
	for range processes {
		children.Go(func() {
			if out, err := inChild(t, s).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	children.Wait()
	got, next := read(t, s, all), map[string]int{}
	for _, line := range got {
		fields := strings.SplitN(line, " ", 3)
		expect(t, fields[1:2], fmt.Sprint(next[fields[0]]))
		next[fields[0]]++
	}
	if len(got) != processes*lines {
		t.Errorf("read %d lines", len(got))
	}
}

func onlySegment(t testing.TB, s Store, service string) (path string, data []byte) {
	bases, err := s.folder(service).segments()
	check(t, err)
	path = s.folder(service).segmentPath(bases[0])
	data, err = os.ReadFile(path)
	check(t, err)
	return path, data
}

func TestTornRecordIsPassedOver(t *testing.T) {
	for cut := 1; cut < headerSize+len("torn\n"); cut += 3 {
		synctest.Test(t, func(t *testing.T) {
			s := newStore(t)
			say(t, s, "api", "before\n")
			say(t, s, "api", "torn\n")
			path, data := onlySegment(t, s, "api")
			check(t, os.Truncate(path, int64(len(data)-cut)))
			take, _ := follow(t, s, all)
			expect(t, take(0), "before")
			end, err := s.End("api")
			check(t, err)
			say(t, s, "api", "after\n")
			expect(t, take(idlePoll), "after")
			expect(t, read(t, s, Query{Last: 2}), "before", "after")
			expect(t, read(t, s, Query{Last: -1, After: end}), "after")
		})
	}
}

func TestRecordStillBeingWrittenIsAwaited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t)
		say(t, s, "api", "slow\n")
		path, data := onlySegment(t, s, "api")
		check(t, os.Truncate(path, headerSize+2))
		take, _ := follow(t, s, all)
		expect(t, take(time.Second))
		check(t, os.WriteFile(path, data, 0o600))
		expect(t, take(idlePoll), "slow")
	})
}

func TestLabels(t *testing.T) {
	s := newStore(t)
	say(t, s, "api", "hello\n")
	label := s.folder("api").labelPath()
	check(t, os.WriteFile(label, nil, 0o600))
	expect(t, read(t, s, all), "hello")

	check(t, os.WriteFile(label, []byte(`{"version":2}`), 0o600))
	_, openErr := s.Open("api")
	_, endErr := s.End("api")
	for _, err := range []error{openErr, endErr, s.Read(t.Context(), Query{Services: []string{"api"}}, nil), s.Read(t.Context(), all, nil)} {
		if !errors.Is(err, statefile.ErrNewer) {
			t.Errorf("a newer log gave %v", err)
		}
	}
}

func TestParseCursor(t *testing.T) {
	for _, text := range []string{"", Cursor{}.String()} {
		if cursor, err := ParseCursor(text); err != nil || cursor != (Cursor{}) {
			t.Errorf("%q gave %v, %v", text, cursor, err)
		}
	}
	for _, text := range []string{"12", "c2AQEA", "c1$", "c1AQ", "c1AQEBAg"} {
		if _, err := ParseCursor(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
