package proc

import (
	"strconv"
	"strings"
)

// isSuspended reports whether no thread of a process is running, or in the middle of a write.
func isSuspended(pid int) bool {
	threads, _ := names(procPath(pid, "task")) // one that has ended has none
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread)
		if stat, err := readStat(id); err == nil && !strings.ContainsAny(stat[statState], "TtZX") {
			return false
		}
	}
	return true
}
