package slots

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// folderID names a folder by its inode and its time of birth.
func folderID(path string) (string, bool) {
	var info unix.Stat_t
	if unix.Stat(path, &info) != nil || info.Btim.Sec <= 0 {
		return "", false
	}
	return fmt.Sprintf("%x-%x-%x", info.Ino, info.Btim.Sec, info.Btim.Nsec), true
}
