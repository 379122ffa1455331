// Package slots says which stack a checkout and an instance name mean, where its
// state lives, and which ports are its own.
//
// Under the home folder:
//
//	instances.json          the registry: every claim, changed under instances.lock
//	stacks/<id>/stack.json  one stack's record: its identity and name, and a copy of its claim
//	stacks/<id>/data/       its data
//	checkouts/<id>/         what the instances of a checkout share
//	folders/, moves.json    where checkouts were last seen, and which have been renamed
//	gateway.json            the gateway's port and process
//	secret.json             what each stack's Key is made from
//	run/<id>/               its control endpoints
package slots

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"devctl/sys/statefile"
)

const (
	defaultInstance = "default"
	longestInstance = 32
)

// Home returns the folder that holds all of devctl's state, as an absolute path.
func Home() (string, error) {
	home := os.Getenv("DEVCTL_HOME")
	if home == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot tell where to keep state: %w; set DEVCTL_HOME", err)
		}
		home = filepath.Join(user, ".devctl")
	}
	return filepath.Abs(home)
}

// A Stack is one instance of one checkout.
type Stack struct {
	Home     string
	Root     string // canonical
	Instance string // "default" when unnamed
	ID       string // 16 hex digits
}

// Identify names the stack of a checkout, which may no longer exist. It writes
// nothing. The instances "" and "default" are the same.
func Identify(home, root, instance string) (Stack, error) {
	instance = cmp.Or(instance, defaultInstance)
	if len(instance) > longestInstance || strings.Trim(instance, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
		return Stack{}, fmt.Errorf("%q is not a valid instance name; use 1 to %d of a-z, 0-9, _ and -", instance, longestInstance)
	}
	root, err := filepath.Abs(root)
	if err == nil {
		root, err = canonical(root)
	}
	if err != nil {
		return Stack{}, fmt.Errorf("cannot resolve the checkout's path: %w", err)
	}
	return Stack{Home: home, Root: root, Instance: instance, ID: idOf(loadMoves(home).key(root), instance)}, nil
}

// canonical resolves as much of an absolute path as exists.
func canonical(path string) (string, error) {
	resolved, err := resolve(path)
	if parent := filepath.Dir(path); gone(err) && parent != path {
		resolved, err = canonical(parent)
		return filepath.Join(resolved, filepath.Base(path)), err
	}
	return resolved, err
}

func gone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

func idOf(root, instance string) string {
	if instance != defaultInstance {
		root += "\x00" + instance
	}
	sum := sha256.Sum256([]byte(root))
	return hex.EncodeToString(sum[:8])
}

// Dir holds the stack's state.
func (s Stack) Dir() string { return filepath.Join(s.Home, "stacks", s.ID) }

// DataDir is the folder that the stack's tasks and services may fill.
func (s Stack) DataDir() string { return filepath.Join(s.Dir(), "data") }

// CheckoutDir holds the state that all instances of the checkout share.
func (s Stack) CheckoutDir() string { return filepath.Join(s.Home, "checkouts", s.CheckoutID()) }

// CheckoutID stands for the checkout's path. Unlike ID, it changes when that does.
func (s Stack) CheckoutID() string { return idOf(s.Root, defaultInstance) }

// Endpoint is the path, for package ipc, of "supervisor", "proxy" or "keeper/<service>".
func (s Stack) Endpoint(name string) string {
	return filepath.Join(s.runDir(), statefile.Name(strings.Replace(name, "/", ".", 1)))
}

func (s Stack) runDir() string { return filepath.Join(s.Home, "run", s.ID) }

// IsDefault reports whether the stack is its checkout's usual one, and no named instance.
func (s Stack) IsDefault() bool { return s.Instance == defaultInstance }

// IsMain reports whether it is the default instance of a checkout that is no linked worktree.
func (s Stack) IsMain() bool { return s.IsDefault() && !Inspect(s.Root).Linked }
