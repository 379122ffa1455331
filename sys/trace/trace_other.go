//go:build !linux || !(amd64 || arm64)

package trace

import (
	"errors"
	"os"
)

var errUnsupported = errors.New("file access can be traced only on Linux, for amd64 and arm64")

// Supported says why this system can't trace, if it is known that it can't.
func Supported() error { return errUnsupported }

// Pair fails here.
func Pair() (tracer, traced *os.File, err error) { return nil, nil, errUnsupported }

// Send fails here.
func Send(_, _ *os.File) error { return errUnsupported }

// Receive fails here.
func Receive(*os.File) (*os.File, error) { return nil, errUnsupported }

// Begin fails here.
func Begin() (*os.File, error) { return nil, errUnsupported }

// A Listener can't be had here.
type Listener struct{}

// Listen fails here.
func Listen(*os.File, func(Access)) (*Listener, error) { return nil, errUnsupported }

// Wait returns at once.
func (*Listener) Wait() {}

// Stop does nothing.
func (*Listener) Stop() (inUse bool, missed error) { return false, errUnsupported }

// Arguments gives none.
func (Access) Arguments() []string { return nil }
