package shell

import (
	"maps"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

// foldName returns a variable's name in the form in which the OS compares it.
func foldName(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

func hasName(pair, name string) bool {
	return len(pair) > len(name) && pair[len(name)] == '=' && foldName(pair[:len(name)]) == foldName(name)
}

// getenv returns the last value that env gives to name.
func getenv(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if hasName(pair, name) {
			return pair[len(name)+1:]
		}
	}
	return ""
}

// withWorkingDir returns env with a true PWD, and only the last of each name.
func withWorkingDir(env []string, dir string) []string {
	seen := make(map[string]bool, len(env)+1)
	out := make([]string, 0, len(env)+2)
	for _, pair := range slices.Backward(append(slices.Clip(env), "PWD="+dir)) {
		name, _, _ := strings.Cut(pair, "=")
		if name = foldName(name); !seen[name] {
			seen[name] = true
			out = append(out, pair)
		}
	}
	slices.Reverse(out)
	return out
}

// exported returns the environment of a program that the script starts.
func (s *shell) exported(variables expand.Environ) []string {
	pairs := make(map[string]string, 64)
	for name, variable := range variables.Each { // inner scopes come later
		if variable.Exported && variable.IsSet() && variable.Kind == expand.String {
			pairs[foldName(name)] = name + "=" + variable.Str
		} else {
			delete(pairs, foldName(name))
		}
	}
	return s.apart.rejoin(slices.Sorted(maps.Values(pairs)))
}
