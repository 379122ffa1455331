package keeper

import (
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Output is a burst once so many reads in a row have not had to wait for burstPause.
	burstReads = 64
	burstPause = time.Millisecond

	// burstRoom is the pipe's size from then on. All of a user's pipes share 64 MiB.
	burstRoom = 256 << 10
)

// A pacedPipe reads a service's output. In a burst it lets the pipe fill between
// reads, since a service that wakes its reader with each write runs at half speed.
type pacedPipe struct {
	file    *os.File
	streak  int  // of reads that didn't wait
	drained bool // by the last read
	widened bool
}

// readPipe takes over the reading end of a pipe.
func readPipe(file *os.File) io.Reader { return &pacedPipe{file: file} }

func (p *pacedPipe) Read(buffer []byte) (int, error) {
	if p.streak == burstReads && !p.widened {
		p.widened = p.widen()
	}
	if p.streak >= burstReads && p.widened && p.drained {
		time.Sleep(burstPause)
	}
	began := time.Now()
	n, err := p.file.Read(buffer)
	if p.streak++; time.Since(began) >= burstPause {
		p.streak = 0
	}
	p.drained = n < len(buffer)
	return n, err
}

// widen gives the pipe room for what comes during a pause, and takes it out of
// Go's poller, which each write would wake all the same.
func (p *pacedPipe) widen() bool {
	polled := p.file.Fd() // which makes it blocking
	if _, err := unix.FcntlInt(polled, unix.F_SETPIPE_SZ, burstRoom); err != nil {
		return false
	}
	plain, err := unix.FcntlInt(polled, unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return false
	}
	p.file.Close()
	p.file = os.NewFile(uintptr(plain), p.file.Name())
	return true
}
