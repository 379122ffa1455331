package coreutils

import (
	"errors"
	"os"
)

func rmdir(inv *invocation) {
	inv.need(1, "DIRECTORY...")
	for _, name := range inv.operands {
		for inv.removeEmpty(name) && inv.has("parents") && parent(name) != "." {
			name = parent(name)
		}
	}
}

func (inv *invocation) removeEmpty(name string) bool {
	info, err := inv.lstat(name)
	switch {
	case err != nil:
	case !info.IsDir():
		err = errors.New("not a directory")
	case isDots(base(name)):
		err = errors.New("'.' and '..' are refused")
	default:
		if entries, _ := os.ReadDir(inv.path(name)); len(entries) > 0 && inv.has("ignore-fail-on-non-empty") {
			return false
		}
		err = os.Remove(inv.path(name))
	}
	return inv.check(err, "remove", name)
}
