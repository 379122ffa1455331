package runner

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	"devctl/runner/cache"
	"devctl/shell"
	"devctl/sys/prose"
)

// A commandLog keeps what a cached task prints, for a replay.
//
// Encoded, it is a series of chunks: a byte that is 0 for stdout and 1 for stderr, a
// length as a uvarint, and that much text.
type commandLog struct {
	mu      sync.Mutex
	chunks  []logChunk // of whole lines, since only those can be masked
	partial [2][]byte  // by stream
	size    int
}

type logChunk struct {
	stream byte
	text   []byte
}

// tee starts the log afresh, with a copy of what a job prints. Its streams become two
// even if they were one, since a replay's may not be.
func (l *commandLog) tee(job *shell.Job) {
	l.chunks, l.partial, l.size = nil, [2][]byte{}, 0
	job.Stdout, job.Stderr = &logStream{l, 0, job.Stdout}, &logStream{l, 1, job.Stderr}
}

type logStream struct {
	*commandLog
	stream byte
	next   io.Writer
}

func (s *logStream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.size += len(p)
	if s.size <= cache.MaxLog {
		end := bytes.LastIndexByte(p, '\n') + 1
		if end > 0 {
			s.add(s.stream, append(s.partial[s.stream], p[:end]...))
			s.partial[s.stream] = nil
		}
		s.partial[s.stream] = append(s.partial[s.stream], p[end:]...)
	}
	return s.next.Write(p)
}

func (l *commandLog) add(stream byte, text []byte) {
	if last := len(l.chunks) - 1; last >= 0 && l.chunks[last].stream == stream {
		l.chunks[last].text = append(l.chunks[last].text, text...)
	} else if len(text) > 0 {
		l.chunks = append(l.chunks, logChunk{stream, text})
	}
}

// encode gives nil for a nil log. It fails for one that is too long: part of an output
// would pass for the whole.
func (l *commandLog) encode(mask func(string) string) ([]byte, error) {
	if l == nil {
		return nil, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for stream, text := range l.partial {
		l.add(byte(stream), text)
		l.partial[stream] = nil
	}
	data := []byte{}
	for _, chunk := range l.chunks {
		text := mask(string(chunk.text))
		data = append(binary.AppendUvarint(append(data, chunk.stream), uint64(len(text))), text...)
	}
	if max(l.size, len(data)) > cache.MaxLog {
		return nil, fmt.Errorf("it printed more than the limit of %s", prose.Size(cache.MaxLog))
	}
	return data, nil
}

// replay shows a log as if the command were printing it.
func (u *unit) replay(log []byte) error {
	if len(log) == 0 {
		return nil
	}
	u.turn.Waiting("replaying its output from the cache")
	u.replaying = true
	var job shell.Job
	streams := u.connect(&job, func(error) {})
	defer streams.close()
	for len(log) > 0 {
		to := job.Stdout
		if log[0] != 0 {
			to = job.Stderr
		}
		length, width := binary.Uvarint(log[1:])
		if width <= 0 || length > uint64(len(log)-1-width) {
			break
		}
		_, _ = to.Write(log[1+width:][:length]) // streams.failed has any error
		log = log[1+width:][length:]
	}
	streams.flush()
	return streams.failed()
}
