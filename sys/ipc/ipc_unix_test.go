//go:build unix

package ipc

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestStaleSockets(t *testing.T) {
	for _, name := range []string{"s", strings.Repeat("long", 30)} {
		path := filepath.Join(tempDir(t), name)
		for range 2 {
			listener, err := Listen(path)
			check(t, err)
			converse(t, listener, Dial, path)
			listener.(*net.UnixListener).SetUnlinkOnClose(false) // as if killed
			listener.Close()
			if _, err := Dial(path); err == nil {
				t.Error("dialled a stale socket")
			}
		}
		check(t, Clear(filepath.Dir(path)))
		if _, err := os.Lstat(socketFor(path)); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("Clear left %s: %v", socketFor(path), err)
		}
	}
}

func TestFolderMustBePrivate(t *testing.T) {
	dir, err := os.MkdirTemp("/tmp", "endpoint") // short enough to hold the socket itself
	check(t, err)
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "s")
	check(t, os.Chmod(dir, 0o755))
	listener, err := Listen(path)
	check(t, err)
	defer listener.Close()
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the folder is %v, %v", info, err)
	}

	link := filepath.Join(dir, "link")
	check(t, os.Symlink(dir, link))
	if _, err := Listen(filepath.Join(link, "other")); err == nil {
		t.Error("listened through a link")
	}
	check(t, os.Chmod(dir, 0o777))
	if _, err := Dial(path); err == nil {
		t.Error("dialled into a folder that anyone can write to")
	}
}
