package fresh

import (
	"crypto/sha256"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"devctl/sys/glob"
)

// A survey is the state of the files that some patterns select.
type survey struct {
	files     []Part
	unmatched []string
	hashed    bool // some had to be read
}

// takeSurvey reads only the files that known doesn't vouch for.
func takeSurvey(dir string, m *glob.Matcher, options glob.Options, known []Part) (survey, error) {
	began := time.Now()
	entries, unmatched, err := m.Scan(options)
	if err != nil {
		return survey{}, err
	}
	files, hashed, err := digestFiles(dir, entries, known, began)
	return survey{files, unmatched, hashed}, err
}

// digestFiles gives entries, which were listed no earlier than began, their
// digests. It says whether it had to read any.
func digestFiles(dir string, entries []glob.Entry, known []Part, began time.Time) (parts []Part, hashed bool, err error) {
	if vouchesFor(known, entries) {
		return known, false, nil
	}
	files := make([]Part, len(entries))
	var unread []*Part
	for i, entry := range entries {
		for len(known) > 0 && known[0].Path < entry.Path {
			known = known[1:]
		}
		if len(known) > 0 && known[0].trusted && known[0].Entry == entry {
			files[i] = known[0]
		} else {
			files[i] = Part{Entry: entry, trusted: aged(entry.Changed, began)}
			unread = append(unread, &files[i])
		}
	}
	return files, len(unread) > 0, hashAll(dir, unread)
}

// vouchesFor spots the usual case, nothing to do, which then needs no new list.
func vouchesFor(known []Part, entries []glob.Entry) bool {
	if len(known) != len(entries) {
		return false
	}
	for i := range known {
		if !known[i].trusted || known[i].Entry != entries[i] {
			return false
		}
	}
	return true
}

// File times advance in ticks: 16 ms at most where they have fractions, and up
// to 2 s where they don't. These leave a margin.
const (
	fineTick   = 40 * time.Millisecond
	coarseTick = 2*time.Second + fineTick
)

// aged reports whether the tick of a file's last change was over at the given
// time. Within that tick the file can be written again and keep all its times.
func aged(changed int64, at time.Time) bool {
	tick := fineTick
	if changed%int64(time.Second) == 0 {
		tick = coarseTick
	}
	return changed < at.Add(-tick).UnixNano()
}

func hashAll(dir string, files []*Part) error {
	var next atomic.Int64
	work := func() error {
		for i := next.Add(1); i <= int64(len(files)); i = next.Add(1) {
			// A file that vanished since the scan keeps a hash that matches no content.
			if err := files[i-1].read(dir); glob.Absent(err) {
				files[i-1].trusted = false
			} else if err != nil {
				return err
			}
		}
		return nil
	}
	if len(files) <= 1 {
		return work()
	}
	var group errgroup.Group
	for range min(len(files), runtime.GOMAXPROCS(0)) {
		group.Go(work)
	}
	return group.Wait()
}

type readBuffer [64 << 10]byte

var readBuffers = sync.Pool{New: func() any { return new(readBuffer) }}

// read fills in a file's digest.
func (p *Part) read(dir string) error {
	path := glob.Join(dir, p.Path)
	if p.Mode&fs.ModeSymlink != 0 {
		target, err := os.Readlink(path)
		p.hash = sha256.Sum256([]byte(target))
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	buffer := readBuffers.Get().(*readBuffer)
	defer readBuffers.Put(buffer)
	sum := sha256.New()
	// The wrapper hides the file's WriteTo, which would allocate its own buffer.
	_, err = io.CopyBuffer(sum, struct{ io.Reader }{file}, buffer[:])
	sum.Sum(p.hash[:0])
	return err
}
