package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"devctl/graph"
	"devctl/sys/prose"
)

const maxNameLength = 128

// checkName refuses characters that have a meaning on the command line or in a plan.
func (l *loader) checkName(at Place, name, punctuation string) {
	for i, r := range name {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && (i == 0 || !strings.ContainsRune(punctuation, r)) {
			l.failKey(at, fmt.Sprintf("the name %q can't have %q there", name, r), fmt.Sprintf("use letters, digits and %s", strings.Join(strings.Split(punctuation, ""), " ")))
			return
		}
	}
	if name == "" || len(name) > maxNameLength {
		l.failKey(at, fmt.Sprintf("a name must have from 1 to %d characters", maxNameLength), "")
	}
}

// link replaces every name in the config by the full name that it means, and
// builds the graph.
func (l *loader) link() {
	l.Graph = &graph.Graph{}
	for _, name := range Keys(l.Tasks) {
		l.addMatrixParams(l.Tasks[name])
		l.addInlineTasks(l.Tasks[name])
	}
	nodes := make([]*Node, 0, len(l.Tasks)+len(l.Services))
	for _, name := range Keys(l.Tasks) {
		nodes = append(nodes, &l.Tasks[name].Node)
	}
	for _, name := range Keys(l.Services) {
		nodes = append(nodes, &l.Services[name].Node)
	}
	for _, node := range nodes {
		l.linkAliases(node)
	}
	for _, node := range nodes {
		l.linkNode(node)
	}
	for _, node := range nodes {
		if task := l.Tasks[node.Name]; task != nil {
			l.linkSteps(task)
		}
	}
	l.addBuildTasks()
	for _, scope := range l.Scopes {
		if scope.DefaultTask != "" {
			l.linkDefaultTask(scope)
		}
	}
	for _, name := range Keys(l.Recipes) {
		l.Graph.Add(name)
	}
	for _, ref := range l.refs {
		l.linkRef(ref)
	}
	for _, service := range l.Services {
		if service.Health.Plugin != "" {
			l.linkPlugin(service.Place.Key("health", "plugin"), &service.Health.Plugin)
		}
	}
	l.linkProfiles()
	l.checkVars()
	for _, cycle := range l.Graph.Cycles() {
		l.fail(l.edgePlace(cycle[0], cycle[1]), "dependency cycle: "+strings.Join(cycle, " -> "), "remove one of these edges")
	}
}

func (l *loader) linkAliases(node *Node) {
	for i, alias := range node.Aliases {
		at := node.Place.Key("aliases").Index(i)
		l.checkName(at, alias, "_-.:/")
		full := at.Scope.Prefix + alias
		if owner, taken := l.find(l.Top, full); taken {
			l.fail(at, fmt.Sprintf("the alias %q already means %s", alias, owner), "")
			continue
		}
		l.aliases[full] = node.Name
		node.Aliases[i] = full
	}
}

// resolve replaces *name by the full name that it means, or reports that
// subject (as in "services.api depends on") names nothing.
func (l *loader) resolve(at Place, subject func() string, name *string) bool {
	full, ok := l.find(at.Scope, *name)
	if ok {
		*name = full
	} else if !l.full() {
		l.fail(at, fmt.Sprintf("%s %q, which is not defined", subject(), *name), l.nameHint(at.Scope, *name))
	}
	return ok
}

func (l *loader) nameHint(scope *Scope, name string) string {
	if _, ok := l.find(l.Top, name); ok {
		return fmt.Sprintf("did you mean %q, the checkout's own?", ":"+name)
	}
	return prose.Suggest(name, l.namesFrom(scope))
}

func (l *loader) resolveService(at Place, name *string) *Service {
	if !l.resolve(at, func() string { return at.String() + " names" }, name) {
		return nil
	}
	if l.Services[*name] == nil {
		l.fail(at, fmt.Sprintf("%s names %q, which is not a service", at, *name), "")
	}
	return l.Services[*name]
}

func (l *loader) linkNode(node *Node) {
	edges := make([]graph.Edge, 0, len(node.Dependencies)+len(node.After))
	linked := make([]*Dependency, 0, len(node.Dependencies))
	for i, dependency := range node.Dependencies {
		if full, ok := l.find(node.Place.Scope, dependency.Name); ok && dependency.Name != "" && dependency.Condition == "" && dependency.Params == nil && len(linked) == i {
			dependency.Name, linked = full, append(linked, dependency) // the usual case, which needs no Place
			continue
		}
		dependency.Place = node.Place.Key("dependencies").Index(i)
		if dependency.Name == "" {
			l.require(dependency.Place, "name", false, "has no name")
		} else {
			linked = append(linked, l.linkDependency(node, dependency, " depends on")...)
		}
	}
	node.Dependencies = linked
	for _, dependency := range linked {
		edges = append(edges, graph.Edge{To: dependency.Name})
	}
	for i := range node.After {
		if l.resolve(node.Place.Key("after").Index(i), func() string { return node.Place.String() + " comes after" }, &node.After[i]) {
			edges = append(edges, graph.Edge{To: node.After[i], Kind: graph.After})
		}
	}
	for i := range node.EnvFrom {
		l.linkPlugin(node.Place.Key("env_from").Index(i), &node.EnvFrom[i])
	}
	l.Graph.Add(node.Name, edges...)
}

// linkDependency returns what a dependency or a step stands for, by full names: for
// a pattern, one for each task that it matches. verb is as in " depends on".
func (l *loader) linkDependency(node *Node, dependency *Dependency, verb string) (linked []*Dependency) {
	at := dependency.Place
	dependency.Written = dependency.Name
	if strings.HasPrefix(dependency.Name, "^") {
		return l.linkUpstream(node, dependency, verb)
	}
	if !strings.Contains(dependency.Name, "*") {
		if !l.resolve(at, func() string { return node.Place.String() + verb }, &dependency.Name) {
			return nil
		}
		l.checkDependency(at, dependency)
		return []*Dependency{dependency}
	}
	node.Gathers = true
	for _, name := range l.MatchTasks(at.Scope, dependency.Name) {
		if match := *dependency; name != node.Name {
			match.Name, linked = name, append(linked, &match)
			l.checkDependency(at, &match)
		}
	}
	if len(linked) == 0 {
		l.fail(at, fmt.Sprintf("%s%s %q, which matches no task", node.Place, verb, dependency.Name), "")
	}
	return linked
}

func (l *loader) linkDefaultTask(scope *Scope) {
	at := Place{Scope: scope}.Key("default_task")
	if l.resolve(at, func() string { return "default_task names" }, &scope.DefaultTask) && l.Tasks[scope.DefaultTask] == nil {
		l.fail(at, fmt.Sprintf("default_task names %q, which is not a task", scope.DefaultTask), "")
	}
}

func (l *loader) checkDependency(at Place, dependency *Dependency) {
	service := l.Services[dependency.Name]
	switch {
	case dependency.Condition != "" && service == nil:
		l.fail(at.Key("condition"), fmt.Sprintf("a condition is for a service, and %s is not one", dependency.Name), "remove it")
	case dependency.Condition == ServiceHealthy && len(service.Health.kinds()) == 0 && (bool(service.Health.Off) || len(service.Ports) == 0 && service.Container == nil):
		l.fail(at.Key("condition"), fmt.Sprintf("%s has no health check to wait for", dependency.Name), "give it one, or remove the condition")
	}
	var declared map[string]*Param
	task := l.Tasks[dependency.Name]
	if task != nil {
		declared = task.Params
	}
	for name, value := range dependency.Params {
		l.checkSubstituted(at.Key("params", name), string(value))
		if task == nil || !task.Takes(name) {
			l.failKey(at.Key("params", name), fmt.Sprintf("%s has no param %q", dependency.Name, name), prose.Suggest(name, maps.Keys(declared)))
		}
	}
}

func (l *loader) linkPlugin(at Place, name *string) {
	for _, full := range l.qualify(at.Scope, *name) {
		if l.Plugins[full] != nil {
			*name = full
			return
		}
	}
	l.fail(at, fmt.Sprintf("%s names the plugin %q, which is not defined", at, *name), prose.Suggest(*name, maps.Keys(l.Plugins)))
}

func (l *loader) linkRef(ref *Ref) {
	scope, path := ref.place.Scope, ref.place.path()
	table, owner := path[0], scope.Prefix+path[1]
	if l.full() || scope != l.Top && (table == "profiles" || table == "proxy") {
		return
	}
	var problem, fix string
	switch ref.Kind {
	case InstanceRef:
		if ref.Field == "proxy_url" && l.Proxy == nil {
			problem, fix = " needs a proxy", "add [proxy] with a port"
		}
	case VarRef:
		problem = l.linkVarRef(ref)
	case EachRef:
		if table != "tasks" || l.Tasks[owner].Each == "" {
			problem = " works only in a task that has `each`"
		}
	case ServiceRef:
		problem, fix = l.linkServiceRef(ref)
		if problem == "" && table == "recipes" {
			l.Graph.Add(owner, graph.Edge{To: ref.Name})
		}
	case RecipeRef:
		problem, fix = l.linkRecipeRef(ref, path)
		if problem == "" && (table == "tasks" || table == "services" || table == "recipes") {
			l.Graph.Add(owner, graph.Edge{To: ref.Name})
		}
	}
	if problem != "" {
		l.add(ref.Problem(ref.Text + problem).WithFix(fix))
	}
}

func (l *loader) linkServiceRef(ref *Ref) (problem, fix string) {
	full, _ := l.find(ref.place.Scope, ref.Name)
	service := l.Services[full]
	if service == nil && full != "" {
		return fmt.Sprintf(" names %q, which is not a service", ref.Name), ""
	} else if service == nil {
		return fmt.Sprintf(" names %q, which is not defined", ref.Name), l.nameHint(ref.place.Scope, ref.Name)
	}
	ref.Name = full
	if ref.Field == "host" {
		return "", ""
	}
	return service.choosePort(&ref.Port)
}

// choosePort checks the name of a port, and takes "" for the main one.
func (s *Service) choosePort(name *string) (problem, fix string) {
	switch {
	case len(s.Ports) == 0:
		return fmt.Sprintf(": %s has no ports", s.Name), `give it one, as in ports = { http = "auto" }`
	case *name == "" && s.MainPort() == "":
		return fmt.Sprintf(": %s has several ports and none is called http", s.Name), "name one of " + strings.Join(Keys(s.Ports), ", ")
	case *name == "":
		*name = s.MainPort()
	case s.Ports[*name] == nil:
		return fmt.Sprintf(": %s has no port %q, only %s", s.Name, *name, strings.Join(Keys(s.Ports), ", ")), prose.Suggest(*name, maps.Keys(s.Ports))
	}
	return "", ""
}

func (l *loader) linkRecipeRef(ref *Ref, path []string) (problem, fix string) {
	full, _ := l.find(ref.place.Scope, ref.Name)
	recipe := l.Recipes[full]
	if recipe == nil {
		return fmt.Sprintf(" names the recipe %q, which is not defined", ref.Name), prose.Suggest(ref.Name, maps.Keys(l.Recipes))
	}
	ref.Name = full
	if _, ok := recipe.Outputs[ref.Field]; !ok && ref.Field != "body" {
		outputs := append(Keys(recipe.Outputs), "body")
		return fmt.Sprintf(": the output must be %s", joinOr(outputs)), prose.Suggest(ref.Field, slices.Values(outputs))
	}
	inFiles := path[0] == "tasks" && len(path) > 2 && (path[2] == "sources" || path[2] == "outputs")
	if inFiles || path[0] == "plugins" || path[0] == "proxy" && path[3] != "headers" && path[3] != "url" {
		return " can't be used in " + ref.place.String(), ""
	}
	return "", ""
}

func (l *loader) linkProfiles() {
	top := Place{Scope: l.Top}
	if l.DefaultProfile != "" && l.Profiles[l.DefaultProfile] == nil {
		l.fail(top.Key("default_profile"), fmt.Sprintf("default_profile names %q, which is not defined", l.DefaultProfile), prose.Suggest(l.DefaultProfile, maps.Keys(l.Profiles)))
	}
	for name, profile := range l.Profiles {
		at := top.Key("profiles", name)
		l.checkName(at, name, "_-.")
		for i := range profile.Services {
			l.resolveService(at.Key("services").Index(i), &profile.Services[i])
		}
		for i := range profile.Tasks {
			at, task := at.Key("tasks").Index(i), &profile.Tasks[i]
			if l.resolve(at, func() string { return at.String() + " names" }, task) && l.Tasks[*task] == nil {
				l.fail(at, fmt.Sprintf("%s names %q, which is not a task", at, *task), "")
			}
		}
		byFullName := make(map[string]Env, len(profile.ServiceEnv))
		for service, env := range profile.ServiceEnv {
			l.resolveService(at.Key("service_env", service), &service)
			byFullName[service] = env
		}
		profile.ServiceEnv = byFullName
	}
}

// edgePlace finds where the edge between two nodes was written.
func (l *loader) edgePlace(from, to string) Place {
	node := l.Node(from)
	if node == nil {
		return l.Recipes[from].Place
	}
	if i := slices.IndexFunc(node.Dependencies, func(d *Dependency) bool { return d.Name == to }); i >= 0 && node.Dependencies[i].Place.Scope != nil {
		return node.Dependencies[i].Place
	} else if i >= 0 {
		return node.Place.Key("dependencies").Index(i)
	}
	if task := l.Tasks[from]; task != nil {
		for _, action := range slices.Concat(task.Steps...) {
			if action.Name == to {
				return action.Place
			}
		}
	}
	if i := slices.Index(node.After, to); i >= 0 {
		return node.Place.Key("after").Index(i)
	}
	return node.Place
}
