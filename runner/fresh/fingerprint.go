// Package fresh answers "is this current?" for every kind of node.
//
// A Fingerprint is a node's named parts, each with a digest. A task's stamp and
// a service's launch keep the one that held when the work began, and Compare
// says how today's differs. Files count by content; their times only save
// reading them again.
package fresh

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"devctl/sys/glob"
)

// A Fingerprint is all that decides a node's result. Each list is sorted by
// name, and is never changed once it is shared.
type Fingerprint struct {
	Settings []Part // from the config, the environment and dependencies
	Sources  []Part // what it reads
	Outputs  []Part // what it wrote
}

// A Part is a name that is fit to show, with a digest. For a file the name is
// its path, and the part remembers the file's times too.
type Part struct {
	glob.Entry
	hash [sha256.Size]byte
	// trusted says that any later write must show in the file's Stat.
	trusted bool
}

// NewPart digests a value. The value itself is not kept.
func NewPart(name, value string) Part {
	return Part{Entry: glob.Entry{Path: name}, hash: sha256.Sum256([]byte(value))}
}

// unknown is a digest that no value has.
var unknown = [sha256.Size]byte{0: 0xff, sha256.Size - 1: 0xff}

// Unknown returns a part that Compare finds no change in, be it there or not.
// It is for what has yet to be looked at, and will be before it is used.
func Unknown(name string) Part { return Part{Entry: glob.Entry{Path: name}, hash: unknown} }

// Parts digests named values.
func Parts(values map[string]string) []Part {
	parts := make([]Part, 0, len(values))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		parts = append(parts, NewPart(name, values[name]))
	}
	return parts
}

// Find returns the part of a sorted list that has a name.
func Find(parts []Part, name string) (Part, bool) {
	i, found := search(parts, name)
	if !found {
		return Part{}, false
	}
	return parts[i], true
}

// With returns a sorted list with part added, or in place of its namesake.
func With(parts []Part, part Part) []Part {
	rest := Without(parts, part.Path)
	i, _ := search(rest, part.Path)
	return slices.Insert(rest, i, part)
}

// Without returns a list less the part that has a name.
func Without(parts []Part, name string) []Part {
	return slices.DeleteFunc(slices.Clone(parts), func(part Part) bool { return part.Path == name })
}

func search(parts []Part, name string) (int, bool) {
	return slices.BinarySearchFunc(parts, name, func(part Part, name string) int { return strings.Compare(part.Path, name) })
}

// IsZero reports whether the fingerprint has no parts.
func (f Fingerprint) IsZero() bool { return len(f.Settings)+len(f.Sources)+len(f.Outputs) == 0 }

// Digest sums up the settings and sources.
func (f Fingerprint) Digest() string { return digest(f.Settings, f.Sources) }

// Fold makes one part that stands for many.
func Fold(name string, parts []Part) Part { return NewPart(name, digest(parts)) }

// kind is the part of a file's mode that matters. The rest follows the umask.
func (p *Part) kind() fs.FileMode { return p.Mode & (fs.ModeSymlink | 0o100) }

func digest(lists ...[]Part) string {
	sum := sha256.New()
	var buffer []byte
	for _, list := range lists {
		buffer = binary.AppendUvarint(buffer, uint64(len(list)))
		for i := range list {
			buffer = appendText(buffer, list[i].Path)
			buffer = binary.AppendUvarint(buffer, uint64(list[i].kind()))
			buffer = append(buffer, list[i].hash[:]...)
			if len(buffer) > 4096 {
				sum.Write(buffer)
				buffer = buffer[:0]
			}
		}
	}
	sum.Write(buffer)
	return hex.EncodeToString(sum.Sum(nil))
}

// storedFingerprint is a launch's fingerprint as JSON: names with their digests.
// A launch folds its files into a few parts first, so that its record stays small.
type storedFingerprint struct {
	Settings map[string][]byte `json:"settings,omitempty"`
	Sources  map[string][]byte `json:"sources,omitempty"`
}

// MarshalJSON implements json.Marshaler. It keeps no file's mode, and no outputs.
func (f Fingerprint) MarshalJSON() ([]byte, error) {
	digests := func(parts []Part) map[string][]byte {
		byName := make(map[string][]byte, len(parts))
		for i := range parts {
			byName[parts[i].Path] = parts[i].hash[:]
		}
		return byName
	}
	return json.Marshal(storedFingerprint{digests(f.Settings), digests(f.Sources)})
}

// UnmarshalJSON implements json.Unmarshaler.
func (f *Fingerprint) UnmarshalJSON(data []byte) error {
	parts := func(byName map[string][]byte) (list []Part) {
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			part := Part{Entry: glob.Entry{Path: name}}
			copy(part.hash[:], byName[name])
			list = append(list, part)
		}
		return list
	}
	var stored storedFingerprint
	err := json.Unmarshal(data, &stored)
	*f = Fingerprint{Settings: parts(stored.Settings), Sources: parts(stored.Sources)}
	return err
}
