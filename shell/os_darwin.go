package shell

import (
	"sync"

	"golang.org/x/sys/unix"
)

const getTermios, setTermios = unix.TIOCGETA, unix.TIOCSETA

// poll waits for input, for no time or for ever. macOS's own refuses devices
// such as /dev/tty, which select takes.
func poll(watched []unix.PollFd, timeout int) (int, error) {
	var readable unix.FdSet
	highest := 0
	for _, w := range watched {
		if w.Fd < 0 || w.Fd >= unix.FD_SETSIZE {
			return unix.Poll(watched, timeout)
		}
		readable.Set(int(w.Fd))
		highest = max(highest, int(w.Fd))
	}
	var limit *unix.Timeval
	if timeout == 0 {
		limit = &unix.Timeval{}
	}
	return unix.Select(highest+1, &readable, nil, nil, limit)
}

// ownUmask has to change the umask to read it, so it does that once, and to a safe value.
var ownUmask = sync.OnceValue(func() int {
	mask := unix.Umask(0o077)
	unix.Umask(mask)
	return mask
})
