package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileSize bounds each config and dotenv file.
const maxFileSize = 16 << 20

// pipeWait leaves time to unlock a secret manager.
const pipeWait = 30 * time.Second

var errFolder = errors.New("it is a folder")

// Piped is the text of the files that are named pipes, by path. Secret managers
// serve a .env through one.
type Piped map[string][]byte

// A reader reads one config's files.
type reader struct {
	openPipe func(path string) ([]byte, error)

	mu     sync.Mutex // once the config is loaded
	dotenv map[string]func() (Dotenv, error)
	piped  Piped

	borrowed sync.Map // by path: a function that gives its DotenvSource
}

func newReader(openPipe func(path string) ([]byte, error)) *reader {
	return &reader{openPipe: openPipe, dotenv: map[string]func() (Dotenv, error){}, piped: Piped{}}
}

func (r *reader) read(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errFolder
	case info.Mode().IsRegular():
		return readText(path)
	}
	text, err := r.openPipe(path)
	if err == nil {
		r.piped[path] = text
	}
	return text, err
}

// Piped gives what the config has read from pipes so far.
func (c *Config) Piped() Piped {
	c.reader.mu.Lock()
	defer c.reader.mu.Unlock()
	return maps.Clone(c.reader.piped)
}

// awaitPipe bounds the wait, since opening a pipe that has no writer never returns.
func awaitPipe(ctx context.Context) func(path string) ([]byte, error) {
	return func(path string) ([]byte, error) {
		var text []byte
		done := make(chan error, 1)
		go func() {
			var err error
			text, err = readText(path)
			done <- err
		}()
		select {
		case err := <-done:
			return text, err
		case <-ctx.Done():
		case <-time.After(pipeWait):
		}
		return nil, errors.New("it is a pipe, and nothing has written to it")
	}
}

// readText reads a file as UTF-8 with LF line ends, however an editor saved it.
func readText(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxFileSize>>20)
	}
	// PowerShell's > writes UTF-16, and what another shell's >> adds would decode as one long word.
	if bytes.HasPrefix(data, []byte("\xff\xfe")) && bytes.HasSuffix(data, []byte("\n")) {
		return nil, errors.New("it begins as UTF-16 and ends in another encoding; save the file as UTF-8, and type its last lines again")
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, err
	}
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), nil
}

// unreadable reports a reader's error without the path a second time.
func unreadable(name string, err error) Problem {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return Problem{File: name, Cause: "cannot read it: " + err.Error()}
}
