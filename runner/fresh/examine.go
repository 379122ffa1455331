package fresh

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"devctl/sys/glob"
	"devctl/sys/statefile"
)

// A Task is all that decides a task's result. It is current only if its
// fingerprint, outputs included, is as its last success left it.
//
// A run goes Examine, Forget, run, Record, so a kill at any point leaves no
// stamp that vouches for unfinished work.
type Task struct {
	// Name is part of the fingerprint, so it must be free of the checkout's path.
	Name string
	Dir  string
	// Sources and Outputs are patterns. Outputs never count among the sources.
	Sources, Outputs []string
	// Inputs is everything else, by a label fit to show the user, such as
	// "command" or "env CC". Only hashes of the values are stored.
	Inputs map[string]string
}

// A Store is a folder of stamps. Whoever goes on from Examine to Keep, Forget or
// Record must hold a lock on the task throughout.
type Store struct{ Dir string }

// A Verdict is one look at a task.
type Verdict struct {
	// Stale says why the task must run, or is "" if it need not.
	Stale string
	// OnlyInputs says that no file is to blame for that.
	OnlyInputs bool
	// Edited says which source is not as the last success read it, if any.
	Edited string
	// Fingerprint covers the inputs and the sources' names, contents and
	// executable bits. It is the same in every checkout. Most looks never need it.
	Fingerprint func() string
	// Sources counts the source files.
	Sources int
	// Unmatched lists the source patterns that match nothing.
	Unmatched []string
	// InPlace lists those that match only outputs, as a formatter's do. The
	// fingerprint then says nothing of those files.
	InPlace []string
	// Unsettled says, after Record, which input changed during the run.
	Unsettled string

	name, dir        string
	path             string // of the stamp
	sources, outputs *glob.Matcher
	now              stamp
	hashed           bool
	restored         []Part
	scratch          map[string]glob.Stat // what tools had written in the outputs
	writes           *writes              // nil unless the sources are observed
}

// forgotten ends the name of a stamp that vouches for nothing, and is kept only
// for the hashes in it.
const forgotten = ".old"

// Examine decides whether t has to run. It writes nothing.
func (s Store) Examine(t Task) (*Verdict, error) {
	dirSum := sha256.Sum256([]byte(t.Dir))
	v := &Verdict{name: t.Name, dir: t.Dir, path: filepath.Join(s.Dir, statefile.Name(t.Name)+"."+hex.EncodeToString(dirSum[:6])+".stamp")}
	var err error
	if v.sources, err = glob.Compile(t.Dir, t.Sources); err != nil {
		return nil, err
	}
	if v.outputs, err = glob.Compile(t.Dir, t.Outputs); err != nil {
		return nil, err
	}
	last, doubt, err := v.load()
	if err != nil {
		return nil, err
	}
	sources, err := v.surveySources(last.Sources)
	if err != nil {
		return nil, err
	}
	outputs, err := v.surveyOutputs(last.Outputs)
	if err != nil {
		return nil, err
	}
	v.now = stamp{Fingerprint: Fingerprint{v.settings(t.Inputs), sources.files, outputs.files}}
	v.hashed = sources.hashed || outputs.hashed
	v.Sources = len(sources.files)
	v.sortUnmatched(sources.unmatched)
	v.Fingerprint = sync.OnceValue(v.now.Fingerprint.Digest)
	v.Stale, v.Edited = doubt, last.doubt
	if doubt == "" {
		changes := Compare(last.Fingerprint, v.now.Fingerprint)
		v.Stale, v.Edited = changes.First(), changes.In(Sources).First()
		v.OnlyInputs = len(changes) > 0 && len(changes.In(Settings)) == len(changes)
	}
	return v, nil
}

// sortUnmatched files each source pattern that gave no source under its cause.
func (v *Verdict) sortUnmatched(patterns []string) {
	for _, pattern := range patterns {
		m, err := glob.Compile(v.dir, []string{pattern})
		if err == nil && slices.ContainsFunc(v.now.Outputs, func(output Part) bool { return m.Match(output.Path) }) {
			v.InPlace = append(v.InPlace, pattern)
		} else {
			v.Unmatched = append(v.Unmatched, pattern)
		}
	}
}

func (v *Verdict) surveySources(known []Part) (survey, error) {
	return takeSurvey(v.dir, v.sources, glob.Options{Except: []*glob.Matcher{v.outputs}}, known)
}

func (v *Verdict) settings(inputs map[string]string) []Part {
	values := map[string]string{
		"the task's name":     v.name,
		"the platform":        runtime.GOOS + "/" + runtime.GOARCH,
		"the list of outputs": strings.Join(v.outputs.Canonical(), "\x00"),
	}
	for label, value := range inputs {
		values[label] += value
	}
	return Parts(values)
}

// FingerprintWith is Fingerprint for other inputs and sources. Those are sorted by path.
func (v *Verdict) FingerprintWith(inputs map[string]string, sources []File) string {
	return digest(v.settings(inputs), AsParts(sources))
}

// load returns the last stamp and, if that proves no success, why not.
func (v *Verdict) load() (last stamp, doubt string, err error) {
	data, err := statefile.Read(v.path)
	if errors.Is(err, fs.ErrNotExist) {
		doubt = "its last run did not succeed"
		data, err = statefile.Read(v.path + forgotten)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return stamp{}, "it has not succeeded yet", nil
	} else if err != nil {
		return stamp{}, "", err
	}
	last, err = decode(data)
	if errors.Is(err, errNewer) {
		return stamp{}, "", fmt.Errorf("%s %w", v.path, err)
	} else if err != nil {
		return stamp{}, "the record of its last run is damaged", nil
	}
	return last, cmp.Or(last.doubt, doubt), nil
}

// Result is what the fingerprints of dependents cover: a digest of the outputs,
// or the fingerprint where none are declared.
func (v *Verdict) Result() string {
	switch {
	case len(v.outputs.Canonical()) > 0:
		return digest(v.now.Outputs)
	case v.Unsettled != "": // what it did matches no fingerprint, before or after
		return v.Fingerprint() + digest(v.now.Sources)
	}
	return v.Fingerprint()
}

// Keep saves what Examine had to hash for a fresh task, so that the next look
// is quick. For a stale task it does nothing.
func (v *Verdict) Keep() error {
	if v.Stale != "" || !v.hashed {
		return nil
	}
	v.hashed = false
	return statefile.Write(v.path, v.now.encode())
}

// Forget withdraws the last success. Call it before anything touches the outputs.
func (v *Verdict) Forget() error {
	v.hashed = false // leaves Keep nothing to save
	if err := os.Rename(v.path, v.path+forgotten); err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return statefile.RemoveAll(v.path) // which outwaits a reader on Windows
}

// Record stamps a success. If a source has changed since Examine, even back to
// what it was, there is no telling what the task read: settled is then false,
// the task stays stale, and its outputs must not be cached. The same goes for the
// outputs of its dependencies, which another run may have rebuilt meanwhile.
func (v *Verdict) Record(dependencies ...*Verdict) (settled bool, err error) {
	outputs, err := v.resurveyOutputs()
	if err != nil {
		return false, err
	}
	if len(outputs.unmatched) > 0 {
		return false, fmt.Errorf("output %q matches no file after the run; make the command write it, or correct `outputs`", outputs.unmatched[0])
	}
	sources, err := v.surveySources(v.now.Sources)
	if err != nil {
		return false, err
	}
	v.Unsettled = diff(Sources, v.now.Sources, sources.files, v.undisturbed).First()
	for _, dependency := range dependencies {
		v.Unsettled = cmp.Or(v.Unsettled, dependency.Rewritten(v.outputs.Match))
	}
	v.now.Sources, v.now.Outputs = sources.files, outputs.files
	if v.Unsettled != "" {
		v.now.doubt = v.Unsettled + " during its last run"
	}
	if err := statefile.Write(v.path, v.now.encode()); err != nil {
		return false, err
	}
	return v.Unsettled == "", statefile.RemoveAll(v.path + forgotten)
}

// Doubt follows a Record, and leaves the task stale for a reason that is fit to show.
func (v *Verdict) Doubt(reason string) error {
	v.now.doubt = reason
	return statefile.Write(v.path, v.now.encode())
}
