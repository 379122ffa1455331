package cache

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"devctl/sys/statefile"
)

const (
	tempSuffix = ".tmp"
	// abandonedAfter is how long an unfinished entry may lie unwritten.
	abandonedAfter = time.Hour
	// blockSize is what a file takes on disk at least, and in steps of.
	blockSize = 4096
)

func onDisk(size int64) int64 { return (size + blockSize - 1) / blockSize * blockSize }

// admit moves a finished entry into place, within the limit.
//
// A running total spares most saves a look at the other entries. It is raised
// before the entry appears and lowered only by a count, so it is never too low.
func (s Store) admit(temp, path string, size int64) error {
	ledger := filepath.Join(s.Dir, formatFolder, "size")
	unlock, err := statefile.Lock(context.Background(), ledger+".lock", nil)
	if err != nil {
		return err
	}
	defer unlock()

	size = onDisk(size)
	text, _ := statefile.Read(ledger) // without it, the store is counted
	total, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil || total < 0 || total > s.limit()-size {
		// A tenth is freed beyond the need, or a full store would be counted on every save.
		if total, err = s.evict(s.limit() - s.limit()/10 - size); err != nil {
			return err
		}
	}
	if err := statefile.Write(ledger, strconv.AppendInt(nil, total+size, 10)); err != nil {
		return err
	}
	markUsed(temp)
	if _, err := os.Stat(path); err == nil && runtime.GOOS == "windows" {
		return os.Remove(temp) // an entry that is being read can't be replaced there
	}
	return os.Rename(temp, path)
}

// evict removes the least recently used entries until the rest fit in room, and
// returns their size.
func (s Store) evict(room int64) (total int64, err error) {
	children, err := os.ReadDir(s.entries())
	if err != nil {
		return 0, err
	}
	var entries []fs.FileInfo
	for _, child := range children {
		info, err := child.Info()
		switch {
		case err != nil: // dropped meanwhile
		case !strings.HasSuffix(info.Name(), tempSuffix):
			entries, total = append(entries, info), total+onDisk(info.Size())
		case time.Since(info.ModTime()) > abandonedAfter:
			os.Remove(filepath.Join(s.entries(), info.Name()))
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, entry := range entries {
		if total > room && statefile.RemoveAll(filepath.Join(s.entries(), entry.Name())) == nil {
			total -= onDisk(entry.Size())
		}
	}
	return total, nil
}
