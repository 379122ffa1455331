package containers

import (
	"slices"
	"strings"

	"devctl/containers/mounts"
)

// Hostname returns the name at which a stack's other containers reach a service.
// That is the service's own name, with "--" for the colon of an included one:
// web:api is at web--api. A name that DNS can't carry, or that would read as
// another service's or as an address, gives a similar name with a hash.
func Hostname(service string) string {
	host := strings.ReplaceAll(service, ":", "--")
	parts := strings.Split(strings.ReplaceAll(service, ":", "."), ".")
	numeric := strings.Trim(host[strings.LastIndex(host, ".")+1:], "0123456789") == ""
	if len(host) <= maxHostLabel && !numeric && !strings.EqualFold(host, "localhost") && !slices.ContainsFunc(parts, invalidInHostname) {
		return host
	}
	return "s-" + safePrefix(service) + "--" + digest(service)[:8]
}

const maxHostLabel = 63

func invalidInHostname(part string) bool {
	return part == "" || part != strings.Trim(part, "-") || strings.Contains(part, "--") ||
		strings.ContainsFunc(part, func(r rune) bool { return !mounts.IsNameRune(r) })
}
