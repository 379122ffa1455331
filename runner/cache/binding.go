package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// Assigned is what a task was given of its stack's own, such as ports, and what its
// fingerprint leaves out. An entry that holds one of the Words serves only where the
// Value is the same.
type Assigned struct {
	Value string
	Words []string
}

// A binding says what must be the same for an entry to serve, beside the fingerprint.
type binding struct {
	places   int // the first so many
	assigned bool
}

// shareable is false for an entry that only one stack could use.
func (b binding) shareable() bool { return b.places < 2 }

// bindings lists those that an entry may have, the narrowest first.
func (t Task) bindings() (all []binding) {
	for places := len(t.Places); places >= 0; places-- {
		if t.Assigned.Value != "" {
			all = append(all, binding{places, true})
		}
		all = append(all, binding{places, false})
	}
	return all
}

func (t Task) key(bound binding) Hash {
	text := fmt.Appendf(nil, "%s%q", t.Fingerprint, t.Places[:bound.places])
	if bound.assigned {
		text = append(text, t.Assigned.Value...)
	}
	return sha256.Sum256(text)
}

// bindingOf goes by what the members hold.
func (t Task) bindingOf(members []member) (bound binding, err error) {
	var sought [][]string
	for _, place := range t.Places {
		slashed := filepath.ToSlash(place)
		quoted, _ := json.Marshal(place) // it is a string
		sought = append(sought, []string{place, slashed, string(quoted[1 : len(quoted)-1]), strings.ReplaceAll(slashed, "/", `\/`), (&url.URL{Path: slashed}).EscapedPath()})
	}
	finder := newFinder(append(sought, t.Assigned.Words))
	for _, m := range members {
		finder.begin()
		_, _ = finder.Write([]byte(m.Path + "\x00" + m.Target))
		if m.Kind != regular {
			continue
		}
		content, err := t.open(string(m.Path), m.Content)
		if err != nil {
			return bound, err
		}
		finder.begin()
		err = pour(finder, content)
		content.Close()
		if err != nil {
			return bound, err
		}
	}
	for i := range t.Places {
		if finder.found[i] {
			bound.places = i + 1
		}
	}
	bound.assigned = finder.found[len(t.Places)]
	return bound, nil
}

// A finder looks for several things, each with its spellings, in what is written to it.
type finder struct {
	spellings [][][]byte
	found     []bool
	longest   int
	window    []byte
}

func newFinder(sought [][]string) *finder {
	f := &finder{spellings: make([][][]byte, len(sought)), found: make([]bool, len(sought))}
	for i, texts := range sought {
		for _, text := range slices.Compact(slices.Sorted(slices.Values(texts))) {
			f.spellings[i], f.longest = append(f.spellings[i], []byte(text)), max(f.longest, len(text))
		}
	}
	return f
}

// begin starts on another text.
func (f *finder) begin() { f.window = f.window[:0] }

func (f *finder) Write(p []byte) (int, error) {
	f.window = append(f.window, p...)
	for i, spellings := range f.spellings {
		f.found[i] = f.found[i] || slices.ContainsFunc(spellings, func(text []byte) bool { return bytes.Contains(f.window, text) })
	}
	f.window = append(f.window[:0], f.window[max(0, len(f.window)-f.longest):]...)
	return len(p), nil
}
