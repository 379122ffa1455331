package coreutils

import (
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
)

func chmod(inv *invocation) {
	if !inv.need(2, "MODE FILE...") {
		return
	}
	change, err := parseMode(inv.operands[0], inv.umask)
	if err != nil {
		inv.fail("%s", err)
		return
	}
	for _, name := range inv.operands[1:] {
		info, err := inv.stat(name)
		if IsDevice(name) {
			err = errDevice
		}
		if inv.check(err, "change the mode of", name) {
			inv.changeMode(name, info, change)
		}
	}
}

func (inv *invocation) changeMode(name string, info fs.FileInfo, change modeChange) {
	if inv.stopped() {
		return
	}
	inv.check(os.Chmod(inv.path(name), change.apply(info.Mode())), "change the mode of", name)
	if !info.IsDir() || !inv.has("recursive") {
		return
	}
	entries, err := os.ReadDir(inv.path(name))
	inv.check(err, "read", name)
	for _, entry := range entries {
		child := join(name, entry.Name())
		if info, err := entry.Info(); inv.check(err, "change the mode of", child) && !isLink(inv.path(child), info) {
			inv.changeMode(child, info, change)
		}
	}
}

// modeChange is an octal or symbolic mode.
type modeChange struct {
	actions []modeAction
	umask   func() uint32
}

// modeAction is one operator of a mode, such as the "+x" of "u+x-w".
type modeAction struct {
	who      uint32 // the bits that it may touch; none means those that the umask allows
	operator byte
	letters  string
	octal    uint32
}

const (
	allBits = 0o7777
	setID   = 0o6000
)

func parseMode(text string, umask func() uint32) (modeChange, error) {
	change := modeChange{umask: sync.OnceValue(umask)}
	if bits, err := strconv.ParseUint(text, 8, 12); err == nil {
		change.actions = []modeAction{{who: allBits, operator: '=', octal: uint32(bits)}}
		return change, nil
	}
	invalid := fmt.Errorf("invalid mode '%s'; write it like 755, +x or u=rw,go=r", text)
	for clause := range strings.SplitSeq(text, ",") {
		rest := strings.TrimLeft(clause, "ugoa")
		var who uint32
		for _, class := range clause[:len(clause)-len(rest)] {
			who |= [...]uint32{0o4700, 0o2070, 0o1007, allBits}[strings.IndexRune("ugoa", class)]
		}
		for first := true; first || rest != ""; first = false {
			if strings.IndexAny(rest, "+-=") != 0 {
				return change, invalid
			}
			after := strings.TrimLeft(rest[1:], "rwxXst")
			if strings.IndexAny(rest[1:], "ugo") == 0 {
				after = rest[2:]
			}
			change.actions = append(change.actions, modeAction{who: who, operator: rest[0], letters: rest[1 : len(rest)-len(after)]})
			rest = after
		}
	}
	return change, nil
}

func (c modeChange) apply(mode fs.FileMode) fs.FileMode {
	bits := unixBits(mode)
	for _, a := range c.actions {
		value, cleared := a.value(bits, mode.IsDir()), a.who
		if a.who == 0 {
			value, cleared = value&^c.umask(), allBits
		} else {
			value &= a.who
		}
		if mode.IsDir() {
			cleared &^= setID // a directory keeps them until they are taken by name
		}
		switch a.operator {
		case '+':
			bits |= value
		case '-':
			bits &^= value
		default:
			bits = bits&^cleared | value
		}
	}
	changed := fs.FileMode(bits).Perm()
	for i, special := range specialModes {
		if bits&(0o4000>>i) != 0 {
			changed |= special
		}
	}
	return changed
}

// value is the bits that the action names, for every class of user.
func (a modeAction) value(current uint32, isDir bool) uint32 {
	value := a.octal
	for _, letter := range a.letters {
		switch letter {
		case 'X':
			if isDir || current&0o111 != 0 {
				value |= 0o111
			}
		case 'u', 'g', 'o':
			value |= (current >> (3 * strings.IndexRune("ogu", letter)) & 7) * 0o111
		default:
			value |= [...]uint32{0o444, 0o222, 0o111, setID, 0o1000}[strings.IndexRune("rwxst", letter)]
		}
	}
	return value
}

// specialModes are Go's names for the bits 4000, 2000 and 1000.
var specialModes = [...]fs.FileMode{fs.ModeSetuid, fs.ModeSetgid, fs.ModeSticky}

func unixBits(mode fs.FileMode) uint32 {
	bits := uint32(mode.Perm())
	for i, special := range specialModes {
		if mode&special != 0 {
			bits |= 0o4000 >> i
		}
	}
	return bits
}
