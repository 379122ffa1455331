package relay

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	innerProgram = "/devctl-relay/program"
	innerSocket  = "/devctl-relay/socket"
)

// Helper says how to run the helper in an empty image: its command, and what to
// mount from the host, by the path inside.
func (r *Relay) Helper(ports []Port) (argv []string, mounts map[string]string, err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	memory, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		return nil, nil, err
	}
	mounts = map[string]string{innerProgram: program, innerSocket: r.Socket()}
	if loader, folders := sharedLibraries(string(memory)); loader != "" {
		argv = []string{loader, "--library-path", strings.Join(folders, ":")}
		for _, folder := range folders {
			mounts[folder] = folder
		}
	}
	argv = append(argv, innerProgram, "__"+Role, innerSocket)
	for _, port := range ports {
		argv = append(argv, port.String())
	}
	return argv, mounts, nil
}

// sharedLibraries reads a process's memory map. A program that was built with cgo
// has a loader, and needs the folders of its libraries.
func sharedLibraries(memory string) (loader string, folders []string) {
	found := map[string]bool{}
	for line := range strings.Lines(memory) {
		_, path, _ := strings.Cut(strings.TrimSuffix(strings.TrimSpace(line), " (deleted)"), " /")
		folder, name := filepath.Split("/" + path)
		if !strings.HasSuffix(name, ".so") && !strings.Contains(name, ".so.") {
			continue
		}
		found[filepath.Clean(folder)] = true
		if strings.HasPrefix(name, "ld-") {
			loader = folder + name
		}
	}
	return loader, slices.Sorted(maps.Keys(found))
}
