package coreutils

import (
	"io/fs"
	"os"
	"runtime"
)

// hasUmask reports whether the script has a mask of its own, which the system knows nothing of.
func (inv *invocation) hasUmask() bool { return inv.Umask != nil && runtime.GOOS != "windows" }

// umask returns the mask that new files get.
func (inv *invocation) umask() uint32 {
	if inv.hasUmask() {
		return uint32(*inv.Umask)
	}
	return processUmask()
}

// masked is the mode to create a file with, so that it is never more open than the script asked.
func (inv *invocation) masked(perm fs.FileMode) fs.FileMode {
	if inv.hasUmask() {
		return perm &^ *inv.Umask
	}
	return perm
}

// unmask gives a file that was just made with perm the bits that only the process's mask took.
func (inv *invocation) unmask(name string, perm fs.FileMode) error {
	if !inv.hasUmask() {
		return nil
	}
	info, err := inv.stat(name)
	if err != nil || info.Mode().Perm() == perm {
		return err
	}
	return os.Chmod(inv.path(name), info.Mode()|perm)
}

// mkdir makes a folder with exactly perm, if the script has a mask.
func (inv *invocation) mkdir(name string, perm fs.FileMode) error {
	if err := os.Mkdir(inv.path(name), perm); err != nil {
		return err
	}
	return inv.unmask(name, perm)
}
