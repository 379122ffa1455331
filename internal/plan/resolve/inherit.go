package resolve

import (
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"strings"

	"devctl/runner/cache"
	"devctl/sys/env"
)

// InjectedVariable lists, for a nested devctl, the variables that its parent
// put in the environment for that node alone, as NAME:hash.
const InjectedVariable = "DEVCTL_INJECTED"

// Inherit returns the caller's layer of the environment: all of environ but
// what a parent devctl injected or read from a dotenv file, unless a script has
// changed it since, and but what lets devctl write to the team cache or log in there.
func Inherit(environ env.List) env.List {
	injected := strings.Fields(environ.Get(InjectedVariable))
	return slices.DeleteFunc(slices.Clone(environ), func(pair string) bool {
		name, value, _ := env.Cut(pair)
		return name == InjectedVariable || isCacheCredential(name, value) || len(injected) > 0 && slices.Contains(injected, mark(name, value))
	})
}

// isCacheCredential picks the variables that are for this devctl alone. A task that had
// them could plant entries, or print them.
func isCacheCredential(name, value string) bool {
	switch env.Fold(name) {
	case cache.TokenVariable, cache.SigningKeyVariable, cache.WriteVariable:
		return true
	}
	return env.Fold(name) == cache.URLVariable && strings.ContainsAny(value, "@?")
}

// mark identifies a variable with its value, without revealing the value.
func mark(name, value string) string {
	hash := fnv.New32a()
	hash.Write([]byte(value))
	return env.Fold(name) + ":" + strconv.FormatUint(uint64(hash.Sum32()), 36)
}

// OverridesVariable lists, for a nested devctl, the variables that -e has set.
const OverridesVariable = "DEVCTL_OVERRIDES"

// InheritOverrides returns a command's own -e over those of the devctl whose task called it.
func InheritOverrides(environ env.List, own map[string]string) map[string]string {
	all := map[string]string{}
	for name := range strings.FieldsSeq(environ.Get(OverridesVariable)) {
		if value, set := environ.Lookup(name); set {
			all[name] = value
		}
	}
	maps.Copy(all, own)
	return all
}
