package imports

import (
	"path/filepath"
	"slices"
	"strings"
)

// overlay lays one part of a Compose file over another, as an override file or
// `extends` does. It returns nil for a value that is reset.
func overlay(base, over *value) *value {
	switch {
	case over.tag == "!reset":
		return nil
	case base == nil || over.tag == "!override" || slices.Contains([]string{"command", "entrypoint", "test"}, over.key) && !over.is(mapping):
		return over
	case over.is(null) && !base.is(scalar):
		return base
	}
	switch over.key {
	case "environment", "args", "depends_on":
		base, over = asMapping(base), asMapping(over)
	case "build":
		base, over = buildSettings(base), buildSettings(over)
	}
	merged := *over
	switch {
	case base.is(mapping) && over.is(mapping):
		merged.items = slices.Clone(base.items)
		for _, item := range over.items {
			if i := merged.index(item.key); i >= 0 {
				merged.items[i] = overlay(merged.items[i], item)
			} else {
				merged.items = append(merged.items, overlay(nil, item))
			}
			merged.items = slices.DeleteFunc(merged.items, func(v *value) bool { return v == nil })
		}
	case base.is(list) && over.is(list) || over.key == "env_file":
		merged.shape, merged.items = list, slices.Clone(base.each())
		for _, item := range over.each() {
			if !item.is(scalar) || !slices.ContainsFunc(base.each(), func(old *value) bool { return old.text == item.text }) {
				merged.items = append(merged.items, item)
			}
		}
	}
	return &merged
}

// asMapping turns a list of NAME=value, or of names, into the mapping that it stands for.
func asMapping(v *value) *value {
	if !v.is(list) {
		return v
	}
	whole := &value{origin: v.origin, key: v.key, shape: mapping}
	for _, item := range v.items {
		pair := &value{origin: item.origin}
		var assigns bool
		if pair.key, pair.text, assigns = strings.Cut(item.text, "="); assigns {
			pair.shape = scalar
		}
		whole.items = append(whole.items, pair)
	}
	return whole
}

// buildSettings spells out `build: FOLDER`.
func buildSettings(v *value) *value {
	if !v.is(scalar) {
		return v
	}
	return &value{origin: v.origin, key: v.key, shape: mapping, items: []*value{{origin: v.origin, key: "context", shape: scalar, text: v.text}}}
}

const maxExtends = 8

// extended gives a service of a file with what it extends beneath it.
func (c *compose) extended(file, settings *value, depth int) (*value, error) {
	extends := settings.get("extends")
	if extends == nil {
		return settings, nil
	}
	name := extends.text + extends.get("service").String()
	if other := extends.get("file").String(); other != "" {
		if filepath.Dir(other) != "." || !c.exists(other) {
			c.note(extends.origin, "what %s extends is left out: only a file in this folder is followed", settings.key)
			return settings, nil
		}
		var err error
		if file, err = c.load(filepath.Base(other)); err != nil {
			return nil, err
		}
	}
	base := file.get("services", name)
	if !base.is(mapping) {
		return nil, extends.problem("%q extends %q, which is not defined", settings.key, name)
	} else if depth == maxExtends {
		return nil, extends.problem("%q extends itself, or is more than %d deep", settings.key, maxExtends)
	}
	base, err := c.extended(file, base, depth+1)
	if err != nil {
		return nil, err
	}
	return overlay(base, settings), nil
}
