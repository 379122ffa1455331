package cache

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"devctl/runner/outputs"
	"devctl/sys/prose"
)

// download copies an entry from the team's server to the store, if that has one which
// suits the outputs. Its error is ErrMiss or a ClashError.
func (t Task) download(ctx context.Context, present outputs.Tree) (*Hit, error) {
	var keys []Hash
	for _, bound := range t.bindings() {
		if _, missed := t.Team.missed.Load(t.key(bound)); bound.shareable() && !missed {
			keys = append(keys, t.key(bound))
		}
	}
	if len(keys) == 0 {
		return nil, ErrMiss
	}
	if t.Team.server.budget.spent() { // prompt uploads go on, or a large project would never fill the cache
		t.Team.endReads(errSlow)
		return nil, ErrMiss
	}
	began := time.Now()
	entries, failures := make([]Entry, len(keys)), make([]error, len(keys))
	var lookups sync.WaitGroup
	for i, key := range keys {
		lookups.Go(func() { entries[i], failures[i] = t.Team.server.entry(ctx, key) })
	}
	lookups.Wait()
	refusal := ErrMiss
	for i, key := range keys {
		var hit *Hit
		err := failures[i]
		if err == nil && t.Team.readable() {
			hit, err = t.downloadEntry(ctx, key, entries[i], present)
		}
		_, clashes := errors.AsType[ClashError](err)
		switch {
		case hit != nil:
			return hit, nil
		case clashes:
			refusal = err
		case err != nil && ctx.Err() == nil:
			t.Team.missed.Store(key, true)
			t.Team.downloadFailed(err)
		}
	}
	t.Team.server.budget.missed(began)
	return nil, refusal
}

func (t Task) downloadEntry(ctx context.Context, key Hash, entry Entry, present outputs.Tree) (*Hit, error) {
	entry.Team = true
	if !t.Team.trusts(key, entry) {
		return nil, unfitError("it is not signed by any of cache.public_keys")
	}
	if entry.Manifest.Size > maxTeamManifest {
		return nil, errTooLarge
	}
	content, err := t.Team.server.blob(ctx, entry.Manifest)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(content)
	content.Close()
	if err != nil {
		return nil, err
	}
	m, ok := decodeManifest(data, key, t.Outputs)
	if !ok {
		return nil, unfitError("it is not this task's, or would write outside its `outputs`")
	}
	if err := t.fitForTeam(m); err != nil {
		return nil, err
	}
	if err := m.suits(present); err != nil {
		return nil, err
	}
	blobs := m.stored()
	meter := t.newMeter("downloading %s of %s from the team cache", blobs)
	err = t.Store.Write(ctx, key, entry, append(blobs, entry.Manifest), func(blob Digest) (io.ReadCloser, error) {
		if blob == entry.Manifest {
			return io.NopCloser(bytes.NewReader(data)), nil
		}
		content, err := t.Team.server.blob(ctx, blob)
		if err != nil {
			return nil, err
		}
		return readCloser{io.TeeReader(content, meter), content}, nil
	})
	if err != nil {
		return nil, err
	}
	return &Hit{t, entry, m, present}, nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

// newMeter returns what reports on the transfer of some blobs, if that takes a while.
// format has a place for how much has moved, and one for the whole.
func (t Task) newMeter(format string, blobs []Digest) counter {
	var mu sync.Mutex
	var moved, whole int64
	for _, blob := range blobs {
		whole += blob.Size
	}
	due := time.Now().Add(300 * time.Millisecond)
	return func(bytes int) {
		mu.Lock()
		defer mu.Unlock()
		moved += int64(bytes)
		if t.Progress != nil && time.Now().After(due) {
			t.Progress(fmt.Sprintf(format, prose.Size(min(moved, whole)), prose.Size(whole)))
			due = time.Now().Add(time.Second)
		}
	}
}
