package imports

import (
	"path"
	"slices"
	"strings"
)

// ManifestName is the file that describes a package.
const ManifestName = "package.json"

// A manifest is a package.json.
type manifest struct {
	*value
	scripts map[string]string
}

func (f *files) readManifest(name string) (manifest, error) {
	text, err := f.read(name)
	if err != nil {
		return manifest{}, err
	}
	file, err := parseJSON(name, text)
	if err != nil {
		return manifest{}, err
	}
	switch scripts := file.get("scripts"); {
	case !file.is(mapping):
		return manifest{}, file.problem("it must be an object")
	case scripts != nil && !scripts.is(mapping) && !scripts.is(null):
		return manifest{}, scripts.problem(`"scripts" must be an object of names and commands`)
	case len(scripts.each()) > maxItems:
		return manifest{}, scripts.problem("it has more than %d scripts", maxItems)
	}
	m := manifest{file, map[string]string{}}
	for _, script := range file.get("scripts").each() {
		// "//" is JSON's way to write a comment, and an empty script a heading.
		if script.is(scalar) && script.tag != notString && strings.IndexAny(script.key+"-", "-/#") != 0 && strings.TrimSpace(script.text) != "" {
			m.scripts[script.key] = script.text
		}
	}
	return m, nil
}

func dependencyKinds() []string {
	return []string{"dependencies", "optionalDependencies", "peerDependencies", "devDependencies"}
}

// needsInstalling reports whether it has dependencies that every package manager installs.
func (m manifest) needsInstalling() bool {
	return len(m.get("dependencies").each())+len(m.get("devDependencies").each()) > 0
}

// runsByItself reports whether the package manager runs a script around another, or around installing.
func (m manifest) runsByItself(name string) bool {
	for _, prefix := range []string{"pre", "post"} {
		if main, ok := strings.CutPrefix(name, prefix); ok && (m.scripts[main] != "" || slices.Contains([]string{"install", "pack", "publish", "version"}, main)) {
			return true
		}
	}
	return name == "prepare" || name == "prepublishOnly" || name == "install"
}

// An npmPackage is the import of one package.json.
type npmPackage struct {
	*importer
	manifest
	folder  string
	manager string
	member  bool // of a workspace, and not its root
	install []need

	scriptsDigest string
}

func (im *importer) packageJSON(names []string) error {
	p := &npmPackage{importer: im, folder: path.Dir(names[0])}
	if own := im.request.Package; own != nil && p.folder == "." {
		p.manifest, p.manager, p.member = own.manifest, own.workspace.manager, true
		if install := own.workspace.install; install != nil {
			p.install = []need{{name: ":" + own.workspace.Prefix + install.name}}
		}
	} else if err := p.readRoot(names[0]); err != nil {
		return err
	}
	im.prefix = p.manager
	p.prepareProcesses()
	server := p.serverScript()
	for _, script := range p.get("scripts").each() {
		switch name := script.key; {
		case p.scripts[name] == "" || p.runsByItself(name):
		case strings.HasPrefix(script.text, "devctl "): // a way in, which would lead back here
		case name == server:
			p.addServer(script)
		default:
			p.addTask(script)
		}
	}
	return nil
}

// readRoot reads a package that is installed by itself, with any workspace that it leads.
func (p *npmPackage) readRoot(name string) (err error) {
	if p.manifest, err = p.readManifest(name); err != nil {
		return err
	}
	p.manager = p.packageManager()
	workspace, err := p.readWorkspace(p.folder, p.manifest)
	if err != nil {
		return err
	}
	install := p.addInstall(workspace)
	if install != nil {
		p.install = []need{{node: install}}
	}
	if workspace != nil && p.folder != "." {
		p.note(p.origin, "the packages of its workspace are left out; list its folder under include, not imports")
	} else if workspace != nil {
		workspace.manager, workspace.install = p.manager, install
		p.workspace = workspace
	}
	return nil
}

// prepareProcesses has the folder's Procfile processes that use Node wait for the install.
func (p *npmPackage) prepareProcesses() {
	usesNode := func(word string) bool {
		return slices.Contains([]string{p.manager, "npm", "npx", "node", "nodemon", "vite"}, path.Base(word)) || strings.Contains(word, "node_modules/")
	}
	for _, n := range p.nodes {
		if path.Dir(n.at.file) == p.folder && isProcfile(n.at.file) && slices.ContainsFunc(roughWords(n.entry("command").value), usesNode) {
			n.needs = append(n.needs, p.install...)
		}
	}
}

// roughWords splits a script roughly, to see what it names.
func roughWords(script string) []string {
	return strings.FieldsFunc(script, func(r rune) bool { return strings.ContainsRune(" \t\n\"'&|;()", r) })
}

// addScript adds what a task and a service for a script have in common.
func (p *npmPackage) addScript(kind Kind, script *value) *node {
	var n *node
	if kind == Service {
		n = p.define(kind, script.key, script.origin) // start:dev is start-dev
	} else {
		n = p.add(kind, script.key, script.origin)
	}
	n.needs, n.callsTool = slices.Clone(p.install), true
	n.hidden = map[string]string{path.Join(p.folder, ManifestName): digest([]byte(p.reach(script.key)))}
	n.set("description", quote(summary(script.text)))
	n.set("requires.commands", array([]string{p.manager}))
	return n
}

func (p *npmPackage) addTask(script *value) {
	n := p.addScript(Task, script)
	n.set("command", array(p.call(script.key)))
	if p.member && script.key == "build" {
		n.needs = append(n.needs, need{name: "^build"})
	}
}

// call gives the argv that runs a script, and passes it whatever follows.
func (p *npmPackage) call(name string) []string {
	if p.manager == "npm" {
		return []string{p.manager, "run", name, "--"} // or it would take options for its own
	}
	return []string{p.manager, "run", name}
}

// reach gives the text of a script, with those that run around it and those that it may call.
func (p *npmPackage) reach(name string) string {
	const mostScripts = 100
	var text strings.Builder
	seen := map[string]bool{}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		script := p.scripts[name]
		// A pattern, as run-p takes, may stand for any script.
		if len(seen) == mostScripts || strings.Contains(name, ":*") {
			return p.allScripts()
		} else if seen[name] || script == "" {
			continue
		}
		seen[name] = true
		text.WriteString(name + "\x00" + script + "\x00")
		queue = append(queue, "pre"+name, "post"+name)
		for _, word := range roughWords(script) {
			queue = append(queue, strings.TrimPrefix(word, p.manager+":"))
		}
	}
	return text.String()
}

func (p *npmPackage) allScripts() string {
	if p.scriptsDigest == "" {
		var text strings.Builder
		for _, name := range sortedKeys(p.scripts) {
			text.WriteString(name + "\x00" + p.scripts[name] + "\x00")
		}
		p.scriptsDigest = digest([]byte(text.String()))
	}
	return p.scriptsDigest
}

func summary(script string) string {
	const longest = 70
	if runes := []rune(script); len(runes) > longest {
		script = string(runes[:longest-3]) + "..."
	}
	return printable(script)
}
