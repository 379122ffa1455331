package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"devctl/internal/config/imports"
)

// includeWorkspace includes each package of the workspace whose root is scope.
func (l *loader) includeWorkspace(scope *Scope, workspace *imports.Workspace) {
	workspace.Prefix = scope.Prefix
	scopes := map[*imports.Package]*Scope{}
	for _, member := range workspace.Packages {
		scopes[member] = l.includePackage(scope, member)
	}
	link := func(user *Scope, used []*imports.Package) {
		user.uses = []*Scope{}
		for _, member := range used {
			if scopes[member] != nil {
				user.uses = append(user.uses, scopes[member])
			}
		}
	}
	link(scope, workspace.Uses)
	for member, user := range scopes {
		if user != nil {
			link(user, member.Uses)
		}
	}
}

// includePackage includes a workspace's package, unless the TOML has done so. It
// returns nil after an error.
func (l *loader) includePackage(parent *Scope, member *imports.Package) *Scope {
	dir, _ := filepath.EvalSymlinks(parent.Abs(member.Dir))
	if l.scopes[dir] == nil {
		at := Place{Scope: parent}.Key("include", member.Name)
		if parent.includes[member.Name] != nil {
			l.fail(at, fmt.Sprintf("the package in %s would be included as %q too", member.Dir, member.Name), "give it a name of its own in include")
			return nil
		}
		l.addScope(parent, at, member.Name, dir)
	}
	scope := l.scopes[dir]
	if scope != nil {
		scope.member = member
	}
	return scope
}

// linkUpstream gives what a dependency such as ^build stands for: that task in each
// package that the node's own uses. A package without one stands for those that it uses.
func (l *loader) linkUpstream(node *Node, dependency *Dependency, verb string) (linked []*Dependency) {
	scope := dependency.Place.Scope
	if scope.uses == nil {
		fix := fmt.Sprintf("put imports = [%q] in a %s at the workspace's root", imports.ManifestName, FileName)
		l.fail(dependency.Place, fmt.Sprintf("%s%s %q, but is in no workspace", node.Place, verb, dependency.Name), fix)
		return nil
	}
	name, seen := strings.TrimPrefix(dependency.Name, "^"), map[*Scope]bool{scope: true}
	for queue := slices.Clone(scope.uses); len(queue) > 0; queue = queue[1:] {
		used := queue[0]
		if seen[used] {
			continue
		}
		seen[used] = true
		if match := *dependency; l.Node(used.Prefix+name) != nil {
			match.Name, linked = used.Prefix+name, append(linked, &match)
			l.checkDependency(match.Place, &match)
		} else {
			queue = append(queue, used.uses...)
		}
	}
	node.Upstream = append(node.Upstream, l.undeclaredPackages(scope, name)...)
	if len(linked) == 0 && !slices.ContainsFunc(l.Scopes, func(s *Scope) bool { return s.uses != nil && l.Node(s.Prefix+name) != nil }) {
		l.fail(dependency.Place, fmt.Sprintf("%s%s %q, but no package has a %s", node.Place, verb, dependency.Name, name), "")
	}
	return linked
}

// undeclaredPackages lists the packages that a scope uses, directly or through them, in which
// no task of that name says what it reads or writes.
func (l *loader) undeclaredPackages(scope *Scope, name string) []*Scope {
	found, seen := []*Scope{scope}, map[*Scope]bool{scope: true}
	for i := 0; i < len(found); i++ {
		for _, used := range found[i].uses {
			task := l.Tasks[used.Prefix+name]
			if !seen[used] && (task == nil || len(task.Sources)+len(task.Outputs) == 0) {
				found = append(found, used)
			}
			seen[used] = true
		}
	}
	return found[1:]
}
