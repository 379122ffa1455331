package imports

import (
	"cmp"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"devctl/sys/redact"
)

// A compose is the import of one Compose project.
type compose struct {
	*importer
	file     *value
	loaded   map[string]*value
	dotenv   map[string]string
	services []*composed
	byName   map[string]*composed
}

// A composed is one Compose service, on its way to being a node.
type composed struct {
	*compose
	*node
	settings *value
	used     map[*value]bool // what has been carried over, or noted
	injected []string        // the port variables that devctl sets in it
	required []string        // the variables that it can't do without
}

// compose imports some files as one project, each laid over those before it.
func (im *importer) compose(names []string) error {
	c := &compose{importer: im, loaded: map[string]*value{}, byName: map[string]*composed{}}
	c.engine = cmp.Or(im.request.Engine, installedEngine())
	if len(names) == 1 && slices.Contains(composeNames(), names[0]) {
		// Compose takes any of these, whatever the main file is called.
		overrides := []string{"compose.override.yml", "compose.override.yaml", "docker-compose.override.yml", "docker-compose.override.yaml"}
		im.watch = append(im.watch, overrides...)
		if override := im.first(overrides...); override != "" {
			names = []string{names[0], override}
		}
	}
	for _, name := range names {
		over, err := c.load(name)
		if err != nil {
			return err
		} else if over != nil {
			c.file = overlay(c.file, over)
		}
	}
	if err := c.readDotenv(); err != nil {
		return err
	}
	if err := c.declare(); err != nil {
		return err
	}
	for _, s := range c.services {
		s.convert()
	}
	for _, s := range c.services {
		s.link()
		s.noteUnused(s.settings, "")
	}
	c.pinEngine()
	c.noteTopLevel()
	c.noteOtherFiles()
	return nil
}

func installedEngine() string {
	for _, engine := range []string{"docker", "podman"} {
		if _, err := exec.LookPath(engine); err == nil {
			return engine
		}
	}
	return "docker"
}

func (c *compose) load(name string) (*value, error) {
	if file, done := c.loaded[name]; done {
		return file, nil
	}
	text, err := c.read(name)
	if err == nil {
		c.loaded[name], err = parseYAML(name, text, "a Compose file must be a mapping, with a key called services")
		c.translated = append(c.translated, name)
	}
	return c.loaded[name], err
}

// places spells the variables that begin paths in a way that holds on any machine.
func places() map[string]string { return map[string]string{"PWD": ".", "HOME": "~"} }

func (c *compose) readDotenv() error {
	file, err := c.dotenvFile(".env")
	if err != nil {
		return err
	}
	if c.dotenv, err = file.Values(func(name string) (string, bool) { return places()[name], places()[name] != "" }); len(c.dotenv) > 0 {
		c.note(origin{file: ".env"}, "every container now gets its variables, not only those that list it under env_file")
	}
	if c.dotenv["COMPOSE_FILE"] != "" {
		c.note(origin{file: ".env"}, "COMPOSE_FILE is not followed: only %s is imported", strings.Join(c.sources, " with "))
	}
	if c.dotenv["COMPOSE_PROFILES"] != "" {
		c.note(origin{file: ".env"}, "COMPOSE_PROFILES is not followed: set default_profile, or pass --profile")
	}
	return err
}

// declare makes a node for each service, so that any can refer to any other. One
// that others wait to see complete is a task.
func (c *compose) declare() error {
	all := c.file.get("services")
	if all != nil && !all.is(mapping) && !all.is(null) {
		return all.problem("services must be a mapping of names to settings")
	}
	var kept []*value
	completes := map[string]bool{}
	for _, declared := range all.each() {
		settings, err := c.extended(c.file, declared, 0)
		if err != nil {
			return err
		} else if settings.get("image") == nil && settings.get("build") == nil {
			c.note(declared.origin, "%s is left out: it has no image and no build", declared.key)
			continue
		}
		kept = append(kept, settings)
		for _, dependency := range settings.get("depends_on").each() {
			if dependency.get("condition").String() == "service_completed_successfully" {
				completes[dependency.key] = true
			}
		}
	}
	for _, settings := range kept {
		kind := Service
		if completes[settings.key] {
			kind = Task
		}
		s := &composed{compose: c, node: c.add(kind, settings.key, settings.origin), settings: settings, used: map[*value]bool{}}
		c.services, c.byName[settings.key] = append(c.services, s), s
		if kind == Service && (s.name != settings.key || strings.Contains(s.name, "--")) {
			c.note(settings.origin, "other containers reach %s by another name; write ${services.%s.host}", settings.key, s.name)
		}
	}
	return nil
}

// pinEngine keeps the containers on the engine whose program their tasks call.
func (c *compose) pinEngine() {
	if slices.ContainsFunc(c.nodes, func(n *node) bool { return n.kind == Task }) {
		for _, s := range c.services {
			if s.kind == Service {
				s.entries = slices.Insert(s.entries, 1, &entry{"container.engine", quote(c.engine), s.at})
			}
		}
	}
}

func (c *compose) noteOtherFiles() {
	for _, pattern := range []string{"compose.*.y*ml", "docker-compose.*.y*ml"} {
		for _, name := range c.matching(pattern) {
			if _, read := c.loaded[name]; !read {
				c.note(origin{file: name}, "it is not imported: Compose reads it only when it is named")
			}
		}
	}
}

func (c *compose) noteTopLevel() {
	for _, item := range c.file.each() {
		switch item.key {
		case "services", "version", "name", "secrets", "configs":
		case "volumes":
			for _, volume := range item.each() {
				for _, setting := range volume.each() {
					if setting.key != "external" && setting.key != "name" && (setting.key != "driver" || setting.text != "local") {
						c.note(setting.origin, "%s of the volume %s is left out", setting.key, volume.key)
					}
				}
			}
		default:
			if !strings.HasPrefix(item.key, "x-") {
				c.note(item.origin, "%s is left out%s", item.key, reasonFor(item.key))
			}
		}
	}
}

// take returns one of the service's settings, which is then not reported as left out.
// A mistake in what is set next is reported at its place.
func (s *composed) take(path ...string) *value {
	v := s.settings.get(path...)
	if s.used[v] = true; v.is(null) {
		return nil
	}
	if v != nil {
		s.from = v.origin
	}
	return v
}

// noteUnused reports each setting in v that nothing took, as briefly as it can.
func (s *composed) noteUnused(v *value, prefix string) {
	for _, item := range v.items {
		switch {
		case s.used[item] || item.is(null) || strings.HasPrefix(item.key, "x-") || item.key == "extends":
		case item.is(mapping) && s.usesPartOf(item):
			s.noteUnused(item, prefix+item.key+".")
		default:
			s.note(item.origin, "%s%s of %s is left out%s", prefix, item.key, s.name, reasonFor(item.key))
		}
	}
}

func (s *composed) usesPartOf(v *value) bool {
	return s.used[v] || slices.ContainsFunc(v.items, s.usesPartOf)
}

func reasonFor(key string) string {
	switch key {
	case "networks", "network_mode", "links", "expose", "hostname", "container_name":
		return ": a stack's containers share one network, where each has its service's name"
	case "include":
		return ": list those files' folders under include"
	case "develop":
		return ": give the service a watch table"
	}
	return ""
}

// fixed gives the text of a value that can't have variables in devctl.toml. They
// get the values of .env or their defaults; without either, the value is left out.
func (s *composed) fixed(v *value) (string, bool) {
	if v == nil {
		return "", false
	}
	subject := cmp.Or(v.key, "an item") + " of " + s.name
	if !v.is(scalar) {
		s.note(v.origin, "%s is left out: it is not a string or a number", subject)
		return "", false
	}
	text := parsePhrase(v.text)
	if len(text.variables()) == 0 {
		plain, _ := text.evaluate(nil)
		return plain, true
	}
	values := places()
	maps.Copy(values, s.dotenv)
	filled, lacking := text.evaluate(values)
	var names []string
	for _, variable := range text.variables() {
		// .env is private, and devctl.toml is not.
		if private, set := s.dotenv[variable.name]; set && (redact.LooksSecret(variable.name) || redact.MaskURLs(private) != private) {
			s.note(v.origin, "%s is left out: it would copy $%s from .env", subject, variable.name)
			return "", false
		}
		if places()[variable.name] == "" {
			names = append(names, "$"+variable.name)
		}
	}
	if lacking != "" {
		s.note(v.origin, "%s is left out: $%s has no default and is not in .env", subject, lacking)
	} else if len(names) > 0 {
		s.note(v.origin, "%s is fixed at %q, and no longer follows %s", subject, filled, strings.Join(names, " and "))
	}
	return filled, lacking == ""
}

// link carries over depends_on and profiles.
func (s *composed) link() {
	for _, dependency := range asMapping(s.take("depends_on")).each() {
		target := s.byName[dependency.key]
		if target == nil {
			s.note(dependency.origin, "%s no longer waits for %q, which is not among the services", s.name, dependency.key)
			continue
		}
		need := need{node: target.node, noRestart: dependency.get("restart").String() == "false" && s.kind == Service}
		switch condition := dependency.get("condition").String(); {
		case target.kind == Task:
		case condition == "service_started" || condition == "service_healthy" && target.entry("health.command") != nil:
			need.condition = condition
		case condition != "":
			s.note(dependency.origin, "%s waits for no health check of %s, since an image's own is not used; give it health.command", s.name, target.name)
		}
		if dependency.get("required").String() == "false" {
			s.note(dependency.origin, "%s now requires %s", s.name, target.name)
		}
		s.needs = append(s.needs, need)
	}
	for _, profile := range s.take("profiles").each() {
		if name, ok := s.fixed(profile); ok {
			s.profiles = append(s.profiles, validName(name, "-."))
		}
	}
}

// variableNames lists what some dotenv files set.
func (c *compose) variableNames(files []string) (names []string) {
	for _, name := range files {
		file, _ := c.dotenvFile(name) // `validate` reports a bad one
		names = append(names, sortedKeys(file.Own())...)
	}
	return names
}
