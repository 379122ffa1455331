//go:build unix

package stack

import "golang.org/x/sys/unix"

// sameOwner reports whether both files exist, and outer is the caller's or has the
// owner of inner. A stranger's config in /tmp must not take over a folder below it.
func sameOwner(outer, inner string) bool {
	var a, b unix.Stat_t
	return unix.Lstat(outer, &a) == nil && unix.Lstat(inner, &b) == nil && (a.Uid == b.Uid || int(a.Uid) == unix.Geteuid())
}
