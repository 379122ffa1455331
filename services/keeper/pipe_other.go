//go:build !linux

package keeper

import (
	"io"
	"os"
)

// readPipe takes over the reading end of a pipe.
func readPipe(file *os.File) io.Reader { return file }
