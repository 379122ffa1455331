package imports

import (
	"bytes"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"devctl/internal/config"
	"devctl/shell"
)

const manifestName = "package.json"

// A manifest is what matters here of a package.json.
type manifest struct {
	Scripts        map[string]json.RawMessage `json:"scripts"`
	PackageManager string                     `json:"packageManager"`
	Workspaces     json.RawMessage            `json:"workspaces"`
}

func (im *importer) packageJSON() error {
	if !im.exists(manifestName) {
		return nil
	}
	text, err := im.read(manifestName)
	if err != nil {
		return err
	}
	at := origin{file: manifestName}
	var m manifest
	if err := json.Unmarshal(text, &m); err != nil {
		if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
			at.line = 1 + bytes.Count(text[:bad.Offset], []byte("\n"))
			return at.problem("this is not JSON: %v", bad)
		}
		return at.problem(`it must be an object, with an object for "scripts" and a string for "packageManager"`)
	}
	if len(m.Scripts) > maxItems {
		return at.problem("it has more than %d scripts", maxItems)
	}
	if m.Workspaces != nil || im.exists("pnpm-workspace.yaml") {
		im.note(at, "the scripts of its workspaces are left out; run `devctl init` in each, and list them under include")
	}
	manager, server := im.packageManager(m.PackageManager), im.serverScript(m)
	for _, name := range config.Keys(m.Scripts) {
		var script string
		switch err := json.Unmarshal(m.Scripts[name], &script); {
		case strings.HasPrefix(name, "//"): // JSON's way to write a comment
		case err != nil || name == "" || name[0] == '-':
			im.note(at, "the script %q is left out: %s can't run it", name, manager)
		case m.runsByItself(name):
			im.note(at, "the script %s has no task: running it is left to %s", name, manager)
		case strings.HasPrefix(script, "devctl "):
			im.note(at, "the script %s has no task: it calls devctl", name)
		default:
			im.script(manager, name, script, name == server)
		}
	}
	return nil
}

func (m manifest) runsByItself(name string) bool {
	for _, prefix := range []string{"pre", "post"} {
		if main, ok := strings.CutPrefix(name, prefix); ok && (m.Scripts[main] != nil || slices.Contains([]string{"install", "pack", "publish", "version"}, main)) {
			return true
		}
	}
	return name == "prepare" || name == "prepublishOnly"
}

// serverScript picks the script that is to be a service. There is none if a
// Procfile or a Compose build already says how this folder's program runs.
func (im *importer) serverScript(m manifest) string {
	if !slices.ContainsFunc(im.nodes, func(n *node) bool { return n.kind == service && n.entry("container.image") == nil }) && !im.buildsRoot {
		for _, name := range []string{"dev", "serve", "start"} {
			if m.Scripts[name] != nil {
				return name
			}
		}
	}
	return ""
}

// packageManager goes by the manifest, or else by the nearest lock file in the repository.
func (im *importer) packageManager(declared string) string {
	if name, _, _ := strings.Cut(declared, "@"); slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, name) {
		return name
	}
	locks := [][2]string{{"pnpm-lock.yaml", "pnpm"}, {"yarn.lock", "yarn"}, {"bun.lock", "bun"}, {"bun.lockb", "bun"}, {"package-lock.json", "npm"}}
	for dir := im.dir; ; dir = filepath.Dir(dir) {
		for _, lock := range locks {
			if im.exists(filepath.Join(dir, lock[0])) {
				return lock[1]
			}
		}
		if im.exists(filepath.Join(dir, ".git")) || dir == filepath.Dir(dir) {
			return "npm"
		}
	}
}

func (im *importer) script(manager, name, script string, serves bool) {
	command, separator, kind := manager+" run "+shell.Quote(name), "", task
	if manager == "npm" {
		separator = " --" // or it would take options for its own
	}
	if serves {
		kind = service
	}
	n := im.add(kind, name, origin{file: manifestName})
	n.set("description", quote(summary(script)))
	if !serves {
		n.set("command", quote(command+separator))
	} else if port := devServerPort(script); port != 0 {
		n.set("command", quote(command+separator+" --port $PORT"))
		im.setMainPort(n, port)
	} else {
		n.set("command", quote(command))
		n.comment = "If it listens on $PORT, add ports = { http = 3000 }, and devctl waits until it does."
	}
}

// devServerPort gives the usual port of a development server that takes --port,
// if the script is just that server, and leaves its port open. Otherwise it is 0.
func devServerPort(script string) int {
	if strings.ContainsAny(script, "&|;") || strings.Contains(script, "--port") || strings.Contains(script, " -p") {
		return 0
	}
	program, _, _ := strings.Cut(strings.TrimSpace(script), " -")
	return map[string]int{
		"vite": 5173, "vite dev": 5173, "next": 3000, "next dev": 3000, "nuxt dev": 3000, "nuxi dev": 3000,
		"astro dev": 4321, "ng serve": 4200, "webpack serve": 8080, "vue-cli-service serve": 8080,
	}[program]
}

func summary(script string) string {
	const longest = 70
	if runes := []rune(script); len(runes) > longest {
		script = string(runes[:longest-3]) + "..."
	}
	return printable(script)
}
