package imports

import (
	"cmp"
	"slices"
	"strings"
)

// environment carries over env_file, and environment over that.
func (s *composed) environment() {
	inFiles := s.envFiles()
	var unset []string
	for _, v := range s.pairs(s.take("environment")) {
		if template, ok := s.template(v); ok {
			s.set("env."+key(v.key), quote(template))
		} else if inFiles[v.key] && v.is(null) {
			unset = append(unset, v.key)
		}
	}
	s.setList("unset_env", unset)
}

// pairs reads a mapping, or a list of NAME=value.
func (s *composed) pairs(v *value) []*value {
	if v = asMapping(v); v != nil && !v.is(mapping) && !isEmpty(v) {
		s.refuse(v.origin, "", "its %s must be a list or a mapping", v.key)
		return nil
	}
	return slices.DeleteFunc(slices.Clone(v.each()), func(item *value) bool { return item.key == "" })
}

// template spells a variable or a build argument for the TOML. One with no value has
// the caller's, and is left out if there is none.
func (s *composed) template(v *value) (string, bool) {
	if v.is(null) && !s.request.saved {
		text, set := s.lookupIn(s.vars)(v.key)
		return phrase{{literal: text}}.template(), set
	}
	text := parsePhrase(v.text)
	if v.is(null) {
		text = parsePhrase("${" + v.key + "}")
	}
	misread := slices.ContainsFunc(text.variables(), func(p piece) bool {
		return p.name != v.key && s.shadows(p.name) || slices.Contains(s.injected, p.name) || p.name == projectVariable
	})
	if misread || !text.fitsTemplate() || !v.is(scalar) && !v.is(null) {
		if v.is(null) {
			v = &value{origin: v.origin, key: v.key, shape: scalar, text: "${" + v.key + "}"}
		}
		filled, ok := s.fixed(v)
		return phrase{{literal: filled}}.template(), ok
	}
	if v.is(null) {
		s.note(v.origin, "%s of %s is empty, not absent, when it is unset", v.key, s.name)
	} else if slices.ContainsFunc(text.variables(), func(p piece) bool { return p.operator == "-" }) {
		s.note(v.origin, "%s of %s takes its default for an empty variable too", v.key, s.name)
	}
	s.require(text)
	return text.template(), true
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

// envFiles carries over env_file, and gives the names that those files set.
func (s *composed) envFiles() map[string]bool {
	var kept []string
	values, spelled := map[string]string{}, map[string]bool{}
	for _, item := range s.take("env_file").each() {
		written := s.text(cmp.Or(item.get("path"), item))
		name := s.hostPath(item.origin, written)
		switch required := item.get("required"); {
		case written == "":
		case !s.isFile(name) && required != nil && !s.isTrue(required):
		case !s.isFile(name):
			s.block(Block{Position: item.position(), Key: "env_file", Cause: "its env_file " + name + " doesn't exist", Fix: "create it"})
		case item.get("format") != nil && s.request.saved:
			s.refuse(item.origin, "env_file", "devctl.toml has no way to read %s but as a dotenv file", name)
		case item.get("format") != nil:
			for name, value := range s.rawValues(item, name) {
				values[name], spelled[name] = value, true
			}
		default:
			err := s.readEnvFile(name, values, spelled)
			if err != nil && !s.request.saved {
				s.block(Block{Position: item.position(), Key: "env_file", Cause: "its env_file has a mistake: " + err.Error(), Fix: "mend that line"})
			} else {
				kept = append(kept, name)
			}
		}
	}
	s.setList("env_files", kept)
	names := map[string]bool{}
	for _, name := range sortedKeys(values) {
		names[name] = true
		if spelled[name] && !s.request.saved {
			s.set("env."+key(name), quote(phrase{{literal: values[name]}}.template()))
		}
	}
	return names
}

// readEnvFile adds a dotenv file to values. It marks those that use other variables
// as spelled, since Compose looks for those in another order than devctl does.
func (s *composed) readEnvFile(name string, values map[string]string, spelled map[string]bool) error {
	file, err := s.dotenvFile(name)
	if err != nil {
		return err
	}
	read, err := file.Values(func(name string) (string, bool) {
		if value, set := s.lookupIn(s.vars)(name); set {
			return value, true
		} else if own := s.variable(name); own.is(scalar) {
			return strings.ReplaceAll(own.text, "$$", "$"), true
		}
		value, set := values[name]
		return value, set
	})
	own := file.Own()
	for name, value := range read {
		values[name], spelled[name] = value, own[name] != value
	}
	return err
}

// rawValues reads an env_file whose format is raw: each line is NAME=value, as it stands.
func (s *composed) rawValues(item *value, name string) map[string]string {
	text, err := s.read(name)
	if err != nil {
		s.refuse(item.origin, "env_file", "its env_file %s can't be read as text", name)
	}
	values := map[string]string{}
	for line := range strings.SplitSeq(string(text), "\n") {
		name, value, set := strings.Cut(strings.TrimLeft(line, " \t"), "=")
		if name == "" || name[0] == '#' {
			continue
		}
		if !set {
			value, set = s.lookupIn(s.vars)(name)
		}
		if set {
			values[name] = value
		}
	}
	return values
}

// portVariables lists the variables that devctl defines for some ports.
func portVariables(names []string) (variables []string) {
	for _, name := range names {
		variables = append(variables, strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+"_PORT")
	}
	if len(names) == 1 || slices.Contains(names, "http") {
		variables = append(variables, "PORT", "SERVICE_PORT")
	}
	return variables
}
