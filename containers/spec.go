package containers

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Spec is one service's container.
type Spec struct {
	Owner      Owner    `json:"owner"`
	Service    string   `json:"service"`
	Image      string   `json:"image"`
	Pull       string   `json:"pull,omitempty"` // "missing" (the default), "always" or "never"
	Command    []string `json:"command,omitempty"`
	Entrypoint []string `json:"entrypoint,omitempty"`
	Env        []string `json:"env,omitempty"` // NAME=value
	User       string   `json:"user,omitempty"`
	Workdir    string   `json:"workdir,omitempty"`
	Memory     int64    `json:"memory,omitempty"` // in bytes
	CPUs       float64  `json:"cpus,omitempty"`
	TTY        bool     `json:"tty,omitempty"`
	Ports      []Port   `json:"ports,omitempty"`
	Mounts     []Mount  `json:"mounts,omitempty"`

	// Prepare sets these.
	ImageID string `json:"image_id,omitempty"`
	OwnInit bool   `json:"own_init,omitempty"` // the program is an init, and must be process 1
}

// Port publishes a TCP port of the container on 127.0.0.1.
type Port struct {
	Host  int `json:"host"`
	Inner int `json:"inner"`
}

// ParseMemory reads a size such as "512m" or "2GiB". As for the engines, every unit is a power of 1024.
func ParseMemory(text string) (int64, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	unit := strings.TrimLeft(lower, "0123456789.")
	number, err := strconv.ParseFloat(strings.TrimSuffix(lower, unit), 64)
	unit = cmp.Or(strings.TrimSpace(unit), "b")
	power := strings.IndexByte("bkmgt", unit[0])
	if err != nil || power < 0 || unit[1:] != "" && (power == 0 || unit[1:] != "b" && unit[1:] != "ib") {
		return 0, fmt.Errorf(`%q is not an amount of memory; write it like "512m" or "2GiB"`, text)
	}
	switch size := math.Ldexp(number, 10*power); {
	case size < 6<<20:
		return 0, fmt.Errorf(`%q is too little memory for a container; the least is "6m"`, text)
	case size >= math.MaxInt64:
		return 0, fmt.Errorf("%q is too much memory", text)
	default:
		return int64(size), nil
	}
}
