package imports

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"devctl/services/dataserver"
)

// convert carries over all of a service's settings but its links to others.
func (s *composed) convert() {
	s.image()
	s.setText("container.engine", s.request.Engine)
	s.set("container.inherit_env", "false")
	s.network()
	if s.kind == Service {
		s.publish()
	}
	s.mount()
	s.program()
	s.options()
	s.environment()
	s.replicas()
	if s.kind == Service {
		s.health()
		s.restart()
		s.setText("shutdown.signal", s.text(s.take("stop_signal")))
		s.setSeconds("shutdown.grace_seconds", s.take("stop_grace_period"))
		s.setFlag("tty", s.take("tty"))
		s.develop()
		s.allowFinishing()
	} else {
		s.comment = "Others wait for this container to complete, so it is a task."
	}
	for _, key := range []string{"ports", "healthcheck", "restart", "stop_signal", "stop_grace_period", "tty", "develop"} {
		s.take(key) // a task has no use for these
	}
	s.take("deploy", "restart_policy")
	s.setList("requires.env", slices.Compact(slices.Sorted(slices.Values(s.required))))
}

// allowFinishing is for a container that may be a job, such as one that fills a bucket:
// nothing about it says that it stays up, and Compose doesn't mind if it ends.
func (s *composed) allowFinishing() {
	policy := s.entry("restart.policy")
	serves := s.entry("ports") != nil || s.entry("health.command") != nil || s.settings.get("expose") != nil
	// A database's image is also used for its client.
	serves = serves || s.isDataServer() && s.entry("command") == nil && s.entry("container.entrypoint") == nil
	if !serves && (policy == nil || policy.value != quote("always")) {
		s.set("startup.may_finish", "true")
	}
}

func (s *composed) setFlag(key string, v *value) {
	if s.isTrue(v) {
		s.set(key, "true")
	}
}

// number reads a setting that is 0 if it is left out.
func (s *composed) number(v *value) float64 {
	text := s.text(v)
	number, err := strconv.ParseFloat(cmp.Or(text, "0"), 64)
	if err != nil || !(number >= 0 && number < 1e9) {
		s.refuse(v.origin, "", "its %s, %q, is not a number", v.key, text)
		return 0
	}
	return number
}

func (s *composed) setNumber(key string, number float64) {
	s.set(key, strconv.FormatFloat(number, 'f', -1, 64))
}

func (s *composed) duration(v *value) (time.Duration, bool) {
	text := s.text(v)
	duration, err := time.ParseDuration(text)
	if text != "" && (err != nil || duration < 0) {
		s.refuse(v.origin, "", "its %s, %q, is not a duration such as 1m30s", v.key, text)
		return 0, false
	}
	return duration, err == nil
}

func (s *composed) setSeconds(key string, v *value) {
	if duration, ok := s.duration(v); ok {
		s.setNumber(key, duration.Seconds())
	}
}

func (s *composed) replicas() {
	switch given := cmp.Or(s.take("deploy", "replicas"), s.take("scale")); {
	case s.text(given) == "":
	case s.number(given) == 0:
		s.set("enabled", "false")
	case s.number(given) > 1:
		s.refuse(given.origin, given.key, "it asks for %s containers, and devctl runs one", s.text(given))
	}
}

// Docker's defaults for a health check.
const (
	usualHealthTime    = 30 * time.Second
	usualHealthRetries = 3
)

// How long a published port is waited for, since Compose doesn't insist that anything listens on it.
const (
	usualPortWait      = 10 * time.Second
	dataServerPortWait = 2 * time.Minute // a database's first start is slow, and its port is surely meant
)

func (s *composed) health() {
	check := s.take("healthcheck")
	test, kind := s.take("healthcheck", "test"), "CMD-SHELL"
	if test.is(list) && len(test.items) > 0 {
		kind, test = test.items[0].text, &value{origin: test.origin, key: test.key, shape: list, items: test.items[1:]}
	}
	switch {
	case s.isTrue(check.get("disable")) || kind == "NONE":
		s.set("health", "false")
		return
	case test == nil || isEmpty(test): // the image's own applies, if it has one
		s.awaitPorts()
	case kind == "CMD":
		s.setCommand("health.command", s.words(test))
	case kind == "CMD-SHELL":
		s.setCommand("health.command", append([]phrase{parsePhrase("/bin/sh"), parsePhrase("-c")}, s.words(&value{shape: list, items: test.each()})...))
	default:
		s.refuse(test.origin, "healthcheck", "the test of its healthcheck must begin with CMD, CMD-SHELL or NONE")
	}
	if check == nil {
		return
	}
	interval, _ := s.duration(check.get("interval"))
	timeout, _ := s.duration(check.get("timeout"))
	grace, _ := s.duration(check.get("start_period"))
	retries, own := s.number(check.get("retries")), s.entry("health.command") != nil
	timing := func(key string, given, usual float64) float64 {
		if given > 0 || own { // else it is the image's
			s.setNumber(key, cmp.Or(given, usual))
		}
		return cmp.Or(given, usual)
	}
	round := timing("health.interval_seconds", interval.Seconds(), usualHealthTime.Seconds()) + timing("health.timeout_seconds", timeout.Seconds(), usualHealthTime.Seconds())
	seconds := grace.Seconds() + round*timing("health.unhealthy_threshold", retries, usualHealthRetries)
	// Compose gives a start as long as it may take to turn unhealthy.
	const longest = 24 * time.Hour
	s.setNumber("startup.timeout_seconds", min(max(seconds, usualHealthTime.Seconds()), longest.Seconds()))
}

func (s *composed) awaitPorts() {
	if s.entry("ports") == nil {
		return
	}
	wait := usualPortWait
	if s.isDataServer() {
		wait = dataServerPortWait
	}
	s.setNumber("health.port_wait_seconds", wait.Seconds())
}

func (s *composed) isDataServer() bool {
	return dataserver.OfImage(s.settings.get("image").String()) != ""
}

func (s *composed) restart() {
	setting := s.take("restart")
	policy, retries, _ := strings.Cut(s.text(setting), ":")
	if deployed := s.take("deploy", "restart_policy"); deployed != nil {
		setting, policy, retries = deployed, cmp.Or(s.text(deployed.get("condition")), "any"), s.text(deployed.get("max_attempts"))
	}
	switch policy {
	case "", "no", "false", "none":
		return
	case "always", "unless-stopped", "any":
		s.setText("restart.policy", "always")
	case "on-failure":
		s.setText("restart.policy", "on_failure")
	default:
		s.refuse(setting.origin, "restart", "%q is no restart policy", policy)
		return
	}
	if limit := s.number(&value{origin: setting.origin, key: "count of restarts", shape: scalar, text: retries}); limit > 0 {
		s.setNumber("restart.max_retries", limit)
	} else {
		s.setText("restart.max_retries", "unlimited")
	}
}
