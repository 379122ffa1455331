package config

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// ParseMemory reads a container's limit, as ParseSize does.
func ParseMemory(text string) (int64, error) {
	size, err := ParseSize(text)
	if err == nil && size < 6<<20 {
		return 0, fmt.Errorf(`%q is too little memory for a container; the least is "6m"`, text)
	}
	return size, err
}

// ParseSize reads a size such as "512m" or "2GiB". As for the engines, every unit is a power of 1024.
func ParseSize(text string) (int64, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	unit := strings.TrimLeft(lower, "0123456789.")
	number, err := strconv.ParseFloat(strings.TrimSuffix(lower, unit), 64)
	unit = cmp.Or(strings.TrimSpace(unit), "b")
	power := strings.IndexByte("bkmgt", unit[0])
	if err != nil || power < 0 || unit[1:] != "" && (power == 0 || unit[1:] != "b" && unit[1:] != "ib") {
		return 0, fmt.Errorf(`%q is not an amount of memory; write it like "512m" or "2GiB"`, text)
	}
	size := math.Ldexp(number, 10*power)
	if size >= math.MaxInt64 {
		return 0, fmt.Errorf("%q is too much memory", text)
	}
	return int64(size), nil
}
