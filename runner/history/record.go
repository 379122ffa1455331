// Package history keeps the recent runs of a stack: their nodes and verdicts in one
// journal, and their tasks' output in a file for each run.
//
// A line of the journal is a format version, a run's id, a time, a kind of entry, and
// that entry's fields as quoted strings, with tabs between. Runs append to it at
// once. A reader passes over what it can't read, so a torn line loses only itself.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"devctl/sys/proc"
	"devctl/sys/statefile"
)

const (
	version = "1"
	// journalSize is where a journal is set aside. The one before it is then dropped.
	journalSize = 2 << 20
	// flushAfter is how far the journal may lag, and so what a killed run may lose.
	flushAfter = 100 * time.Millisecond
)

// The kinds of entry.
const (
	beginEntry    = "begin"    // pid, its start, command, goals...
	nodeEntry     = "node"     // node, kind, state, detail
	terminalEntry = "terminal" // node
	endEntry      = "end"      // exit code
)

// A Store is the folder of one stack's history.
type Store struct{ Dir string }

func (s Store) journal() string      { return filepath.Join(s.Dir, "runs") }
func (s Store) olderJournal() string { return filepath.Join(s.Dir, "runs.old") }

// A Recorder writes one run. It is safe for concurrent use. A failure to write never
// holds up the run: End returns it.
type Recorder struct {
	store Store
	id    string

	mu           sync.Mutex
	journal      *os.File
	found, added int64 // the journal's size at the start, and what this run has written to it
	pending      []byte
	timer        *time.Timer // non-nil while a flush is due
	output       *os.File
	room         int // for more output
	err          error
}

// Begin records the start of a run. The caller must call End.
func (s Store) Begin(command string, goals []string) *Recorder {
	r := &Recorder{store: s, id: fmt.Sprintf("%08x", rand.Uint32()), room: runOutput}
	r.journal, r.found, r.err = s.openJournal()
	self := proc.Self()
	r.append(time.Now(), beginEntry, append([]string{strconv.Itoa(self.PID), self.Start, command}, goals...)...)
	r.flush()
	return r
}

// ID is the run's, as readers have it.
func (r *Recorder) ID() string { return r.id }

func (s Store) openJournal() (_ *os.File, size int64, _ error) {
	file, err := openToAppend(s.journal())
	if err != nil {
		return nil, 0, err
	}
	if size, err := file.Seek(0, io.SeekEnd); err != nil || size < journalSize {
		return file, size, nil
	}
	file.Close()
	unlock, err := statefile.Lock(context.Background(), s.journal()+".lock", nil)
	if err != nil {
		return nil, 0, err
	}
	defer unlock()
	if info, err := os.Stat(s.journal()); err == nil && info.Size() >= journalSize {
		_ = os.Rename(s.journal(), s.olderJournal()) // the next run tries again
	}
	file, err = openToAppend(s.journal())
	return file, 0, err
}

func openToAppend(path string) (*os.File, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	file, err := statefile.OpenShared(path, flags)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return statefile.OpenShared(path, flags)
}

// Node records a node's state. detail must hold no secret.
func (r *Recorder) Node(at time.Time, node, kind, state, detail string) {
	r.add(at, nodeEntry, node, kind, state, detail)
}

// Terminal records that a task writes straight to the user, so that none of its output is kept.
func (r *Recorder) Terminal(node string) { r.add(time.Now(), terminalEntry, node) }

func (r *Recorder) add(at time.Time, kind string, fields ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.append(at, kind, fields...)
	if r.timer == nil {
		r.timer = time.AfterFunc(flushAfter, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.flush()
		})
	}
}

// End records the run's exit code, and returns the first failure to write.
func (r *Recorder) End(exitCode int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.append(time.Now(), endEntry, strconv.Itoa(exitCode))
	r.flush()
	for _, file := range []*os.File{r.journal, r.output} {
		if file != nil {
			r.err = cmp.Or(r.err, file.Close())
		}
	}
	if r.found/pruneEvery != (r.found+r.added)/pruneEvery || runOutput-r.room > pruneAfter {
		r.store.dropOldOutput()
	}
	r.journal, r.output, r.room = nil, nil, 0
	return r.err
}

func (r *Recorder) append(at time.Time, kind string, fields ...string) {
	r.pending = appendEntry(r.pending, r.id, at, kind, fields...)
}

// appendEntry starts with a newline, which ends any line that another left torn.
func appendEntry(text []byte, id string, at time.Time, kind string, fields ...string) []byte {
	if len(text) == 0 {
		text = append(text, '\n')
	}
	text = append(append(append(text, version+"\t"...), id...), '\t')
	text = append(append(strconv.AppendInt(text, at.UnixNano(), 10), '\t'), kind...)
	for _, field := range fields {
		text = strconv.AppendQuote(append(text, '\t'), field)
	}
	return append(text, '\n')
}

func (r *Recorder) flush() {
	if r.timer != nil {
		r.timer.Stop()
	}
	if r.journal != nil && len(r.pending) > 0 {
		n, err := r.journal.Write(r.pending)
		r.added, r.err = r.added+int64(n), cmp.Or(r.err, err)
	}
	r.pending, r.timer = r.pending[:0], nil
}
