//go:build unix

package proc

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Detach sets cmd up to outlive its parent and its terminal.
func Detach(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid = true
}

// treeVariable marks a Tree's programs in their environment. It finds those
// that have left both their parent and their process group.
const treeVariable = "DEVCTL_JOB"

// Tree is the programs that one owner starts, and all that they start in turn.
// The zero value is ready, and safe for concurrent use.
type Tree struct {
	mu      sync.Mutex
	marker  string
	running []*Child
	left    []ID // leaders that have exited, while their group went on

	delivered map[delivery]bool
}

// Child is a started program.
type Child struct {
	PID    int
	tree   *Tree
	leader bool
	start  string // under tree.mu
	reaped bool   // likewise

	wantsTerminal func()
}

// ID identifies the program. It is never alive if first asked for after Wait.
func (c *Child) ID() ID {
	c.tree.mu.Lock()
	defer c.tree.mu.Unlock()
	return c.identify()
}

// identify looks only when asked, since most programs end before anyone does,
// and a child keeps its pid until it is reaped. The caller holds tree.mu.
func (c *Child) identify() ID {
	if c.start == "" && !c.reaped {
		if e, err := inspect(c.PID); err == nil && e.parent == os.Getpid() {
			c.start = e.Start
		}
	}
	return ID{PID: c.PID, Start: c.start}
}

// Start starts a program. The caller must Wait for it.
func (t *Tree) Start(p Program) (*Child, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.marker == "" {
		t.marker = newMarker(treeVariable)
	}
	t.forgetEnded()
	p.Env = markContained(withMarker(p.Env, t.marker))
	pid, err := spawn(p)
	if err != nil {
		return nil, err
	}
	child := &Child{PID: pid, tree: t, leader: !p.Foreground, wantsTerminal: p.WantsTerminal}
	t.running = append(t.running, child)
	return child, nil
}

func spawn(p Program) (pid int, err error) {
	if !p.Limits.Inherited() {
		if p, err = throughLimiter(p); err != nil {
			return 0, err
		}
	}
	attr := &syscall.ProcAttr{
		Dir:   p.Dir,
		Env:   p.Env,
		Files: []uintptr{p.Stdio[0].Fd(), p.Stdio[1].Fd(), p.Stdio[2].Fd()},
		Sys:   &syscall.SysProcAttr{Setpgid: !p.Foreground},
	}
	for _, file := range p.Extra {
		attr.Files = append(attr.Files, file.Fd()) // that of a nil file tells ForkExec to close it
	}
	defer runtime.KeepAlive(p)
	for delay := time.Millisecond; ; delay *= 2 {
		pid, err = own(func() (int, error) { return syscall.ForkExec(p.Path, p.Args, attr) })
		// A file that was just written stays open for a moment in any child forked meanwhile.
		if !errors.Is(err, syscall.ETXTBSY) || delay > time.Second {
			return pid, err
		}
		time.Sleep(delay)
	}
}

// Wait returns the program's exit status, or 128+n if signal n ended it.
func (c *Child) Wait() int {
	status, ended, err := c.reap()
	disown(c.PID)

	t := c.tree
	t.mu.Lock()
	c.reaped = true
	t.running = slices.DeleteFunc(t.running, func(other *Child) bool { return other == c })
	if c.leader && groupExists(c.PID) {
		t.left = append(slices.DeleteFunc(t.left, func(id ID) bool { return !groupExists(id.PID) }), c.identify())
	}
	t.mu.Unlock()

	switch {
	case err != nil:
		return 1
	case ended: // even if it caught that, and exited 0
		return 128 + int(syscall.SIGTERM)
	case status.Signaled():
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// terminalGrace is how long a program that wanted the terminal has to clean up.
const terminalGrace = 10 * time.Second

// reap also reports whether it had to end the program for wanting the terminal.
func (c *Child) reap() (status syscall.WaitStatus, ended bool, err error) {
	options := 0
	if c.leader && c.wantsTerminal != nil {
		options = syscall.WUNTRACED
	}
	for { // the group is ours until its leader is reaped
		switch _, err = syscall.Wait4(c.PID, &status, options, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil || status.Exited() || status.Signaled():
			return status, ended, err
		case status.StopSignal() != syscall.SIGTTIN && status.StopSignal() != syscall.SIGTTOU:
		case ended:
			_ = syscall.Kill(-c.PID, syscall.SIGKILL)
		default:
			ended = true
			c.wantsTerminal()
			defer time.AfterFunc(terminalGrace, c.Kill).Stop()
			_ = syscall.Kill(-c.PID, syscall.SIGTERM)
			_ = syscall.Kill(-c.PID, syscall.SIGCONT)
		}
	}
}

func groupExists(group int) bool { return syscall.Kill(-group, 0) == nil }

// Signal sends sig once to the program's group or, if it has none of its own,
// to it and its descendants. With alone, only the program gets it.
func (c *Child) Signal(sig syscall.Signal, alone bool) {
	t := c.tree
	t.mu.Lock()
	defer t.mu.Unlock()
	id := c.identify()
	e, err := inspect(c.PID)
	switch {
	case err != nil || e.ID != id:
	case alone || c.leader:
		t.deliver(delivery{sig: sig, to: id, group: !alone})
	default:
		for _, e := range withDescendants(childFinder(), e) {
			t.deliver(delivery{sig: sig, to: e.ID})
		}
	}
}

// Kill ends the program, its group and its descendants, and waits until they are gone.
func (c *Child) Kill() {
	id := c.ID()
	target := claim{among: candidates, ids: []ID{id}}
	if c.leader && id.Alive() {
		target.groups = []int{c.PID}
	}
	_, _ = target.end(context.Background())
}

// Kill ends the whole tree, and waits until it is gone.
func (t *Tree) Kill() {
	me, _ := Self().look()
	t.mu.Lock()
	target := claim{among: candidates, marker: t.marker, since: me.born}
	leaders := slices.Clone(t.left)
	for _, child := range t.running {
		target.ids = append(target.ids, child.identify())
		if child.leader {
			leaders = append(leaders, child.identify())
		}
	}
	t.mu.Unlock()
	if target.marker == "" {
		return
	}
	target.groups = survivingGroups(leaders)
	_, _ = target.end(context.Background())
}

// survivingGroups returns the groups that these leaders made, leaving out any
// whose number has since gone to another process or another session.
func survivingGroups(leaders []ID) []int {
	if len(leaders) == 0 {
		return nil
	}
	all, _ := candidates()
	session, _ := unix.Getsid(os.Getpid())
	var groups []int
	for _, leader := range leaders {
		taken := slices.ContainsFunc(all, func(e entry) bool {
			foreign := !e.dead && e.session != session && e.session != -1 // macOS doesn't tell that of an exiting process
			return e.PID == leader.PID && e.ID != leader || e.group == leader.PID && foreign
		})
		if !taken {
			groups = append(groups, leader.PID)
		}
	}
	return groups
}

// Send sends sig to a pid that the user chose, as kill(1) does.
func Send(pid int, sig syscall.Signal) error { return syscall.Kill(pid, sig) }

// AskToEnd sends TERM to a process that Daemon started.
func (id ID) AskToEnd() error { return id.signal(syscall.SIGTERM) }

// withMarker returns env with the NAME=value pair in place of an inherited one.
func withMarker(env []string, marker string) []string {
	name := marker[:strings.IndexByte(marker, '=')+1]
	inherited := func(pair string) bool { return strings.HasPrefix(pair, name) }
	marked := append(make([]string, 0, len(env)+1), env...)
	return append(slices.DeleteFunc(marked, inherited), marker)
}
