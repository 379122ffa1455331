package plugins

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"devctl/internal/credentials/capture"
	"devctl/shell"
	"devctl/sys/redact"
)

const (
	protocolVersion = 1
	maxMessage      = 500
)

type request struct {
	Version int     `json:"version"`
	Action  string  `json:"action"`
	Subject Subject `json:"subject"`
}

type reply struct {
	Version   int                        `json:"version"`
	Error     string                     `json:"error"`
	Variables map[string]json.RawMessage `json:"variables"`
	Healthy   *bool                      `json:"healthy"`
	Message   string                     `json:"message"`
}

// ask runs the plugin once. Its errors are worded to follow "plugin NAME".
func (p Plugin) ask(ctx context.Context, action string, subject Subject) (reply, error) {
	if subject.Ports == nil {
		subject.Ports = map[string]int{} // plugins needn't allow for null
	}
	stdin, feed, err := os.Pipe()
	if err != nil {
		return reply{}, fmt.Errorf("could not run: %w", err)
	}
	defer stdin.Close()
	go func() {
		defer feed.Close()
		_ = json.NewEncoder(feed).Encode(request{protocolVersion, action, subject}) // a plugin needn't read it
	}()

	stdout, runErr := capture.Output(ctx, shell.Job{Name: p.Name, Command: p.Command, Dir: p.Dir, Env: p.Env, Stdin: stdin})
	if errors.Is(runErr, context.DeadlineExceeded) {
		return reply{}, fmt.Errorf("gave no answer in time: %w", runErr)
	}
	r, err := decode(stdout)
	switch {
	case err == nil && r.Error != "":
		return reply{}, fmt.Errorf("says: %s", p.sanitize(r.Error, r))
	case runErr != nil:
		return reply{}, runErr
	}
	r.Message = p.sanitize(r.Message, r)
	return r, err
}

// decode returns errors of its own, since those of encoding/json quote the input.
func decode(stdout []byte) (reply, error) {
	if len(bytes.TrimSpace(stdout)) == 0 {
		return reply{}, errors.New("printed nothing; it must answer with one JSON object on stdout")
	}
	var r reply
	err := json.Unmarshal(stdout, &r)
	mismatch, _ := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case r.Version != 0 && r.Version != protocolVersion:
		return reply{}, fmt.Errorf("speaks version %d of the protocol, and this devctl speaks version %d", r.Version, protocolVersion)
	case mismatch != nil && mismatch.Field != "":
		return reply{}, fmt.Errorf("answered with the wrong type of value for %q", mismatch.Field)
	case err != nil:
		return reply{}, errors.New("printed something other than one JSON object; anything else belongs on stderr")
	case r.Version == 0:
		return reply{}, fmt.Errorf(`answered without "version": %d`, protocolVersion)
	}
	return r, nil
}

// sanitize shortens a message from r, and masks the secrets in it.
func (p Plugin) sanitize(message string, r reply) string {
	if message == "" {
		return ""
	}
	variables, _ := json.Marshal(r.Variables) // they were just decoded
	message = redact.MaskURLs(capture.Redactor(p.Env, string(variables)).Redact(message))
	return strings.ToValidUTF8(message[:min(len(message), maxMessage)], "")
}
