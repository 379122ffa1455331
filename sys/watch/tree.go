package watch

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/fsnotify/fsnotify"

	"devctl/sys/glob"
)

// A tree mirrors the selected files, and watches the folders that can hold any.
//
// An event only says where to look. What changed comes from comparing the disk
// with the mirror, so a folder that arrives full, one that leaves, and lost
// events are all handled alike.
type tree struct {
	top     selection
	anchors []string // at and under these, every folder of the mirror is watched
	open    opener
	source  *source
	root    *folder
	// Both are by resolved path, which is the one that events carry.
	watched map[string][]*folder
	links   map[string][]place // where files have a selected symlink to them
	burst   burst
}

type folder struct {
	selection
	path     string // as the patterns reach it
	resolved string // free of symlinks
	inode    uint64
	place    place // in the folder above
	nested   bool  // it is someone else's git checkout
	watched  bool
	files    map[string]glob.Stat
	folders  map[string]*folder
}

// A place is a name in a folder.
type place struct {
	*folder
	name string
}

func (p place) fullPath() string { return filepath.Join(p.path, p.name) }

func newTree(spec Spec, open opener) (*tree, error) {
	top, err := compile(spec)
	if err != nil {
		return nil, err
	}
	t := &tree{top: top, open: open}
	for _, set := range spec.Include {
		dir, err := filepath.Abs(set.Dir)
		if err != nil {
			return nil, err
		}
		if runtime.GOOS == "linux" {
			// While a process works in a folder, only its parent tells of its removal.
			dir = filepath.Dir(dir)
		}
		t.anchors = append(t.anchors, dir)
	}
	if err := t.rebuild(); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *tree) close() {
	if t.source != nil {
		t.source.close()
		t.source = nil
	}
}

// rebuild starts over with new watches, and notes what differs from before.
func (t *tree) rebuild() (err error) {
	t.close()
	if t.source, err = openSource(t.open); err != nil {
		return err
	}
	before := t.root
	t.root = &folder{selection: t.top}
	t.watched, t.links = map[string][]*folder{}, map[string][]place{}
	if err := t.fill(t.root); err != nil {
		return err
	}
	if before != nil {
		t.noteDifferences(before, t.root)
	}
	return nil
}

// fill watches a new folder and then reads it, so that nothing falls between.
//
// One that the patterns only pass through is left to the watches below it. That holds
// only if the folders below were still there once those watches were in place.
func (t *tree) fill(f *folder) error {
	if f == t.root {
		return t.read(f)
	}
	if names, known := f.names(); known && t.passesThrough(f, names) {
		if err := t.read(f); err != nil || t.passesThrough(f, names) {
			return err
		}
		for _, sub := range f.folders {
			t.release(sub)
		}
	}
	if err := t.watch(f.resolved); err != nil {
		return err
	}
	f.watched, t.watched[f.resolved] = true, append(t.watched[f.resolved], f)
	return t.read(f)
}

// read mirrors all that is in f.
func (t *tree) read(f *folder) error {
	f.files, f.folders = map[string]glob.Stat{}, map[string]*folder{}
	names, err := f.candidates()
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := t.load(place{f, name}); err != nil {
			return err
		}
	}
	return nil
}

// candidates returns the names in f that may belong in the mirror.
func (f *folder) candidates() ([]string, error) {
	names, known := f.names()
	if known {
		return names, nil
	}
	children, err := os.ReadDir(f.path)
	if err != nil && !unreachable(err) {
		return nil, explain(f.path, err)
	}
	for _, child := range children {
		if !child.Type().IsRegular() || f.selects(child.Name()) {
			names = append(names, child.Name())
		}
	}
	return names, nil
}

// passesThrough reports whether f is just on the way to the patterns' folders.
func (t *tree) passesThrough(f *folder, names []string) bool {
	const separator = string(filepath.Separator)
	under := func(anchor string) bool { return strings.HasPrefix(f.path+separator, anchor+separator) }
	return !slices.ContainsFunc(t.anchors, under) && !slices.ContainsFunc(names, func(name string) bool {
		stat, err := glob.StatOf(filepath.Join(f.path, name), true)
		return err != nil || !stat.Mode.IsDir()
	})
}

func (t *tree) watch(resolved string) error {
	if err := t.source.add(resolved); err != nil && !unreachable(err) {
		return explain(resolved, err)
	}
	return nil
}

// unreachable tells of a path that is gone, or that no task could read either.
func unreachable(err error) bool { return glob.Absent(err) || errors.Is(err, fs.ErrPermission) }

// load adds whatever is at p to the mirror.
func (t *tree) load(p place) error {
	inside, matters := p.enter(p.name)
	selected := p.selects(p.name)
	if !matters && !selected {
		return nil
	}
	path, resolved := p.fullPath(), filepath.Join(p.resolved, p.name)
	stat, err := glob.StatOf(path, false)
	link := stat.Mode&fs.ModeSymlink != 0
	if link {
		if resolved, err = filepath.EvalSymlinks(path); err == nil {
			stat, err = glob.StatOf(path, true)
		}
	}
	nested := stat.Mode.IsDir() && matters && p.nests(path)
	if nested {
		inside = p.enterNested(path) // its top is still watched, for the .git to go
	}
	switch {
	case err != nil: // gone again, which an event follows, or a link to nowhere
	case stat.Mode.IsDir() && matters && (!link || p.spells(p.name) || !glob.LinksBack(path)):
		sub := &folder{selection: inside, path: path, resolved: resolved, inode: stat.Inode, place: p, nested: nested}
		p.folders[p.name] = sub
		return t.fill(sub)
	case stat.Mode.IsRegular() && selected:
		p.files[p.name] = stat
		if link {
			if !slices.Contains(t.links[resolved], p) {
				t.links[resolved] = append(t.links[resolved], p)
			}
			if err := t.watch(filepath.Dir(resolved)); err != nil {
				return err
			}
		}
		if err := t.source.addFile(resolved, stat); err != nil && !unreachable(err) {
			return explain(resolved, err)
		}
	}
	return nil
}

// apply brings the mirror up to date with some events.
func (t *tree) apply(b batch) error {
	if b.lost {
		return t.rebuild()
	}
	for _, event := range b.events {
		path := filepath.Clean(event.Name)
		if t.upsets(path, event.Op) {
			return t.rebuild()
		}
		places := slices.Clone(t.links[path])
		for _, f := range t.watched[filepath.Dir(path)] {
			places = append(places, place{f, filepath.Base(path)})
		}
		for _, p := range places {
			if err := t.refresh(p, event.Op); err != nil {
				return err
			}
		}
	}
	slices.Sort(b.folders)
	for _, resolved := range slices.Compact(b.folders) {
		if err := t.rescan(resolved); err != nil {
			return err
		}
	}
	return nil
}

// rescan refreshes the entries of a folder that have come, gone or been replaced.
func (t *tree) rescan(resolved string) error {
	var places []place
	for target, links := range t.links {
		if filepath.Dir(target) == resolved {
			places = append(places, links...)
		}
	}
	for _, f := range t.watched[resolved] {
		names, err := f.candidates()
		if err != nil {
			return err
		}
		names = slices.AppendSeq(slices.AppendSeq(names, maps.Keys(f.files)), maps.Keys(f.folders))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			places = append(places, place{f, name})
		}
	}
	for _, p := range places {
		if p.holdsTheSame() {
			continue
		}
		if err := t.refresh(p, fsnotify.Create); err != nil {
			return err
		}
	}
	return nil
}

// holdsTheSame reports whether the file or folder that the mirror has at p is still there.
func (p place) holdsTheSame() bool {
	before, mirrored := p.files[p.name]
	if sub := p.folders[p.name]; sub != nil {
		before.Inode, mirrored = sub.inode, true
	}
	if !mirrored {
		return false
	}
	now, err := glob.StatOf(p.fullPath(), true)
	return err == nil && now.Inode == before.Inode
}

// upsets reports whether an event leaves the watches beyond local repair. They
// follow a folder that moves, but keep reporting its old name; and Windows calls
// a move to another folder a removal.
func (t *tree) upsets(path string, op fsnotify.Op) bool {
	if !op.Has(fsnotify.Rename|fsnotify.Remove) || len(t.watched[path]) == 0 {
		return false
	}
	parentSeesIt := len(t.watched[path]) == 1 && slices.ContainsFunc(t.watched[filepath.Dir(path)], func(parent *folder) bool {
		return parent.folders[filepath.Base(path)] == t.watched[path][0]
	})
	return op.Has(fsnotify.Rename) || runtime.GOOS == "windows" || !parentSeesIt
}

// refresh looks at a place again, and notes what changed there.
func (t *tree) refresh(p place, op fsnotify.Op) error {
	if p.watched && p.name == ".git" && p.place.folder != nil && p.nested != p.place.nests(p.path) {
		return t.refresh(p.place, fsnotify.Create) // the folder has become a checkout, or ceased to be one
	}
	oldFolder := p.folders[p.name]
	if !p.watched || oldFolder != nil && !op.Has(fsnotify.Create|fsnotify.Remove|fsnotify.Rename) {
		return nil
	}
	before, existed := p.files[p.name]
	delete(p.files, p.name)
	delete(p.folders, p.name)
	t.release(oldFolder)
	if err := t.load(p); err != nil {
		return err
	}
	after, exists := p.files[p.name]
	// Chmod stands for all attributes, of which only the time that touch sets counts.
	if existed != exists || exists && (op != fsnotify.Chmod || before.Modified != after.Modified) {
		t.burst.add(p.fullPath(), existed, exists)
	}
	t.noteDifferences(oldFolder, p.folders[p.name])
	return nil
}

// release ends the watches on f and under it.
func (t *tree) release(f *folder) {
	if f == nil {
		return
	}
	for _, sub := range f.folders {
		t.release(sub)
	}
	f.watched = false
	t.watched[f.resolved] = slices.DeleteFunc(t.watched[f.resolved], func(other *folder) bool { return other == f })
	if len(t.watched[f.resolved]) > 0 {
		return
	}
	delete(t.watched, f.resolved)
	for target := range t.links {
		if filepath.Dir(target) == f.resolved {
			return
		}
	}
	t.source.remove(f.resolved)
}

// noteDifferences compares two mirrors of a folder, of which either may be nil.
func (t *tree) noteDifferences(before, after *folder) {
	if before == nil && after == nil {
		return
	}
	if before == nil {
		before = &folder{path: after.path}
	}
	if after == nil {
		after = &folder{}
	}
	for _, name := range namesIn(before.files, after.files) {
		old, existed := before.files[name]
		if now, exists := after.files[name]; old != now {
			t.burst.add(filepath.Join(before.path, name), existed, exists)
		}
	}
	for _, name := range namesIn(before.folders, after.folders) {
		t.noteDifferences(before.folders[name], after.folders[name])
	}
}

// noteChanged notes the files under f that last changed between two times.
func (t *tree) noteChanged(f *folder, from, to int64) {
	for name, stat := range f.files {
		if from < stat.Changed && stat.Changed < to {
			t.burst.add(filepath.Join(f.path, name), true, true)
		}
	}
	for _, sub := range f.folders {
		t.noteChanged(sub, from, to)
	}
}

func namesIn[V any](a, b map[string]V) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.Compact(names)
}
