package imports

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// maxPortRange bounds the ports that one range becomes.
const maxPortRange = 128

// A portMapping is a port inside a container, and on the host, where 0 is any.
type portMapping struct {
	host, inner int
	udp         bool
}

func (s *composed) publish() {
	var all []portMapping
	if s.entry("container.network") != nil {
		return
	}
	for _, item := range s.take("ports").each() {
		for _, port := range s.parsePorts(item) {
			if slices.Contains(all, port) {
				continue
			}
			claim := port.host
			if port.udp { // TCP and UDP may share a number
				claim = -claim
			}
			// If the TOML adds to this service, a port that it has may be this very one.
			elsewhere := s.request.Ports[claim] && s.request.Own[s.name] == ""
			if port.host != 0 && (elsewhere || !s.claimPort(claim)) {
				s.note(item.origin, "%s gets any free port, since another service has %d", s.name, port.host)
				port.host = 0
			}
			all = append(all, port)
		}
	}
	var names, outer, inner []string
	taken := map[string]bool{}
	for _, port := range all {
		name, number := portName(port.inner), strconv.Itoa(port.host)
		if port.host == 0 {
			number = quote("auto")
		}
		if port.udp {
			name, number = "udp"+strconv.Itoa(port.inner), table([]string{"port = " + number, `protocol = "udp"`})
		}
		name = unique(name, taken)
		names, outer = append(names, name), append(outer, name+" = "+number)
		if port.inner != port.host {
			inner = append(inner, name+" = "+strconv.Itoa(port.inner))
		}
	}
	if s.request.saved {
		s.injected = portVariables(names)
	}
	if len(outer) > 0 {
		s.set("ports", table(outer))
	}
	if len(inner) > 0 {
		s.set("container.ports", table(inner))
	}
}

// parsePorts reads [ADDRESS:][HOST:]INNER[/PROTOCOL], where ports may be ranges, or its long form.
func (s *composed) parsePorts(item *value) (ports []portMapping) {
	text, ok := s.fixed(cmp.Or(item.get("target"), item))
	if host, given := s.fixed(item.get("published")); given {
		text = host + ":" + text
	}
	if !ok {
		return nil
	}
	text, protocol, _ := strings.Cut(text, "/")
	protocol = strings.ToLower(cmp.Or(protocol, s.text(item.get("protocol")), "tcp"))
	if protocol != "tcp" && protocol != "udp" {
		s.refuse(item.origin, "ports", "devctl publishes TCP and UDP ports, and no %s ones", protocol)
		return nil
	}
	fields := append([]string{"", ""}, strings.Split(text, ":")...)
	last := len(fields) - 1
	first, count := portRange(fields[last])
	host, hostCount := portRange(fields[last-1])
	anyHost := fields[last-1] == "" || fields[last-1] == "0"
	if count == 0 || count > maxPortRange || !anyHost && hostCount != count && (hostCount == 0 || count > 1) {
		s.refuse(item.origin, "ports", "%q is not a port, or a range of at most %d", text, maxPortRange)
		return nil
	}
	for i := range count {
		port := portMapping{inner: first + i, udp: protocol == "udp"}
		if !anyHost {
			port.host = host + i
		}
		ports = append(ports, port)
	}
	return ports
}

// portRange reads "80" or "80-89". Anything else has a count of 0.
func portRange(text string) (first, count int) {
	from, to, _ := strings.Cut(text, "-")
	low, lowErr := strconv.ParseUint(from, 10, 16)
	high, highErr := strconv.ParseUint(cmp.Or(to, from), 10, 16)
	if lowErr != nil || highErr != nil || low == 0 || high < low {
		return 0, 0
	}
	return int(low), int(high-low) + 1
}

// portName names a port for what usually listens there.
func portName(inner int) string {
	switch inner {
	case 80, 3000, 4000, 4200, 5000, 5173, 8000, 8025, 8080, 8888, 9200:
		return "http"
	}
	return cmp.Or(map[int]string{
		443: "https", 1025: "smtp", 3306: "mysql", 5432: "pg", 5672: "amqp", 6379: "redis", 9092: "kafka", 9229: "debug", 27017: "mongo",
	}[inner], "tcp"+strconv.Itoa(inner))
}
