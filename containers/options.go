package containers

import "devctl/containers/mounts"

// Options are the settings of a container that go to the engine much as they are written.
type Options struct {
	Platform    string            `json:"platform,omitempty"` // such as linux/amd64
	Hostname    string            `json:"hostname,omitempty"`
	Aliases     []string          `json:"aliases,omitempty"`
	ExtraHosts  map[string]string `json:"extra_hosts,omitempty"` // a name to an address, or to HostGateway
	NoNetwork   bool              `json:"no_network,omitempty"`
	ShmSize     int64             `json:"shm_size,omitempty"` // in bytes
	Tmpfs       map[string]string `json:"tmpfs,omitempty"`    // a folder to its mount options
	Ulimits     []Ulimit          `json:"ulimits,omitempty"`
	Sysctls     map[string]string `json:"sysctls,omitempty"`
	CapAdd      []string          `json:"cap_add,omitempty"`
	CapDrop     []string          `json:"cap_drop,omitempty"`
	Privileged  bool              `json:"privileged,omitempty"`
	ReadOnly    bool              `json:"read_only,omitempty"`
	SecurityOpt []string          `json:"security_opt,omitempty"`
	Devices     []mounts.Device   `json:"devices,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
}

// HostGateway stands for the host's address in ExtraHosts.
const HostGateway = "host-gateway"

// A Ulimit limits one resource. -1 is no limit.
type Ulimit struct {
	Name       string
	Soft, Hard int
}
