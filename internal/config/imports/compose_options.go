package imports

import (
	"cmp"
	"strconv"
	"strings"
)

// options carries over the settings that the engine takes much as they are written.
func (s *composed) options() {
	for _, name := range []string{"platform", "user", "shm_size"} {
		s.setText("container."+name, s.text(s.take(name)))
	}
	s.setText("container.workdir", s.text(s.take("working_dir")))
	if memory := s.text(cmp.Or(s.take("mem_limit"), s.take("deploy", "resources", "limits", "memory"))); memory != "0" {
		s.setText("container.memory", memory)
	}
	if cpus := s.number(cmp.Or(s.take("cpus"), s.take("deploy", "resources", "limits", "cpus"))); cpus > 0 {
		s.setNumber("container.cpus", cpus)
	}
	for _, name := range []string{"privileged", "read_only"} {
		s.setFlag("container."+name, s.take(name))
	}
	for _, name := range []string{"cap_add", "cap_drop", "security_opt"} {
		s.setList("container."+name, s.texts(s.take(name)))
	}
	for _, name := range []string{"sysctls", "labels"} {
		for _, v := range s.pairs(s.take(name)) {
			if text, ok := s.fixed(v); ok || v.is(null) {
				s.set("container."+name+"."+key(v.key), quote(text))
			}
		}
	}
	s.devices()
	s.ulimits()
}

func (s *composed) devices() {
	var all []string
	for _, item := range s.take("devices").each() {
		source := s.text(cmp.Or(item.get("source"), item))
		if item.is(mapping) {
			source += ":" + cmp.Or(s.text(item.get("target")), source) + ":" + cmp.Or(s.text(item.get("permissions")), "rwm")
		}
		if strings.HasPrefix(source, "/") {
			all = append(all, source)
		} else {
			s.refuse(item.origin, "devices", "the device %q is not a path", source)
		}
	}
	s.setList("container.devices", all)
}

func (s *composed) ulimits() {
	for _, limit := range s.pairs(s.take("ulimits")) {
		soft, softErr := strconv.Atoi(s.text(cmp.Or(limit.get("soft"), limit)))
		hard, hardErr := strconv.Atoi(s.text(cmp.Or(limit.get("hard"), limit)))
		switch name := "container.ulimits." + key(limit.key); {
		case softErr != nil || hardErr != nil:
			s.refuse(limit.origin, "ulimits", "its limit for %s is not a whole number", limit.key)
		case soft == hard:
			s.set(name, strconv.Itoa(soft))
		default:
			s.set(name, table([]string{"soft = " + strconv.Itoa(soft), "hard = " + strconv.Itoa(hard)}))
		}
	}
}
