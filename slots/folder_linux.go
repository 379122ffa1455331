package slots

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// folderID names a folder by its inode and its time of birth. An inode alone is soon
// given to another, and a device's number may change at a boot.
func folderID(path string) (string, bool) {
	var info unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &info)
	if err != nil || info.Mask&unix.STATX_BTIME == 0 || info.Btime.Sec == 0 {
		return "", false
	}
	return fmt.Sprintf("%x-%x-%x", info.Ino, info.Btime.Sec, info.Btime.Nsec), true
}
