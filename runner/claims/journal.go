package claims

import (
	"bytes"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"

	"devctl/sys/exactjson"
	"devctl/sys/glob"
	"devctl/sys/statefile"
)

const journalVersion = 1

// A header is the first line of a journal.
type header struct {
	Version int   `json:"version"`
	Run     Run   `json:"run"`
	Parents []int `json:"parents,omitempty"` // their tickets
}

// The verbs of the later lines. Each is followed by a number.
const (
	made      = "made"     // a claim's index
	released  = "released" // likewise
	waitsFor  = "waits"    // a ticket
	waitedFor = "waited"   // likewise
)

// A stage is how far a claim has come.
type stage uint8

const (
	unwritten stage = iota
	beingRead
	free
)

// A journal is what has been read of another run's. One with no header that can
// be read has no owner, and so counts as ended.
type journal struct {
	header
	path     string
	ticket   int
	read     int64 // bytes
	stages   []stage
	waits    map[int]bool
	matchers func() []*glob.Matcher // by claim; nil for patterns at fault
}

// update reads the whole lines that have been added.
func (j *journal) update() {
	file, err := statefile.OpenShared(j.path, os.O_RDONLY)
	if err != nil {
		return
	}
	defer file.Close()
	added, _ := io.ReadAll(io.NewSectionReader(file, j.read, 1<<40))
	for line := range bytes.Lines(added) {
		switch {
		case !bytes.HasSuffix(line, []byte("\n")):
			return
		case j.read == 0:
			j.begin(line)
		default:
			j.apply(strings.TrimSpace(string(line)))
		}
		j.read += int64(len(line))
	}
}

func (j *journal) begin(line []byte) {
	j.header, _ = exactjson.Unmarshal[header](line)
	j.stages, j.waits = make([]stage, len(j.Run.Claims)), map[int]bool{}
	j.matchers = sync.OnceValue(func() []*glob.Matcher {
		matchers := make([]*glob.Matcher, len(j.Run.Claims))
		for i, claim := range j.Run.Claims {
			matchers[i], _ = glob.Compile(claim.Dir, claim.Patterns)
		}
		return matchers
	})
}

func (j *journal) apply(line string) {
	verb, number, _ := strings.Cut(line, " ")
	n, _ := strconv.Atoi(number)
	switch {
	case verb == waitsFor || verb == waitedFor:
		j.waits[n] = verb == waitsFor
	case n < 0 || n >= len(j.stages):
	case verb == made:
		j.stages[n] = max(j.stages[n], beingRead)
	case verb == released:
		j.stages[n] = free
	}
}

// overlap returns a pattern that own shares with one of the claims, or "".
func (j *journal) overlap(own *glob.Matcher, claim int) (pattern string) {
	if theirs := j.matchers()[claim]; theirs != nil {
		pattern, _ = own.Overlap(theirs)
	}
	return pattern
}
