// Package capture runs a command whose stdout is secret, and describes a failure
// without revealing that output.
package capture

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"devctl/shell"
	"devctl/sys/redact"
)

const (
	maxStdout  = 1 << 20
	keptStderr = 64 << 10
	shownLines = 5
	shownBytes = 1000
)

var errTooLong = errors.New("printed more than 1 MiB")

// Output runs job and returns its stdout, even after a failure. The error gives the
// exit status, or the cause of ctx's end, and the last lines of stderr. In those lines
// it masks hidden, the values in stdout, and the job's secret-looking variables.
func Output(ctx context.Context, job shell.Job, hidden ...string) ([]byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stdout := &tail{limit: maxStdout, overflow: func() { cancel(errTooLong) }}
	stderr := &tail{limit: keptStderr, overflow: func() {}}
	job.Stdout, job.Stderr = stdout, stderr

	status, err := shell.Run(ctx, job)
	printed := stdout.String()
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case err != nil:
		err = errors.New("could not run: " + Redactor(job.Env, printed, hidden...).Redact(err.Error()))
	case status != 0:
		err = fmt.Errorf("exited with status %d", status)
	default:
		return []byte(printed), nil
	}
	if said := lastLines(Redactor(job.Env, printed, hidden...).Redact(stderr.String())); said != "" {
		err = fmt.Errorf("%w: %s", err, said)
	}
	return []byte(printed), err
}

// Redactor masks hidden, the secret-looking variables of env, and stdout: its
// lines and, as far as it is JSON, its string values.
func Redactor(env []string, stdout string, hidden ...string) *redact.Redactor {
	values := append([]string{stdout}, hidden...)
	values = append(values, redact.SecretsIn(env)...)
	for decoder := json.NewDecoder(strings.NewReader(stdout)); ; {
		token, err := decoder.Token()
		if err != nil {
			return redact.NewRedactor(values...)
		}
		isKey := strings.HasPrefix(strings.TrimSpace(stdout[decoder.InputOffset():]), ":")
		if value, ok := token.(string); ok && !isKey {
			values = append(values, value)
		}
	}
}

func lastLines(text string) string {
	lines := strings.FieldsFunc(strings.TrimSpace(redact.MaskURLs(text)), func(r rune) bool { return r == '\n' || r == '\r' })
	text = strings.Join(lines[max(0, len(lines)-shownLines):], "\n")
	return strings.ToValidUTF8(text[max(0, len(text)-shownBytes):], "")
}

// A tail keeps the last limit bytes written to it. The commands of a script
// may write at once.
type tail struct {
	limit    int
	overflow func()

	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	if extra := len(t.data) - t.limit; extra > 0 {
		t.data = t.data[extra:]
		t.overflow()
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data)
}
