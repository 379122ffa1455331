package runner

import "bytes"

// maxLine is where a line is broken, to keep memory bounded.
const maxLine = 4 << 20

// A lineWriter passes a task's output on in whole lines, so that those of
// parallel tasks never mix.
type lineWriter struct {
	observer Observer
	node     string
	stderr   bool
	partial  []byte
	// unfinished is Options.Unfinished.
	unfinished func(node string, stderr bool, text []byte)
}

func (w *lineWriter) Write(p []byte) (int, error) {
	if end := bytes.LastIndexByte(p, '\n') + 1; end > 0 {
		w.partial = append(w.partial, p[:end]...)
		w.observer.Output(w.node, w.stderr, w.partial)
		w.partial = append(w.partial[:0], p[end:]...)
	} else {
		w.partial = append(w.partial, p...)
		if len(w.partial) >= maxLine {
			w.flush()
		}
	}
	if w.unfinished != nil && len(w.partial) > 0 {
		w.unfinished(w.node, w.stderr, w.partial)
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	if len(w.partial) > 0 {
		w.observer.Output(w.node, w.stderr, append(w.partial, '\n'))
		w.partial = w.partial[:0]
	}
}
