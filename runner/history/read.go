package history

import (
	"errors"
	"io/fs"
	"iter"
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

func readIfThere(path string) ([]byte, error) {
	text, err := statefile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return text, err
}

// A replay is a run that is being read.
type replay struct {
	Run
	process proc.ID
	index   map[string]int // of Nodes
}

// Runs gives the recorded runs, newest first.
func (s Store) Runs() ([]Run, error) {
	replays, err := s.replay()
	gone := map[string]bool{}
	for id, r := range replays {
		if r.End == nil && !r.process.Alive() {
			gone[id] = true
		}
	}
	if len(gone) > 0 { // one may have ended well since it was read
		replays, err = s.replay()
	}
	runs := make([]Run, 0, len(replays))
	for id, r := range replays {
		if r.End == nil && gone[id] {
			r.interrupt()
		}
		runs = append(runs, r.Run)
	}
	slices.SortFunc(runs, func(a, b Run) int { return b.Start.Compare(a.Start) })
	return runs, err
}

func (s Store) replay() (map[string]*replay, error) {
	replays := map[string]*replay{}
	for _, path := range []string{s.journal(), s.olderJournal()} { // a run lies whole in one
		text, err := readIfThere(path)
		if err != nil {
			return nil, err
		}
		for e := range entries(text) {
			if e.kind == beginEntry && len(e.fields) >= 3 {
				pid, _ := strconv.Atoi(e.fields[0]) // 0 is no live process
				run := Run{ID: e.id, Command: e.fields[2], Goals: e.fields[3:], State: Running, Start: e.at, Nodes: []Node{}}
				replays[e.id] = &replay{run, proc.ID{PID: pid, Start: e.fields[1]}, map[string]int{}}
			} else if r := replays[e.id]; r != nil {
				r.apply(e)
			}
		}
	}
	return replays, nil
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
func (s Store) Output(id string) ([]Line, error) {
	text, err := readIfThere(filepath.Join(s.outputDir(), filepath.Base(id)))
	var lines []Line
	for e := range entries(text) {
		for line := range strings.Lines(e.fields[len(e.fields)-1]) {
			line, whole := strings.CutSuffix(line, "\n")
			lines = append(lines, Line{Node: e.fields[0], Time: e.at, Text: line, Stderr: e.kind == stderrEntry, Gap: e.kind == gapEntry, Partial: !whole})
		}
	}
	return lines, err
}
