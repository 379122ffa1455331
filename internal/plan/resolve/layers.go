package resolve

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"devctl/containers/relay"
	"devctl/internal/config"
	"devctl/internal/credentials/plugins"
	"devctl/sys/env"
	"devctl/sys/redact"
)

// A source is a kind of layer of the environment.
type source uint8

const (
	fromDotenv source = iota
	fromCaller
	fromPlugin
	fromShared // [env]: a reference that can't be met leaves the variable unset
	fromDevctl
	fromOwn
)

// A definition is one layer's value for a variable.
type definition struct {
	name     string
	origin   string
	source   source
	layer    int
	below    *definition // the one that it hides
	template *config.Template

	value     string
	secret    bool
	err       error
	expanding bool
	listed    bool // it is a param, or in one of the node's own env_files
	toolsOwn  bool // it is in a dotenv file that is left to the node's tool
	unmoved   bool // value is as the config has it, and evaluate has yet to move its ports
	spelled   bool // value is a number that the config spells out, and has not been moved
	moves     []Move
}

// An evaluation works out one target's environment and commands. It expands
// only the definitions that win, and those that they use, so a reference that a
// later layer overrides blocks nothing.
type evaluation struct {
	*Resolver
	ctx        context.Context
	mode       Mode
	target     Target
	scope      *config.Scope
	node       *config.Node    // nil for the checkout, a recipe or a plugin
	service    *config.Service // nil unless the node is one
	inside     bool            // for the inside of a container
	describing bool            // for a fingerprint, which has the host's side of a container too
	launch     bool            // for a service's Spec, and so with the ports that are claimed
	forHelper  bool            // for a recipe or plugin, which must not need a recipe's value
	forVar     bool            // for a var's command, which must not need a var's value

	referred map[*config.Scope]bool // nil unless a Footprint is being taken

	definitions map[string]*definition
	layers      int
	recipes     map[string]bool // those referred to so far
	vars        map[string]bool // likewise, in a symbolic evaluation
	hostPorts   []relay.Port    // likewise, from inside a container
	proxyHost   string          // the proxy's name, if a container has referred to it
	secrets     []string
	tainted     bool   // the value being expanded has taken in a secret
	moves       []Move // those in the value being expanded
	derived     bool   // it holds more than the config spells out
}

func (r *Resolver) begin(ctx context.Context, mode Mode, target Target) *evaluation {
	e := &evaluation{Resolver: r, ctx: ctx, mode: mode, target: target, scope: r.config.Top, recipes: map[string]bool{}}
	e.node, e.service = r.config.Node(target.Name), r.config.Services[target.Name]
	if e.node != nil {
		e.scope = e.node.Place.Scope
	}
	return e
}

// scopes lists those whose shared settings apply, the checkout's first.
func (e *evaluation) scopes() []*config.Scope {
	return slices.Compact([]*config.Scope{e.config.Top, e.scope})
}

// addLayers defines every variable, the lowest layer first. hook may be nil.
func (e *evaluation) addLayers(hook config.Env) error {
	e.definitions = make(map[string]*definition, len(e.in.Caller)+16)
	if err := e.addDotenvFiles(); err != nil {
		return err
	}
	e.layers++
	if e.mode != symbolic {
		for name, value := range e.in.Caller.All() {
			d := &definition{name: name, value: value, source: fromCaller, origin: "caller"}
			e.define(d)
			// A shell that has loaded the dotenv file, as direnv does, holds the same literal.
			d.unmoved = d.below != nil && d.below.unmoved && d.below.value == value
		}
	}
	if err := e.addPlugins(); err != nil {
		return err
	}
	for _, scope := range e.scopes() {
		e.addTemplates(scope.Env, fromShared, scope.Prefix+"env")
	}
	injected, err := e.injected()
	if err != nil {
		return err
	}
	e.addValues(injected, fromDevctl, "devctl")
	if task := e.config.Tasks[e.target.Name]; task != nil {
		e.addParams(task)
	}
	if e.node != nil {
		e.addTemplates(e.node.Env, fromOwn, e.node.Place.Key("env").String())
	}
	e.addTemplates(e.profile().Env, fromShared, "profiles."+e.in.Profile+".env")
	e.addTemplates(e.profile().ServiceEnv[e.target.Name], fromOwn, "profiles."+e.in.Profile+".service_env."+e.target.Name)
	e.addTemplates(hook, fromOwn, "hook")
	e.addValues(e.target.Overrides, fromOwn, "-e")
	return nil
}

// Params gives a task's params: those given, over its defaults.
func (*Resolver) Params(task *config.Task, given map[string]string) map[string]string {
	if len(task.Params) == 0 {
		return given
	}
	params := task.Defaults()
	maps.Copy(params, given)
	return params
}

func (e *evaluation) addParams(task *config.Task) {
	params := e.Params(task, e.target.Params)
	seen := !task.Delegates() // else they go on its command line
	if seen {
		e.addValues(params, fromDevctl, "param")
	}
	for name, value := range params {
		if seen {
			d := e.definitions[env.Fold(name)]
			d.listed = true
			d.unmoved, d.secret = e.target.origin(task, name, value).Spelled, e.target.Origins[name].Secret
		}
		secrets := redact.SecretsIn([]string{name + "=" + value})
		if e.target.Origins[name].Secret {
			secrets = append(secrets, value)
		}
		e.secrets = append(e.secrets, secrets...)
		redact.Fetched(e.ctx, secrets...)
	}
}

func (e *evaluation) define(d *definition) {
	d.layer, d.below = e.layers, e.definitions[env.Fold(d.name)]
	e.definitions[env.Fold(d.name)] = d
}

func (e *evaluation) addValues(values map[string]string, from source, origin string) {
	e.layers++
	for name, value := range values {
		if from == fromDotenv && isCacheCredential(name, value) {
			continue
		}
		d := &definition{name: name, value: value, source: from, origin: origin, unmoved: from == fromDotenv}
		d.secret = from == fromPlugin || from == fromDotenv && redact.LooksSecret(name)
		if d.secret {
			e.secrets = append(e.secrets, value)
		}
		e.define(d)
	}
}

func (e *evaluation) addTemplates(environment config.Env, from source, origin string) {
	e.layers++
	for name, template := range environment {
		e.define(&definition{name: name, template: template, source: from, origin: origin})
	}
}

// A dotenvUse is a dotenv file with what came before it, which its values may use.
type dotenvUse struct {
	paths    string
	symbolic bool
}

func (e *evaluation) addDotenvFiles() error {
	var paths []string
	for _, scope := range e.scopes() {
		paths = append(paths, scope.DotenvFiles(e.in.Profile)...)
	}
	shared := len(paths)
	e.secrets = append(e.secrets, e.scope.ImportedSecrets()...)
	if e.node != nil {
		paths = append(paths, e.scope.AbsAll(e.node.EnvFiles)...)
	}
	for i, path := range paths {
		file, err := e.config.Dotenv(path)
		var values map[string]string
		if err == nil {
			use := dotenvUse{strings.Join(paths[:i+1], "\x00"), e.mode == symbolic}
			values, err = e.parsed.get(use, func() (map[string]string, error) { return e.parseDotenv(file) })
		}
		toolsOwn := i < shared && e.leavesToTool(path)
		// It may be in the tool's own syntax, and with no port to move there is no need to read it.
		if err != nil && (!toolsOwn || len(e.shifting()) > 0) {
			return err
		}
		e.addValues(values, fromDotenv, file.Name)
		for name := range values {
			if d := e.definitions[env.Fold(name)]; d != nil {
				d.listed, d.toolsOwn = i >= shared, toolsOwn && !slices.Contains(e.node.Requires.Env, name)
			}
		}
	}
	return nil
}

// leavesToTool reports whether a shared dotenv file is for the node's tool to read or not. Tools
// let a variable that is set win over all their files, so .env would hide .env.test or .env.production.
func (e *evaluation) leavesToTool(path string) bool {
	if e.node == nil || !e.node.CallsTool || e.config.DotenvSource(path) != path {
		return false
	}
	return slices.ContainsFunc(e.scopes(), func(scope *config.Scope) bool {
		return scope.EnvFiles == nil && slices.Contains(scope.DotenvFiles(""), path)
	})
}

func (e *evaluation) parseDotenv(file config.Dotenv) (map[string]string, error) {
	// The parser asks lookup before it looks at the file's own lines, so an
	// earlier file's value must stand back for a name that this one sets.
	own := file.Own()
	earlier := func(name string) (string, bool) {
		if _, overridden := own[name]; !overridden && e.definitions[env.Fold(name)] != nil {
			return e.definitions[env.Fold(name)].value, true
		}
		return "", false
	}
	if e.mode != symbolic {
		return file.Values(func(name string) (string, bool) {
			if value, ok := e.in.Caller.Lookup(name); ok {
				return value, true
			}
			return earlier(name)
		})
	}
	if values, err := file.Values(earlier); err == nil || own == nil {
		return values, err
	}
	return own, nil // it requires a variable of the caller's
}

func (e *evaluation) addPlugins() error {
	if e.node == nil || e.mode != Actual {
		return nil
	}
	for _, name := range e.node.EnvFrom {
		plugin, subject, err := e.plugin(name)
		if err != nil {
			return err
		}
		values, err := e.variables.get([2]string{name, e.node.Name}, func() (map[string]string, error) { return plugin.Variables(e.ctx, subject) })
		if err != nil {
			return err
		}
		e.addValues(values, fromPlugin, "plugin "+name)
	}
	return nil
}

// plugin resolves a plugin, and what to tell it about the node.
func (e *evaluation) plugin(name string) (*plugins.Plugin, plugins.Subject, error) {
	subject := plugins.Subject{Name: e.node.Name, Kind: "task", Root: e.in.Stack.Root, Instance: e.in.Stack.Instance}
	declared := e.config.Plugins[name]
	own, environment, err := e.beginHelper(declared.Place.Scope)
	if err != nil {
		return nil, subject, err
	}
	command, err := own.command(declared.Command)
	if err == nil && e.service != nil {
		subject.Kind = "service"
		subject.Ports, err = e.ports(e.service)
	}
	return &plugins.Plugin{Name: name, Command: command, Dir: declared.Place.Scope.Dir, Env: environment.Pairs}, subject, err
}

// beginHelper begins the evaluation for a recipe or a plugin of a scope.
func (e *evaluation) beginHelper(scope *config.Scope) (*evaluation, *Environment, error) {
	own := e.begin(e.ctx, e.mode, Target{})
	own.scope, own.forHelper, own.launch = scope, true, e.launch
	environment, err := own.environment(nil)
	return own, environment, err
}

func (e *evaluation) injected() (map[string]string, error) {
	values := map[string]string{}
	if e.mode == symbolic {
		return values, nil
	}
	values["DEVCTL_INSTANCE"] = e.in.Stack.Instance
	if slot, held := e.slot(); held {
		values["DEVCTL_SLOT"] = strconv.Itoa(slot)
	}
	if !e.inside {
		values["DEVCTL_ROOT"], values["DEVCTL_DATA_DIR"] = filepath.ToSlash(e.in.Stack.Root), filepath.ToSlash(e.in.Stack.DataDir())
	}
	if e.service == nil && !e.inside && e.in.Cwd != "" {
		values["DEVCTL_CWD"] = filepath.ToSlash(e.in.Cwd)
	}
	if e.service == nil && len(e.target.Overrides) > 0 {
		values[OverridesVariable] = strings.Join(config.Keys(e.target.Overrides), " ")
	}
	if e.target.File != "" {
		values["DEVCTL_FILE"] = e.target.File
	}
	if e.service == nil {
		return values, nil
	}
	values["DEVCTL_SERVICE"] = e.service.Name
	for variable, name := range e.service.PortVariables() {
		port, err := e.port(e.service, name)
		if err != nil {
			return nil, err
		}
		values[variable] = strconv.Itoa(port)
	}
	return values, nil
}

// port gives a port's number as it is seen from where the evaluation is for.
func (e *evaluation) port(service *config.Service, name string) (int, error) {
	ports, err := e.ports(service)
	if err == nil && ports[name] == 0 {
		err = unavailable{cause: fmt.Sprintf("the port %s of %s has not been assigned", name, service.Name), fix: fmt.Sprintf("`devctl up %s` assigns it", service.Name)}
	}
	if e.inside && service.Container != nil {
		return cmp.Or(service.InnerPort(name), ports[name]), err
	}
	return ports[name], err
}
