package shell

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const getTermios, setTermios = unix.TCGETS, unix.TCSETS

func poll(watched []unix.PollFd, timeout int) (int, error) { return unix.Poll(watched, timeout) }

// ownUmask doesn't use the system call, which can't read it without changing it.
func ownUmask() (mask int) {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "Umask:")
	_, _ = fmt.Sscanf(rest, "%o", &mask)
	return mask
}
