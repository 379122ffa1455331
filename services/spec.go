// Package services holds a service's lifecycle: one state machine, the same
// for a host process and a container, and the goroutine that owns it. What
// touches the operating system is behind Host.
package services

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"devctl/containers"
	"devctl/runner/fresh"
	"devctl/services/dataserver"
	"devctl/shell"
	"devctl/sys/redact"
	"devctl/sys/watch"
)

// A Spec is everything needed to run a service, fully resolved. It holds the
// environment, so it is only ever in memory or on a private socket.
// Once shared, a Spec is not modified.
type Spec struct {
	Name    string
	Command shell.Command
	Dir     string
	Env     []string // on the host: for the command, its hooks and its checks
	Ports   map[string]int
	UDP     []string // the names of the Ports that take datagrams
	TTY     bool
	Needs   []string // the services to stop after this one

	Singleton      string
	Check          Check
	StartupTimeout time.Duration
	MayFinish      bool // a clean exit meets every wait for its start
	Shutdown       Shutdown
	Restart        Restart
	Hooks          map[HookName]Hook
	Container      *Container

	// Fingerprint is what it is launched from. Unlike the rest, it may be stored.
	Fingerprint fresh.Fingerprint
	// Sources, if set, selects the files whose content each spawn adds to that.
	Sources *fresh.Selection
	// Prepared is set if pre_start, or a task that runs only when it is stale, may
	// build it from those files. A relaunch repeats neither.
	Prepared bool
	Spawned  bool // set in the spec of a launch, which a relaunch uses again

	Secrets []string          // values to keep out of messages
	Unset   map[string]string // shared variables that are left unset, to the absent service that each refers to
	Watch   *watch.Spec
	Grant   []byte // the credentials that it may ask the supervisor for; only carried here
	Caller  Caller
}

// UsesPortOf reports whether it has any of these ports, by number.
func (s *Spec) UsesPortOf(ports map[string]int) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(ports)), s.HasPort)
}

// HasPort reports whether a number is that of one of its ports.
func (s *Spec) HasPort(number int) bool {
	for _, own := range s.Ports {
		if own == number {
			return true
		}
	}
	return false
}

// IsUDP reports whether the port of that name takes datagrams.
func (s *Spec) IsUDP(name string) bool { return slices.Contains(s.UDP, name) }

// HasTCPPort is HasPort for those that take connections.
func (s *Spec) HasTCPPort(number int) bool {
	for name, own := range s.Ports {
		if own == number && !s.IsUDP(name) {
			return true
		}
	}
	return false
}

// Redact masks the Secrets, and the password of any URL, in a message. Cut a message only after this.
func (s *Spec) Redact(message string) string {
	if message == "" {
		return ""
	}
	return redact.MaskURLs(redact.NewRedactor(s.Secrets...).Redact(message))
}

// Caller is what a client brought to a launch, kept so that the supervisor can
// ask for the same again.
type Caller struct {
	Env       []string
	Overrides map[string]string // -e
	Profile   string
}

// Container makes a Spec a container's.
type Container struct {
	containers.Spec
	Engine   string // "", or the kind that it must be
	Origin   string // the image, or the one that its build starts from
	Address  containers.Address
	PortName map[string]containers.Port
}

// DataServer names the data server that its image is, or is "".
func (c *Container) DataServer() string { return dataserver.OfImage(cmp.Or(c.Origin, c.Image)) }

// A Check decides whether a service is ready, and then whether it is healthy.
// At most one of its kinds is set; with none, it passes while the process lives.
type Check struct {
	Port     string   // the name of a port that must accept connections
	AnyPort  []string // likewise, of which one will do
	Address  string
	URL      string
	Command  shell.Command
	Log      string
	External *ExternalCheck

	// PortWait, if set, is how long after the spawn Port and AnyPort pass unheard.
	PortWait time.Duration
	// Undeclared is the loopback port of Address or URL, if no service declares it.
	// Only a process of this stack may answer there.
	Undeclared int

	Interval, Timeout time.Duration
	UnhealthyAfter    int
	ResetAfter        int

	// FromImage is set if an image's HEALTHCHECK is to take this check's place.
	FromImage *OpenTimings
}

// OpenTimings are those that the config leaves to an image.
type OpenTimings struct{ Interval, Timeout, UnhealthyAfter, Startup bool }

// An ExternalCheck is one that the Host has been told how to make.
type ExternalCheck struct {
	Name string // for messages, such as "plugin vault"
	Data []byte
}

// IsZero reports whether there is nothing to check.
func (c Check) IsZero() bool {
	return c.Port == "" && len(c.AnyPort) == 0 && c.Address == "" && c.URL == "" && c.Command.IsZero() && c.Log == "" && c.External == nil
}

// A Policy says which endings are followed by a relaunch.
type Policy string

// The policies. Any other value means never.
const (
	OnFailure Policy = "on_failure"
	Always    Policy = "always"
)

// Restart is a restart policy with its budget.
type Restart struct {
	Policy     Policy
	MaxRetries int // negative for no limit
	Backoff    time.Duration
}

// relaunches reports whether the policy answers an ending with a relaunch.
func (r Restart) relaunches(failure bool) bool {
	return r.Policy == Always || r.Policy == OnFailure && failure
}

// A HookName is one of the four moments that can have a Hook.
type HookName string

// The hooks, in the order that they run.
const (
	PreStart  HookName = "pre_start"
	PostStart HookName = "post_start"
	PreStop   HookName = "pre_stop"
	PostStop  HookName = "post_stop"
)

// A Hook is a command around a start or a stop.
type Hook struct {
	Command shell.Command
	Env     []string
	Timeout time.Duration
}

// The parts of a launch's fingerprint that each spawn fills in.
const (
	SourcesPart = "sources"
	ImagePart   = "its image"
	FolderPart  = "its folder"
	UnsetPart   = "env." // begins the name of one for each of Unset
	// UnpreparedPart is there if a Prepared service's sources changed between its build and its spawn.
	UnpreparedPart = "the sources that it was built from"
)
