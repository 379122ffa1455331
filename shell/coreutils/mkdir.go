package coreutils

import (
	"io/fs"
	"os"
)

func mkdir(inv *invocation) {
	inv.need(1, "DIRECTORY...")
	mode := fs.ModeDir | 0o777
	if inv.has("mode") {
		change, err := parseMode(inv.last("mode").value, inv.umask)
		if err != nil {
			inv.fail("%s", err)
			return
		}
		mode = change.apply(mode)
	}
	for _, name := range inv.operands {
		if inv.makeDir(name, inv.masked(mode.Perm())) && inv.has("mode") {
			inv.check(os.Chmod(inv.path(name), mode), "set the mode of", name)
		}
	}
}

// makeDir reports whether it made name, which under -p may be there already.
func (inv *invocation) makeDir(name string, perm fs.FileMode) bool {
	parents := inv.has("parents")
	if above := parent(name); parents && above != name && !inv.isDir(above) {
		inv.makeDir(above, inv.masked(0o777)|0o300)
		if !inv.isDir(above) {
			return false
		}
	}
	err := errDevice
	if !IsDevice(name) {
		err = inv.mkdir(name, perm)
	}
	if err != nil && parents && inv.isDir(name) || !inv.check(err, "create directory", name) {
		return false
	}
	inv.announce("mkdir: created directory '%s'", name)
	return true
}
