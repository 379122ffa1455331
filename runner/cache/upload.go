package cache

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"devctl/sys/redact"
)

// Secrets are values that must not leave the machine, each with the name to call it by.
type Secrets map[string]string

// A Saved is an entry that has just been stored.
type Saved struct {
	task     Task
	manifest manifest
	bound    binding
}

// Upload gives the entry to the team, with a log that the caller has masked. An error says
// why this entry stays on the machine; what the server does wrong is the Team's to tell.
func (s *Saved) Upload(ctx context.Context, log []byte, secrets Secrets) error {
	t, m := s.task, s.manifest
	if !s.bound.shareable() {
		return nil
	}
	if err := t.Team.SigningFault(); err != nil {
		t.Team.uploadFailed(err)
		return nil
	}
	err := t.fitForTeam(m)
	if err != nil {
		return err
	}
	if m.Packs, err = t.pack(ctx, m, secrets); err != nil {
		return err
	}
	inMemory := map[Digest][]byte{}
	if m.Log != nil {
		m.Log = new(digestOf(log))
		inMemory[*m.Log] = log
	}
	data, err := json.Marshal(m)
	if err != nil {
		return err
	} else if len(data) > maxTeamManifest {
		return errTooLarge
	}
	entry := Entry{Manifest: digestOf(data)}
	inMemory[entry.Manifest] = data
	if t.Team.signingKey != nil {
		entry.Signature = ed25519.Sign(t.Team.signingKey, signed(m.Key, entry.Manifest))
	}
	if err := t.send(ctx, m, entry, inMemory); err != nil && ctx.Err() == nil {
		t.Team.uploadFailed(err)
	}
	return nil
}

// pack works out the packs of an entry, and fails if any file or name holds a secret.
func (t Task) pack(ctx context.Context, m manifest, secrets Secrets) ([]pack, error) {
	values := slices.Sorted(maps.Keys(secrets))
	spellings := make([][]string, len(values))
	for i, value := range values {
		quoted, _ := json.Marshal(value) // it is a string
		spellings[i] = redact.NewRedactor(value).Spellings()
		if spellings[i] != nil {
			spellings[i] = append(spellings[i], string(quoted[1:len(quoted)-1]))
		}
	}
	leak := func(f *finder, path exact) error {
		if i := slices.Index(f.found, true); i >= 0 {
			return fmt.Errorf("its output %s holds the value of %s", path, secrets[values[i]])
		}
		return nil
	}
	names, paths := newFinder(spellings), map[Digest]exact{}
	for _, member := range m.Members {
		names.begin()
		_, _ = names.Write([]byte(member.Path + "\x00" + member.Target))
		if err := leak(names, member.Path); err != nil {
			return nil, err
		}
		paths[member.Content] = member.Path
	}
	groups := divide(m.contents())
	packs := make([]pack, len(groups))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, contents := range groups {
		group.Go(func() error {
			sum, finder, size := sha256.New(), newFinder(spellings), int64(0)
			for _, content := range contents {
				finder.begin()
				if err := fetch(ctx, t.Store, content, io.MultiWriter(sum, finder)); err != nil {
					return err
				}
				if err := leak(finder, paths[content]); err != nil {
					return err
				}
				size += content.Size
			}
			packs[i] = pack{Blob: Digest{Hash(sum.Sum(nil)), size}, Count: len(contents), contents: contents}
			return nil
		})
	}
	return packs, group.Wait()
}

// send uploads the blobs that the server lacks, and then the entry.
func (t Task) send(ctx context.Context, m manifest, entry Entry, inMemory map[Digest][]byte) error {
	server, blobs := t.Team.server, m.stored()
	meter := t.newMeter("uploading %s of %s to the team cache", blobs)
	packed := make(map[Digest][]Digest, len(m.Packs))
	for _, p := range m.Packs {
		packed[p.Blob] = p.contents
	}
	group, sending := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	for _, blob := range append(slices.Clip(blobs), entry.Manifest) {
		group.Go(func() error {
			there, err := server.has(sending, blob)
			if _, broken := t.Team.broken.Load(blob); err != nil || there && !broken {
				meter(int(blob.Size))
				return err
			}
			if data, ok := inMemory[blob]; ok {
				return server.put(sending, blobsFolder, blob.Hash, bytes.NewReader(data), blob.Size)
			}
			// The files are read from the store, where they can't change as outputs can.
			reader, writer := io.Pipe()
			defer reader.Close()
			go func() { writer.CloseWithError(t.copyPack(sending, io.MultiWriter(writer, meter), packed[blob])) }()
			return server.put(sending, blobsFolder, blob.Hash, reader, blob.Size)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return server.putEntry(ctx, m.Key, entry, blobs)
}

func (t Task) copyPack(ctx context.Context, to io.Writer, contents []Digest) error {
	for _, content := range contents {
		if err := fetch(ctx, t.Store, content, to); err != nil {
			return err
		}
	}
	return nil
}
