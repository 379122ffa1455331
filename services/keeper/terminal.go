package keeper

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"os"
	"regexp"
	"sync"
	"time"
)

const (
	// replaySize is how much recent output a viewer is shown on attaching, so
	// that a prompt that is already waiting can be seen.
	replaySize = 4096

	// viewerBacklog is how many writes a viewer may fall behind by before it
	// misses the oldest. The log misses none, and the service never waits.
	viewerBacklog = 256

	// flushWait bounds sending viewers the last output of a service that has ended.
	flushWait = time.Second

	// questions matches what a program writes to have a terminal report its
	// cursor, kind, modes or colours.
	questions = `\x1b\[(?:[0-9;?>=]*(?:[nc]|\$p)|\?u|>0?q)|\x1b\][0-9;]*\?(?:\a|\x1b\\)`
)

// A device is the operating system's side of a terminal.
type device struct {
	serviceEnd *os.File // to close once the service is gone
	input      io.Writer
	output     io.Reader
	resize     func(rows, cols int)
}

// A terminal shares a tty service's input and output with whoever attaches.
// Its methods do nothing on nil, which is a service with no terminal.
type terminal struct {
	mu      sync.Mutex
	input   io.Writer
	resize  func(rows, cols int)
	recent  []byte
	viewers map[chan []byte]bool // nil once hung up
	sending sync.WaitGroup
}

func newTerminal() *terminal {
	return &terminal{input: io.Discard, resize: func(int, int) {}, viewers: map[chan []byte]bool{}}
}

func (t *terminal) connect(input io.Writer, resize func(rows, cols int)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.input, t.resize = input, resize
}

// Write passes the service's output to the viewers.
func (t *terminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recent = append(t.recent, p...)
	if excess := len(t.recent) - replaySize; excess > 0 {
		excess += bytes.IndexByte(t.recent[excess:], '\n') + 1
		t.recent = t.recent[:copy(t.recent, t.recent[excess:])]
	}
	for viewer := range t.viewers {
		if len(viewer) == cap(viewer) {
			select {
			case <-viewer: // what matters is the prompt at the end
			default:
			}
		}
		viewer <- bytes.Clone(p)
	}
	return len(p), nil
}

// hangUp returns once the viewers have all the output, as the keeper may then exit.
func (t *terminal) hangUp() {
	if t == nil {
		return
	}
	t.mu.Lock()
	for viewer := range t.viewers {
		close(viewer)
	}
	t.viewers = nil
	t.mu.Unlock()
	sent := make(chan struct{})
	go func() {
		t.sending.Wait()
		close(sent)
	}()
	select {
	case <-sent:
	case <-time.After(flushWait):
	}
}

// serve attends to one viewer until it leaves or the service ends.
func (t *terminal) serve(conn net.Conn, first request, more *json.Decoder) {
	viewer := t.join()
	if viewer == nil {
		return
	}
	defer t.leave(viewer)
	go func() {
		defer t.sending.Done()
		defer conn.Close()
		for output := range viewer {
			if _, err := conn.Write(output); err != nil {
				return
			}
		}
	}()
	for r := first; ; {
		t.mu.Lock()
		input, resize := t.input, t.resize
		t.mu.Unlock()
		if r.Rows > 0 {
			resize(r.Rows, r.Cols)
		}
		if len(r.Input) > 0 {
			_, _ = input.Write(r.Input) // if the service has ended, the viewer is about to hear
		}
		r = request{}
		if more.Decode(&r) != nil {
			return
		}
	}
}

func (t *terminal) join() chan []byte {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.viewers == nil {
		return nil
	}
	viewer := make(chan []byte, viewerBacklog)
	// Answers to old questions would reach the service as if they had been typed.
	viewer <- append([]byte{welcome}, regexp.MustCompile(questions).ReplaceAll(t.recent, nil)...)
	t.sending.Add(1)
	t.viewers[viewer] = true
	return viewer
}

func (t *terminal) leave(viewer chan []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.viewers[viewer] {
		delete(t.viewers, viewer)
		close(viewer)
	}
}
