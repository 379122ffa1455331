package compat

import (
	"cmp"
	"maps"
	"slices"

	"mvdan.cc/sh/v3/expand"
)

// The library sorts an associative array's keys. bash gives them in the order
// of its hash table: by bucket, and the newest first in each.

// addedKey lists the keys of an array, from the last to be added. Subshells share it.
type addedKey struct {
	key    string
	before *addedKey
}

func (in *Interpreter) noteKey(name, key string) {
	in.changeAttributes(name, func(a *attributes) { a.lastKey = &addedKey{key, a.lastKey} })
}

func (in *Interpreter) orderedKeys(name string, v expand.Variable) []string {
	age := make(map[string]int, len(v.Map))
	for added := in.attributesOf(name).lastKey; added != nil; added = added.before {
		if _, seen := age[added.key]; !seen {
			age[added.key] = len(age)
		}
	}
	buckets := uint32(1024)
	for len(v.Map) > 2*int(buckets) {
		buckets *= 4
	}
	return slices.SortedFunc(maps.Keys(v.Map), func(x, y string) int {
		return cmp.Or(cmp.Compare(hashKey(x)%buckets, hashKey(y)%buckets), cmp.Compare(age[x], age[y]), cmp.Compare(x, y))
	})
}

// hashKey is FNV-1 over signed bytes.
func hashKey(key string) uint32 {
	hash := uint32(2166136261)
	for _, b := range []byte(key) {
		hash = hash*16777619 ^ uint32(int8(b))
	}
	return hash
}
