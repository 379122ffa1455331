package outputs

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"devctl/runner/fresh"
)

func mayRun(file fresh.File) bool { return file.Mode&0o111 != 0 }

// isRunning opens the file to write, which changes nothing.
func isRunning(path string) bool {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err == nil {
		unix.Close(fd)
	}
	return errors.Is(err, unix.ETXTBSY)
}

// RunningUnder returns the programs under a folder that are being run, other than this one.
func RunningUnder(root string) (paths []string) {
	self, _ := os.Readlink("/proc/self/exe")
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		path, _ := os.Readlink(process + "/exe")
		if strings.HasPrefix(path, root+"/") && path != self && !slices.Contains(paths, path) && isRunning(path) {
			paths = append(paths, path)
		}
	}
	return paths
}
