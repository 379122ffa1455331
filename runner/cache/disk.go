package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"devctl/sys/statefile"
)

// DefaultLimit is the size of a Disk that states none: 5 GiB.
const DefaultLimit = 5 << 30

const (
	// formatFolder holds this format. Those of other versions lie beside it, and
	// are left alone.
	formatFolder = "v2"
	entryVersion = 2

	tempSuffix = ".tmp"
	// abandonedAfter is how long an unfinished blob may lie unwritten.
	abandonedAfter = time.Hour
	// blockSize is what a file takes on disk at least, and in steps of.
	blockSize = 4096
)

// A Disk is a Store in a folder. Each file in it appears whole or not at all.
type Disk struct {
	Dir string
	// Limit is the size in bytes past which what was least recently used is
	// evicted. 0 means DefaultLimit.
	Limit int64
}

func (d Disk) limit() int64 { return cmp.Or(d.Limit, DefaultLimit) }

func (d Disk) entryPath(key Hash) string {
	return filepath.Join(d.Dir, formatFolder, "entries", key.String())
}

func (d Disk) blobPath(blob Digest) string {
	name := blob.Hash.String()
	return filepath.Join(d.Dir, formatFolder, "blobs", name[:2], name)
}

// Entry implements Store.
func (d Disk) Entry(_ context.Context, key Hash) (Entry, error) {
	entry, err := statefile.Load[Entry](d.entryPath(key), entryVersion)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, statefile.ErrDamaged) || errors.Is(err, statefile.ErrNewer) {
		return Entry{}, ErrMiss
	}
	return entry, err
}

// Blob implements Store. A blob that is open outlasts its eviction.
func (d Disk) Blob(_ context.Context, blob Digest) (io.ReadCloser, error) {
	file, err := statefile.OpenShared(d.blobPath(blob), os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrMiss
	}
	return file, err
}

// Has implements Store.
func (d Disk) Has(blob Digest) bool {
	info, err := os.Stat(d.blobPath(blob))
	return err == nil && info.Size() == blob.Size
}

// Used implements Store.
func (d Disk) Used(key Hash, blobs []Digest) {
	for _, blob := range blobs {
		markUsed(d.blobPath(blob))
	}
	markUsed(d.entryPath(key))
}

// markUsed sets the time that eviction goes by, if the file is there.
func markUsed(path string) bool { return os.Chtimes(path, time.Time{}, time.Now()) == nil }

// Damaged implements Store.
func (d Disk) Damaged(blob Digest) { os.Remove(d.blobPath(blob)) }

// Write implements Store.
func (d Disk) Write(ctx context.Context, key Hash, entry Entry, blobs []Digest, open func(Digest) (io.ReadCloser, error)) error {
	var lacking []Digest
	whole, added := int64(blockSize), int64(blockSize)
	for _, blob := range blobs {
		whole += onDisk(blob.Size)
		if !d.Has(blob) || !markUsed(d.blobPath(blob)) {
			lacking, added = append(lacking, blob), added+onDisk(blob.Size)
		}
	}
	if whole > d.limit() {
		return fmt.Errorf("the outputs take %d bytes, and the whole cache is limited to %d", whole, d.limit())
	}
	if err := d.reserve(ctx, added); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(runtime.GOMAXPROCS(0), transfers))
	for _, blob := range lacking {
		group.Go(func() error { return d.writeBlob(ctx, blob, open) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return statefile.Save(d.entryPath(key), entryVersion, entry)
}

func (d Disk) writeBlob(ctx context.Context, blob Digest, open func(Digest) (io.ReadCloser, error)) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	content, err := open(blob)
	if err != nil {
		return err
	}
	defer content.Close()
	path := d.blobPath(blob)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), "*"+tempSuffix)
	if err != nil {
		return err
	}
	if err = errors.Join(pour(temp, content), temp.Close()); err == nil {
		if err = os.Rename(temp.Name(), path); err == nil {
			return nil
		}
		if markUsed(path) { // Windows can't replace one that is being read
			err = nil
		}
	}
	os.Remove(temp.Name())
	return err
}

func onDisk(size int64) int64 { return (size + blockSize - 1) / blockSize * blockSize }

// reserve makes room for size more bytes.
//
// A running total spares most writes a look at the other files. It is raised
// before they appear, and lowered only by a count.
func (d Disk) reserve(ctx context.Context, size int64) error {
	ledger := filepath.Join(d.Dir, formatFolder, "size")
	unlock, err := statefile.Lock(ctx, ledger+".lock", nil)
	if err != nil {
		return err
	}
	defer unlock()
	text, _ := statefile.Read(ledger) // without it, the store is counted
	total, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil || total < 0 || total > d.limit()-size {
		// A tenth is freed beyond the need, or a full store would be counted on every write.
		total = d.evict(d.limit() - d.limit()/10 - size)
	}
	return statefile.Write(ledger, strconv.AppendInt(nil, total+size, 10))
}

// evict removes the least recently used files until the rest fit in room, and
// returns their size.
func (d Disk) evict(room int64) (total int64) {
	type stored struct {
		path string
		size int64
		used time.Time
	}
	var files []stored
	for _, folder := range []string{"entries", "blobs"} {
		_ = filepath.WalkDir(filepath.Join(d.Dir, formatFolder, folder), func(path string, child fs.DirEntry, err error) error {
			if err != nil || child.IsDir() {
				return nil //nolint:nilerr // it has gone meanwhile, or never was
			}
			switch info, err := child.Info(); {
			case err != nil:
			case !strings.HasSuffix(path, tempSuffix):
				files, total = append(files, stored{path, onDisk(info.Size()), info.ModTime()}), total+onDisk(info.Size())
			case time.Since(info.ModTime()) > abandonedAfter:
				os.Remove(path)
			}
			return nil
		})
	}
	slices.SortFunc(files, func(a, b stored) int { return a.used.Compare(b.used) })
	for _, file := range files {
		if total > room && statefile.RemoveAll(file.path) == nil {
			total -= file.size
		}
	}
	return total
}

// A Usage is what a Disk holds.
type Usage struct {
	Entries int   `json:"entries"`
	Bytes   int64 `json:"bytes"`
}

// Usage counts the entries, and the room that all formats take.
func (d Disk) Usage() (usage Usage) {
	entries := filepath.Join(d.Dir, formatFolder, "entries")
	_ = filepath.WalkDir(d.Dir, func(path string, child fs.DirEntry, err error) error {
		if err != nil || child.IsDir() {
			return nil //nolint:nilerr // it has gone meanwhile, or never was
		}
		if info, err := child.Info(); err == nil {
			usage.Bytes += onDisk(info.Size())
		}
		if filepath.Dir(path) == entries {
			usage.Entries++
		}
		return nil
	})
	return usage
}

// Clean removes all that it holds. To a run in progress, that is an eviction.
func (d Disk) Clean() error { return statefile.RemoveAll(d.Dir) }
