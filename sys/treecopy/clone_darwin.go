package treecopy

import "golang.org/x/sys/unix"

// clone makes a file that shares its blocks with another, where APFS allows.
func clone(from, to string) bool { return unix.Clonefile(from, to, unix.CLONE_NOFOLLOW) == nil }
