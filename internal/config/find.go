package config

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"devctl/internal/config/imports"
	"devctl/sys/fault"
)

// ErrNotFound is what Find's error matches when there is no config.
var ErrNotFound = errors.New("no " + FileName)

// Find returns the root of the config for dir: the nearest folder at or above it with
// a devctl.toml, or else the nearest of its repository with files to import. For a
// package of a workspace, that is the workspace's root.
func Find(dir string) (string, error) {
	if root, found := FindFile(dir); found {
		return root, nil
	}
	for at, top := dir, imports.CheckoutOf(dir); ; at = filepath.Dir(at) {
		if len(imports.Discover(at)) > 0 {
			return cmp.Or(imports.WorkspaceOf(at, top, withoutPipes().read), at), nil
		}
		if at == top {
			return "", fault.New("`devctl init` writes one", "%w in %s or any folder above it, and no Makefile, justfile, Taskfile, package.json, Procfile or Compose file", ErrNotFound, dir)
		}
	}
}

// FindFile returns the nearest folder at or above dir that holds a devctl.toml.
func FindFile(dir string) (root string, found bool) {
	for at := dir; ; at = filepath.Dir(at) {
		if _, err := os.Lstat(filepath.Join(at, FileName)); err == nil {
			return at, true
		}
		if at == filepath.Dir(at) {
			return "", false
		}
	}
}

// withoutPipes is a reader for a look that must not wait.
func withoutPipes() *reader {
	return newReader(func(string) ([]byte, error) { return nil, errors.New("it is a pipe") })
}
