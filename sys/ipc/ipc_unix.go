//go:build unix

package ipc

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"devctl/sys/statefile"
)

// maxSocketPath is macOS's limit, the lowest.
const maxSocketPath = 103

// Listen serves path, replacing what a dead listener left there, and makes its
// folder private. The caller holds whatever lock makes it the only listener.
// Close removes the endpoint.
func Listen(path string) (net.Listener, error) {
	socket := socketFor(path)
	dir := filepath.Dir(socket)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	mode, err := ownFolder(dir)
	if err != nil {
		return nil, err
	}
	if mode.Perm() != 0o700 {
		if err := os.Chmod(dir, 0o700); err != nil {
			return nil, err
		}
	}
	if err := os.Remove(socket); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return net.Listen("unix", socket)
}

// Dial connects to path, and fails at once if nobody listens.
func Dial(path string) (net.Conn, error) {
	socket := socketFor(path)
	dir := filepath.Dir(socket)
	mode, err := ownFolder(dir)
	if err != nil {
		return nil, err
	}
	if mode&0o022 != 0 {
		return nil, fmt.Errorf("other users can write to %s, so its sockets can't be trusted; run chmod 700 on it", dir)
	}
	return net.Dial("unix", socket)
}

// Clear removes the folder dir, and what dead listeners left of its endpoints.
func Clear(dir string) error {
	if _, err := ownFolder(shortSocketDir()); err == nil {
		moved, _ := filepath.Glob(filepath.Join(shortSocketDir(), digest(filepath.Clean(dir))+"-*"))
		for _, socket := range moved {
			os.Remove(socket)
		}
	}
	return statefile.RemoveAll(dir)
}

func socketFor(path string) string {
	if len(path) <= maxSocketPath {
		return path
	}
	return filepath.Join(shortSocketDir(), digest(filepath.Dir(path))+"-"+digest(filepath.Base(path)))
}

// shortSocketDir ignores TMPDIR, which may be long, and differs between terminals.
func shortSocketDir() string { return fmt.Sprintf("/tmp/devctl-%d", os.Geteuid()) }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

// ownFolder returns the mode of dir, if it is a real folder of this user's alone.
func ownFolder(dir string) (fs.FileMode, error) {
	info, err := os.Lstat(dir)
	if err != nil {
		return 0, err
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || !info.IsDir() || int(stat.Uid) != os.Geteuid() || info.Mode()&fs.ModeSticky != 0 {
		return 0, fmt.Errorf("cannot keep sockets in %s, which is not a private folder of yours; set DEVCTL_HOME to a short path that you own", dir)
	}
	return info.Mode(), nil
}
