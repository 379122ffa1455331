package imports

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devctl/shell"
)

// image names the service's image, and adds the task that builds it if there is one.
func (s *composed) image() string {
	image, _ := s.fixed(s.take("image"))
	build := buildSettings(s.take("build"))
	if build == nil {
		return image
	}
	if image == "" {
		project := cmp.Or(s.dotenv["COMPOSE_PROJECT_NAME"], s.file.get("name").String(), filepath.Base(s.dir))
		image = imageWord(project) + "-" + imageWord(s.name)
	}
	context, ok := s.fixed(build.get("context"))
	if !ok && build.get("context") != nil || build.get("dockerfile_inline") != nil {
		s.note(build.origin, "the build of %s is left out; make the image %s yourself", s.name, image)
		return image
	}
	context = cmp.Or(context, ".")
	s.buildsRoot = s.buildsRoot || path.Clean(context) == "."
	command := []string{s.engine, "build", "--tag", shell.Quote(image)}
	for _, setting := range build.each() {
		switch setting.key {
		case "context":
		case "args":
			for _, arg := range asMapping(setting).each() {
				command = append(command, "--build-arg", s.assignment(arg))
			}
		case "dockerfile":
			if file, ok := s.fixed(setting); ok && (path.IsAbs(file) || strings.HasPrefix(file, "~/") || strings.Contains(context, ":")) {
				command = append(command, "--file", quotePath(file))
			} else if ok {
				command = append(command, "--file", quotePath(path.Join(context, file)))
			}
		case "target", "network":
			command = append(command, "--"+setting.key, s.script([]phrase{parsePhrase(setting.text)}))
		default:
			s.note(setting.origin, "build.%s of %s is left out", setting.key, s.name)
		}
	}
	builder := s.define(Task, s.name+":build", build.origin)
	s.nodes = slices.Insert(s.nodes[:len(s.nodes)-1], slices.Index(s.nodes, s.node), builder) // to stand above its service
	builder.set("description", quote("Build the image of "+s.name))
	builder.set("command", quote(strings.Join(append(command, quotePath(context)), " ")))
	if len(s.required) > 0 {
		builder.set("requires.env", array(s.required))
	}
	s.needs = append(s.needs, need{node: builder})
	return image
}

// quotePath spells a path, or a mount that begins with one, as a word in which ~
// is still the home folder.
func quotePath(text string) string {
	rest, tilde := strings.CutPrefix(text, "~")
	switch {
	case tilde && strings.Trim(rest, "/") == "":
		return "~"
	case tilde && (rest[0] == '/' || rest[0] == ':'):
		return "~/" + shell.Quote(strings.TrimPrefix(rest, "/"))
	}
	return shell.Quote(text)
}

// imageWord fits a name into an image's. It is never empty, or a service called nginx
// could take that image's tag.
func imageWord(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '_' || r == '-' || !isNameRune(r) })
	return cmp.Or(strings.Join(words, "-"), "project")
}

// assignment spells NAME=value as one word, or NAME alone for the caller's value.
func (s *composed) assignment(v *value) string {
	if v.is(null) {
		return shell.Quote(v.key)
	}
	return s.script([]phrase{append(phrase{{literal: v.key + "="}}, parsePhrase(v.text)...)})
}

// oneShot makes a task of a container that runs to an end, such as a migration.
// devctl's containers are services, so the task calls the engine's own program.
func (s *composed) oneShot(image string) {
	s.comment = "Others wait for this container to complete, so it is a task."
	command := []string{s.engine, "run", "--rm"}
	if slices.ContainsFunc(asMapping(s.settings.get("depends_on")).each(), func(v *value) bool {
		return s.byName[v.key] != nil && s.byName[v.key].kind == Service
	}) {
		command = append(command, "--network", `"$(`+s.engine+` network ls --quiet --filter label=devctl.stack=${instance.id})"`)
	}
	option := func(name string, v *value) {
		if text, ok := s.fixed(v); ok {
			command = append(command, name, shell.Quote(text))
		}
	}
	option("--user", s.take("user"))
	option("--workdir", s.take("working_dir"))
	for _, name := range s.variableNames(s.envFiles()) {
		command = append(command, "--env", shell.Quote(name))
	}
	for _, v := range asMapping(s.take("environment")).each() {
		command = append(command, "--env", s.assignment(v))
	}
	for _, m := range s.mounts() {
		switch {
		case m.named && !m.shared:
			s.note(m.origin, "the volume %s is left out of %s: a task can't mount a stack's volume", m.source, s.name)
		case m.source[0] == '.':
			command = append(command, "--volume", `"$PWD"/`+shell.Quote(strings.TrimPrefix(m.String(), "./")))
		default:
			command = append(command, "--volume", quotePath(m.String()))
		}
	}
	arguments := slices.Concat([]phrase{{{literal: image}}}, s.words(s.take("command")))
	if entrypoint := s.words(s.take("entrypoint")); len(entrypoint) > 0 {
		command, arguments = append(command, "--entrypoint", s.script(entrypoint[:1])), slices.Insert(arguments, 1, entrypoint[1:]...)
	}
	if policy := s.settings.get("restart").String(); policy == "no" {
		s.take("restart")
	}
	if image != "" { // without it, the command's first word would be taken for one
		s.set("command", quote(strings.Join(command, " ")+" "+s.script(arguments)))
	} else {
		s.note(s.at, "%s runs nothing, for lack of an image", s.name)
	}
}
