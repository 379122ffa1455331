package cache

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devctl/runner/fresh"
	"devctl/sys/exactjson"
	"devctl/sys/glob"
)

const (
	manifestVersion = 2
	// maxManifest bounds what is read of one. It leaves room for a million files.
	maxManifest = 256 << 20
)

// A manifest describes what a run left. It may list no file.
type manifest struct {
	Version int      `json:"version"`
	Key     Hash     `json:"key"`
	Members []member `json:"members,omitempty"` // sorted by path
	// Beside has a mark for each file that matched the outputs but that the run did
	// not write. The command may have left such a file alone just because it was
	// there, so the entry serves only where all of them are.
	Beside []Hash `json:"beside,omitempty"`
	// Log is what the command printed, if that was kept.
	Log *Digest `json:"log,omitempty"`
	// Packs hold the files of an entry that was made for a team.
	Packs []pack `json:"packs,omitempty"`
}

type kind string

const (
	regular  kind = "file"
	folder   kind = "folder"
	symlink  kind = "symlink"
	hardLink kind = "hard link"
)

type member struct {
	Path    exact       `json:"path"`
	Kind    kind        `json:"kind"`
	Mode    fs.FileMode `json:"mode,omitempty"`   // permissions
	Content Digest      `json:"content,omitzero"` // of a file or a hard link
	Target  exact       `json:"target,omitempty"` // a symlink's, or the earlier file that a hard link shares
}

// file describes a member as a survey would.
func (m member) file() fresh.File {
	if m.Kind == symlink {
		return fresh.File{Path: string(m.Path), Hash: sha256.Sum256([]byte(m.Target)), Stat: glob.Stat{Mode: fs.ModeSymlink}}
	}
	return fresh.File{Path: string(m.Path), Hash: m.Content.Hash, Stat: glob.Stat{Mode: m.Mode, Size: m.Content.Size}}
}

// markOf stands for a file in an entry that must not give it away.
func markOf(key Hash, file fresh.File) Hash {
	return sha256.Sum256(fmt.Appendf(nil, "%s%q%x", key, file.Path, file.Hash))
}

// contents lists those of the files, once each, but for the empty one.
func (m manifest) contents() (contents []Digest) {
	seen := map[Digest]bool{digestOf(nil): true}
	for _, member := range m.Members {
		if member.Kind == regular && !seen[member.Content] {
			contents, seen[member.Content] = append(contents, member.Content), true
		}
	}
	return contents
}

// decodeManifest accepts only one that can write nowhere but to the outputs.
func decodeManifest(data []byte, key Hash, outputs *glob.Matcher) (m manifest, ok bool) {
	if json.Unmarshal(data, &m) != nil || m.Version != manifestVersion || m.Key != key {
		return m, false
	}
	earlier := make(map[string]member, len(m.Members))
	for i, member := range m.Members {
		name := string(member.Path)
		if i > 0 && member.Path <= m.Members[i-1].Path || !member.sound(outputs, earlier) {
			return m, false
		}
		for at := name; at != path.Dir(at); at = path.Dir(at) {
			if above, listed := earlier[path.Dir(at)]; listed && above.Kind != folder {
				return m, false // a symlink could lead it anywhere
			}
		}
		earlier[name] = member
	}
	return m, m.fillPacks() && (m.Log == nil || m.Log.Size >= 0 && m.Log.Size <= MaxLog)
}

func (m member) sound(outputs *glob.Matcher, earlier map[string]member) bool {
	name := string(m.Path)
	if name != path.Clean(name) || name == "." || m.Mode != m.Mode.Perm() || m.Content.Size < 0 || strings.Contains(name, `\`) && separatesByBackslash {
		return false
	}
	if m.Kind == folder {
		return outputs.Match(name) || outputs.Match(name+"/any")
	}
	if m.Kind == hardLink && (earlier[string(m.Target)].Kind != regular || earlier[string(m.Target)].Content != m.Content) {
		return false
	}
	return slices.Contains([]kind{regular, symlink, hardLink}, m.Kind) && outputs.Match(name)
}

const separatesByBackslash = filepath.Separator == '\\'

// exact is a name that need not be UTF-8.
type exact string

func (e exact) MarshalJSON() ([]byte, error) { return exactjson.Marshal(string(e)) }

func (e *exact) UnmarshalJSON(data []byte) error {
	text, err := exactjson.Unmarshal[string](data)
	*e = exact(text)
	return err
}
