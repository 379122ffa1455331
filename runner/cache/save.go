package cache

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"devctl/runner/fresh"
	"devctl/runner/outputs"
	"devctl/sys/glob"
)

// Save stores what the task wrote, and its log, which may be nil. An error leaves
// the store sound, and the caller has lost only a later hit.
func (t Task) Save(ctx context.Context, tree outputs.Tree, log []byte) (*Saved, error) {
	if len(tree.Beyond) > 0 {
		return nil, fmt.Errorf("it wrote %s through a symlink; name the link's target in `outputs` too", strings.TrimSuffix(tree.Beyond[0].Path, "/"))
	}
	members, err := t.members(tree.Own)
	if err != nil {
		return nil, err
	}
	bound, err := t.bindingOf(members)
	if err != nil {
		return nil, err
	}
	m := manifest{Version: manifestVersion, Key: t.key(bound), Members: members}
	for _, file := range tree.Foreign {
		m.Beside = append(m.Beside, markOf(m.Key, file))
	}
	inMemory := map[Digest][]byte{}
	if log != nil {
		m.Log = new(digestOf(log))
		inMemory[*m.Log] = log
	}
	data, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	entry := Entry{Manifest: digestOf(data)}
	inMemory[entry.Manifest] = data
	paths := make(map[Digest]string, len(members))
	for _, member := range members {
		paths[member.Content] = string(member.Path)
	}
	return &Saved{t, m, bound}, t.Store.Write(ctx, m.Key, entry, append(m.stored(), entry.Manifest), func(blob Digest) (io.ReadCloser, error) {
		if data, ok := inMemory[blob]; ok {
			return io.NopCloser(bytes.NewReader(data)), nil
		}
		return t.open(paths[blob], blob)
	})
}

func (t Task) open(path string, content Digest) (io.ReadCloser, error) {
	file, err := os.Open(glob.Join(t.Dir, path))
	if err != nil {
		return nil, err
	}
	return check(file, content, changedError(path)), nil
}

func changedError(path string) error {
	return fmt.Errorf("output %s changed after the task ended", path)
}

// members describes the task's own files, and the output folders.
func (t Task) members(own []fresh.File) ([]member, error) {
	var members []member
	links, shared := map[string]bool{}, map[glob.Stat]exact{}
	for _, file := range own {
		m := member{Path: exact(file.Path), Kind: regular, Mode: file.Mode.Perm(), Content: Digest{file.Hash, file.Size}}
		if file.Mode&fs.ModeSymlink != 0 {
			target, err := os.Readlink(glob.Join(t.Dir, file.Path))
			m, links[file.Path] = member{Path: m.Path, Kind: symlink, Target: exact(target)}, true
			if err != nil || m.file().Hash != file.Hash {
				return nil, cmp.Or(err, changedError(file.Path))
			}
		} else if first, seen := shared[file.Stat]; seen && file.Inode != 0 {
			m.Kind, m.Target = hardLink, first
		} else {
			shared[file.Stat] = m.Path
		}
		members = append(members, m)
	}
	others, err := t.others(links)
	if err != nil {
		return nil, err
	}
	for _, other := range others {
		if !other.Mode.IsDir() {
			return nil, fmt.Errorf("output %s is a git checkout's, a socket, a pipe or a device; exclude it with a ! pattern", other.Path)
		}
		members = append(members, member{Path: exact(other.Path), Kind: folder, Mode: other.Mode.Perm()})
	}
	slices.SortFunc(members, func(a, b member) int { return cmp.Compare(a.Path, b.Path) })
	return members, nil
}

// others lists the outputs that are neither files nor symlinks, sorted by path. It
// leaves out tools' scratch, and what lies behind the given links.
func (t Task) others(links map[string]bool) ([]glob.Entry, error) {
	entries, _, err := t.Outputs.Scan(glob.Options{Outputs: true, Others: true})
	return slices.DeleteFunc(entries, func(e glob.Entry) bool {
		return e.Mode.IsRegular() || e.Mode&fs.ModeSymlink != 0 || outputs.Under(links, e.Path) || fresh.ScratchFolder(t.Outputs, e.Path+"/any") != ""
	}), err
}
