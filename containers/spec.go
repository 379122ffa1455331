package containers

import (
	"cmp"

	"devctl/containers/mounts"
	"devctl/containers/relay"
)

// Spec is the container of one service, or of one run of a task.
type Spec struct {
	Owner      Owner          `json:"owner"`
	Service    string         `json:"service"`       // or the task
	Run        string         `json:"run,omitempty"` // for a task: names the devctl that runs it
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
	HostPorts  []relay.Port   `json:"host_ports,omitempty"` // those that it reaches at HostName
	HostAlias  string         `json:"host_alias,omitempty"` // one more name for those
	Options

	// Prepare sets these.
	ImageID      string `json:"image_id,omitempty"`
	ImageContent string `json:"image_content,omitempty"`
	OwnInit      bool   `json:"own_init,omitempty"` // the program is an init, and must be process 1
	asCaller     bool   // it was given the caller's user, who needs to write to its volumes
}

// source is the name from which the container is made.
func (s Spec) source() string { return cmp.Or(s.Build, s.Image) }

// Port publishes a port of the container on 127.0.0.1.
type Port struct {
	Host  int  `json:"host"`
	Inner int  `json:"inner"`
	UDP   bool `json:"udp,omitempty"`
}

func (p Port) protocol() string {
	if p.UDP {
		return "udp"
	}
	return "tcp"
}
