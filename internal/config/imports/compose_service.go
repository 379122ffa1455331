package imports

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// convert carries over all of a service's settings but its links to others.
func (s *composed) convert() {
	image := s.image()
	if s.kind == Task {
		s.oneShot(image)
	} else {
		s.container(image)
	}
	if len(s.required) > 0 {
		s.set("requires.env", array(slices.Compact(slices.Sorted(slices.Values(s.required)))))
	}
}

func (s *composed) container(image string) {
	s.set("container.image", quote(image))
	if s.settings.get("build") != nil {
		s.set("container.pull", quote("never"))
	} else if policy := s.settings.get("pull_policy").String(); slices.Contains([]string{"always", "never", "missing"}, policy) {
		s.set("container.pull", quote(s.take("pull_policy").text))
	}
	s.publish()
	s.mount()
	s.setCommand("container.entrypoint", s.words(s.take("entrypoint")))
	s.setCommand("command", s.words(s.take("command")))
	s.setText("container.user", s.take("user"))
	s.setText("container.workdir", s.take("working_dir"))
	s.setText("container.memory", cmp.Or(s.take("deploy", "resources", "limits", "memory"), s.take("mem_limit")))
	s.setNumber("container.cpus", cmp.Or(s.take("deploy", "resources", "limits", "cpus"), s.take("cpus")))
	s.envFiles()
	s.environment()
	s.health()
	s.restart()
	s.setText("shutdown.signal", s.take("stop_signal"))
	s.setSeconds("shutdown.grace_seconds", s.take("stop_grace_period"))
	if s.take("tty").String() == "true" {
		s.take("stdin_open")
		s.set("tty", "true")
	}
}

func (s *composed) setText(key string, v *value) {
	if text, ok := s.fixed(v); ok {
		s.set(key, quote(text))
	}
}

func (s *composed) setNumber(key string, v *value) float64 {
	text, ok := s.fixed(v)
	number, err := strconv.ParseFloat(text, 64)
	if ok && err == nil && number >= 0 && number < 1e9 {
		s.set(key, strconv.FormatFloat(number, 'f', -1, 64))
		return number
	} else if ok {
		s.note(v.origin, "%s of %s is left out: %q is not a number", v.key, s.name, text)
	}
	return 0
}

func (s *composed) duration(v *value) (time.Duration, bool) {
	text, ok := s.fixed(v)
	duration, err := time.ParseDuration(text)
	if ok && err != nil {
		s.note(v.origin, "%s of %s is left out: %q is not a duration", v.key, s.name, text)
	}
	return duration, err == nil
}

func (s *composed) setSeconds(key string, v *value) time.Duration {
	duration, ok := s.duration(v)
	if ok {
		s.set(key, strconv.FormatFloat(duration.Seconds(), 'f', -1, 64))
	}
	return duration
}

// words reads a command, which is a list or one string.
func (s *composed) words(v *value) (words []phrase) {
	if v.is(scalar) {
		words, closed := splitWords(parsePhrase(v.text))
		for _, piece := range slices.Concat(words...) {
			if fallback, _ := piece.operand.evaluate(nil); piece.unquoted && !piece.does("?") && strings.ContainsAny(fallback, `"'\`) {
				s.note(v.origin, "quotes and backslashes in $%s now reach the %s of %s as they are", piece.name, v.key, s.name)
			}
		}
		if closed && len(words) > 0 {
			return words
		}
	} else if v.is(list) && !slices.ContainsFunc(v.items, func(item *value) bool { return !item.is(scalar) }) {
		for _, item := range v.items {
			words = append(words, parsePhrase(item.text))
		}
	}
	if v != nil && len(words) == 0 {
		s.note(v.origin, "%s of %s is left out, so the image's own applies: it is empty, or not a list of words", v.key, s.name)
	}
	return words
}

// setCommand writes argv or, if it has variables, the simple command that devctl
// expands to argv. That sees the container's variables, so the caller's are passed in.
func (s *composed) setCommand(key string, words []phrase) {
	var argv []string
	variables := slices.Concat(words...).variables()
	for _, word := range words {
		text, _ := word.evaluate(nil)
		argv = append(argv, text)
	}
	if len(variables) > 0 {
		s.set(key, quote(s.script(words)))
	} else if len(argv) > 0 {
		s.set(key, array(argv))
	}
	for _, variable := range variables {
		switch {
		case s.shadows(variable.name):
			s.note(s.at, "$%s in the %s of %s is now the container's variable, not the host's", variable.name, key, s.name)
		case s.variable(variable.name) != nil:
		case variable.does("-") && len(variable.operand.variables()) == 0 && (phrase{variable}).fitsTemplate():
			s.set("env."+variable.name, quote(phrase{variable}.template()))
		default:
			s.set("env."+variable.name, quote(phrase{{name: variable.name}}.template()))
		}
	}
}

// script spells words for the embedded shell.
func (s *composed) script(words []phrase) string {
	spelled := make([]string, len(words))
	for i, word := range words {
		spelled[i] = word.word()
		s.require(word)
	}
	return strings.Join(spelled, " ")
}

func (s *composed) require(text phrase) {
	for _, piece := range text {
		if piece.does("?") {
			s.required = append(s.required, piece.name)
		}
	}
}

func (s *composed) variable(name string) *value {
	return asMapping(s.settings.get("environment")).get(name)
}

// shadows reports whether, in the service's env table, a name means something
// other than the host's variable, which is what it means in a Compose file.
func (s *composed) shadows(name string) bool {
	if slices.Contains(s.injected, name) {
		return true
	}
	own := s.variable(name)
	if !own.is(scalar) {
		return false
	}
	text := parsePhrase(own.text)
	return len(text) != 1 || text[0].name != name || len(text.variables()) > 1
}

func (s *composed) environment() {
	all := asMapping(s.take("environment"))
	if all != nil && !all.is(mapping) {
		s.note(all.origin, "environment of %s is left out: it is not a list or a mapping", s.name)
		return
	}
	for _, v := range all.each() {
		text := parsePhrase(v.text)
		if v.is(null) {
			text = parsePhrase("${" + v.key + "}")
		}
		misread := slices.ContainsFunc(text.variables(), func(p piece) bool {
			return p.name != v.key && s.shadows(p.name) || slices.Contains(s.injected, p.name)
		})
		if v.is(null) && slices.Contains(s.injected, v.key) {
			s.note(v.origin, "%s in %s is now its port inside the container", v.key, s.name)
		} else if !misread && text.fitsTemplate() && (v.is(scalar) || v.is(null)) {
			s.set("env."+key(v.key), quote(text.template()))
			s.require(text)
		} else if filled, ok := s.fixed(v); ok {
			s.set("env."+key(v.key), quote(phrase{{literal: filled}}.template()))
		}
	}
}

// envFiles carries over the files that exist, since devctl insists on each that is named.
func (s *composed) envFiles() (kept []string) {
	for _, item := range s.take("env_file").each() {
		path, ok := s.fixed(cmp.Or(item.get("path"), item))
		if ok && s.exists(path) {
			kept = append(kept, path)
		} else if ok {
			s.note(item.origin, "the env file %s of %s doesn't exist; once it does, add it to env_files", path, s.name)
		}
		if format := item.get("format"); format != nil {
			s.note(format.origin, "%s is read as a dotenv file, whatever its format", path)
		}
	}
	if len(kept) > 0 {
		s.set("env_files", array(kept))
	}
	return kept
}

func (s *composed) health() {
	test := s.take("healthcheck", "test")
	kind := "CMD-SHELL"
	if test.is(list) && len(test.items) > 0 {
		kind, test = test.items[0].text, &value{origin: test.origin, key: test.key, shape: list, items: test.items[1:]}
	}
	switch {
	case s.take("healthcheck", "disable").String() == "true" || kind == "NONE":
		s.take("healthcheck")
		s.set("health", "false")
		return
	case test == nil:
		return
	case kind == "CMD":
		s.setCommand("health.command", s.words(test))
	case kind == "CMD-SHELL" && len(test.each()) == 1:
		s.setCommand("health.command", []phrase{parsePhrase("sh"), parsePhrase("-c"), parsePhrase(test.each()[0].text)})
	default:
		s.note(test.origin, "the health check of %s is left out: its test must be CMD and words, or CMD-SHELL and one string", s.name)
		return
	}
	interval := s.setSeconds("health.interval_seconds", s.take("healthcheck", "interval"))
	s.setSeconds("health.timeout_seconds", s.take("healthcheck", "timeout"))
	retries := s.setNumber("health.unhealthy_threshold", s.take("healthcheck", "retries"))
	grace, _ := s.duration(s.take("healthcheck", "start_period"))
	// Compose gives a start as long as it takes to turn unhealthy.
	const usualInterval, usualRetries, usualStartup = 30 * time.Second, 3, 30
	if patience := grace.Seconds() + cmp.Or(interval, usualInterval).Seconds()*cmp.Or(retries, usualRetries); patience > usualStartup {
		s.set("startup.timeout_seconds", strconv.FormatFloat(patience, 'f', 0, 64))
	}
}

func (s *composed) restart() {
	setting := s.take("restart")
	text, ok := s.fixed(setting)
	switch policy, retries, _ := strings.Cut(text, ":"); {
	case !ok || policy == "no" || policy == "false":
	case policy == "always" || policy == "unless-stopped":
		s.set("restart.policy", quote("always"))
	case policy == "on-failure":
		s.set("restart.policy", quote("on_failure"))
		if retries != "" {
			s.setNumber("restart.max_retries", &value{origin: setting.origin, key: setting.key, shape: scalar, text: retries})
		}
	default:
		s.note(setting.origin, "restart of %s is left out: %q is no policy", s.name, text)
	}
}

// portVariables lists the variables that devctl injects for some ports.
func portVariables(names []string) (variables []string) {
	for _, name := range names {
		variables = append(variables, strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+"_PORT")
	}
	if len(names) == 1 || slices.Contains(names, "http") {
		variables = append(variables, "PORT", "SERVICE_PORT")
	}
	return variables
}
