package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"devctl/sys/env"
	"devctl/sys/statefile"
)

// LocksVariable lists, for a nested run, the tokens of the locks that are held around it.
const LocksVariable = "DEVCTL_LOCKS"

// A NamedLock keeps the tasks that have it from overlapping, in any checkout.
type NamedLock struct {
	Key   string // the same for all who share it
	Label string // for messages
}

// A lockHolder is who has a NamedLock.
type lockHolder struct {
	Token string `json:"token"`
	Task  string `json:"task"`
	Root  string `json:"root"`
	PID   int    `json:"pid"`
}

const lockHolderVersion = 1

// takeNamedLocks waits for each of the unit's locks, in an order that all agree on.
// It gives the unit's commands the means to run devctl without waiting for it.
func (u *unit) takeNamedLocks(ctx context.Context) (release func(), err error) {
	if len(u.Locks) == 0 {
		return func() {}, nil
	}
	script, nested := u.Script, *u.Script
	var held []heldLock
	release = func() {
		u.Script = script
		for _, lock := range held {
			lock.release()
		}
	}
	around := strings.Fields(env.List(u.Env).Get(LocksVariable))
	self := lockHolder{Token: rand.Text(), Task: u.turn.name, Root: u.Storage.Root, PID: os.Getpid()}
	locks := slices.SortedFunc(slices.Values(u.Locks), func(a, b NamedLock) int { return cmp.Compare(a.Key, b.Key) })
	for _, lock := range slices.CompactFunc(locks, func(a, b NamedLock) bool { return a.Key == b.Key }) {
		path, unlock, err := takeNamedLock(ctx, filepath.Join(u.Storage.LocksDir, Digest(lock.Key)), self, around, func(holder lockHolder) {
			u.turn.Waiting(fmt.Sprintf("waiting for %s, which has the lock %s", holder.describeTo(self), lock.Label))
		})
		var taken heldLock
		if err == nil {
			taken, err = u.takeOver(ctx, path, unlock)
		}
		if err != nil {
			release()
			return nil, err
		}
		held, nested.ledgers = append(held, taken), append(nested.ledgers, taken.ledger)
	}
	nested.Env = env.List(u.Env).With(LocksVariable, strings.Join(append(around, self.Token), " "))
	u.Script = &nested
	return release, nil
}

// takeNamedLock takes the lock whose files start with base, and says where its own start. If the holder's token is
// among those around the caller, it is waiting for the caller, who then takes the lock
// one level down: the tasks of a nested run still take turns among themselves.
func takeNamedLock(ctx context.Context, base string, self lockHolder, around []string, waiting func(lockHolder)) (string, func(), error) {
	for level := 0; ; level++ {
		path, nested := base+"."+strconv.Itoa(level), false
		attempt, cancel := context.WithCancel(ctx)
		var following sync.WaitGroup
		unlock, err := statefile.Lock(attempt, path+".lock", func() {
			nested = slices.Contains(around, holderOf(path).Token)
			if nested {
				cancel()
			} else {
				following.Go(func() { followHolder(attempt, path, waiting) })
			}
		})
		cancel()
		following.Wait()
		if err != nil && nested {
			continue
		} else if err != nil {
			return "", nil, err
		}
		if err := statefile.Save(path+".json", lockHolderVersion, self); err != nil {
			unlock()
			return "", nil, err
		}
		return path, func() {
			_ = os.Remove(path + ".json") // the next holder replaces it anyway
			unlock()
		}, nil
	}
}

// holderOf is the zero value while a lock is free, and for a moment after it is taken.
func holderOf(path string) lockHolder {
	holder, _ := statefile.Load[lockHolder](path+".json", lockHolderVersion)
	return holder
}

// followHolder reports each holder of a lock, until ctx ends.
func followHolder(ctx context.Context, path string, report func(lockHolder)) {
	const interval = 100 * time.Millisecond
	for last := ""; ctx.Err() == nil; {
		if holder := holderOf(path); holder.Token != "" && holder.Token != last {
			last = holder.Token
			report(holder)
		}
		select {
		case <-ctx.Done():
		case <-time.After(interval):
		}
	}
}

func (h lockHolder) describeTo(other lockHolder) string {
	switch {
	case h.PID == other.PID:
		return h.Task
	case h.Root == other.Root:
		return fmt.Sprintf("%s (pid %d)", h.Task, h.PID)
	}
	return fmt.Sprintf("%s in %s (pid %d)", h.Task, h.Root, h.PID)
}
