// Package cache keeps tasks' outputs by fingerprint, for all checkouts on a
// machine and for any number of processes at once. A Team fills that from a server.
//
// A Store holds blobs, named by their content, and entries, named by a key. An
// entry points to a manifest, which is a blob that lists the files. Nothing that
// a Store gives is believed before it has been verified.
package cache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"sync"
)

// A Hash is a SHA-256. As text it is in lower-case hexadecimal.
type Hash [sha256.Size]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// MarshalText implements encoding.TextMarshaler.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return errors.New("not a SHA-256")
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// A Digest names a blob.
type Digest struct {
	Hash Hash  `json:"hash"`
	Size int64 `json:"size"`
}

func digestOf(data []byte) Digest { return Digest{sha256.Sum256(data), int64(len(data))} }

// An Entry is what a Store keeps under a key.
type Entry struct {
	Manifest Digest `json:"manifest"`
	// Signature, if any, is of the key and the manifest.
	Signature []byte `json:"signature,omitempty"`
	// Team is set if it was downloaded. Each checkout then judges it as the server's.
	Team bool `json:"team,omitempty"`
}

// ErrMiss says that a Store lacks an entry or a blob, or that it is damaged.
var ErrMiss = errors.New("not in the cache")

// A Store holds entries and blobs, and may lose any of them at any time. It is
// safe for concurrent use. Reading changes nothing.
type Store interface {
	Entry(ctx context.Context, key Hash) (Entry, error)
	Blob(ctx context.Context, blob Digest) (io.ReadCloser, error)
	// Has reports whether a blob is there, without reading it.
	Has(blob Digest) bool
	// Write stores those of the blobs that it lacks, and then the entry. A reader
	// from open fails at its end if the content is not that of the digest.
	Write(ctx context.Context, key Hash, entry Entry, blobs []Digest, open func(Digest) (io.ReadCloser, error)) error
	// Used tells it that an entry and its blobs have served.
	Used(key Hash, blobs []Digest)
	// Damaged tells it that a blob has the wrong content.
	Damaged(blob Digest)
}

// A checked reader gives its content, and then mismatch in place of io.EOF if
// that was not the digest's. It reads at most one byte too many.
type checked struct {
	io.Closer
	content  io.Reader
	sum      hash.Hash
	want     Digest
	read     int64
	mismatch error
}

func check(content io.ReadCloser, want Digest, mismatch error) io.ReadCloser {
	return &checked{Closer: content, content: io.LimitReader(content, want.Size+1), sum: sha256.New(), want: want, mismatch: mismatch}
}

func (c *checked) Read(p []byte) (int, error) {
	n, err := c.content.Read(p)
	c.sum.Write(p[:n])
	c.read += int64(n)
	if errors.Is(err, io.EOF) && (Digest{Hash(c.sum.Sum(nil)), c.read}) != c.want {
		return n, c.mismatch
	}
	return n, err
}

// A damageError is an ErrMiss that a blob's content is to blame for.
type damageError struct{ blob Digest }

func (e damageError) Error() string { return "the blob " + e.blob.Hash.String() + " is damaged" }
func (damageError) Unwrap() error   { return ErrMiss }

// fetch copies a blob to a writer, and verifies it.
func fetch(ctx context.Context, store Store, blob Digest, to io.Writer) error {
	if err := context.Cause(ctx); err != nil || blob == digestOf(nil) {
		return err
	}
	content, err := store.Blob(ctx, blob)
	if err != nil {
		return err
	}
	defer content.Close()
	return pour(to, check(content, blob, damageError{blob}))
}

type copyBuffer [256 << 10]byte

var copyBuffers = sync.Pool{New: func() any { return new(copyBuffer) }}

// pour is io.Copy with a large buffer.
func pour(to io.Writer, from io.Reader) error {
	buffer := copyBuffers.Get().(*copyBuffer)
	defer copyBuffers.Put(buffer)
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, buffer[:])
	return err
}
