package imports

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devctl/sys/glob"
)

// lockFiles lists each lock file with its package manager.
func lockFiles() [][2]string {
	return [][2]string{
		{"pnpm-lock.yaml", "pnpm"}, {"yarn.lock", "yarn"}, {"bun.lock", "bun"}, {"bun.lockb", "bun"},
		{"npm-shrinkwrap.json", "npm"}, {"package-lock.json", "npm"},
	}
}

// packageManager goes by the manifest, or else by the nearest lock file in the repository.
func (p *npmPackage) packageManager() string {
	declared := cmp.Or(p.get("packageManager").String(), p.get("devEngines", "packageManager", "name").String())
	if name, _, _ := strings.Cut(declared, "@"); slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, name) {
		return name
	}
	top := CheckoutOf(p.path(p.folder))
	for dir := p.path(p.folder); ; dir = filepath.Dir(dir) {
		for _, lock := range append(lockFiles(), [2]string{pnpmWorkspace, "pnpm"}) {
			if p.exists(filepath.Join(dir, lock[0])) {
				return lock[1]
			}
		}
		if dir == top {
			return "npm"
		}
	}
}

// addInstall adds the task that installs the package's dependencies, unless there is nothing to install.
func (p *npmPackage) addInstall(workspace *Workspace) *node {
	sources, needed := []string{ManifestName}, p.needsInstalling()
	for _, member := range workspace.packages() {
		sources = append(sources, literalGlob(member.Dir+"/"+ManifestName))
		needed = needed || member.manifest.needsInstalling()
	}
	if !needed {
		return nil
	}
	state := ManifestName
	for _, lock := range lockFiles() {
		if lock[1] == p.manager && p.isFile(path.Join(p.folder, lock[0])) {
			sources, state = append(sources, lock[0]), lock[0]
		}
	}
	if p.manager == "pnpm" && p.isFile(path.Join(p.folder, pnpmWorkspace)) {
		sources = append(sources, pnpmWorkspace)
	}
	n := p.define(Task, p.manager+":install", p.origin)
	n.otherNames, n.callsTool = []string{"install"}, true
	n.set("description", quote("Install the packages"))
	if p.manager == "bun" { // which keeps no record of its own
		n.set("command", quote("bun install && cp "+state+" "+p.installMark()))
	} else {
		n.set("command", array([]string{p.manager, "install"}))
	}
	n.set("sources", array(sources))
	n.set("outputs", array([]string{p.installMark()}))
	n.set("requires.commands", array([]string{p.manager}))
	return n
}

// literalGlob spells a path as one of a task's sources.
func literalGlob(name string) string { return strings.ReplaceAll(glob.Escape(name), "$", "$$") }

// installMark is a glob for the package manager's record of what is installed.
func (p *npmPackage) installMark() string {
	switch p.manager {
	case "npm":
		return "node_modules/.package-lock.json"
	case "pnpm":
		return "node_modules/.pnpm/lock.yaml"
	case "yarn": // Yarn 1, later ones with node_modules, and Plug'n'Play
		return "{node_modules/.yarn-integrity,node_modules/.yarn-state.yml,.pnp.cjs,.pnp.js}"
	}
	return "node_modules/.devctl-installed"
}
