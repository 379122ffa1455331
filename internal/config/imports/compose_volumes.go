package imports

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"devctl/containers/mounts"
)

// A mount is a volume, a folder or a file in a container.
type mount struct {
	origin
	source, target string
	options        []string
	shared         bool
	inMemory       bool // a tmpfs, which has no source
}

func (m mount) String() string {
	return strings.Trim(m.source+":"+m.target+":"+strings.Join(m.options, ","), ":")
}

// mount carries over volumes, tmpfs, and the secrets and configs that are files. Of
// two with one target, the later wins.
func (s *composed) mount() {
	var all []mount
	add := func(setting string, read func(item *value) (mount, bool)) {
		for _, item := range s.take(setting).each() {
			if m, ok := read(item); ok && s.settleMount(setting, &m) {
				all = append(slices.DeleteFunc(all, func(old mount) bool { return path.Clean(old.target) == path.Clean(m.target) }), m)
			}
		}
	}
	add("tmpfs", s.tmpfs)
	add("secrets", func(item *value) (mount, bool) { return s.granted(item, "secrets", "/run/secrets") })
	add("configs", func(item *value) (mount, bool) { return s.granted(item, "configs", "/") })
	add("volumes", s.volume)
	var own, shared, inMemory []string
	for _, m := range all {
		switch {
		case m.inMemory:
			inMemory = append(inMemory, m.String())
		case m.shared:
			shared = append(shared, m.String())
		default:
			own = append(own, m.String())
		}
	}
	s.setList("container.volumes", own)
	s.setList("container.shared_volumes", shared)
	s.setList("container.tmpfs", inMemory)
}

// settleMount gives a mount its final source, and reports whether devctl can make it.
func (s *composed) settleMount(setting string, m *mount) bool {
	switch {
	case m.inMemory:
		return true
	case mounts.IsPath(m.source):
		m.source = asPath(s.hostPath(m.origin, m.source))
		if s.isDataServer() && !slices.Contains(m.options, "ro") && holdsData(m.target) {
			m.options = append(m.options, mounts.DefaultOnlyOption) // two servers would ruin one folder
		}
	case m.source != "":
		s.nameVolume(m)
	default: // anonymous, as one that keeps node_modules from a bound folder
		m.source = mounts.NameFor(s.name, m.target)
	}
	_, err := mounts.Parse(m.String(), s.dir, false)
	if err != nil {
		s.refuse(m.origin, setting, "%v", err)
	}
	return err == nil
}

// holdsData reports whether a folder is one where the images of data servers keep their files.
func holdsData(target string) bool {
	target = path.Clean(target)
	return path.Ext(target) == "" && slices.ContainsFunc([]string{"/var/lib/", "/data/", "/bitnami/", "/var/opt/"}, func(prefix string) bool {
		return strings.HasPrefix(target+"/", prefix)
	}) || path.Base(target) == "data" || path.Base(target) == "pgdata"
}

// nameVolume keeps the engine's name for an external volume. Any other is the stack's
// own, even if it has a name, or two stacks' databases would write the same files.
func (s *composed) nameVolume(m *mount) {
	declared := s.file.get("volumes", m.source)
	if external := declared.get("external"); external.is(mapping) || s.isTrue(external) {
		m.source, m.shared = cmp.Or(s.text(cmp.Or(declared.get("name"), external.get("name"))), m.source), true
		return
	}
	if driver := declared.get("driver"); !slices.Contains([]string{"", "local"}, s.text(driver)) {
		s.refuse(driver.origin, "volumes", "its volume %s has the driver %s, and a stack's volumes are local", m.source, s.text(driver))
	} else if options := declared.get("driver_opts"); options != nil && !isEmpty(options) {
		s.refuse(options.origin, "volumes", "its volume %s has driver_opts, and a stack's volumes have none", m.source)
	}
}

func (s *composed) tmpfs(item *value) (mount, bool) {
	target, options, _ := strings.Cut(s.text(item), ":")
	return mount{origin: item.origin, target: target, options: []string{options}, inMemory: true}, target != ""
}

func (s *composed) volume(item *value) (m mount, ok bool) {
	if item.is(mapping) {
		return s.longVolume(item)
	}
	m.origin = item.origin
	if m.target, ok = s.fixed(item); !strings.Contains(m.target, ":") {
		return m, ok
	}
	fields := strings.Split(m.target, ":")
	if len(fields) > 2 && mounts.HasDrive(m.target) && strings.HasPrefix(fields[2], "/") {
		fields = slices.Replace(fields, 0, 2, fields[0]+":"+fields[1])
	}
	if fields[0] == "" {
		s.refuse(item.origin, "volumes", "its mount at %s has an empty source", fields[1])
		return m, false
	}
	m.source, m.target = fields[0], fields[1]
	m.options = slices.DeleteFunc(strings.Split(strings.Join(fields[2:], ":"), ","), func(option string) bool { return option == "" || option == "rprivate" })
	m.createFolder()
	return m, true
}

// createFolder has a missing source made, as Compose does, unless it is named like a
// file: a folder in that place would only break the program later.
func (m *mount) createFolder() {
	if suffix := path.Ext(strings.TrimLeft(path.Base(m.source), ".")); mounts.IsPath(m.source) && (suffix == "" || suffix == ".d") &&
		!slices.Contains([]string{".", "..", "~", "/", ".env"}, path.Base(m.source)) {
		m.options = append(m.options, mounts.CreateOption)
	}
}

func (s *composed) longVolume(item *value) (m mount, ok bool) {
	m.origin = item.origin
	m.target, ok = s.fixed(item.get("target"))
	if source := item.get("source"); source.is(scalar) && ok {
		m.source, ok = s.fixed(source)
	}
	option := func(text string, wanted bool) {
		if wanted {
			m.options = append(m.options, text)
		}
	}
	option("ro", s.isTrue(item.get("read_only")))
	switch kind := s.text(item.get("type")); kind {
	case "tmpfs":
		size := s.text(item.get("tmpfs", "size"))
		m.inMemory, m.source = true, ""
		option("size="+strings.TrimSuffix(strings.ToLower(size), "b"), size != "")
		option("mode="+octal(s.text(item.get("tmpfs", "mode"))), item.get("tmpfs", "mode") != nil)
	case "bind":
		m.source = asPath(m.source)
		option(s.text(item.get("bind", "selinux")), item.get("bind", "selinux") != nil)
		option(mounts.CreateOption, s.isTrue(item.get("bind", "create_host_path")))
	case "volume", "":
		option("nocopy", s.isTrue(item.get("volume", "nocopy")))
	default:
		s.refuse(item.origin, "volumes", "devctl has no mounts of the type %s", kind)
		return m, false
	}
	if other := cmp.Or(item.get("volume", "subpath"), item.get("bind", "propagation")); other != nil && other.text != "rprivate" {
		s.refuse(other.origin, "volumes", "devctl has nothing like the %s of a mount", other.key)
	}
	if item.get("target") == nil {
		s.refuse(item.origin, "volumes", "a mount has no target")
	}
	return m, ok
}

// octal spells a mode that YAML may have in any base.
func octal(mode string) string {
	if number, err := strconv.ParseUint(mode, 0, 32); err == nil {
		return strconv.FormatUint(number, 8)
	}
	return mode
}

// granted mounts a secret or a config, by default in folder.
func (s *composed) granted(item *value, kind, folder string) (mount, bool) {
	name := item.text + item.get("source").String()
	file := s.file.get(kind, name, "file")
	if file == nil {
		s.refuse(item.origin, kind, "%s.%s is not a file, and devctl mounts only those", kind, name)
		return mount{}, false
	}
	s.blockFlaws(file)
	source := s.text(file)
	target := cmp.Or(s.text(item.get("target")), name)
	if !path.IsAbs(target) {
		target = path.Join(folder, target)
	}
	if source == "" {
		s.refuse(file.origin, kind, "the file of %s.%s has no name", kind, name)
	}
	return mount{origin: file.origin, source: asPath(source), target: target, options: []string{"ro"}}, source != ""
}

// asPath keeps a file's name from reading as a volume's.
func asPath(source string) string {
	if strings.IndexAny(source, `./~\`) == 0 || mounts.HasDrive(source) {
		return source
	}
	return "./" + source
}
