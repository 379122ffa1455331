//go:build !linux

package proc

import (
	"context"
	"os"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

func details(pid int) *process.Process { return &process.Process{Pid: int32(pid)} }

func environment(pid int) []string {
	env, _ := details(pid).Environ()
	return env
}

func usage(pid int) (u Usage) {
	if times, err := details(pid).Times(); err == nil {
		u.CPU = time.Duration((times.User + times.System) * float64(time.Second))
	}
	if memory, err := details(pid).MemoryInfo(); err == nil {
		u.Memory = memory.RSS
	}
	return u
}

// childFinder returns a function that gives a process's children.
func childFinder() func(entry) []entry {
	all, _ := list()
	return childrenAmong(all)
}

func executable() (string, error) { return os.Executable() }

// executablePath is "" for a process that can't be looked into.
func executablePath(pid int) string {
	path, _ := details(pid).Exe()
	return path
}

func sharesExecutable(pid int) bool {
	own, err := executable()
	return err == nil && sameFile(executablePath(pid), own)
}

// onCancel calls wake when ctx ends. Once stop has returned, wake is not running, and won't.
func onCancel(ctx context.Context, wake func()) (stop func()) {
	woken := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		wake()
		close(woken)
	})
	return func() {
		if !cancel() {
			<-woken
		}
	}
}
