package imports

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"devctl/sys/redact"
)

// A compose is the import of one Compose project.
//
// For Read, every variable is filled in as the files are loaded, as Compose does it. For
// Expand, whose text is saved, they stay variables where the TOML can have one.
type compose struct {
	*importer
	file     *value // all the files, laid over each other
	loaded   map[string]*value
	folders  map[string]string // for each file, where its paths start
	included map[string]bool
	vars     variables
	flaws    map[origin]Block // the values whose variables can't be filled in
	unset    []string
	services []*composed
	byName   map[string]*composed
}

// A composed is one Compose service, on its way to being a node.
type composed struct {
	*compose
	*node
	settings  *value
	used      map[*value]bool // what has been carried over, or reported
	hostnames []string        // at which the other containers reach it
	injected  []string        // the port variables that devctl defines for it
	required  []string        // the variables that it can't do without
}

// compose imports some files as one project, each laid over those before it.
func (im *importer) compose(names []string) error {
	c := &compose{
		importer: im, loaded: map[string]*value{}, folders: map[string]string{}, included: map[string]bool{},
		flaws: map[origin]Block{}, byName: map[string]*composed{},
	}
	if err := c.loadProject(names); err != nil {
		return err
	}
	c.declare()
	for _, s := range c.services {
		s.blockFlaws(s.settings)
		s.convert()
	}
	for _, s := range c.services {
		s.link()
		s.blockUnused(s.settings, "")
	}
	for _, s := range c.services {
		s.setAliases()
	}
	return nil
}

// declare makes a node for each service, so that any can refer to any other. One
// that others wait to see complete is a task.
func (c *compose) declare() {
	all := c.file.get("services").each()
	completes := map[string]bool{}
	for _, settings := range all {
		for _, dependency := range settings.get("depends_on").each() {
			completes[dependency.key] = completes[dependency.key] || dependency.get("condition").String() == "service_completed_successfully"
		}
	}
	for _, settings := range all {
		if settings.get("image") == nil && settings.get("build") == nil && settings.get("extends") == nil {
			c.note(settings.origin, "%s is left out: it has no image and no build", settings.key)
			continue
		}
		kind := Service
		if completes[settings.key] {
			kind = Task
		}
		s := &composed{compose: c, node: c.add(kind, settings.key, settings.origin), settings: settings, used: map[*value]bool{}}
		s.isContainer = true
		c.services, c.byName[settings.key] = append(c.services, s), s
		s.readProfiles()
	}
}

// take returns one of the service's settings, which then doesn't block it.
// A mistake in what is set next is reported at its place.
func (s *composed) take(path ...string) *value {
	v := s.settings.get(path...)
	s.used[v] = true
	if v.is(null) {
		return nil
	}
	if v != nil {
		s.from = v.origin
	}
	return v
}

// fixed gives the text of a value that can't have variables in devctl.toml. Any that
// remain get the values of .env or their defaults; without either, the value is left out.
func (s *composed) fixed(v *value) (string, bool) {
	if v == nil || v.is(null) {
		return "", false
	}
	subject := cmp.Or(v.key, "an item") + " of " + s.name
	if !v.is(scalar) {
		s.refuse(v.origin, "", "%s must be a string or a number", subject)
		return "", false
	}
	text := parsePhrase(v.text)
	if len(text.variables()) == 0 {
		plain, _ := text.evaluate(nil)
		return plain, true
	}
	values := places()
	maps.Copy(values, s.vars.dotenv)
	filled, lacking := text.evaluate(values)
	var names []string
	for _, variable := range text.variables() {
		// .env is private, and devctl.toml is not.
		if private, set := s.vars.dotenv[variable.name]; set && (redact.LooksSecret(variable.name) || redact.MaskURLs(private) != private) {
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
		s.note(v.origin, "%s is fixed at %q, and doesn't follow %s", subject, filled, strings.Join(names, " and "))
	}
	return filled, lacking == ""
}

// text is fixed for a setting that means nothing when it is empty.
func (s *composed) text(v *value) string {
	text, _ := s.fixed(v)
	return text
}

func (s *composed) texts(v *value) (texts []string) {
	for _, item := range v.each() {
		if text := s.text(item); text != "" && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

// isTrue takes YAML 1.1's words too, as Compose does.
func (s *composed) isTrue(v *value) bool {
	return slices.Contains([]string{"true", "yes", "y", "on"}, strings.ToLower(s.text(v)))
}

func (s *composed) setText(key, text string) {
	if text != "" {
		s.set(key, quote(text))
	}
}

func (s *composed) setList(key string, texts []string) {
	if len(texts) > 0 {
		s.set(key, array(texts))
	}
}
