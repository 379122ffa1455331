package resolve

import (
	"hash/fnv"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// InjectedVariable lists, for a nested devctl, the variables that its parent
// put in the environment for that node alone, as NAME:hash.
const InjectedVariable = "DEVCTL_INJECTED"

// Inherit returns the caller's layer of the environment: all of environ but
// what a parent devctl injected or read from a dotenv file, unless a script has
// changed it since.
func Inherit(environ []string) []string {
	list, _ := Lookup(environ, InjectedVariable)
	injected := strings.Fields(list)
	return slices.DeleteFunc(slices.Clone(environ), func(pair string) bool {
		name, value := splitPair(pair)
		return name == InjectedVariable || len(injected) > 0 && slices.Contains(injected, mark(name, value))
	})
}

func mark(name, value string) string {
	hash := fnv.New32a()
	hash.Write([]byte(value))
	return fold(name) + ":" + strconv.FormatUint(uint64(hash.Sum32()), 36)
}

// Lookup finds a variable in a list of NAME=value pairs.
func Lookup(environ []string, name string) (string, bool) {
	name = fold(name)
	for _, pair := range slices.Backward(environ) {
		if key, value := splitPair(pair); fold(key) == name {
			return value, true
		}
	}
	return "", false
}

// splitPair allows for Windows, which has names that start with =.
func splitPair(pair string) (name, value string) {
	if i := strings.IndexByte(pair[min(1, len(pair)):], '='); i >= 0 {
		return pair[:i+1], pair[i+2:]
	}
	return pair, ""
}

// fold gives the form in which two names of one variable are equal.
func fold(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}
