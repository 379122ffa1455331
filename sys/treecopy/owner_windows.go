package treecopy

import "io/fs"

// keepOwner does nothing: a copy takes its access rights from its folder.
func keepOwner(string, fs.FileInfo) error { return nil }
