// Package cache keeps tasks' outputs by fingerprint, for all checkouts on a
// machine and for any number of processes at once.
//
// An entry is a single file. So it appears whole or not at all, and one that is
// being restored outlasts its own eviction.
package cache

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"devctl/runner/fresh"
	"devctl/sys/glob"
	"devctl/sys/statefile"
)

// DefaultLimit is the size of a Store that states none: 5 GiB.
const DefaultLimit = 5 << 30

// formatFolder holds the entries of this format. Those of other versions of
// devctl lie beside it, and are left alone.
const formatFolder = "v1"

// A Store is a folder of entries.
type Store struct {
	Dir string
	// Limit is the size in bytes past which the least recently used entries
	// are evicted. 0 means DefaultLimit.
	Limit int64
}

func (s Store) limit() int64 { return cmp.Or(s.Limit, DefaultLimit) }

func (s Store) entries() string { return filepath.Join(s.Dir, formatFolder, "entries") }

func (s Store) entryPath(key string) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(s.entries(), hex.EncodeToString(sum[:]))
}

// Save stores the files, which are relative to dir, under key. An error leaves
// the store sound, and the caller has lost only a later hit.
func (s Store) Save(key, dir string, files []fresh.File) error {
	var size int64
	for _, file := range files {
		size += file.Size
	}
	if size > s.limit() {
		return fmt.Errorf("the outputs take %d bytes, and the whole cache is limited to %d", size, s.limit())
	}
	if err := os.MkdirAll(s.entries(), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(s.entries(), "*"+tempSuffix)
	if err != nil {
		return err
	}
	size, err = writeEntry(temp, key, dir, files)
	if err = errors.Join(err, temp.Close()); err == nil {
		err = s.admit(temp.Name(), s.entryPath(key), size)
	}
	if err != nil {
		os.Remove(temp.Name())
	}
	return err
}

// Has reports whether there is an entry for key, without verifying or using it.
func (s Store) Has(key string) bool {
	_, err := os.Stat(s.entryPath(key))
	return err == nil
}

// Restore makes the files in dir that match outputs exactly those saved under
// key. It changes nothing unless the whole entry is sound and within outputs;
// an entry that isn't is dropped, and is a miss. Nor does it if that would alter
// or delete one of the files in keep; the error is then a ClashError.
func (s Store) Restore(key, dir string, outputs []string, keep ...fresh.File) (hit bool, err error) {
	matcher, err := glob.Compile(dir, outputs)
	if err != nil {
		return false, err
	}
	path := s.entryPath(key)
	file, err := statefile.OpenShared(path, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()

	members, err := readEntry(file, key)
	if errors.Is(err, errDamaged) || err == nil && !confined(members, matcher) {
		_ = os.Remove(path) // if it stays, the next Save replaces it
		return false, nil
	} else if err != nil {
		return false, err
	}
	if err := spares(members, keep); err != nil {
		return false, err
	}
	markUsed(path)
	err = install(dir, matcher, members)
	return err == nil, err
}

// markUsed sets the time that eviction goes by. A failure costs at worst a miss.
func markUsed(path string) { _ = os.Chtimes(path, time.Time{}, time.Now()) }
