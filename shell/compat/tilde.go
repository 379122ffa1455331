package compat

import (
	"os/user"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The library doesn't expand the tilde in an argument such as PREFIX=~/opt, nor ~+, ~- or ~1.

// addAssignedName adds the NAME= that an argument starts with, if it does, and returns the rest.
func (e *expansion) addAssignedName(w *syntax.Word) *syntax.Word {
	if len(w.Parts) == 0 {
		return w
	}
	first, ok := w.Parts[0].(*syntax.Lit)
	if !ok {
		return w
	}
	name, value, found := strings.Cut(first.Value, "=")
	if !found || !IsReference(strings.TrimSuffix(name, "+")) {
		return w
	}
	e.add(name+"=", written)
	e.assignment = true
	return word(append([]syntax.WordPart{literal(value)}, w.Parts[1:]...)...)
}

// addWithTildes adds unquoted text of the script, which may be the first or last part of its word.
func (e *expansion) addWithTildes(text string, q quoting, first, last bool) {
	for mayStart := first; ; mayStart = true {
		if name, ok := strings.CutPrefix(text, "~"); ok && mayStart {
			end := strings.IndexAny(name, "/:")
			if end < 0 && last {
				end = len(name)
			}
			if end >= 0 {
				if dir, ok := e.in.tilde(name[:end]); ok {
					e.add(dir, quoted)
					text = name[end:]
				}
			}
		}
		colon := indexUnescaped(text, ':')
		if colon < 0 || !e.assignment {
			e.addUnquoted(text, q)
			return
		}
		e.addUnquoted(text[:colon+1], q)
		text = text[colon+1:]
	}
}

// tilde returns the folder that ~name stands for.
func (in *Interpreter) tilde(name string) (string, bool) {
	var account *user.User
	var err error
	switch {
	case name == "":
		if home, ok := in.Lookup("HOME"); ok {
			return home, true
		}
		account, err = user.Current()
	case name == "+":
		return in.Lookup("PWD")
	case name == "-":
		return in.Lookup("OLDPWD")
	case strings.Trim(name, "+-0123456789") == "":
		stack := in.dirStack()
		n, ok := stackIndex(name, len(stack))
		if !ok {
			return "", false
		}
		return stack[n], true
	default:
		account, err = user.Lookup(name)
	}
	if err != nil {
		return "", false
	}
	return filepath.ToSlash(account.HomeDir), true
}
