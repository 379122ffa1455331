// Package logs keeps each service's output on disk, and reads it back by line.
//
// A service's log is one endless sequence of records, stored in segment files
// that are named by the offset of their first byte. Any number of processes
// append to it under a file lock, and readers take no lock. Nothing is ever
// rewritten: what a killed writer or a full disk leaves of a record fails its
// checksum, and readers pass over it.
package logs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"devctl/sys/statefile"
)

const (
	formatVersion = 1

	// A log rotates at segmentSize, and keeps its newest 128 to 144 MiB.
	segmentSize  = 16 << 20
	segmentsKept = 9
)

// A Stream says who wrote a line.
type Stream uint8

const (
	Stdout Stream = iota
	Stderr
	Notice // devctl's own remarks about the service
)

func (s Stream) String() string {
	switch s {
	case Stdout:
		return "stdout"
	case Stderr:
		return "stderr"
	}
	return "devctl"
}

// A Store is the logs of one stack. Dir is the stack's logs folder, with a folder
// in it for each service; it need not exist.
type Store struct{ Dir string }

// A label says whose log a folder holds, and carries the format's version.
type label struct {
	Service string `json:"service"`
}

// A folder holds one service's log.
type folder string

func (s Store) folder(service string) folder {
	return folder(filepath.Join(s.Dir, statefile.Name(service)))
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) labelPath() string { return f.path("log.json") }

func (f folder) segmentPath(base int64) string { return f.path(fmt.Sprintf("%016x.log", base)) }

// service returns "" if the label is missing or damaged.
func (f folder) service() (string, error) {
	l, err := statefile.Load[label](f.labelPath(), formatVersion)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, statefile.ErrDamaged) {
		err = nil
	}
	return l.Service, err
}

// segments returns the offset at which each segment begins, oldest first.
func (f folder) segments() ([]int64, error) {
	entries, err := readDir(string(f))
	var bases []int64
	for _, entry := range entries {
		digits, isSegment := strings.CutSuffix(entry.Name(), ".log")
		if base, err := strconv.ParseUint(digits, 16, 63); isSegment && err == nil && len(digits) == 16 {
			bases = append(bases, int64(base))
		}
	}
	return bases, err
}

// Services returns the names of the services that have a log, sorted.
func (s Store) Services() ([]string, error) { return s.servicesExcept(nil) }

// servicesExcept skips the known folders, to avoid reading their labels again.
func (s Store) servicesExcept(known map[folder]bool) ([]string, error) {
	entries, err := readDir(s.Dir)
	if err != nil {
		return nil, err
	}
	var services []string
	for _, entry := range entries {
		f := folder(filepath.Join(s.Dir, entry.Name()))
		if !entry.IsDir() || known[f] {
			continue
		}
		service, err := f.service()
		if err != nil {
			return nil, err
		}
		if service == "" {
			service = entry.Name() // right for a plain name, and checked below
		}
		if s.folder(service) == f {
			services = append(services, service)
		}
	}
	slices.Sort(services)
	return services, nil
}

func readDir(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}
