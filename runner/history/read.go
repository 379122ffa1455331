package history

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"devctl/sys/proc"
	"devctl/sys/statefile"
)

// The states of a run. A node has the runner's, or Interrupted.
const (
	Running     = "running"
	Passed      = "passed"
	Failed      = "failed"
	Interrupted = "interrupted" // by a signal, or its devctl was killed
)

// A Run is one command's walk. End and ExitCode are nil unless it came to an end.
type Run struct {
	ID       string     `json:"id"`
	Command  string     `json:"command"` // run, up or restart
	Goals    []string   `json:"goals"`
	State    string     `json:"state"`
	Start    time.Time  `json:"start"`
	End      *time.Time `json:"end"`
	ExitCode *int       `json:"exit_code"`
	Nodes    []Node     `json:"nodes"`
}

// A Node is how one node of a run went.
type Node struct {
	Node   string    `json:"node"`
	Kind   string    `json:"kind"`
	State  string    `json:"state"`
	Reason string    `json:"reason,omitempty"` // why it had work to do
	Detail string    `json:"detail,omitempty"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"`
	// Terminal is set if its output went straight to the user, and was not kept.
	Terminal bool `json:"terminal,omitempty"`
}

// Waiting is the state to record for a node that is held up. It reads as Running.
const Waiting = "waiting"

type entry struct {
	id, kind string
	at       time.Time
	fields   []string
}

func entries(text []byte) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for line := range strings.Lines(string(text)) {
			if e, ok := parseEntry(line); ok && !yield(e) {
				return
			}
		}
	}
}

func parseEntry(line string) (e entry, ok bool) {
	line, whole := strings.CutSuffix(line, "\n")
	parts := strings.Split(line, "\t")
	if !whole || len(parts) < 5 || parts[0] != version {
		return e, false
	}
	at, err := strconv.ParseInt(parts[2], 10, 64)
	e = entry{id: parts[1], at: time.Unix(0, at), kind: parts[3], fields: parts[4:]}
	for i := 0; i < len(e.fields) && err == nil; i++ {
		e.fields[i], err = strconv.Unquote(e.fields[i])
	}
	return e, err == nil
}

// A bookmark is how far a file that only grows has been read.
type bookmark struct {
	file   fs.FileInfo // nil if there was none
	offset int64
}

// advance gives the whole lines that have been added. If the path is now another
// file's, it gives all of that, and reports so.
func (b *bookmark) advance(path string) (text []byte, replaced bool, err error) {
	file, err := statefile.OpenShared(path, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		replaced, *b = b.file != nil, bookmark{}
		return nil, replaced, nil
	} else if err != nil {
		return nil, false, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, false, err
	}
	if b.file != nil && (!os.SameFile(b.file, info) || info.Size() < b.offset) {
		replaced, b.offset = true, 0
	}
	text = make([]byte, info.Size()-b.offset)
	n, err := file.ReadAt(text, b.offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, false, err
	}
	text = text[:bytes.LastIndexByte(text[:n], '\n')+1]
	b.file, b.offset = info, b.offset+int64(len(text))
	return text, replaced, nil
}

// A replay is a run that is being read.
type replay struct {
	Run
	process proc.ID
	index   map[string]int // of Nodes
	shared  bool           // a caller has its Nodes
}

// Runs gives the recorded runs, newest first.
func (s Store) Runs() ([]Run, error) {
	runs, _, err := s.Reader().Runs()
	return runs, err
}

// A Reader follows a store, and reads each entry once. It is for one goroutine.
type Reader struct {
	store    Store
	journals [2]bookmark
	replays  map[string]*replay
	open     map[string]*replay // those that are Running
	runs     []Run              // nil if the replays have changed since
}

// Reader returns one that has read nothing yet.
func (s Store) Reader() *Reader {
	return &Reader{store: s, replays: map[string]*replay{}, open: map[string]*replay{}}
}

// Runs gives the recorded runs, newest first, and whether they differ from the last
// call's. It never changes what it has returned.
func (r *Reader) Runs() (runs []Run, changed bool, err error) {
	err = r.catchUp()
	var gone []string
	for id, open := range r.open {
		if !open.process.Alive() {
			gone = append(gone, id)
		}
	}
	if len(gone) > 0 { // one may have ended well since it was read
		err = r.catchUp()
	}
	if err != nil {
		return nil, false, err
	}
	for _, id := range gone {
		if r.open[id] != nil {
			r.edit(id).interrupt()
			delete(r.open, id)
		}
	}
	if r.runs != nil {
		return r.runs, false, nil
	}
	r.runs = make([]Run, 0, len(r.replays))
	for _, replay := range r.replays {
		r.runs, replay.shared = append(r.runs, replay.Run), true
	}
	slices.SortFunc(r.runs, func(a, b Run) int { return b.Start.Compare(a.Start) })
	return r.runs, true, nil
}

func (r *Reader) catchUp() error {
	for i, path := range []string{r.store.journal(), r.store.olderJournal()} { // a run lies whole in one
		text, replaced, err := r.journals[i].advance(path)
		if err != nil {
			return err
		} else if replaced {
			*r = *r.store.Reader()
			return r.catchUp()
		}
		for e := range entries(text) {
			r.apply(e)
		}
	}
	return nil
}

func (r *Reader) apply(e entry) {
	if e.kind == beginEntry && len(e.fields) >= 3 {
		pid, _ := strconv.Atoi(e.fields[0]) // 0 is no live process
		run := Run{ID: e.id, Command: e.fields[2], Goals: e.fields[3:], State: Running, Start: e.at, Nodes: []Node{}}
		r.replays[e.id] = &replay{Run: run, process: proc.ID{PID: pid, Start: e.fields[1]}, index: map[string]int{}}
		r.open[e.id], r.runs = r.replays[e.id], nil
	} else if r.replays[e.id] != nil {
		r.edit(e.id).apply(e)
		if r.replays[e.id].End != nil {
			delete(r.open, e.id)
		}
	}
}

// edit returns a run that may be changed.
func (r *Reader) edit(id string) *replay {
	replay := r.replays[id]
	if replay.shared {
		replay.Nodes, replay.shared = slices.Clone(replay.Nodes), false
	}
	r.runs = nil
	return replay
}

func (r *replay) apply(e entry) {
	switch {
	case e.kind == nodeEntry && len(e.fields) == 4:
		node := r.node(e)
		node.Kind, node.State, node.Detail, node.End = e.fields[1], e.fields[2], e.fields[3], e.at
		if node.State == Running && node.Reason == "" {
			node.Reason = node.Detail
		} else if node.State == Waiting {
			node.State = Running
		}
	case e.kind == terminalEntry:
		r.node(e).Terminal = true
	case e.kind == endEntry:
		code, err := strconv.Atoi(e.fields[0])
		if err != nil {
			return
		}
		r.End, r.ExitCode, r.State = &e.at, &code, Passed
		if failed := slices.ContainsFunc(r.Nodes, func(n Node) bool { return n.State == Failed }); code > 128 && !failed {
			r.interrupt()
		} else if code != 0 {
			r.State = Failed
		}
	}
}

func (r *replay) node(e entry) *Node {
	i, seen := r.index[e.fields[0]]
	if !seen {
		i, r.index[e.fields[0]] = len(r.Nodes), len(r.Nodes)
		r.Nodes = append(r.Nodes, Node{Node: e.fields[0], Start: e.at})
	}
	return &r.Nodes[i]
}

func (r *replay) interrupt() {
	r.State = Interrupted
	for i := range r.Nodes {
		if r.Nodes[i].State == Running {
			r.Nodes[i].State = Interrupted
		}
	}
}

// A Line is one that a task printed, masked, or devctl's word that some are missing.
type Line struct {
	Node    string // "" for a gap in all of the run's output
	Time    time.Time
	Text    string
	Stderr  bool
	Gap     bool
	Partial bool // no newline followed
}

// Output gives what a run's tasks printed, in order. It is empty once newer runs have taken its room.
func (s Store) Output(id string) ([]Line, error) { return s.OutputReader(id).Next() }

// An OutputReader follows the output of one run. It is for one goroutine.
type OutputReader struct {
	path string
	read bookmark
}

// OutputReader returns one that has read nothing yet.
func (s Store) OutputReader(id string) *OutputReader {
	return &OutputReader{path: filepath.Join(s.outputDir(), filepath.Base(id))}
}

// Next gives the lines that have been stored since the last call.
func (r *OutputReader) Next() ([]Line, error) {
	text, _, err := r.read.advance(r.path)
	var lines []Line
	for e := range entries(text) {
		for line := range strings.Lines(e.fields[len(e.fields)-1]) {
			line, whole := strings.CutSuffix(line, "\n")
			lines = append(lines, Line{Node: e.fields[0], Time: e.at, Text: line, Stderr: e.kind == stderrEntry, Gap: e.kind == gapEntry, Partial: !whole})
		}
	}
	return lines, err
}
