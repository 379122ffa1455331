package compat

import (
	"errors"

	"mvdan.cc/sh/v3/syntax"

	"devctl/sys/env"
)

// ExpandWords expands words that have no substitution, without globbing.
// With strict, an unset variable is an *UnsetError.
func ExpandWords(environment env.List, strict bool, words []*syntax.Word) ([]string, error) {
	host := &wordsHost{}
	in := New(host, "devctl", "/", environment, nil)
	in.options[noGlob], in.options[noUnset] = true, strict
	in.unsetVariable("PWD") // these words are for somewhere else
	if pwd, ok := environment.Lookup("PWD"); ok {
		in.Set("PWD", pwd)
	}
	in.foreign = true
	fields := in.Fields(words...)
	if in.unsetUse != nil {
		return nil, in.unsetUse
	}
	return fields, host.err
}

// wordsHost has only what expanding such words calls on.
type wordsHost struct {
	Host
	err error
}

func (h *wordsHost) Stopped() (int, bool)  { return 0, false }
func (h *wordsHost) Report(message string) { h.err = errors.New(message) }
func (h *wordsHost) Refuse(message string) { h.Report(message) }
