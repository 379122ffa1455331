//go:build unix

package treecopy

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner does nothing for an ordinary user, who can't give files away.
func keepOwner(path string, like fs.FileInfo) error {
	if os.Geteuid() != 0 {
		return nil
	}
	stat := like.Sys().(*syscall.Stat_t)
	return os.Lchown(path, int(stat.Uid), int(stat.Gid))
}
