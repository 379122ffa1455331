package cache

import (
	"context"
	"io"
)

// A pack is a blob that holds the contents of several files, end to end. A request for
// each small file would cost many times more than its bytes.
type pack struct {
	Blob  Digest `json:"blob"`
	Count int    `json:"count"` // of the manifest's contents, in their order

	contents []Digest
}

const (
	// largeFile is the size from which a content is a blob of its own.
	largeFile = 1 << 20
	fullPack  = 16 << 20
)

// divide groups contents for packs. Where a pack ends depends on the contents
// themselves, so a file that comes, goes or changes leaves the other packs as they were.
func divide(contents []Digest) (groups [][]Digest) {
	start, size := 0, int64(0)
	for i, content := range contents {
		size += content.Size
		last := i+1 == len(contents) || contents[i+1].Size >= largeFile
		if last || content.Size >= largeFile || content.Hash[0] == 0 || size >= fullPack {
			groups, start, size = append(groups, contents[start:i+1]), i+1, 0
		}
	}
	return groups
}

// fillPacks gives each pack its contents, and reports whether they add up.
func (m manifest) fillPacks() bool {
	if m.Packs == nil {
		return true
	}
	contents := m.contents()
	for i := range m.Packs {
		p := &m.Packs[i]
		if p.Count < 1 || p.Count > len(contents) {
			return false
		}
		p.contents, contents = contents[:p.Count], contents[p.Count:]
		left := p.Blob.Size
		for _, content := range p.contents {
			if content.Size > left {
				return false
			}
			left -= content.Size
		}
		if left != 0 {
			return false
		}
	}
	return len(contents) == 0
}

// packs lists the blobs that hold the files. Unless they are packed, each has one.
func (m manifest) packs() []pack {
	if m.Packs != nil {
		return m.Packs
	}
	contents := m.contents()
	packs := make([]pack, len(contents))
	for i, content := range contents {
		packs[i] = pack{Blob: content, Count: 1, contents: contents[i : i+1]}
	}
	return packs
}

// stored lists the blobs that the manifest needs.
func (m manifest) stored() (blobs []Digest) {
	for _, p := range m.packs() {
		blobs = append(blobs, p.Blob)
	}
	if m.Log != nil && m.Log.Size > 0 {
		blobs = append(blobs, *m.Log)
	}
	return blobs
}

// unpack passes each content of a pack to take, which needn't read it. The reader
// fails at its end unless the content was the digest's.
func (p pack) unpack(ctx context.Context, store Store, take func(Digest, io.Reader) error) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	blob, err := store.Blob(ctx, p.Blob)
	if err != nil {
		return err
	}
	defer blob.Close()
	for _, content := range p.contents {
		rest := &io.LimitedReader{R: blob, N: content.Size}
		if err := take(content, check(io.NopCloser(rest), content, damageError{p.Blob})); err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, rest); err != nil {
			return err
		}
	}
	if extra, _ := blob.Read(make([]byte, 1)); extra > 0 {
		return damageError{p.Blob}
	}
	return nil
}
