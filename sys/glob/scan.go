package glob

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

const (
	// maxLinkedFolders bounds a walk through symlinks that lead to one another. They may
	// form no loop and still give an enormous number of paths.
	maxLinkedFolders = 100_000
	// statBatch is how many files of one folder are worth a goroutine.
	statBatch = 512
)

// Stat is what the system tells of a file without a read.
type Stat struct {
	Size     int64
	Modified int64 // in nanoseconds since 1970
	Changed  int64 // likewise; unlike Modified, tools don't set it back
	Inode    uint64
	Mode     fs.FileMode
}

// An Entry is a selected file.
type Entry struct {
	Path string // relative and slash-separated
	Stat
}

// Options adjust a Scan.
type Options struct {
	// Except takes files out of the selection.
	Except []*Matcher
	// Outputs is for what a command has written. Symlinks are given as themselves,
	// and are followed only where a pattern spells them out or matches them. Such
	// a link to a folder also has fs.ModeDir, and the file that one leads to is
	// given as the link's path and a slash. A folder that is selected whole takes
	// in the git checkouts under it.
	Outputs bool
	// Others adds what is no file to the Outputs: folders that are selected whole,
	// any .git in them, sockets, pipes and devices.
	Others bool
	// SkipUnreadable takes a folder that may not be read to be empty.
	SkipUnreadable bool
}

// Files returns the files that patterns select, sorted, slash-separated and
// relative to dir, and the patterns that contribute none.
func Files(dir string, patterns []string) (files, unmatched []string, err error) {
	m, err := Compile(dir, patterns)
	if err != nil {
		return nil, nil, err
	}
	entries, unmatched, err := m.Scan(Options{})
	for _, entry := range entries {
		files = append(files, entry.Path)
	}
	return files, unmatched, err
}

// Scan returns the selected files sorted by path, and the patterns that
// contribute none. It reads only folders that can hold a match. Sockets, pipes,
// devices and symlinks that lead nowhere are not files.
func (m *Matcher) Scan(options Options) (entries []Entry, unmatched []string, err error) {
	s := &scan{m: m, Options: options, used: make([]atomic.Bool, len(m.patterns)+1)}
	s.group.SetLimit(2 * runtime.GOMAXPROCS(0))
	top := &folder{cursor: m.Top()}
	for _, except := range options.Except {
		top.except = append(top.except, except.Top())
	}
	if err := errors.Join(s.visit(top), s.group.Wait()); err != nil {
		return nil, nil, err
	}
	entries = top.flatten(make([]Entry, 0, s.count.Load()))
	if !slices.IsSortedFunc(entries, byPath) { // some start with ../
		slices.SortFunc(entries, byPath)
	}
	for i, pattern := range m.patterns {
		if m.includes(rule(i+1)) && !s.used[i+1].Load() {
			unmatched = append(unmatched, pattern)
		}
	}
	return entries, unmatched, nil
}

func byPath(a, b Entry) int { return strings.Compare(a.Path, b.Path) }

type scan struct {
	Options
	m      *Matcher
	group  errgroup.Group
	used   []atomic.Bool // by rule
	count  atomic.Int64  // files
	linked atomic.Int64  // folders under symlinks
}

type folder struct {
	path    string // absolute
	prefix  string // of its files' paths
	cursor  Cursor
	outer   *Cursor // that of the folder above, unless a pattern spells this one out
	except  []Cursor
	linked  bool
	files   []Entry
	folders []*folder
}

func (f *folder) selects(name string) bool {
	return f.cursor.Selects(name) && !slices.ContainsFunc(f.except, func(c Cursor) bool { return c.Selects(name) })
}

// flatten appends the files under f in the order of their paths.
func (f *folder) flatten(entries []Entry) []Entry {
	slices.SortFunc(f.folders, func(a, b *folder) int { return strings.Compare(a.prefix, b.prefix) })
	files := f.files
	for _, sub := range f.folders {
		before, _ := slices.BinarySearchFunc(files, Entry{Path: sub.prefix}, byPath)
		entries, files = sub.flatten(append(entries, files[:before]...)), files[before:]
	}
	return append(entries, files...)
}

func (s *scan) visit(f *folder) error {
	if names, ok := f.cursor.Names(); ok {
		if f.outer != nil && IsCheckout(f.path) && s.keepOut(f) {
			return s.visit(f)
		}
		return s.lookUp(f, names)
	}
	if f.linked && s.linked.Add(1) > maxLinkedFolders {
		return fmt.Errorf("symlinks lead to more than %d folders, such as %s; exclude them with a ! pattern", maxLinkedFolders, f.prefix)
	}
	if err := s.list(f); err != nil {
		return err
	}
	for _, sub := range f.folders {
		if !s.group.TryGo(func() error { return s.visit(sub) }) {
			if err := s.visit(sub); err != nil {
				return err
			}
		}
	}
	return nil
}

// keepOut reports whether f, a checkout, is someone else's. If so it narrows f to
// the patterns that spell it out.
func (s *scan) keepOut(f *folder) bool {
	if f.outer == nil || s.Outputs && s.m.includes(f.outer.winner) || !s.m.isNested(f.path) {
		return false
	}
	f.cursor, f.outer = f.outer.enter(filepath.Base(f.path), true), nil
	return true
}

// lookUp visits a folder in which only the given names matter. A name that can
// only be a folder costs no system call.
func (s *scan) lookUp(f *folder, names []string) error {
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if f.selects(name) {
			stat, err := StatOf(filepath.Join(f.path, name), !s.Outputs)
			if err != nil && !Absent(err) {
				return err
			}
			if err == nil && s.lists(stat.Mode) {
				f.files = append(f.files, Entry{f.prefix + name, stat})
			}
			if !stat.Mode.IsDir() {
				continue
			}
		}
		s.descend(f, name, false)
	}
	s.countMatches(f)
	s.followNamed(f)
	for _, sub := range f.folders {
		if err := s.visit(sub); err != nil {
			return err
		}
	}
	return nil
}

func (d openedFolder) close() { d.file.Close() }

// readFolder lists a folder. Unless that fails, the caller must close it.
func readFolder(path string) (openedFolder, []fs.DirEntry, error) {
	dir, err := openFolder(path)
	if err != nil {
		return dir, nil, err
	}
	children, err := dir.file.ReadDir(-1)
	if err != nil {
		dir.close()
	}
	return dir, children, err
}

// list finds a folder's files and subfolders by reading it.
func (s *scan) list(f *folder) error {
	dir, children, err := readFolder(f.path)
	if Absent(err) || s.SkipUnreadable && errors.Is(err, fs.ErrPermission) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%w; if nothing in that folder matters, exclude it with a ! pattern", err)
	}
	defer dir.close()
	checkout := slices.ContainsFunc(children, func(c fs.DirEntry) bool { return c.Name() == ".git" })
	if checkout && s.keepOut(f) && !f.cursor.Some() {
		return nil
	}

	names := make([]string, 0, len(children))
	for _, child := range children {
		switch name := child.Name(); {
		case child.IsDir():
			s.descend(f, name, false)
		case !child.Type().IsRegular() && s.leadsToFolder(f, name):
			s.descend(f, name, true)
		case f.selects(name):
			names = append(names, name)
		}
	}
	slices.Sort(names)

	f.files = make([]Entry, len(names))
	err = inBatches(len(names), func(i int) error {
		stat, err := dir.stat(names[i], !s.Outputs)
		if err == nil && s.lists(stat.Mode) {
			f.files[i] = Entry{f.prefix + names[i], stat}
		} else if !Absent(err) {
			return err
		}
		return nil
	})
	f.files = slices.DeleteFunc(f.files, func(e Entry) bool { return e.Path == "" })
	s.countMatches(f)
	s.followNamed(f)
	if s.Others && s.m.includes(f.cursor.winner) {
		f.addItself(checkout)
	}
	return err
}

// addItself lists a folder, unless it is a symlink, and its .git if it has one.
func (f *folder) addItself(checkout bool) {
	if stat, err := StatOf(f.path, false); err == nil && stat.Mode.IsDir() && f.prefix != "" {
		f.files = append(f.files, Entry{strings.TrimSuffix(f.prefix, "/"), stat})
	}
	if checkout && !f.cursor.Spells(".git") {
		f.files = append(f.files, Entry{f.prefix + ".git", Stat{Mode: fs.ModeIrregular}})
	}
}

// leadsToFolder reports whether name is a symlink that the walk goes through.
func (s *scan) leadsToFolder(f *folder, name string) bool {
	spelled := f.cursor.Spells(name)
	if s.Outputs && (!spelled || f.selects(name)) {
		return false
	}
	path := filepath.Join(f.path, name)
	stat, err := StatOf(path, true)
	return err == nil && stat.Mode.IsDir() && (spelled || !LinksBack(path))
}

// descend adds a subfolder to f, if it can hold a match.
func (s *scan) descend(f *folder, name string, link bool) {
	cursor := f.cursor.Enter(name)
	if !cursor.Some() {
		return
	}
	var except []Cursor
	for _, outer := range f.except {
		if inner := outer.Enter(name); inner.All() {
			return
		} else if inner.Some() {
			except = append(except, inner)
		}
	}
	sub := &folder{path: filepath.Join(f.path, name), prefix: f.prefix + name + "/", cursor: cursor, except: except, linked: f.linked || link}
	if !f.cursor.only(name) {
		sub.outer = &f.cursor
	}
	if f.path == "" || strings.HasPrefix(s.m.dir, sub.path) { // at or above the patterns' folder
		sub.prefix = strings.TrimSuffix(s.m.relative(sub.path), "/") + "/"
		if sub.prefix == "./" {
			sub.prefix = ""
		}
	}
	f.folders = append(f.folders, sub)
}

// countMatches counts a folder's files, and notes which patterns matched them.
func (s *scan) countMatches(f *folder) {
	if len(f.files) == 0 {
		return
	}
	s.count.Add(int64(len(f.files)))
	use := func(r rule) {
		if !s.used[r].Load() {
			s.used[r].Store(true)
		}
	}
	for _, r := range f.cursor.within {
		use(r)
	}
	for _, file := range f.files {
		f.cursor.match(file.Path[len(f.prefix):], use)
	}
}

// inBatches calls do for each index below n, on several cores if n is large.
func inBatches(n int, do func(i int) error) error {
	var next atomic.Int64
	errs := make([]error, max(1, min(n/statBatch, runtime.GOMAXPROCS(0))))
	work := func(worker int) {
		for errs[worker] == nil {
			end := int(next.Add(statBatch))
			if end-statBatch >= n {
				return
			}
			for i := end - statBatch; i < min(end, n) && errs[worker] == nil; i++ {
				errs[worker] = do(i)
			}
		}
	}
	var helpers sync.WaitGroup
	for worker := 1; worker < len(errs); worker++ {
		helpers.Go(func() { work(worker) })
	}
	work(0)
	helpers.Wait()
	return errors.Join(errs...)
}

func (s *scan) lists(mode fs.FileMode) bool {
	return mode.IsRegular() || mode&fs.ModeSymlink != 0 || s.Others && !mode.IsDir()
}
