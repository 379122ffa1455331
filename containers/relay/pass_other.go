//go:build !linux

package relay

import (
	"errors"
	"net"
	"os"
)

// Elsewhere the engine is in a VM, and has a way of its own to the host.

func send(*net.UnixConn, *os.File) error { return errors.ErrUnsupported }

func receive(*net.UnixConn) (*os.File, error) { return nil, errors.ErrUnsupported }
