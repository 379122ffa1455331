package config

import (
	"fmt"
	"os"
	"strings"

	"devctl/sys/glob"
)

// check applies the rules that span several keys.
func (l *loader) check() {
	for _, scope := range l.Scopes {
		l.checkEnvFiles(Place{Scope: scope}, scope.EnvFiles)
	}
	for _, task := range l.Tasks {
		if task.Owner == nil && task.Builds == nil {
			l.checkEnvFiles(task.Place, task.EnvFiles)
			l.checkTask(task)
		}
	}
	for _, service := range l.Services {
		l.checkEnvFiles(service.Place, service.EnvFiles)
		l.checkService(service)
	}
	for _, recipe := range l.Recipes {
		l.checkRecipe(recipe)
	}
	for _, plugin := range l.Plugins {
		l.require(plugin.Place, "command", !plugin.Command.IsZero(), "has no command")
		l.checkGlobs(plugin.Place, "files", plugin.Files)
	}
	if l.Proxy != nil {
		l.checkProxy()
	}
	l.checkTeamCache()
	l.checkPortsDiffer()
	l.checkSeedsAgree()
}

// require reports a key that the table at a place lacks, unless the reason is
// a mistake that has been reported already.
func (l *loader) require(at Place, key string, present bool, problem string) {
	if !present && !l.isRejected(at.Key(key)) {
		l.failKey(at, at.String()+" "+problem, "")
	}
}

func (l *loader) checkEnvFiles(owner Place, files []string) {
	for i, name := range files {
		if info, err := os.Stat(l.DotenvSource(owner.Scope.Abs(name))); err != nil || info.IsDir() {
			l.fail(owner.Key("env_files").Index(i), fmt.Sprintf("the env file %q doesn't exist", name), "create it, or take it out of env_files")
		}
	}
}

func (l *loader) checkGlob(at Place, pattern string) {
	if err := glob.Check(pattern); err != nil {
		l.fail(at, fmt.Sprintf("%s: %v", at, err), "")
	}
}

func (l *loader) checkGlobs(owner Place, key string, patterns []string) {
	for i, pattern := range patterns {
		l.checkGlob(owner.Key(key).Index(i), pattern)
	}
}

func (l *loader) checkTask(task *Task) {
	at := task.Place
	for _, patterns := range [][]Template{task.Sources, task.Outputs} {
		for _, pattern := range patterns {
			if pattern.Place.Scope != nil {
				l.checkGlob(pattern.Place, pattern.anyValue())
			}
		}
	}
	if task.Each != "" {
		l.checkGlob(at.Key("each"), task.Each)
		expands := strings.Contains(task.Each, "${")
		for param := range task.Params {
			expands = expands || strings.Contains(task.Each, "$"+param)
		}
		if expands {
			l.fail(at.Key("each"), at.String()+" has a variable in `each`, which is a plain glob", "give each set of files a task of its own")
		}
		l.require(at, "command", task.Command.Given() || task.Runs(), "has `each` but no command to run for each file")
	}
	if task.Cache {
		l.checkCachedTask(task)
	}
	if task.Container != nil {
		l.checkTaskContainer(task)
	}
	l.checkParams(task)
	l.checkDelegate(task)
	l.checkAddsToSomething(task)
	l.checkSteps(task)
}

func (l *loader) checkRecipe(recipe *Recipe) {
	at, byRequest := recipe.Place, recipe.URL.Raw != ""
	l.require(at, "url", byRequest || !recipe.Command.IsZero(), "needs a url or a command")
	if !recipe.Command.IsZero() && (byRequest || recipe.Method != "" || recipe.Body.Raw != "" || len(recipe.Headers)+len(recipe.Form) > 0) {
		l.fail(at.Key("command"), fmt.Sprintf("%s has both a command and a request's keys", at), "keep one")
	}
	if recipe.Body.Raw != "" && len(recipe.Form) > 0 {
		l.fail(at.Key("form"), fmt.Sprintf("%s has both a body and a form", at), "keep one")
	}
	if byRequest {
		l.checkURL(recipe.URL.Text)
	}
	cache := recipe.Cache
	if len(given(map[string]bool{"expires_in": cache.ExpiresIn != "", "jwt": cache.JWT != "", "seconds": cache.For > 0})) > 1 {
		l.fail(at.Key("cache"), fmt.Sprintf("%s.cache takes one of expires_in, jwt and seconds", at), "")
	}
	if _, ok := recipe.Outputs[cache.JWT]; !ok && cache.JWT != "" && cache.JWT != "body" {
		l.fail(at.Key("cache", "jwt"), fmt.Sprintf("%s.cache.jwt must name an output: %s", at, joinOr(append(Keys(recipe.Outputs), "body"))), "")
	}
}

func (l *loader) checkURL(url Text) {
	if !strings.HasPrefix(url.Raw, "$") && !strings.HasPrefix(url.Raw, "http://") && !strings.HasPrefix(url.Raw, "https://") {
		l.fail(url.Place, fmt.Sprintf("%s must start with http:// or https://", url.Place), "")
	}
}

// given lists, in order, the keys that are set.
func given(keys map[string]bool) []string {
	var set []string
	for _, key := range Keys(keys) {
		if keys[key] {
			set = append(set, key)
		}
	}
	return set
}

func (l *loader) checkProxy() {
	at := Place{Scope: l.Top}.Key("proxy")
	l.require(at, "port", l.Proxy.Port > 0 && l.Proxy.Port <= maxPort, fmt.Sprintf("needs a port from 1 to %d", maxPort))
	l.checkHostNames()
	seen := map[[2]string]bool{}
	for i, route := range l.Proxy.Routes {
		at := at.Key("routes").Index(i)
		l.require(at, "service", (route.Service == "") != (route.URL.Raw == ""), "needs a service or a url, and not both")
		if route.Path != "" && route.Path[0] != '/' {
			l.fail(at.Key("path"), fmt.Sprintf("%s.path must start with /", at), "")
		}
		match := [2]string{strings.ToLower(route.Host.Raw), strings.TrimRight(route.Path, "/")}
		if seen[match] {
			l.fail(at, fmt.Sprintf("%s has the same host and path as an earlier route", at), "")
		}
		seen[match] = true
		if route.URL.Raw != "" {
			l.checkURL(route.URL.Text)
		}
		if route.Service == "" {
			continue
		}
		if service := l.resolveService(at.Key("service"), &route.Service); service != nil {
			if problem, fix := service.choosePort(&route.Port); problem != "" {
				l.fail(at.Key("port"), at.String()+problem, fix)
			}
		}
	}
}

// checkHostNames makes sure that each <service>.localhost means one service.
func (l *loader) checkHostNames() {
	owners := map[string]string{}
	for _, name := range Keys(l.Services) {
		label := HostLabel(name)
		if first, taken := owners[label]; taken {
			l.failKey(l.Services[name].Place, fmt.Sprintf("the proxy would serve both %s and %s as %s.localhost", first, name, label), "rename one")
		} else {
			owners[label] = name
		}
	}
}

// A FixedPort is a port that the config gives a number.
type FixedPort struct {
	Service string // ProxyName for the proxy's
	Name    string
	Port
	Place Place
}

// FixedPorts lists those of the enabled services, and the proxy's.
func (c *Config) FixedPorts() []FixedPort {
	var fixed []FixedPort
	for _, name := range Keys(c.Services) {
		service := c.Services[name]
		for _, portName := range Keys(service.Ports) {
			if port := service.Ports[portName]; service.Enabled && port.Number != Auto {
				fixed = append(fixed, FixedPort{name, portName, *port, service.Place.Key("ports", portName)})
			}
		}
	}
	if c.Proxy != nil && c.Proxy.Port > 0 {
		fixed = append(fixed, FixedPort{ProxyName, "http", Port{Number: PortNumber(c.Proxy.Port), Shift: true}, Place{Scope: c.Top}.Key("proxy", "port")})
	}
	return fixed
}

func (l *loader) checkPortsDiffer() {
	type socket struct {
		number PortNumber
		udp    bool
	}
	users := map[socket]Place{}
	for _, port := range l.FixedPorts() {
		key := socket{port.Number, port.IsUDP()}
		if first, taken := users[key]; !taken {
			users[key] = port.Place
		} else if !l.full() {
			l.fail(port.Place, fmt.Sprintf(`port %d is used twice, by %s and by %s (%s)`, port.Number, port.Place, first, first.Position()), `change one, or make it "auto"`)
		}
	}
}
