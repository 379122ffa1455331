package cache

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"

	"devctl/runner/fresh"
	"devctl/runner/outputs"
	"devctl/sys/glob"
)

// A Task is one task's view of a Store.
type Task struct {
	Store       Store
	Fingerprint string
	Dir         string
	Outputs     *glob.Matcher
	// Places are paths that differ from one user of an entry to the next, from the
	// most widely shared on: the checkout's, and then the stack's data folder's. An
	// entry that holds one serves only where it and those before it are the same.
	Places []string
}

// key gives the key of an entry that is bound to the first so many places.
func (t Task) key(bound int) Hash {
	return sha256.Sum256(fmt.Appendf(nil, "%s%q", t.Fingerprint, t.Places[:bound]))
}

// A Hit is an entry that suits the outputs that are there now.
type Hit struct {
	task     Task
	entry    Entry
	manifest manifest
	present  outputs.Tree
}

// A ClashError says why an entry doesn't suit the outputs that are there now.
type ClashError struct {
	Path string // of a file whose content a restore would lose; "" if one is lacking
}

func (e ClashError) Error() string {
	if e.Path == "" {
		return "its entry was made beside other files that match `outputs`"
	}
	return "a restore would lose what is in " + e.Path
}

// Find changes nothing. Its error is ErrMiss, a ClashError or the store's.
func (t Task) Find(ctx context.Context, present outputs.Tree) (*Hit, error) {
	failure := ErrMiss
	for bound := len(t.Places); bound >= 0; bound-- {
		hit, err := t.find(ctx, t.key(bound), present)
		if err == nil {
			return hit, nil
		}
		if errors.Is(failure, ErrMiss) && err != ErrMiss { //nolint:errorlint // all else says more
			failure = err
		}
	}
	return nil, failure
}

func (t Task) find(ctx context.Context, key Hash, present outputs.Tree) (*Hit, error) {
	entry, err := t.Store.Entry(ctx, key)
	if err != nil {
		return nil, err
	}
	if entry.Manifest.Size < 0 || entry.Manifest.Size > maxManifest {
		return nil, ErrMiss
	}
	var data bytes.Buffer
	if err := fetch(ctx, t.Store, entry.Manifest, &data); err != nil {
		return nil, err
	}
	m, ok := decodeManifest(data.Bytes(), key, t.Outputs)
	if !ok {
		return nil, ErrMiss
	}
	return &Hit{t, entry, m, present}, m.suits(present)
}

// suits fails unless the files of others are just those that the run left there.
func (m manifest) suits(present outputs.Tree) error {
	beside := m.besideSet()
	for _, file := range present.Foreign {
		member, listed := m.find(file.Path)
		mark := markOf(m.Key, file)
		if listed && member.file().Hash != file.Hash || !listed && !beside[mark] {
			return ClashError{file.Path}
		}
		delete(beside, mark)
	}
	for _, link := range present.Mounts {
		if member, listed := m.find(link.Path); listed && member.Kind != folder && member.file().Hash != link.Hash {
			return ClashError{link.Path}
		}
	}
	for _, file := range present.Own { // written by the task here, and by someone else there
		if len(beside) > 0 {
			delete(beside, markOf(m.Key, file))
		}
	}
	if len(beside) > 0 {
		return ClashError{}
	}
	return nil
}

func (m manifest) besideSet() map[Hash]bool {
	beside := make(map[Hash]bool, len(m.Beside))
	for _, mark := range m.Beside {
		beside[mark] = true
	}
	return beside
}

func (m manifest) find(path string) (member, bool) {
	i, found := slices.BinarySearchFunc(m.Members, exact(path), func(m member, path exact) int { return cmp.Compare(m.Path, path) })
	if !found {
		return member{}, false
	}
	return m.Members[i], true
}

// Files lists the files and symlinks that a restore leaves.
func (h *Hit) Files() (files []fresh.File) {
	for _, member := range h.manifest.Members {
		if member.Kind != folder {
			files = append(files, member.file())
		}
	}
	return files
}

// Verify reads all that Restore would, and changes nothing.
func (h *Hit) Verify(ctx context.Context) error {
	for _, member := range h.lacking() {
		if member.Kind != regular {
			continue
		}
		if err := fetch(ctx, h.task.Store, member.Content, io.Discard); err != nil {
			return err
		}
	}
	return nil
}

// Log copies what the command printed, if that was kept.
func (h *Hit) Log(ctx context.Context, to io.Writer) error {
	if h.manifest.Log == nil {
		return nil
	}
	return fetch(ctx, h.task.Store, *h.manifest.Log, to)
}

// Discard drops the blob that an error of Find or Restore blames, if any, so
// that the next Save mends it.
func (t Task) Discard(err error) {
	if damage, ok := errors.AsType[damageError](err); ok {
		t.Store.Damaged(damage.blob)
	}
}
