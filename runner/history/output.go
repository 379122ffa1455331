package history

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

const (
	// nodeOutput is how much is kept of the start of a task's output, and again of its end.
	nodeOutput = 1 << 20
	runOutput  = 32 << 20
	// storeOutput and storeFiles bound the output of earlier runs.
	storeOutput = 64 << 20
	storeFiles  = 100
	// A run enforces those if it takes the journal past a multiple of pruneEvery, as
	// about one in twenty does, or has stored more than pruneAfter.
	pruneEvery = 4 << 10
	pruneAfter = 64 << 10
)

// The kinds of entry in a run's output file. Their fields are a node and whole lines.
const (
	stdoutEntry = "stdout"
	stderrEntry = "stderr"
	gapEntry    = "gap" // what was left out, or another note
)

func (s Store) outputDir() string { return filepath.Join(s.Dir, "output") }

// A Transcript keeps what one run of a task's command prints.
type Transcript struct {
	recorder *Recorder
	node     string
	mask     func(string) string

	mu      sync.Mutex
	streams [2]stream
	written int     // of the start
	end     []chunk // the latest output, once the start is full
	endSize int
	leftOut int
}

type chunk struct {
	at    time.Time
	kind  string
	lines []byte
}

// A stream gathers whole lines, since only those can be masked.
type stream struct {
	*Transcript
	kind     string
	partial  []byte
	overlong bool // the rest of this line is left out
}

// Transcript begins a task's output. Nothing is stored but through mask. The caller must call Close.
func (r *Recorder) Transcript(node string, mask func(string) string) *Transcript {
	t := &Transcript{recorder: r, node: node, mask: mask}
	t.streams = [2]stream{{Transcript: t, kind: stdoutEntry}, {Transcript: t, kind: stderrEntry}}
	return t
}

// Note adds a line of devctl's own.
func (t *Transcript) Note(text string) {
	t.recorder.writeOutput(time.Now(), gapEntry, t.node, text+"\n")
}

// Streams gives its stdout and stderr. Writes to them never fail.
func (t *Transcript) Streams() (stdout, stderr io.Writer) { return &t.streams[0], &t.streams[1] }

func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	rest := p
	if s.overlong {
		line, after, ended := bytes.Cut(p, []byte{'\n'})
		rest, s.overlong, s.leftOut = after, !ended, s.leftOut+len(line)
	}
	if end := bytes.LastIndexByte(rest, '\n') + 1; end > 0 {
		s.keep(s.kind, append(s.partial, rest[:end]...))
		s.partial, rest = nil, rest[end:]
	}
	s.partial = append(s.partial, rest...)
	if len(s.partial) > nodeOutput {
		s.partial, s.overlong, s.leftOut = nil, true, s.leftOut+len(s.partial)
	}
	return len(p), nil
}

func (t *Transcript) keep(kind string, lines []byte) {
	if t.written < nodeOutput {
		t.written += len(lines)
		t.store(chunk{time.Now(), kind, lines})
		return
	}
	t.end, t.endSize = append(t.end, chunk{time.Now(), kind, lines}), t.endSize+len(lines)
	for t.endSize-len(t.end[0].lines) >= nodeOutput {
		dropped := len(t.end[0].lines)
		t.end, t.endSize, t.leftOut = t.end[1:], t.endSize-dropped, t.leftOut+dropped
	}
}

func (t *Transcript) store(c chunk) {
	t.recorder.writeOutput(c.at, c.kind, t.node, t.mask(string(c.lines)))
}

// Close stores the end of the output.
func (t *Transcript) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.streams {
		if len(s.partial) > 0 {
			t.keep(s.kind, s.partial)
		}
	}
	if t.leftOut > 0 {
		t.recorder.writeOutput(time.Now(), gapEntry, t.node, fmt.Sprintf("%d bytes of its output were not kept\n", t.leftOut))
	}
	for _, c := range t.end {
		t.store(c)
	}
}

func (r *Recorder) writeOutput(at time.Time, kind, node, lines string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.room <= 0 {
		return
	}
	if r.output == nil {
		var err error
		if r.output, err = openToAppend(filepath.Join(r.store.outputDir(), r.id)); err != nil {
			r.err, r.room = cmp.Or(r.err, err), 0
			return
		}
	}
	entry := appendEntry(nil, r.id, at, kind, node, lines)
	r.room -= len(entry)
	if r.room <= 0 {
		entry = appendEntry(entry, r.id, at, gapEntry, "", "the rest of this run's output was not kept\n")
	}
	_, err := r.output.Write(entry)
	r.err = cmp.Or(r.err, err)
}

func (s Store) dropOldOutput() {
	entries, _ := os.ReadDir(s.outputDir()) // what can't be listed can't be dropped
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	size := int64(0)
	for i, file := range files {
		size += file.Size()
		if size > storeOutput || i >= storeFiles {
			os.Remove(filepath.Join(s.outputDir(), file.Name()))
		}
	}
}
