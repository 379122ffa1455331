package config

import (
	"fmt"
	"maps"
	"net"
	"regexp"
	"strconv"
	"strings"

	"devctl/shell"
	"devctl/sys/prose"
)

func (l *loader) checkService(s *Service) {
	at := s.Place
	l.require(at, "command", s.Command.Given() || s.Container != nil || l.isRejected(at.Key("container")), "has no command; give it one, or a container.image")
	variables := map[string]string{}
	for _, name := range Keys(s.Ports) {
		l.checkName(at.Key("ports", name), name, "_-")
		if other, taken := variables[portVariable(name)]; taken {
			l.failKey(at.Key("ports", name), fmt.Sprintf("the ports %s and %s would both be $%s", other, name, portVariable(name)), "rename one")
		}
		variables[portVariable(name)] = name
	}
	for name, hook := range s.Hooks.All() {
		l.require(at.Key("hooks", name), "command", hook.Command.Place.Scope != nil, "has no command")
	}
	if s.Shutdown.Signal != "" {
		if _, err := shell.ParseSignal(s.Shutdown.Signal); err != nil {
			l.fail(at.Key("shutdown", "signal"), fmt.Sprintf("%s.shutdown.signal: %v", at, err), "")
		}
	}
	l.checkHealth(s)
	l.checkLazy(s)
	l.checkRegexp(at.Key("singleton"), s.Singleton)
	l.checkGlobs(at, "sources", s.Sources)
	l.checkGlobs(at.Key("watch"), "paths", s.Watch.Paths)
	l.checkGlobs(at.Key("watch"), "ignore", s.Watch.Ignore)
	if s.Container != nil {
		l.checkServiceContainer(s)
		return
	}
	for variable, port := range s.PortVariables() {
		if value := s.Env[variable]; value != nil && isNumber(value.Raw) {
			l.fail(value.Place, fmt.Sprintf("%s would hide the port that devctl assigns", value.Place), fmt.Sprintf("remove it, and set ports = { %s = %s }", port, value.Raw))
		}
	}
}

func (l *loader) checkLazy(s *Service) {
	at := s.Place
	switch {
	case s.Lazy && len(s.Ports) == 0 && !l.isRejected(at.Key("ports")):
		l.fail(at.Key("lazy"), fmt.Sprintf("%s is lazy, but has no port for a request to ask for", at), `give it one, as in ports = { http = "auto" }`)
	case s.Idle > 0 && !s.Lazy && !l.isRejected(at.Key("lazy")):
		l.fail(at.Key("idle_seconds"), fmt.Sprintf("%s has idle_seconds, but is not lazy, so nothing would start it again", at), "add lazy = true, or set idle_seconds = 0")
	}
}

func isNumber(text string) bool {
	_, err := strconv.Atoi(text)
	return err == nil
}

func (l *loader) checkRegexp(at Place, pattern string) {
	if pattern == "" {
		return
	}
	if _, err := regexp.Compile(pattern); err != nil {
		l.fail(at, fmt.Sprintf("%s: %v", at, err), "")
	}
}

// kinds lists the kinds of check that are set.
func (h Health) kinds() []string {
	return given(map[string]bool{
		"http": h.HTTP.Raw != "", "tcp": h.TCP.Raw != "", "command": !h.Command.IsZero(), "log": h.Log != "", "plugin": h.Plugin != "",
	})
}

func (l *loader) checkHealth(s *Service) {
	at, health := s.Place.Key("health"), s.Health
	if kinds := health.kinds(); len(kinds) > 1 {
		l.fail(at.Key(kinds[1]), fmt.Sprintf(`%s has %s`, at, strings.Join(kinds, " and ")), `keep one (to drop one that another file sets, set it to "")`)
	}
	l.checkRegexp(at.Key("log"), health.Log)
	if strings.HasPrefix(health.HTTP.Raw, "/") {
		if problem, fix := s.choosePort(new("")); problem != "" {
			l.fail(at.Key("http"), fmt.Sprintf("%s.http is a path on the main port%s", at, problem), fix)
		}
	} else if health.HTTP.Raw != "" && !strings.HasPrefix(health.HTTP.Raw, "${") && !strings.Contains(health.HTTP.Raw, "://") {
		l.fail(at.Key("http"), fmt.Sprintf("%s.http must be a path that starts with /, or a URL", at), "")
	}
	if port := s.Ports[health.TCP.Raw]; port != nil && port.IsUDP() {
		l.fail(at.Key("tcp"), fmt.Sprintf("%s.tcp names a UDP port, which takes no connections", at), "remove it; the default check sees that the port is open")
	}
	if target := health.TCP.fill(func(*Ref) string { return "1" }); target != "" && s.Ports[target] == nil && !isNumber(target) {
		if _, port, err := net.SplitHostPort(target); err != nil || !isNumber(port) {
			l.fail(at.Key("tcp"), fmt.Sprintf("%s.tcp must be the name of one of its ports, or host:port", at), prose.Suggest(target, maps.Keys(s.Ports)))
		}
	}
}
