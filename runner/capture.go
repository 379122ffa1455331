package runner

import (
	"context"
	"fmt"
	"strings"

	"devctl/shell"
)

// Capture runs a job with no input, and returns its stdout, of which there may be
// limit bytes. If it fails, the error wraps an ExitError, and quotes the last line
// of its stderr.
func Capture(ctx context.Context, job shell.Job, limit int) (string, error) {
	stdout, stderr := &boundedBuffer{limit: limit}, &boundedBuffer{limit: 1 << 20}
	job.Stdout, job.Stderr = stdout, stderr
	err := Supervise(ctx, job, nil)
	if err == nil && stdout.overflowed {
		return "", fmt.Errorf("its output is longer than the limit of %d KiB", limit>>10)
	}
	said := strings.TrimSpace(stderr.String())
	if job.Redact != nil {
		said = job.Redact(said)
	}
	if err != nil && said != "" && !stderr.overflowed {
		return "", fmt.Errorf("%w: %.300s", err, said[strings.LastIndexByte(said, '\n')+1:])
	}
	return stdout.String(), err
}

// A boundedBuffer drops what doesn't fit.
type boundedBuffer struct {
	strings.Builder
	limit      int
	overflowed bool
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	b.overflowed = b.overflowed || b.Len()+len(p) > b.limit
	if b.overflowed {
		return len(p), nil
	}
	return b.Builder.Write(p)
}

// WriteString hides the builder's own, which knows no limit.
func (b *boundedBuffer) WriteString(s string) (int, error) { return b.Write([]byte(s)) }
