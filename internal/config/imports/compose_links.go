package imports

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"devctl/containers/mounts"
)

// network carries over the service's names and networks. A stack has one network, for all of them.
func (s *composed) network() {
	switch mode := s.take("network_mode"); s.text(mode) {
	case "", "bridge", "default":
	case "none":
		s.setText("container.network", "none")
	default:
		s.refuse(mode.origin, "network_mode", "its network_mode is %s, and devctl puts a container on its stack's network", s.text(mode))
	}
	hostname := s.text(s.take("hostname"))
	s.setText("container.hostname", hostname)
	if !s.request.saved || s.name != s.settings.key { // a clash or an include may yet rename it
		s.hostnames = []string{s.settings.key}
	}
	s.hostnames = append(s.hostnames, hostname, s.text(s.take("container_name")))
	joined := s.pairs(s.take("networks"))
	if len(joined) == 0 && s.settings.get("network_mode") == nil {
		joined = []*value{{key: "default"}}
	}
	for _, network := range joined {
		s.hostnames = append(s.hostnames, s.texts(network.get("aliases"))...)
		s.checkNetwork(network)
	}
	// A database calls nobody, so it does the same where it could.
	internal := func(network *value) *value { return s.file.get("networks", network.key, "internal") }
	if len(joined) > 0 && !s.isDataServer() && !slices.ContainsFunc(joined, func(network *value) bool { return !s.isTrue(internal(network)) }) {
		s.refuse(internal(joined[0]).origin, "networks", "its network %s is internal, and a stack's reaches the outside", joined[0].key)
	}
	s.extraHosts()
}

func (s *composed) checkNetwork(joined *value) {
	for _, key := range []string{"ipv4_address", "ipv6_address", "mac_address", "link_local_ips"} {
		if address := joined.get(key); address != nil {
			s.refuse(address.origin, "networks", "it has a fixed %s, and each stack's network has addresses of its own", key)
		}
	}
	declared := s.file.get("networks", joined.key)
	if external := declared.get("external"); external.is(mapping) || s.isTrue(external) {
		s.refuse(external.origin, "networks", "it joins the external network %s, and devctl puts a container on its stack's alone", joined.key)
	}
	if driver := declared.get("driver"); !slices.Contains([]string{"", "bridge", "overlay"}, s.text(driver)) {
		s.refuse(driver.origin, "networks", "its network %s has the driver %s, and a stack's is a bridge", joined.key, s.text(driver))
	}
}

func (s *composed) extraHosts() {
	for _, v := range s.pairs(hostPairs(s.take("extra_hosts"))) {
		address := strings.Trim(strings.Join(s.texts(v), " "), "[]")
		if _, err := netip.ParseAddr(address); err != nil && address != "host-gateway" {
			s.refuse(v.origin, "extra_hosts", "%q, for its extra host %s, is not one IP address", address, v.key)
			continue
		}
		s.set("container.extra_hosts."+key(v.key), quote(address))
	}
}

func (s *composed) setAliases() {
	names := slices.DeleteFunc(s.hostnames, func(name string) bool {
		invalid := slices.Contains(strings.Split(name, "."), "") || strings.ContainsFunc(name, func(r rune) bool { return !mounts.IsNameRune(r) })
		return invalid || s.request.saved && name == s.name
	})
	s.from = s.at
	if s.entry("container.network") == nil {
		s.setList("container.aliases", slices.Compact(slices.Sorted(slices.Values(names))))
	}
}

// readProfiles puts a service that COMPOSE_PROFILES selects in the default profile too.
func (s *composed) readProfiles() {
	selected := strings.FieldsFunc(s.vars.get("COMPOSE_PROFILES"), func(r rune) bool { return r == ',' || r == ' ' })
	for _, name := range s.texts(s.settings.get("profiles")) {
		s.profiles = append(s.profiles, validName(name, "-."))
		if slices.Contains(selected, name) || slices.Contains(selected, "*") {
			s.profiles = append(s.profiles, "default")
		}
	}
}

// link carries over depends_on and links.
func (s *composed) link() {
	for _, dependency := range s.pairs(s.take("depends_on")) {
		s.dependOn(dependency)
	}
	for _, link := range s.take("links").each() {
		name, alias, _ := strings.Cut(s.text(link), ":")
		s.dependOn(&value{origin: link.origin, key: name})
		if s.byName[name] != nil {
			s.byName[name].hostnames = append(s.byName[name].hostnames, alias)
		}
	}
}

func (s *composed) dependOn(dependency *value) {
	target, optional := s.byName[dependency.key], dependency.get("required") != nil && !s.isTrue(dependency.get("required"))
	switch {
	case target == nil && !optional:
		s.refuse(dependency.origin, "depends_on", "it depends on %q, which is not among the services", dependency.key)
		return
	case target == nil, slices.ContainsFunc(s.needs, func(n need) bool { return n.node == target.node }):
		return
	case optional && len(target.profiles) > 0 && !slices.Contains(target.profiles, "default"):
		return
	case target.reaches(s.node):
		s.refuse(dependency.origin, "depends_on", "it depends on %s, which depends on it", dependency.key)
		return
	}
	condition := cmp.Or(s.text(dependency.get("condition")), "service_started")
	if !slices.Contains([]string{"service_started", "service_healthy", "service_completed_successfully"}, condition) {
		s.refuse(dependency.get("condition").origin, "", "%q is no condition", condition)
	}
	need := need{node: target.node}
	if target.kind == Service {
		need.noRestart = s.kind == Service && !s.isTrue(dependency.get("restart"))
		// Any other is devctl's own: until it is ready, by whatever check it has.
		if condition == "service_started" {
			need.condition = "service_started"
		}
	}
	s.needs = append(s.needs, need)
}
