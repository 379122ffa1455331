package imports

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devctl/containers/mounts"
	"devctl/sys/prose"
)

// maxComposeDepth bounds a chain of extends.
const maxComposeDepth = 16

// loadProject reads .env and the Compose files into c.file.
func (c *compose) loadProject(names []string) (err error) {
	c.vars = variables{caller: c.request.Getenv}
	if c.request.saved || c.vars.caller == nil {
		c.vars.caller = func(string) (string, bool) { return "", false }
	}
	if c.vars, err = c.withDotenv(c.vars, ".env"); err != nil {
		return err
	}
	if len(names) == 1 && slices.Contains(composeNames(), names[0]) {
		names = c.usualFiles(names[0])
	}
	if err := c.nameProject(names); err != nil {
		return err
	}
	if c.file, err = c.loadAll(names, path.Dir(names[0]), c.vars); err != nil {
		return err
	}
	if len(c.unset) > 0 {
		c.note(origin{file: names[0]}, "these variables are empty, since neither .env nor the shell sets them: %s", prose.List(c.unset, 8))
	}
	return nil
}

// usualFiles gives what Compose reads when no file is named, and main is the one that it finds.
func (c *compose) usualFiles(main string) (names []string) {
	for name := range strings.SplitSeq(c.vars.get("COMPOSE_FILE"), cmp.Or(c.vars.get("COMPOSE_PATH_SEPARATOR"), string(os.PathListSeparator))) {
		if name != "" {
			names = append(names, beside(".", filepath.ToSlash(name)))
		}
	}
	if names != nil {
		return names
	}
	// Compose takes any of these, whatever the main file is called.
	overrides := []string{"compose.override.yml", "compose.override.yaml", "docker-compose.override.yml", "docker-compose.override.yaml"}
	c.watch = append(c.watch, overrides...)
	if override := c.first(overrides...); override != "" {
		return []string{main, override}
	}
	return []string{main}
}

// nameProject sets COMPOSE_PROJECT_NAME, unless the user has.
func (c *compose) nameProject(names []string) error {
	if c.vars.get(projectVariable) != "" {
		return nil
	}
	name := filepath.Base(c.path(path.Dir(names[0])))
	for _, file := range names {
		parsed, err := c.parse(file)
		if err != nil {
			return err
		}
		given, _ := parsePhrase(parsed.get("name").String()).interpolate(c.vars.lookup, func(string) {})
		name = cmp.Or(given, name)
	}
	name = strings.Map(func(r rune) rune {
		if isNameRune(r) || r == '-' {
			return r
		}
		return -1
	}, strings.ToLower(name))
	c.vars.dotenv[projectVariable] = strings.TrimLeft(name, "_-")
	return nil
}

func (c *compose) parse(name string) (*value, error) {
	if file, done := c.loaded[name]; done {
		return file, nil
	}
	text, err := c.read(name)
	if err == nil {
		c.loaded[name], err = parseYAML(name, text, "a Compose file must be a mapping, with a key called services")
		c.translated = append(c.translated, name)
	}
	if all := c.loaded[name].get("services"); err == nil && all != nil && !all.is(mapping) && !all.is(null) {
		return nil, all.problem("services must be a mapping of names to settings")
	}
	return c.loaded[name], err
}

// loadAll lays some files over each other, and over what they include. Their paths start from folder.
func (c *compose) loadAll(names []string, folder string, vars variables) (whole *value, err error) {
	for _, name := range names {
		c.folders[name], c.included[name] = folder, true
		file, err := c.parse(name)
		if err != nil {
			return nil, err
		} else if file == nil {
			continue
		}
		file = c.filled(file, vars)
		for _, entry := range file.get("include").each() {
			included, err := c.include(entry, vars)
			if err != nil {
				return nil, err
			} else if included != nil {
				whole = overlay(whole, included)
			}
		}
		// What a service extends is as this file has it, whatever a later one makes of that.
		services := file.get("services").each()
		extended := make([]*value, len(services))
		for i, settings := range services {
			extended[i], err = c.extended(file, settings, vars, 0)
			if flaw, located := errors.AsType[Error](err); located {
				extended[i], c.flaws[settings.get("extends").origin] = settings, Block{Position: flaw.Position, Cause: flaw.Cause}
			} else if err != nil {
				return nil, err
			}
		}
		copy(services, extended)
		whole = overlay(whole, file)
	}
	return whole, nil
}

// fileName gives the file that a value names, as the importer's files are named.
func (c *compose) fileName(v *value) string {
	values := places()
	maps.Copy(values, c.vars.dotenv)
	text, _ := parsePhrase(v.text).evaluate(values)
	return beside(c.folders[v.file], text)
}

// include loads an entry of the top-level include, unless that has been done.
func (c *compose) include(entry *value, vars variables) (whole *value, err error) {
	var names []string
	for _, item := range cmp.Or(entry.get("path"), entry).each() {
		name := c.fileName(item)
		if !c.isFile(name) {
			return nil, item.problem("cannot include %q: there is no such file on this machine", printable(item.text))
		}
		names = append(names, name)
	}
	if len(names) == 0 || c.included[names[0]] {
		return nil, nil
	}
	folder := path.Dir(names[0])
	if given := entry.get("project_directory"); given != nil {
		folder = c.fileName(given)
	}
	dotenvs := []string{path.Join(folder, ".env")}
	if given := entry.get("env_file"); given != nil {
		dotenvs = nil
		for _, item := range given.each() {
			dotenvs = append(dotenvs, c.fileName(item))
		}
	}
	if vars, err = c.withDotenv(variables{caller: vars.lookup}, dotenvs...); err != nil {
		return nil, err
	}
	return c.loadAll(names, folder, vars)
}

// extended gives a service of a file with what it extends beneath it.
func (c *compose) extended(file, settings *value, vars variables, depth int) (*value, error) {
	extends := settings.get("extends")
	if extends == nil || extends.is(null) {
		return settings, nil
	}
	name := extends.text + extends.get("service").String()
	base := file.get("services", name)
	if given := extends.get("file"); given != nil {
		other := c.fileName(given)
		if !c.isFile(other) {
			return nil, given.problem("%q extends a service of %q, which doesn't exist", settings.key, printable(given.text))
		}
		var err error
		if file, err = c.parse(other); err != nil {
			return nil, err
		}
		c.folders[other], base = cmp.Or(c.folders[other], path.Dir(other)), file.get("services", name)
	}
	if !base.is(mapping) {
		return nil, extends.problem("%q extends %q, which is not defined", settings.key, name)
	} else if depth == maxComposeDepth {
		return nil, extends.problem("%q extends itself, or is more than %d deep", settings.key, maxComposeDepth)
	}
	if c.loaded[base.file] == file { // it is as it was parsed
		base = c.filled(base, vars)
	}
	base, err := c.extended(file, base, vars, depth+1)
	if err != nil {
		return nil, err
	}
	return overlay(base, settings), nil
}

// hostPath gives a path that was written at some place, from the importer's folder.
func (c *compose) hostPath(at origin, text string) string {
	if strings.IndexAny(text, `/~\`) == 0 || mounts.HasDrive(text) {
		return text
	}
	return path.Join(c.folders[at.file], text)
}
