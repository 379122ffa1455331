package cache

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devctl/runner/fresh"
	"devctl/runner/outputs"
	"devctl/sys/glob"
)

// Save stores what the task wrote, and its log, which may be nil. An error leaves
// the store sound, and the caller has lost only a later hit.
func (t Task) Save(ctx context.Context, tree outputs.Tree, log []byte) error {
	if len(tree.Beyond) > 0 {
		return fmt.Errorf("it wrote %s through a symlink; name the link's target in `outputs` too", strings.TrimSuffix(tree.Beyond[0].Path, "/"))
	}
	members, err := t.members(tree.Own)
	if err != nil {
		return err
	}
	bound, err := t.placesIn(members)
	if err != nil {
		return err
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
		return err
	}
	entry := Entry{Manifest: digestOf(data)}
	inMemory[entry.Manifest] = data
	paths := make(map[Digest]string, len(members))
	for _, member := range members {
		paths[member.Content] = string(member.Path)
	}
	return t.Store.Write(ctx, m.Key, entry, append(m.blobs(), entry.Manifest), func(blob Digest) (io.ReadCloser, error) {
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

// placesIn returns how many of the Places an entry must be bound to.
func (t Task) placesIn(members []member) (bound int, err error) {
	finder := newFinder(t.Places)
	for _, m := range members {
		finder.begin()
		_, _ = finder.Write([]byte(m.Path + "\x00" + m.Target))
		if m.Kind != regular {
			continue
		}
		content, err := t.open(string(m.Path), m.Content)
		if err != nil {
			return 0, err
		}
		finder.begin()
		err = pour(finder, content, m.Content.Size)
		if content.Close(); err != nil {
			return 0, err
		}
	}
	return finder.bound, nil
}

// A finder looks for places in what is written to it.
type finder struct {
	spellings [][][]byte // by place
	longest   int
	window    []byte
	bound     int // one more than the index of the last place found
}

func newFinder(places []string) *finder {
	f := &finder{}
	for _, place := range places {
		slashed := filepath.ToSlash(place)
		quoted, _ := json.Marshal(place) // it is a string
		var spellings [][]byte
		texts := []string{place, slashed, string(quoted[1 : len(quoted)-1]), strings.ReplaceAll(slashed, "/", `\/`), (&url.URL{Path: slashed}).EscapedPath()}
		for _, text := range slices.Compact(slices.Sorted(slices.Values(texts))) {
			spellings, f.longest = append(spellings, []byte(text)), max(f.longest, len(text))
		}
		f.spellings = append(f.spellings, spellings)
	}
	return f
}

// begin starts on another text.
func (f *finder) begin() { f.window = f.window[:0] }

func (f *finder) Write(p []byte) (int, error) {
	f.window = append(f.window, p...)
	for i := f.bound; i < len(f.spellings); i++ {
		if slices.ContainsFunc(f.spellings[i], func(text []byte) bool { return bytes.Contains(f.window, text) }) {
			f.bound = i + 1
		}
	}
	f.window = append(f.window[:0], f.window[max(0, len(f.window)-f.longest):]...)
	return len(p), nil
}
