package board

import (
	"cmp"
	"slices"

	"devctl/runner"
	"devctl/runner/history"
)

// A follower reads the history as it grows, and puts in the inbox what the runs of
// other commands print. The board's own reach it sooner, through their observers.
type follower struct {
	store  history.Store
	reader *history.Reader
	inbox  *inbox
	isOwn  func(id string) bool

	records []history.Run
	tails   map[string]*tail // by id, of every run seen; nil for one that is over
	open    []history.Run    // those that have a tail
}

// advance reports whether the records have changed, and whether a run has begun or ended.
func (f *follower) advance() (changed, milestone bool, err error) {
	records, changed, err := f.reader.Runs()
	if err != nil {
		return false, false, err
	}
	if changed {
		milestone = f.setRecords(records)
	}
	f.open = slices.DeleteFunc(f.open, func(record history.Run) bool {
		over := record.State != history.Running
		if !f.isOwn(record.ID) {
			entries, failure := f.tails[record.ID].next(record)
			f.inbox.put(entries...)
			err = cmp.Or(err, failure)
		}
		if over {
			f.tails[record.ID], milestone = nil, true
		}
		return over
	})
	return changed, milestone, err
}

// setRecords reports whether any is new.
func (f *follower) setRecords(records []history.Run) (begun bool) {
	first, tails := f.tails == nil, make(map[string]*tail, len(records))
	f.open = nil
	for _, record := range records {
		t, seen := f.tails[record.ID]
		if !seen && (!first || record.State == history.Running) {
			t, begun = newTail(f.store, record.ID), true
		}
		tails[record.ID] = t
		if t != nil {
			f.open = append(f.open, record)
		}
	}
	f.records, f.tails = records, tails
	if first {
		f.readLastOutputs()
	}
	return begun
}

// readLastOutputs puts in the inbox what each task printed when it last had work to do.
func (f *follower) readLastOutputs() {
	read := map[string]bool{}
	for _, record := range f.records {
		wanted := map[string]bool{}
		for _, node := range record.Nodes {
			if name := configName(node.Node); !read[name] && worked(node) && record.State != history.Running {
				wanted[name] = true
			}
		}
		if len(wanted) == 0 {
			continue
		}
		entries, _ := newTail(f.store, record.ID).next(record) // choosing the run shows the error
		f.inbox.put(slices.DeleteFunc(entries, func(e entry) bool { return !wanted[e.source] })...)
		for name := range wanted {
			read[name] = true
		}
	}
}

func worked(node history.Node) bool {
	return node.Kind == string(runner.TaskNode) && node.State != string(runner.Skipped) && node.State != string(runner.Blocked)
}

// A tail turns one recorded run into entries, as it goes on.
type tail struct {
	output  *history.OutputReader
	pending []history.Line
	told    map[string]history.Node // as each was last seen
}

func newTail(store history.Store, id string) *tail {
	return &tail{output: store.OutputReader(id), told: map[string]history.Node{}}
}

// next gives the entries that are new since the last call, in order.
func (t *tail) next(record history.Run) (entries []entry, err error) {
	var endings []entry // these go after the output that has the same time
	for _, node := range record.Nodes {
		last, seen := t.told[node.Node]
		t.told[node.Node] = node
		if node.Kind != string(runner.TaskNode) {
			continue
		}
		source := configName(node.Node)
		if !seen && (node.State == history.Running || node.End.After(node.Start)) {
			entries = append(entries, notices(source, record.ID, node.Start, describeState(node.Node, history.Running, node.Reason))...)
		}
		if node.Terminal && !last.Terminal {
			entries = append(entries, notices(source, record.ID, node.Start, "it had the terminal to itself, so its output is only there")...)
		}
		if node.State != last.State && node.State != history.Running {
			endings = append(endings, notices(source, record.ID, node.End, describeState(node.Node, node.State, node.Detail))...)
		}
	}
	lines, err := t.output.Next()
	for t.pending = append(t.pending, lines...); len(t.pending) > 0; t.pending = t.pending[1:] {
		line := t.pending[0]
		if _, begun := t.told[line.Node]; !begun && line.Node != "" && record.State == history.Running {
			break // the journal lags a little
		}
		from := channel{source: cmp.Or(configName(line.Node), devctlSource), notice: line.Gap, run: record.ID, node: line.Node, stderr: line.Stderr}
		entries = append(entries, entry{channel: from, time: line.Time, text: line.Text})
	}
	entries = append(entries, endings...)
	if record.State == history.Interrupted { // a killed task's End is from before its output
		for i := len(entries) - len(endings); i > 0 && i < len(entries); i++ {
			entries[i].time = later(entries[i].time, entries[i-1].time)
		}
	}
	return inOrder(entries), err
}
