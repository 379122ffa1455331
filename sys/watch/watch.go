// Package watch tells when the files that some patterns select have changed.
package watch

import (
	"context"
	"errors"
	"sync"
	"time"
)

// A Set is a list of patterns, as package glob reads them, and their folder.
type Set struct {
	Dir      string   `json:"dir"`
	Patterns []string `json:"patterns"`
}

// A Spec says what to watch: the files in any Include or Folder, and in no Ignore. Editors'
// temporary files, .git and node_modules count only where a pattern spells them out.
type Spec struct {
	Include  []Set         `json:"include"`
	Folders  []Folder      `json:"folders,omitempty"`
	Ignore   []Set         `json:"ignore,omitempty"`
	Debounce time.Duration `json:"debounce"`
}

// clockSkew is how far ahead a file's time may be and still be believed.
const clockSkew = time.Minute

var errClosed = errors.New("the watcher is closed")

// A Watcher gathers changes from Start to Close, whether or not Next is waiting.
type Watcher struct {
	gitFilter *gitFilter
	asked     chan struct{}
	bursts    chan []string
	closing   chan struct{}
	close     func()
	done      chan struct{}
	err       error // set before done closes
}

// Start returns once the watches are in place. What the patterns name need not
// exist yet.
func Start(spec Spec) (*Watcher, error) { return StartSince(spec, time.Time{}) }

// StartSince is Start for a caller who is late: unless since is zero, the files
// that have changed after it are the first burst.
func StartSince(spec Spec, since time.Time) (*Watcher, error) {
	began := time.Now()
	gitFilter, err := newGitFilter(spec)
	if err != nil {
		return nil, err
	}
	t, err := newTree(spec.withFolders(), openBackend)
	if err != nil {
		return nil, err
	}
	if !since.IsZero() {
		t.noteChanged(t.root, since.UnixNano(), began.Add(clockSkew).UnixNano())
	}
	w := serve(t, spec.Debounce)
	w.gitFilter = gitFilter
	return w, nil
}

func serve(t *tree, debounce time.Duration) *Watcher {
	w := &Watcher{asked: make(chan struct{}), bursts: make(chan []string), closing: make(chan struct{}), done: make(chan struct{})}
	w.close = sync.OnceFunc(func() { close(w.closing) })
	go func() {
		defer close(w.done)
		defer t.close()
		w.err = w.run(t, debounce)
	}()
	return w
}

// Next waits until a burst of changes has been quiet for the debounce, or has
// gone on for ten times that and a second. It returns the absolute paths of up
// to 100 files, the first to change first. Cancelling loses nothing; any other
// error is final. One goroutine may call it at a time.
func (w *Watcher) Next(ctx context.Context) (changed []string, err error) {
	asked := w.asked
	for ctx.Err() == nil {
		select {
		case asked <- struct{}{}:
			asked = nil
		case changed := <-w.bursts:
			if changed = w.gitFilter.apply(changed); len(changed) > 0 {
				return changed, nil
			}
			asked = w.asked
		case <-w.done:
			return nil, w.err
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// Close releases the watches and fails any Next. It may be repeated.
func (w *Watcher) Close() error {
	w.close()
	<-w.done
	return nil
}

// longestBurst gives how long a burst may go on before it is reported anyway.
func longestBurst(debounce time.Duration) time.Duration { return 10*debounce + time.Second }

// run owns the tree, and decides when its changes make a burst.
func (w *Watcher) run(t *tree, debounce time.Duration) error {
	longest := longestBurst(debounce)
	// The caller's own busy time doesn't count against that limit, so that a
	// burst that straddles its return isn't cut in two.
	var wantedSince time.Time
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		var offer chan<- []string
		var changed []string
		if !t.burst.empty() && !wantedSince.IsZero() {
			wait := min(
				debounce-time.Since(t.burst.last),
				longest-min(time.Since(t.burst.first), time.Since(wantedSince)),
			)
			if wait > 0 {
				timer.Reset(wait)
			} else {
				offer, changed = w.bursts, t.burst.paths()
			}
		}
		select {
		case <-w.asked:
			if wantedSince.IsZero() {
				wantedSince = time.Now()
			}
		case offer <- changed:
			t.burst, wantedSince = burst{}, time.Time{}
		case events := <-t.source.batches:
			if err := t.apply(events); err != nil {
				return err
			}
		case <-timer.C:
		case <-w.closing:
			return errClosed
		}
	}
}
