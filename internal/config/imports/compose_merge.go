package imports

import (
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
	case over.is(scalar) && base.is(scalar) && over.key != "env_file" && over.key != "tmpfs":
		return over
	}
	switch over.key {
	case "environment", "args", "labels", "sysctls", "networks":
		base, over = asMapping(base), asMapping(over)
	case "depends_on":
		base, over = asMapping(base), conditions(over)
	case "extra_hosts":
		base, over = hostPairs(base), hostPairs(over)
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
	case base.is(list) && over.is(list) || (over.key == "env_file" || over.key == "tmpfs") && !over.is(mapping):
		merged.shape, merged.items = list, slices.Clone(base.each())
		for _, item := range over.each() {
			// Of two mounts at one target the later wins, so a repeated one counts.
			if over.key == "volumes" || !item.is(scalar) || !slices.ContainsFunc(base.each(), func(old *value) bool { return old.text == item.text }) {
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
	places := map[string]int{}
	for _, item := range v.items {
		pair := &value{origin: item.origin}
		var assigns bool
		if pair.key, pair.text, assigns = strings.Cut(item.text, "="); assigns {
			pair.shape = scalar
		}
		if i, repeated := places[pair.key]; repeated {
			whole.items[i] = pair
		} else {
			places[pair.key], whole.items = len(whole.items), append(whole.items, pair)
		}
	}
	return whole
}

// conditions spells out a depends_on that is a list.
func conditions(v *value) *value {
	if !v.is(list) {
		return v
	}
	whole := asMapping(v)
	for _, item := range whole.items {
		item.shape, item.items = mapping, []*value{{origin: item.origin, key: "condition", shape: scalar, text: "service_started"}}
	}
	return whole
}

// hostPairs is asMapping for extra_hosts, whose items may be NAME:address.
func hostPairs(v *value) *value {
	if !v.is(list) {
		return v
	}
	whole := *v
	whole.items = nil
	for _, item := range v.items {
		pair := *item
		if !strings.Contains(pair.text, "=") {
			pair.text = strings.Replace(pair.text, ":", "=", 1)
		}
		whole.items = append(whole.items, &pair)
	}
	return asMapping(&whole)
}

// buildSettings spells out `build: FOLDER`.
func buildSettings(v *value) *value {
	if !v.is(scalar) {
		return v
	}
	return &value{origin: v.origin, key: v.key, shape: mapping, items: []*value{{origin: v.origin, key: "context", shape: scalar, text: v.text}}}
}
