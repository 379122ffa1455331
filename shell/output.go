package shell

import (
	"bytes"
	"context"
	"io"
	"os"
	"sync"
	"sync/atomic"
)

// output lets builtins and programs share a writer that isn't a file. It makes
// a pipe only when a program needs one, and from then on sends everything
// through it, to keep the order.
type output struct {
	to io.Writer

	mu      sync.Mutex
	pipe    *os.File
	closed  bool
	closing atomic.Bool
	copied  chan struct{} // closed once to is no longer used
}

// endMark follows the last of the script's own output in the pipe. The end of
// file is no use for that, since a daemon may hold the pipe for ever.
const endMark = "\x00\xff\x93devctl\xc1end\xf5\x1b\x07\xfe\x00"

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.closed:
		return 0, os.ErrClosed
	case o.pipe != nil:
		return o.pipe.Write(data)
	}
	return o.to.Write(data)
}

func (o *output) file() (*os.File, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return nullDevice()
	}
	if o.pipe == nil {
		reader, writer, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		o.pipe, o.copied = writer, make(chan struct{})
		go o.copy(reader)
	}
	return o.pipe, nil
}

var copyBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// copy keeps reading if the writer fails, and after the mark: a program must
// neither block on its output nor die of it.
func (o *output) copy(reader *os.File) {
	defer reader.Close()
	buffer := copyBuffers.Get().(*[32 << 10]byte)
	defer copyBuffers.Put(buffer)
	var held []byte // may be the start of the mark
	for done := false; !done; {
		n, err := reader.Read(buffer[:])
		data := buffer[:n]
		done = err != nil
		if o.closing.Load() {
			var found bool
			data, _, found = bytes.Cut(append(held, data...), []byte(endMark))
			done = done || found
			if !done {
				safe := max(0, len(data)-len(endMark))
				data, held = data[:safe], data[safe:]
			}
		}
		if len(data) > 0 {
			_, _ = o.to.Write(data)
		}
	}
	close(o.copied)
	for err := error(nil); err == nil; {
		_, err = reader.Read(buffer[:])
	}
}

// shut refuses further writes, and returns the pipe if there is one.
func (o *output) shut() *os.File {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	return o.pipe
}

// close returns once all that was written so far has been copied.
func (o *output) close() {
	if pipe := o.shut(); pipe != nil {
		o.closing.Store(true)
		_, _ = pipe.WriteString(endMark)
		pipe.Close()
		<-o.copied
	}
}

// closeAtEOF returns once no program holds the pipe, or ctx has ended.
func (o *output) closeAtEOF(ctx context.Context) {
	if pipe := o.shut(); pipe != nil {
		pipe.Close()
		select {
		case <-o.copied:
		case <-ctx.Done():
		}
	}
}

// capture collects the output of $(...).
type capture struct {
	mu   sync.Mutex
	text []byte
}

func (c *capture) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.text = append(c.text, data...)
	return len(data), nil
}

func (c *capture) bytes() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text
}
