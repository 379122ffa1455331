package proc

import (
	"bytes"
	"context"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Fields of /proc/PID/stat, counted from the one after the program's name.
const (
	statState     = 0
	statParent    = 1
	statGroup     = 2
	statSession   = 3
	statFirstTime = 11 // user and system time, then the same of waited-for children
	statThreads   = 17
	statStart     = 19
	statResident  = 21

	clockTick = 10 * time.Millisecond // USER_HZ is part of the kernel's ABI
)

// bootID goes into every ID, since start times count from the boot.
var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
})

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// readStat bypasses package os, which would triple the system calls of every spawn and scan.
func readStat(pid int) ([]string, error) {
	fd, err := unix.Open(procPath(pid, "stat"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	var buf [1024]byte
	n, err := unix.Read(fd, buf[:])
	if err != nil {
		return nil, err
	}
	fields := strings.Fields(string(buf[bytes.LastIndexByte(buf[:n], ')')+1 : n]))
	if len(fields) <= statResident {
		return nil, syscall.ESRCH
	}
	return fields, nil
}

func number(field string) uint64 {
	n, _ := strconv.ParseUint(field, 10, 64)
	return n
}

func inspect(pid int) (entry, error) {
	stat, err := readStat(pid)
	if err != nil {
		return entry{}, err
	}
	return entry{
		ID:      ID{PID: pid, Start: bootID() + "+" + stat[statStart]},
		born:    number(stat[statStart]),
		parent:  int(number(stat[statParent])),
		group:   int(number(stat[statGroup])),
		session: int(number(stat[statSession])),
		// A process reads as a zombie once its first thread ends, while the others still hold its ports.
		dead: strings.ContainsAny(stat[statState], "ZX") && number(stat[statThreads]) <= 1,
	}, nil
}

func names(dir string) ([]string, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(0)
}

func list() ([]entry, error) {
	pids, err := names("/proc")
	var all []entry
	for _, name := range pids {
		if pid, err := strconv.Atoi(name); err == nil {
			if e, err := inspect(pid); err == nil {
				all = append(all, e)
			}
		}
	}
	return all, err
}

var kernelListsChildren = sync.OnceValue(func() bool {
	return unix.Access("/proc/thread-self/children", unix.R_OK) == nil
})

// childFinder returns a function that gives a process's children.
func childFinder() func(entry) []entry {
	if !kernelListsChildren() {
		all, _ := list()
		return childrenAmong(all)
	}
	return func(parent entry) []entry {
		var children []entry
		threads, _ := names(procPath(parent.PID, "task"))
		for _, thread := range threads {
			pids, _ := os.ReadFile(procPath(parent.PID, "task/"+thread+"/children"))
			for field := range strings.FieldsSeq(string(pids)) {
				pid := int(number(field))
				child, err := inspect(pid)
				if err != nil {
					child = entry{ID: ID{PID: pid}, dead: true}
				}
				children = append(children, child)
			}
		}
		return children
	}
}

func nulSeparated(path string) []string {
	data, _ := os.ReadFile(path)
	data = bytes.TrimRight(data, "\x00")
	if len(data) == 0 {
		return nil
	}
	return strings.Split(string(data), "\x00")
}

func arguments(pid int) []string   { return nulSeparated(procPath(pid, "cmdline")) }
func environment(pid int) []string { return nulSeparated(procPath(pid, "environ")) }

func usage(pid int) Usage {
	stat, err := readStat(pid)
	if err != nil {
		return Usage{}
	}
	u := Usage{Memory: number(stat[statResident]) * uint64(os.Getpagesize())}
	for _, ticks := range stat[statFirstTime : statFirstTime+4] {
		u.CPU += time.Duration(number(ticks)) * clockTick
	}
	return u
}

// signal opens a pidfd before the proof, so that the pid can't change hands after it.
func (id ID) signal(sig syscall.Signal) error {
	fd, err := unix.PidfdOpen(id.PID, 0)
	if err == nil {
		defer unix.Close(fd)
	}
	switch {
	case !id.Alive():
		return syscall.ESRCH
	case err != nil:
		return unix.Kill(id.PID, sig)
	}
	return unix.PidfdSendSignal(fd, sig, nil, 0)
}

// await parks the goroutine on a pidfd in Go's poller.
func (id ID) await(ctx context.Context) error {
	fd, err := unix.PidfdOpen(id.PID, 0)
	if err != nil {
		return err
	}
	_ = syscall.SetNonblock(fd, true) // else the read below fails
	file := os.NewFile(uintptr(fd), "pidfd")
	defer file.Close()
	conn, err := file.SyscallConn()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = file.SetReadDeadline(time.Unix(0, 1)) })()
	return conn.Read(func(uintptr) bool { return !id.Alive() })
}

// executable names this program even after its file was deleted or replaced.
func executable() (string, error) { return "/proc/self/exe", nil }

// executablePath is "" for a process that can't be looked into.
func executablePath(pid int) string {
	path, _ := os.Readlink(procPath(pid, "exe"))
	return strings.TrimSuffix(path, " (deleted)")
}

func sharesExecutable(pid int) bool {
	path := executablePath(pid)
	return path != "" && (path == executablePath(os.Getpid()) || sameFile(procPath(pid, "exe"), "/proc/self/exe"))
}
