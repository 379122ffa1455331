package resolve

import (
	"cmp"
	"path"
	"strings"

	"devctl/containers"
	"devctl/containers/mounts"
	"devctl/internal/config"
)

// platformVariable gives the platform of the containers that declare none.
const platformVariable = "DOCKER_DEFAULT_PLATFORM"

func (e *evaluation) platform(declared *config.Container) string {
	return cmp.Or(declared.Platform, e.in.Caller.Get(platformVariable))
}

func (e *evaluation) containerOptions(declared *config.Container) (options containers.Options, err error) {
	options = containers.Options{
		Platform: e.platform(declared), Hostname: declared.Hostname, Aliases: declared.Aliases,
		ExtraHosts: declared.ExtraHosts, NoNetwork: declared.Network == "none",
		Tmpfs: map[string]string{}, Sysctls: plainStrings(declared.Sysctls), Labels: plainStrings(declared.Labels),
		CapAdd: declared.CapAdd, CapDrop: declared.CapDrop, Privileged: declared.Privileged, ReadOnly: declared.ReadOnly,
	}
	for _, text := range declared.Tmpfs {
		folder, flags, _ := strings.Cut(text, ":")
		options.Tmpfs[path.Clean(folder)] = flags
	}
	for _, name := range config.Keys(declared.Ulimits) {
		soft, hard := declared.Ulimits[name].Range()
		options.Ulimits = append(options.Ulimits, containers.Ulimit{Name: name, Soft: soft, Hard: hard})
	}
	for _, text := range declared.SecurityOpt {
		options.SecurityOpt = append(options.SecurityOpt, e.securityOption(text))
	}
	for _, text := range declared.Devices {
		device, err := mounts.ParseDevice(text)
		if err != nil {
			return options, err
		}
		options.Devices = append(options.Devices, device)
	}
	if declared.ShmSize != "" {
		options.ShmSize, err = config.ParseSize(string(declared.ShmSize))
	}
	return options, err
}

// securityOption writes an option as NAME=VALUE, where Compose files often have a
// colon, and makes the path of a seccomp profile absolute.
func (e *evaluation) securityOption(text string) string {
	cut := strings.IndexAny(text, "=:")
	if cut < 0 {
		return text
	}
	name, value := text[:cut], text[cut+1:]
	if name == "seccomp" && value != "unconfined" {
		value = e.scope.Abs(value)
	}
	return name + "=" + value
}

func plainStrings(table map[string]config.Scalar) map[string]string {
	plain := make(map[string]string, len(table))
	for name, value := range table {
		plain[name] = string(value)
	}
	return plain
}
