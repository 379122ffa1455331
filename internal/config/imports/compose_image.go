package imports

import (
	"cmp"
	"path"
	"strings"

	"devctl/sys/glob"
)

// noImage stands in for the image of a service that is blocked for lack of one.
const noImage = "scratch"

// image carries over the image, or the build that makes it.
func (s *composed) image() {
	policy, build := s.text(s.take("pull_policy")), buildSettings(s.settings.get("build"))
	image := s.take("image")
	if !build.is(mapping) {
		build = s.builderOf(image)
	}
	if build != nil && s.build(build) {
		return
	}
	name := s.text(image)
	if name == "" && build == nil {
		s.refuse(s.from, "", "it has no image")
	} else if strings.HasSuffix(name, ":") || strings.HasPrefix(name, "/") || strings.Contains(name, "$") {
		s.refuse(s.from, "", "%q is not the name of an image", name)
		name = ""
	}
	s.setText("container.image", cmp.Or(name, noImage))
	if policy == "always" || policy == "never" {
		s.setText("container.pull", policy)
	}
}

// builderOf gives the build of the service that makes an image, as a web service does its worker's.
func (s *composed) builderOf(image *value) *value {
	name := strings.TrimSuffix(image.String(), ":latest")
	for _, other := range s.services {
		build := buildSettings(other.settings.get("build"))
		usual := s.vars.get(projectVariable) + "-" + other.settings.key
		if build.is(mapping) && name == strings.TrimSuffix(cmp.Or(other.settings.get("image").String(), usual), ":latest") {
			return build
		}
	}
	return nil
}

// build reports whether the context is one that devctl can build.
func (s *composed) build(build *value) bool {
	for _, key := range []string{"context", "dockerfile", "target", "args"} {
		s.take("build", key)
	}
	if !s.settings.get("build").is(mapping) {
		s.take("build")
	}
	s.from = build.origin
	given := build.get("context")
	context, ok := s.fixed(given)
	if !ok && given.is(scalar) || strings.Contains(context, "://") || strings.HasPrefix(context, "git@") || strings.Contains(context, "$") {
		s.refuse(given.origin, "build", "the context of its build is not a folder")
		return false
	}
	context = s.hostPath(cmp.Or(given, build).origin, context)
	s.buildsRoot = s.buildsRoot || context == "."
	s.setText("container.build.context", context)
	s.setText("container.build.dockerfile", s.text(build.get("dockerfile")))
	s.setText("container.build.target", s.text(build.get("target")))
	for _, arg := range s.pairs(build.get("args")) {
		if template, ok := s.template(arg); ok {
			s.set("container.build.args."+key(arg.key), quote(template))
		}
	}
	return true
}

// develop carries over develop.watch. Files that Compose would copy into the container
// reach it by a new build.
func (s *composed) develop() {
	var paths, ignored []string
	for _, rule := range s.take("develop", "watch").each() {
		written := s.text(rule.get("path"))
		if written == "" {
			continue
		}
		if strings.HasPrefix(s.text(rule.get("action")), "sync") && s.entry("container.build.context") == nil {
			s.note(rule.origin, "%s is not copied into %s, which has no build; mount it under volumes", written, s.name)
		}
		folder := glob.Escape(s.hostPath(rule.origin, written))
		paths = append(paths, folder)
		for _, pattern := range s.texts(rule.get("ignore")) {
			if pattern = path.Join(folder, pattern); glob.Check(pattern) == nil {
				ignored = append(ignored, pattern)
			}
		}
	}
	if len(paths) > 0 {
		s.set("watch.enabled", "true")
		s.setList("watch.paths", paths)
		s.setList("watch.ignore", ignored)
	}
}
