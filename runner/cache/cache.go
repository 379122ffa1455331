package cache

import (
	"bytes"
	"cmp"
	"context"
	"errors"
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
	Patterns    []string // of the Outputs
	// Places are paths that differ from one user of an entry to the next, from the
	// most widely shared on: the checkout's, and then the stack's data folder's. An
	// entry that holds one serves only where it and those before it are the same.
	Places   []string
	Assigned Assigned
	// Team, if set, is asked for what the Store lacks.
	Team *Team
	// Progress, if set, is told how a long transfer goes.
	Progress func(string)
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

// Find changes nothing but the Store, to which it may download an entry. Its error is
// ErrMiss, a ClashError or the store's.
func (t Task) Find(ctx context.Context, present outputs.Tree) (*Hit, error) {
	failure := ErrMiss
	note := func(err error) {
		if errors.Is(failure, ErrMiss) && err != ErrMiss { //nolint:errorlint // all else says more
			failure = err
		}
	}
	for _, bound := range t.bindings() {
		hit, err := t.find(ctx, t.key(bound), present)
		if err == nil {
			return hit, nil
		}
		note(err)
	}
	if t.Team.readable() {
		hit, err := t.download(ctx, present)
		if err == nil {
			return hit, nil
		}
		note(err)
	}
	return nil, failure
}

func (t Task) find(ctx context.Context, key Hash, present outputs.Tree) (*Hit, error) {
	entry, err := t.Store.Entry(ctx, key)
	if err != nil {
		return nil, err
	}
	if entry.Manifest.Size < 0 || entry.Manifest.Size > maxManifest || entry.Team && !t.Team.trusts(key, entry) {
		return nil, ErrMiss
	}
	var data bytes.Buffer
	if err := fetch(ctx, t.Store, entry.Manifest, &data); err != nil {
		return nil, err
	}
	m, ok := decodeManifest(data.Bytes(), key, t.Outputs)
	if !ok || entry.Team && t.fitForTeam(m) != nil {
		return nil, ErrMiss
	}
	if t.Team.readable() && slices.ContainsFunc(m.stored(), func(blob Digest) bool { return !t.Store.Has(blob) }) {
		return nil, ErrMiss // the team may have all of it
	}
	return &Hit{t, entry, m, present}, m.suits(present)
}

// FromTeam reports whether the entry was downloaded, in this run or an earlier one.
func (h *Hit) FromTeam() bool { return h.entry.Team }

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

// Outcome lists all the outputs that there are after a restore, sorted by path.
func (h *Hit) Outcome() []fresh.File {
	files := h.Files()
	for _, file := range slices.Concat(h.present.Foreign, h.present.Mounts) {
		if m, listed := h.manifest.find(file.Path); !listed || m.Kind == folder {
			files = append(files, file)
		}
	}
	slices.SortFunc(files, func(a, b fresh.File) int { return cmp.Compare(a.Path, b.Path) })
	return files
}

// Verify reads all the files that Restore would, and changes nothing.
func (h *Hit) Verify(ctx context.Context) error {
	return h.unpack(ctx, h.lacking(), func(content io.Reader, _ []int) error { return pour(io.Discard, content) })
}

// Log gives what the command printed, or nil if that was not kept.
func (h *Hit) Log(ctx context.Context) ([]byte, error) {
	if h.manifest.Log == nil {
		return nil, nil
	}
	log := bytes.NewBuffer([]byte{})
	err := fetch(ctx, h.task.Store, *h.manifest.Log, log)
	return log.Bytes(), err
}

// Used keeps the entry from being evicted soon.
func (h *Hit) Used() {
	h.task.Store.Used(h.manifest.Key, append(h.manifest.stored(), h.entry.Manifest))
}

// Discard drops the blob that an error of Find or Restore blames, if any, so
// that the next Save mends it.
func (t Task) Discard(err error) {
	if damage, ok := errors.AsType[damageError](err); ok {
		t.Store.Damaged(damage.blob)
	}
}
