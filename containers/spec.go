package containers

import (
	"cmp"

	"devctl/containers/mounts"
)

// Spec is one service's container.
type Spec struct {
	Owner      Owner          `json:"owner"`
	Service    string         `json:"service"`
	Image      string         `json:"image"`
	Build      string         `json:"build,omitempty"` // the checkout's own name for the image, if it has built it
	Pull       string         `json:"pull,omitempty"`  // "missing" (the default), "always" or "never"
	Command    []string       `json:"command,omitempty"`
	Entrypoint []string       `json:"entrypoint,omitempty"`
	Env        []string       `json:"env,omitempty"` // NAME=value
	User       string         `json:"user,omitempty"`
	Workdir    string         `json:"workdir,omitempty"`
	Memory     int64          `json:"memory,omitempty"` // in bytes
	CPUs       float64        `json:"cpus,omitempty"`
	TTY        bool           `json:"tty,omitempty"`
	Ports      []Port         `json:"ports,omitempty"`
	Mounts     []mounts.Mount `json:"mounts,omitempty"`
	Options

	// Prepare sets these.
	ImageID      string `json:"image_id,omitempty"`
	ImageContent string `json:"image_content,omitempty"`
	OwnInit      bool   `json:"own_init,omitempty"` // the program is an init, and must be process 1
}

// source is the name from which the container is made.
func (s Spec) source() string { return cmp.Or(s.Build, s.Image) }

// Port publishes a port of the container on 127.0.0.1.
type Port struct {
	Host  int  `json:"host"`
	Inner int  `json:"inner"`
	UDP   bool `json:"udp,omitempty"`
}
