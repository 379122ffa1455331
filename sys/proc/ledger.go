package proc

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

const (
	ledgerVersion  = 1
	ledgerVariable = "DEVCTL_LEDGER"
	ledgerSlack    = 512 // lines added between two prunings, at least; each may wait for the disk
)

// A ledger file is a line of JSON with this header, then a line for each ID.
// Lines are appended, so a kill can tear only the last one.
type ledgerHeader struct {
	Version int    `json:"version"`
	Marker  string `json:"marker"`
	Tag     tag    `json:"tag,omitempty"`
}

// Ledger records what one owner starts, so that EndLeftovers can end it should
// the owner be killed. It is safe for concurrent use. It is a safety net: a
// failure to write it doesn't fail the owner's work.
type Ledger struct {
	path   string
	marker string
	tag    tag

	mu     sync.Mutex
	file   *os.File
	ids    []ID
	limit  int // len(ids) at which the dead are pruned
	closed bool
}

// NewLedger returns a ledger that creates its file when it is first used.
func NewLedger(path string) *Ledger {
	return &Ledger{path: path, marker: newMarker(ledgerVariable), tag: newTag()}
}

// NewExtraLedger is NewLedger for programs that are in other ledgers too. Its marker
// has a variable of its own, which theirs don't replace.
func NewExtraLedger(path string) *Ledger {
	variable := fmt.Sprintf("%s_%08X", ledgerVariable, crc32.ChecksumIEEE([]byte(path)))
	return &Ledger{path: path, marker: newMarker(variable), tag: newTag()}
}

// Env returns the NAME=value pair that marks the owner's programs and their descendants.
// It saves it first, so that a child is found which the owner dies too soon to Add.
func (l *Ledger) Env() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil && !l.closed {
		l.rewrite()
	}
	return l.marker
}

// MarkAll marks whatever this process starts from now on. It is for a process with
// one ledger, and leaves no gap between a program's start and Add.
func (l *Ledger) MarkAll() { l.tag.apply(os.Getpid()) }

// Add records a process. A child that has not been waited for is marked too.
func (l *Ledger) Add(id ID) {
	if e, alive := id.look(); alive && e.parent == os.Getpid() {
		l.tag.apply(id.PID)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	if l.file != nil && len(l.ids) < l.limit {
		l.ids = append(l.ids, id)
		_ = json.NewEncoder(l.file).Encode(id)
		return
	}
	l.ids = append(slices.DeleteFunc(l.ids, func(id ID) bool { return !id.Alive() }), id)
	l.rewrite()
}

func (l *Ledger) rewrite() {
	l.limit = 2*len(l.ids) + ledgerSlack
	var content bytes.Buffer
	lines := json.NewEncoder(&content)
	_ = lines.Encode(ledgerHeader{ledgerVersion, l.marker, l.tag})
	for _, id := range l.ids {
		_ = lines.Encode(id)
	}
	if l.file == nil {
		// The first version replaces nothing worth keeping, and most ledgers have no other.
		if l.file = createLedger(l.path); l.file != nil {
			_, _ = l.file.Write(content.Bytes())
		}
		return
	}
	l.file.Close() // Windows won't replace an open file
	if os.WriteFile(l.path+".new", content.Bytes(), 0o600) == nil {
		_ = os.Rename(l.path+".new", l.path)
	}
	l.file, _ = os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND, 0)
}

func createLedger(path string) *os.File {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	file, err := os.OpenFile(path, flags, 0o600)
	if errors.Is(err, fs.ErrNotExist) && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		file, _ = os.OpenFile(path, flags, 0o600)
	}
	return file
}

// Close removes the file: what still runs is then left on purpose.
func (l *Ledger) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil {
		l.file.Close()
		_ = os.Remove(l.path)
	}
	l.file, l.closed = nil, true
}

// decodeLedger reads as far as the content is whole. A damaged header has version 0.
func decodeLedger(content []byte) (header ledgerHeader, recorded []ID) {
	lines := json.NewDecoder(bytes.NewReader(content))
	if lines.Decode(&header) != nil || header.Version < 1 {
		return ledgerHeader{}, nil
	}
	for id := (ID{}); lines.Decode(&id) == nil; id = (ID{}) {
		recorded = append(recorded, id)
	}
	return header, recorded
}

// ledgerClaim returns what a ledger proves to be its owner's.
func ledgerClaim(header ledgerHeader, recorded []ID) claim {
	target := claim{among: list, tag: header.Tag}
	if name, value, _ := strings.Cut(header.Marker, "="); strings.HasPrefix(name, ledgerVariable) && value != "" {
		target.marker = header.Marker
	}
	for _, id := range recorded {
		if e, alive := id.look(); alive {
			target.ids = append(target.ids, id)
			if e.group == e.PID {
				target.groups = append(target.groups, e.group)
			}
		}
	}
	return target
}

// Claimed returns the live processes that EndLeftovers would end, the oldest
// first. It changes nothing.
func Claimed(path string) []ID {
	content, _ := os.ReadFile(path)
	header, recorded := decodeLedger(content)
	if header.Version != ledgerVersion {
		return nil
	}
	found, _ := ledgerClaim(header, recorded).find() // a failed look proves nothing
	slices.SortStableFunc(found, func(a, b entry) int { return cmp.Compare(a.born, b.born) })
	return liveIDs(found)
}

// EndLeftovers kills what the ledger at path proves to be its owner's: the
// recorded processes, their groups and descendants, and whatever carries its
// marks. It waits until they are gone, and removes the file. The caller must
// know that the owner is dead, for instance by holding its lock.
func EndLeftovers(ctx context.Context, path string) (ended int, err error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	header, recorded := decodeLedger(content)
	if header.Version > ledgerVersion {
		return 0, fmt.Errorf("%s was written by a newer devctl; upgrade this one", path)
	}
	if header.Version > 0 {
		if ended, err = ledgerClaim(header, recorded).end(ctx); err != nil {
			return ended, err
		}
	}
	_ = os.Remove(path + ".new")
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return ended, err
	}
	return ended, nil
}
