package shell

import (
	"slices"

	"devctl/sys/env"
)

// withWorkingDir returns the environment with a true PWD, and only the last of each name.
func withWorkingDir(environment []string, dir string) []string {
	seen := make(map[string]bool, len(environment)+1)
	out := make([]string, 0, len(environment)+2)
	for _, entry := range slices.Backward(append(slices.Clip(environment), "PWD="+dir)) {
		name, _, _ := env.Cut(entry)
		if name = env.Fold(name); !seen[name] {
			seen[name] = true
			out = append(out, entry)
		}
	}
	slices.Reverse(out)
	return out
}
