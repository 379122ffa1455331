package logs

import (
	"bytes"
	"io"
	"os"
	"slices"
	"testing"

	"devctl/sys/statefile"
)

func sealed(offset int, records ...record) (batch []byte) {
	for _, rec := range records {
		batch = rec.appendTo(batch)
	}
	seal(batch, int64(offset))
	return batch
}

func storeWith(t *testing.T, segment []byte) Store {
	s := newStore(t)
	check(t, statefile.Write(s.folder("api").segmentPath(0), segment))
	return s
}

// FuzzSegment reads any bytes as a log: what is appended to them is found, and
// every cursor resumes exactly.
func FuzzSegment(f *testing.F) {
	whole := sealed(0,
		record{source: 1, payload: []byte("one\ntw")},
		record{source: 2, stream: Stderr, payload: []byte("err\nopen")},
		record{source: 1, flags: continuesLine, payload: []byte("o\n")},
		record{source: 2, flags: continuesLine | endsSource})
	for _, seed := range [][]byte{nil, whole, whole[:40], whole[3:], bytes.Repeat([]byte(magic), 40), make([]byte, 99)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s := storeWith(t, slices.Concat(data, sealed(len(data), record{source: 99, payload: []byte("sentinel\n")})))
		var lines []string
		var cursors []Cursor
		check(t, s.Read(t.Context(), all, func(l Line) error {
			lines, cursors = append(lines, show(l)), append(cursors, l.Cursor())
			return nil
		}))
		if !slices.Contains(lines, "sentinel") {
			t.Fatalf("the appended line is missing from %q", lines)
		}
		for i, cursor := range cursors {
			expect(t, read(t, s, Query{Last: -1, After: cursor}), lines[i+1:]...)
		}
	})
}

// FuzzRecords gets past the checksum: each word of the input is a sound record,
// whose first byte decides its source, flags and time.
func FuzzRecords(f *testing.F) {
	f.Add([]byte("\x00a\nb \x01c \x04d\n \x0d \x82e\n\nf \x06g"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var records []record
		var now int64
		unread := 0
		for word := range bytes.SplitSeq(data[:min(len(data), 300)], []byte(" ")) {
			if len(word) > 0 {
				now += int64(word[0]>>7) * 2 * int64(fragmentTimeout)
				records = append(records, record{source: uint32(word[0] & 0x73), flags: word[0] >> 2 & 3, time: now, payload: word[1:]})
				unread += len(word) - 1
			}
		}
		s := storeWith(t, sealed(0, records...))
		lines, i := read(t, s, all), 0
		check(t, s.Read(t.Context(), all, func(l Line) error {
			unread, i = unread-len(l.Text), i+1
			if !l.Partial {
				unread--
			}
			cursor, err := ParseCursor(l.Cursor().String())
			expect(t, read(t, s, Query{Last: -1, After: cursor}), lines[i:]...)
			expect(t, read(t, s, Query{Last: len(lines) - i}), lines[i:]...)
			return err
		}))
		if unread != 0 {
			t.Fatalf("%d bytes are missing from %q", unread, lines)
		}
	})
}

func FuzzCursor(f *testing.F) {
	f.Add(cursorAt(map[logKey]position{keyOf("api"): {offset: 60, fragments: []int64{26}}}).String())
	f.Fuzz(func(t *testing.T, text string) {
		if cursor, err := ParseCursor(text); err == nil {
			s := storeWith(t, sealed(0, record{payload: []byte("a\nb")}, record{flags: continuesLine, payload: []byte("c\nd\n")}))
			if lines := read(t, s, Query{Last: -1, After: cursor}); len(lines) > 4 {
				t.Fatalf("read %q", lines)
			}
		}
	})
}

// BenchmarkBurst sends a million lines of 80 bytes, one write each, through a
// pipe to a log, and to a plain file as cat would.
func BenchmarkBurst(b *testing.B) {
	line := append(bytes.Repeat([]byte("x"), 79), '\n')
	burst := func(to io.WriteCloser) {
		r, w, err := os.Pipe()
		check(b, err)
		go func() {
			for range 1_000_000 {
				_, _ = w.Write(line)
			}
			w.Close()
		}()
		_, err = io.Copy(to, struct{ io.Reader }{r})
		check(b, err)
		r.Close()
		to.Close()
	}
	b.Run("log", func(b *testing.B) {
		for b.Loop() {
			burst(open(b, newStore(b), "api").Stream(Stdout))
		}
	})
	b.Run("file", func(b *testing.B) {
		for b.Loop() {
			file, err := os.CreateTemp(b.TempDir(), "")
			check(b, err)
			burst(file)
		}
	})
}
