package writes

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"devctl/sys/proc"
)

// Open lists the files that a process or its descendants have open for writing.
func Open(root proc.ID) map[string]bool {
	open := map[string]bool{}
	if !root.Alive() {
		return open
	}
	for pending := []string{strconv.Itoa(root.PID)}; len(pending) > 0; pending = pending[1:] {
		descriptors, _ := filepath.Glob("/proc/" + pending[0] + "/fd/*")
		for _, descriptor := range descriptors {
			// A descriptor's link has the permissions that it was opened with.
			info, err := os.Lstat(descriptor)
			if err != nil || info.Mode()&0o200 == 0 {
				continue
			}
			if path, err := os.Readlink(descriptor); err == nil {
				open[path] = true
			}
		}
		lists, _ := filepath.Glob("/proc/" + pending[0] + "/task/*/children")
		for _, list := range lists {
			children, _ := os.ReadFile(list) // one that has just ended has none
			pending = append(pending, strings.Fields(string(children))...)
		}
	}
	return open
}
