package watch

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/windows"

	"devctl/sys/glob"
)

// recursive holds one handle on each outermost folder, which tells of all that
// is under it. Windows refuses to rename a folder while anything inside is open,
// so a handle on every folder would freeze the project's layout.
type recursive struct {
	report func(batch)
	roots  map[string]*root  // by key
	owners map[string]member // by the path that was added
}

// A member is an added folder's place under a root.
type member struct {
	root *root
	key  string
}

type root struct {
	key    string
	path   string
	reader *changeReader

	mu      sync.Mutex
	members map[string][]string // the added paths that have each key
}

func openBackend(report func(batch)) (backend, error) {
	return &recursive{report: report, roots: map[string]*root{}, owners: map[string]member{}}, nil
}

func (r *recursive) add(folder string) error {
	key, err := keyOf(folder)
	if err != nil {
		return err
	}
	if r.owners[folder].key == key {
		return nil
	}
	r.remove(folder)
	owner := r.rootOf(key)
	if owner == nil {
		owner = &root{key: key, path: folder, members: map[string][]string{}}
		owner.reader, err = readChanges(folder, func(b batch) { r.report(owner.translate(b)) })
		if err != nil {
			return err
		}
		r.roots[key] = owner
	}
	r.owners[folder] = member{owner, key}
	owner.mu.Lock()
	defer owner.mu.Unlock()
	owner.members[key] = append(owner.members[key], folder)
	return nil
}

func (r *recursive) rootOf(key string) *root {
	for r.roots[key] == nil && strings.Contains(key, `\`) {
		key = key[:strings.LastIndex(key, `\`)]
	}
	return r.roots[key]
}

func (*recursive) addFile(string, glob.Stat) error { return nil }

func (r *recursive) remove(folder string) {
	m, added := r.owners[folder]
	if !added {
		return
	}
	delete(r.owners, folder)
	if m.root.leave(m.key, folder) == 0 {
		m.root.reader.close()
		delete(r.roots, m.root.key)
	}
}

func (r *recursive) close() {
	for _, owner := range r.roots {
		owner.reader.close()
	}
}

// leave drops a member, and returns how many are left.
func (r *root) leave(key, folder string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.members[key] = slices.DeleteFunc(r.members[key], func(other string) bool { return other == folder })
	if len(r.members[key]) == 0 {
		delete(r.members, key)
	}
	return len(r.members)
}

// translate keeps the events in added folders, and gives them the paths that
// those were added by. It takes names that are relative to the root.
func (r *root) translate(raw batch) batch {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := batch{lost: raw.lost}
	for _, event := range raw.events {
		dir, name := filepath.Split(event.Name)
		key := strings.TrimSuffix(r.key+`\`+strings.ToLower(dir), `\`)
		if mayBeShort(dir) {
			key, _ = keyOf(filepath.Join(r.path, dir))
		}
		for _, folder := range r.members[key] {
			if mayBeShort(name) {
				b.folders = append(b.folders, folder)
				name = longName(folder, name)
			}
			b.events = append(b.events, fsnotify.Event{Name: filepath.Join(folder, name), Op: event.Op})
		}
	}
	return b
}

// mayBeShort spots an 8.3 name, which an event carries if the program used it.
func mayBeShort(path string) bool { return strings.Contains(path, "~") }

// longName returns an entry's full name, or name if it is gone.
func longName(folder, name string) string {
	path, err := filepath.EvalSymlinks(filepath.Join(folder, name))
	if err != nil || !strings.EqualFold(filepath.Dir(path), folder) {
		return name
	}
	return filepath.Base(path)
}

// keyOf returns the one name that a folder has, whatever the case, short names,
// junctions and drive letter that lead to it.
func keyOf(folder string) (string, error) {
	handle, err := openFolder(folder, 0)
	if err != nil {
		return "", err
	}
	defer windows.Close(handle)
	const volumeNameNT = 2
	name := make([]uint16, windows.MAX_PATH)
	for {
		n, err := windows.GetFinalPathNameByHandle(handle, &name[0], uint32(len(name)), volumeNameNT)
		if err != nil {
			return "", err
		}
		if int(n) < len(name) {
			return strings.ToLower(strings.TrimSuffix(windows.UTF16ToString(name), `\`)), nil
		}
		name = make([]uint16, n+1)
	}
}
