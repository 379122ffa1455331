package fresh

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"devctl/sys/glob"
	"devctl/sys/statefile"
	"devctl/sys/watch"
)

// A Selection says which files a service runs. It is plain data, since each
// spawn looks at those files anew.
type Selection struct {
	Root string // files are named relative to it
	watch.Spec
	// Inferred is set if the config doesn't list them.
	Inferred bool `json:",omitempty"`
}

// Key is the same for selections that select the same files in the same way.
func (s Selection) Key() string {
	text, _ := json.Marshal(s) // it is only strings
	return fmt.Sprintf("%.16x", sha256.Sum256(text))
}

// Survey gives the selected files as they are now. The store remembers their
// digests, so that the next survey reads only those that have been touched.
func (s Store) Survey(selection Selection) ([]Part, error) {
	path := filepath.Join(s.Dir, selection.Key()+".files")
	began := time.Now()
	known := make(chan []Part, 1)
	go func() { known <- LoadFiles(path) }() // while git lists the files
	entries, err := selection.Scan(selection.Root)
	if err != nil {
		return nil, err
	}
	files, hashed, err := digestFiles(selection.Root, entries, <-known, began)
	if hashed && err == nil {
		_ = SaveFiles(path, files) // without it, the next survey is only slower
	}
	return files, err
}

// Recheck looks again at some of a survey's files, named by absolute paths. It returns
// them as they were and as they are, and passes over paths that the survey lacks.
func Recheck(root string, surveyed []Part, paths []string) (before, now []Part, err error) {
	var names []string
	for _, path := range paths {
		name, _ := filepath.Rel(root, path)
		if part, ok := Find(surveyed, filepath.ToSlash(name)); ok {
			before = With(before, part)
		}
	}
	for _, part := range before {
		names = append(names, part.Path)
	}
	entries, err := glob.StatAll(root, names, nil)
	if err == nil {
		now, _, err = digestFiles(root, entries, before, time.Now())
	}
	return before, now, err
}

// SaveFiles stores the result of a survey.
func SaveFiles(path string, files []Part) error {
	return statefile.Write(path, stamp{Fingerprint: Fingerprint{Sources: files}}.encode())
}

// LoadFiles returns what SaveFiles stored, or nothing if that can't be read.
func LoadFiles(path string) []Part {
	data, _ := statefile.Read(path)
	stored, _ := decode(data)
	return stored.Sources
}

// DigestOf gives the digest of one file's content, as text, and remembers it. For
// a file that can't be read, its size and time stand in.
func (s Store) DigestOf(file string) string {
	began := time.Now()
	stat, _ := glob.StatOf(file, true)
	path := filepath.Join(s.Dir, fmt.Sprintf("%.16x.files", sha256.Sum256([]byte(file))))
	parts, hashed, err := digestFiles("", []glob.Entry{{Path: file, Stat: stat}}, LoadFiles(path), began)
	if err != nil {
		return fmt.Sprint(stat.Size, stat.Modified)
	}
	if hashed {
		_ = SaveFiles(path, parts) // without it, the next look is only slower
	}
	return hex.EncodeToString(parts[0].hash[:])
}
