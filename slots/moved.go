package slots

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"devctl/sys/statefile"
)

// A stack's id is made from its checkout's key, which is the checkout's path unless
// a move has swapped it for another. So a checkout that is renamed keeps its stacks,
// with their data and volumes, and a new one at the old path gets stacks of its own.

const movesVersion = 1

// moves is moves.json: the keys that are not their checkout's path, by CheckoutID.
type moves struct {
	Keys map[string][]byte `json:"keys"`
}

func movesPath(home string) string { return filepath.Join(home, "moves.json") }

// loadMoves takes a file that can't be read for an empty one.
func loadMoves(home string) moves {
	m, _ := statefile.Load[moves](movesPath(home), movesVersion)
	return m
}

func (m moves) key(root string) string {
	if key, moved := m.Keys[idOf(root, defaultInstance)]; moved {
		return string(key)
	}
	return root
}

func (m *moves) setKey(root, key string) {
	if m.Keys == nil {
		m.Keys = map[string][]byte{}
	}
	m.Keys[idOf(root, defaultInstance)] = []byte(key)
	if key == root {
		delete(m.Keys, idOf(root, defaultInstance))
	}
}

// A sighting says where a checkout's folder was last seen. It is stored under a
// name that stays with the folder when it is renamed, and that no other ever has.
type sighting struct {
	Root []byte `json:"root"`
	Key  []byte `json:"key"`
}

func sightingsDir(home string) string { return filepath.Join(home, "folders") }

// sightingPath is "" where the file system can't tell one folder from another.
func sightingPath(home, root string) string {
	name, ok := folderID(root)
	if !ok {
		return ""
	}
	return filepath.Join(sightingsDir(home), name)
}

// noteFolder records where the checkout is. Failing that, only a later move goes unnoticed.
func (s Stack) noteFolder() {
	path := sightingPath(s.Home, s.Root)
	if path == "" {
		return
	}
	if last, _ := statefile.Load[sighting](path, movesVersion); string(last.Root) != s.Root {
		_ = statefile.Save(path, movesVersion, sighting{[]byte(s.Root), []byte(loadMoves(s.Home).key(s.Root))})
	}
}

// forgetFolder drops the sightings of a checkout that is gone, once it has no stack.
func (s Stack) forgetFolder() {
	stacks, err := List(s.Home)
	if err != nil || slices.ContainsFunc(stacks, func(e Entry) bool { return e.Stack.Root == s.Root }) {
		return
	}
	files, _ := os.ReadDir(sightingsDir(s.Home))
	for _, file := range files {
		path := filepath.Join(sightingsDir(s.Home), file.Name())
		if last, _ := statefile.Load[sighting](path, movesVersion); string(last.Root) == s.Root {
			os.Remove(path)
		}
	}
}

// LeftBehind reports whether the stack has gone to another path since it was identified.
func (s Stack) LeftBehind() bool { return idOf(loadMoves(s.Home).key(s.Root), s.Instance) != s.ID }

// FollowMove gives a checkout the stacks that it had at another path, if it has been
// renamed since it was last used. It returns those. Nothing moves
// while the old path still holds a checkout, as isCheckout says, or if the new one
// has stacks with something in them. root must be canonical.
func FollowMove(home, root string, isCheckout func(dir string) bool) (moved []Stack, err error) {
	path := sightingPath(home, root)
	lastSeen := func() (last sighting, elsewhere bool) {
		last, err := statefile.Load[sighting](path, movesVersion)
		if err != nil || string(last.Root) == root {
			return last, false
		}
		leadsTo, _ := canonical(string(last.Root)) // it may be a link to the new path
		return last, leadsTo == root || !isCheckout(string(last.Root))
	}
	if _, elsewhere := lastSeen(); path == "" || !elsewhere {
		return nil, nil
	}
	unlock, err := lockRegistry(home)
	if err != nil {
		return nil, err
	}
	defer unlock()
	last, elsewhere := lastSeen()
	if !elsewhere {
		return nil, nil
	}
	moved, err = move(home, root, last)
	if err == nil && len(moved) > 0 {
		err = statefile.Save(path, movesVersion, sighting{[]byte(root), last.Key})
	}
	if err != nil {
		return nil, fmt.Errorf("cannot move the stacks of %s here: %w", last.Root, err)
	}
	return moved, nil
}

// move swaps the keys of two paths, and then the paths in their stacks' records. It
// needs the registry's lock, and may be repeated if it is cut short.
func move(home, root string, last sighting) (moved []Stack, err error) {
	entries, err := List(home)
	if err != nil {
		return nil, err
	}
	keys, from, key := loadMoves(home), string(last.Root), string(last.Key)
	if keys.key(root) != key {
		inTheWay := func(e Entry) bool { return e.Stack.Root == root && (e.Project != "" || hasFiles(e.Stack.DataDir())) }
		if keys.key(from) != key || slices.ContainsFunc(entries, inTheWay) {
			return nil, nil
		}
		keys.setKey(from, keys.key(root))
		keys.setKey(root, key)
		if err := statefile.Save(movesPath(home), movesVersion, keys); err != nil {
			return nil, err
		}
	}
	for _, entry := range entries {
		switch stack := entry.Stack; stack.ID {
		case idOf(key, stack.Instance):
			stack.Root = root
			moved, err = append(moved, stack), errors.Join(err, stack.saveIdentity())
		case idOf(keys.key(from), stack.Instance):
			stack.Root = from
			err = errors.Join(err, stack.saveIdentity())
		}
	}
	return moved, err
}

// saveIdentity needs the registry's lock.
func (s Stack) saveIdentity() error {
	reg, rec, err := s.load()
	if err != nil {
		return err
	}
	if held, ok := reg.Stacks[s.ID]; ok {
		held.identity = s.identity()
		reg.Stacks[s.ID] = held
		if err := reg.save(s.Home); err != nil {
			return err
		}
	}
	return s.saveRecord(rec)
}

func hasFiles(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return len(entries) > 0
}
