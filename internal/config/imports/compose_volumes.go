package imports

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"devctl/containers/mounts"
)

// A mount is a volume, a folder or a file in a container.
type mount struct {
	origin
	source, target, options string
	named, shared           bool
}

func (m mount) String() string {
	return strings.TrimSuffix(m.source+":"+m.target+":"+m.options, ":")
}

func (s *composed) mount() {
	var own, shared, missing []string
	for _, m := range s.mounts() {
		if m.shared {
			shared = append(shared, m.String())
			continue
		}
		own = append(own, m.String())
		switch {
		case m.source[0] != '.' || s.exists(m.source):
		case path.Ext(path.Base(m.source)[1:]) == "":
			missing = append(missing, m.source)
		default:
			s.note(m.origin, "%s won't start until %s exists", s.name, m.source)
		}
	}
	if len(own) > 0 {
		s.set("container.volumes", array(own))
	}
	if len(shared) > 0 {
		s.set("container.shared_volumes", array(shared))
	}
	if len(missing) > 0 { // Compose makes such folders, and devctl refuses them
		s.set("hooks.pre_start", array(append([]string{"mkdir", "-p"}, missing...)))
	}
}

// mounts reads the service's volumes, and the secrets and configs that are files.
// Of two with one target, the later wins.
func (s *composed) mounts() (all []mount) {
	add := func(m mount, ok bool) {
		if !ok {
			return
		}
		parsed, err := mounts.Parse(m.String(), s.dir, false)
		if err != nil {
			s.note(m.origin, "a mount of %s is left out: %v", s.name, err)
			return
		}
		if m.named = parsed.Kind == mounts.Volume; m.named {
			s.share(&m)
		}
		all = append(slices.DeleteFunc(all, func(old mount) bool { return path.Clean(old.target) == parsed.Target }), m)
	}
	for _, item := range s.take("volumes").each() {
		add(s.volume(item))
	}
	for _, item := range s.take("secrets").each() {
		add(s.granted(item, "secrets", "/run/secrets"))
	}
	for _, item := range s.take("configs").each() {
		add(s.granted(item, "configs", "/"))
	}
	return all
}

// share keeps the engine's name for a volume that Compose doesn't name by project.
func (s *composed) share(m *mount) {
	declared := s.file.get("volumes", m.source)
	external := declared.get("external")
	if name, ok := s.fixed(cmp.Or(declared.get("name"), external.get("name"))); ok && name != "" {
		m.source, m.shared = name, true
	} else if external != nil && external.text != "false" {
		m.shared = true
	}
}

func (s *composed) volume(item *value) (m mount, ok bool) {
	m.origin = item.origin
	if item.is(mapping) {
		m, ok = s.longVolume(item)
	} else if m.target, ok = s.fixed(item); strings.Contains(m.target, ":") {
		fields := strings.Split(m.target, ":")
		if len(fields) > 2 && len(fields[0]) == 1 && fields[0] != "." && strings.HasPrefix(fields[2], "/") { // a drive
			fields = slices.Replace(fields, 0, 2, fields[0]+":"+fields[1])
		}
		m.source, m.target, m.options = fields[0], fields[1], strings.Join(fields[2:], ":")
	}
	if m.source == "" { // anonymous, as one that keeps node_modules from a bound folder
		m.source = validName(s.name+path.Clean("/"+m.target), "-")
	}
	return m, ok
}

func (s *composed) longVolume(item *value) (m mount, ok bool) {
	m.origin = item.origin
	kind := item.get("type").String()
	if kind != "" && kind != "bind" && kind != "volume" {
		s.note(item.origin, "the %s mount of %s is left out", kind, s.name)
		return m, false
	}
	m.target, ok = s.fixed(item.get("target"))
	if source := item.get("source"); source != nil && ok {
		m.source, ok = s.fixed(source)
	}
	if kind == "bind" {
		m.source = asPath(m.source)
	}
	for _, setting := range item.items {
		if setting.key == "read_only" && setting.text == "true" {
			m.options = "ro"
		} else if !slices.Contains([]string{"type", "source", "target", "read_only", "consistency"}, setting.key) {
			s.note(setting.origin, "%s of a mount of %s is left out", setting.key, s.name)
		}
	}
	if item.get("target") == nil {
		s.note(item.origin, "a mount of %s is left out: it has no target", s.name)
	}
	return m, ok
}

// granted mounts a secret or a config, by default in folder.
func (s *composed) granted(item *value, kind, folder string) (mount, bool) {
	name := item.text + item.get("source").String()
	file := s.file.get(kind, name, "file")
	if file == nil {
		s.note(item.origin, "%s.%s is left out of %s: only those that are files are mounted", kind, name, s.name)
		return mount{}, false
	}
	for _, setting := range item.items {
		if setting.key != "source" && setting.key != "target" {
			s.note(setting.origin, "%s of %s.%s is left out", setting.key, kind, name)
		}
	}
	source, ok := s.fixed(file)
	target := cmp.Or(item.get("target").String(), name)
	if !path.IsAbs(target) {
		target = path.Join(folder, target)
	}
	return mount{origin: item.origin, source: asPath(source), target: target, options: "ro"}, ok
}

// asPath keeps a file's name from reading as a volume's.
func asPath(source string) string {
	if strings.IndexAny(source, `./~\`) == 0 || strings.Contains(source, ":") {
		return source
	}
	return "./" + source
}
