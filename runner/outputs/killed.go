package outputs

import (
	"os"
	"slices"
	"time"

	"devctl/runner/fresh"
	"devctl/sys/statefile"
)

const (
	startVersion = 1
	// heartbeat is how often a run shows that it is still alive.
	heartbeat = 500 * time.Millisecond
)

// A start is on disk while a command runs. Its file's time is the last heartbeat.
type start struct {
	Node    string    `json:"node"`
	Began   time.Time `json:"began"`
	Inputs  Inputs    `json:"inputs"`
	Foreign []string  `json:"foreign,omitempty"` // keyOf each path that the task had not created
}

func (a *Authors) startPath() string { return a.path + ".start" }

// Begin leaves word of a run, for Recover to find if this process is killed
// before end.
func (a *Authors) Begin(run Run) (end func(), err error) {
	s := start{Node: run.Node, Began: run.Began, Inputs: run.Inputs}
	for _, file := range run.Before {
		if key := keyOf(file.Path); !a.Files[key].Created {
			s.Foreign = append(s.Foreign, key)
		}
	}
	if err := statefile.Save(a.startPath(), startVersion, s); err != nil {
		return nil, err
	}
	ended := make(chan struct{})
	go func() {
		for beats := time.Tick(heartbeat); ; {
			select {
			case now := <-beats:
				_ = os.Chtimes(a.startPath(), time.Time{}, now) // without it, fewer files are recovered
			case <-ended:
				return
			}
		}
	}()
	return func() { close(ended); os.Remove(a.startPath()) }, nil
}

// Recover notes the files that were written while a killed run lived. That is a
// guess, which is good enough to move one to the trash, but not to store it.
func (a *Authors) Recover(files []fresh.File) error {
	info, err := os.Stat(a.startPath())
	if err != nil {
		return nil //nolint:nilerr // no run was killed
	}
	s, _ := statefile.Load[start](a.startPath(), startVersion)
	slices.Sort(s.Foreign)
	from, to := s.Began.Add(-clockTick), info.ModTime().Add(2*heartbeat)
	for _, file := range files {
		key, written := keyOf(file.Path), time.Unix(0, file.Changed)
		if _, foreign := slices.BinarySearch(s.Foreign, key); s.Node != "" && !foreign && !a.Wrote(file) && written.After(from) && written.Before(to) {
			a.Files[key] = origin{Node: s.Node, Guess: short(file.Hash), Created: true}
		}
	}
	a.Inputs[s.Node] = s.Inputs.With(a.Inputs[s.Node])
	if err := statefile.Save(a.path, recordVersion, a.record); err != nil {
		return err
	}
	return os.Remove(a.startPath())
}
