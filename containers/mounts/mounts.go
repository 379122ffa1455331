// Package mounts reads the volumes and host paths that a container mounts.
package mounts

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Kind says what a mount's Source is.
type Kind string

const (
	Volume Kind = "volume" // the name of a volume of the stack's own
	Shared Kind = "shared" // the engine's name for a volume, which no stack owns
	Bind   Kind = "bind"   // an absolute path on the host
)

// The options of a bind mount that are devctl's own.
const (
	CreateOption      = "create"       // a missing source is made, as a folder
	DefaultOnlyOption = "default-only" // every stack but the main checkout's default has a volume in its place
)

// Mount puts a volume or a host path at Target in the container.
type Mount struct {
	Kind        Kind     `json:"kind"`
	Source      string   `json:"source"`
	Target      string   `json:"target"`
	ReadOnly    bool     `json:"read_only,omitempty"`
	Create      bool     `json:"create,omitempty"`
	DefaultOnly bool     `json:"-"`
	Options     []string `json:"options,omitempty"` // for the engine, such as "z"

	// At most one seed fills a volume that doesn't exist yet. Whichever service
	// comes first creates it, so every mount of a volume must carry its seed.
	SeedVolume string `json:"seed_volume,omitempty"` // the stack's volume of this name, else the engine's
	SeedFolder string `json:"seed_folder,omitempty"`
}

// Parse reads "SOURCE:TARGET[:OPTION,...]". A source that is written as a
// path is bound, relative to baseDir. Any other names a volume, Shared if shared.
func Parse(text, baseDir string, shared bool) (Mount, error) {
	fields := strings.Split(text, ":")
	if HasDrive(text) && len(fields) > 2 && (text[2] == '\\' || strings.HasPrefix(fields[2], "/")) {
		fields = slices.Replace(fields, 0, 2, fields[0]+":"+fields[1])
	}
	if len(fields) < 2 || len(fields) > 3 || fields[0] == "" {
		return Mount{}, fmt.Errorf(`%q is not a mount; write "name:/path/inside" or "./folder:/path/inside", with ":ro" to make it read-only`, text)
	}
	m := Mount{Kind: Bind, Source: fields[0], Target: path.Clean(fields[1])}
	if !path.IsAbs(m.Target) || m.Target == "/" {
		return Mount{}, fmt.Errorf("%q must be mounted at an absolute path other than /, not at %q", m.Source, fields[1])
	}

	switch source := m.Source; {
	case IsPath(source):
		var err error
		if m.Source, err = hostPath(source, baseDir); err != nil {
			return Mount{}, err
		}
	case strings.ContainsFunc(source, func(r rune) bool { return !IsNameRune(r) }) || source[0] == '-' || source[0] == '_':
		return Mount{}, fmt.Errorf(`%q is not a volume's name (a letter or digit, then also "_", "." and "-"); for a folder, write %q`, source, "./"+source)
	case shared:
		m.Kind = Shared
	default:
		m.Kind = Volume
	}

	if len(fields) == 3 {
		for option := range strings.SplitSeq(fields[2], ",") {
			switch option {
			case "ro", "rw":
				m.ReadOnly = option == "ro"
			case "z", "Z", "U", "nocopy":
				m.Options = append(m.Options, option)
			case CreateOption:
				m.Create = m.Kind == Bind
			case DefaultOnlyOption:
				m.DefaultOnly = m.Kind == Bind
			case "cached", "delegated", "consistent": // Compose files have them, and engines ignore them
			default:
				return Mount{}, fmt.Errorf("%q has the unknown option %q; use ro, rw, z, Z, U, nocopy, create or default-only", text, option)
			}
		}
	}
	return m, nil
}

// SetSeed reads a seed as Parse reads a source: a host folder, or a volume's name.
func (m *Mount) SetSeed(text, baseDir string) (err error) {
	if IsPath(text) {
		m.SeedFolder, err = hostPath(text, baseDir)
	} else {
		m.SeedVolume = text
	}
	return err
}

// IsPath tells a path on the host from a volume's name.
func IsPath(text string) bool {
	return text == "~" || strings.HasPrefix(text, ".") || strings.ContainsAny(text, `/\`)
}

// hostPath resolves a path that may begin with ~, or be relative to baseDir.
func hostPath(text, baseDir string) (string, error) {
	switch {
	case HasDrive(text) || text[0] == '/' || text[0] == '\\':
		return text, nil
	case text == "~" || strings.HasPrefix(text, "~/") || strings.HasPrefix(text, `~\`):
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot tell where %q is: %w", text, err)
		}
		return filepath.Join(home, text[1:]), nil
	}
	return filepath.Join(baseDir, text), nil
}

// HasDrive reports whether text begins as an absolute Windows path does.
func HasDrive(text string) bool {
	return len(text) > 2 && 'a' <= text[0]|0x20 && text[0]|0x20 <= 'z' && text[1] == ':' && (text[2] == '\\' || text[2] == '/')
}

// Chowns reports whether what is mounted is to belong to the container's user.
func (m Mount) Chowns() bool { return slices.Contains(m.Options, "U") }

// CheckSource finds a missing bind source, where an engine would make a folder owned by
// root. If the mount says so, it makes the user one.
func (m Mount) CheckSource() error {
	if m.Kind != Bind {
		return nil
	}
	if _, err := os.Stat(m.Source); errors.Is(err, os.ErrNotExist) && m.Create {
		return os.MkdirAll(m.Source, 0o777)
	} else if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("cannot mount %s at %s: it does not exist; create it, or depend on a task that does", m.Source, m.Target)
	}
	return nil
}

// NameFor names a volume that is known only by where a container mounts it.
func NameFor(container, target string) string {
	return strings.TrimLeft(strings.Map(func(r rune) rune {
		if IsNameRune(r) {
			return r
		}
		return '-'
	}, container+path.Clean("/"+target)), "-_.")
}

// IsNameRune reports whether the engines take r in a name.
func IsNameRune(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '-' || r == '.'
}
