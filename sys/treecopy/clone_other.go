//go:build !darwin

package treecopy

// clone leaves it to io.Copy. On Linux that uses copy_file_range, which shares the
// blocks on file systems with reflinks.
func clone(_, _ string) bool { return false }
