package resolve

import (
	"context"
	"fmt"
	"hash/fnv"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"devctl/internal/config"
	"devctl/runner"
	"devctl/runner/cache"
	"devctl/runner/fresh"
	"devctl/shell"
	"devctl/slots"
	"devctl/sys/redact"
)

// A Description is what the config and the environment say of a node, in terms that are
// the same for every stack of every clone.
type Description struct {
	Settings map[string]string
	// Programs are the paths of the programs and scripts that it calls, by their spelling.
	Programs map[string]string
	Secrets  cache.Secrets
	// Fetches is set if values come from recipes or plugins, which a Preview lacks.
	Fetches bool
}

// standIn is past every real port and slot, so that no made-up number is a stack's own.
const standIn = 100_000

// portable returns a resolver whose stack has made-up ports and names. present may be nil.
func (r *Resolver) portable(present func(service string) bool) *Resolver {
	claim := slots.Claim{Slot: standIn, Ports: Ports{}}
	for _, port := range r.Want(nil).Ports {
		if claim.Ports[port.Service] == nil {
			claim.Ports[port.Service] = map[string]int{}
		}
		hash := fnv.New32a()
		hash.Write([]byte(port.Service + " " + port.Name))
		claim.Ports[port.Service][port.Name] = standIn + int(hash.Sum32()>>2)
	}
	in := r.in.WithClaim(claim)
	in.Stack.Instance, in.Stack.ID, in.Running, in.Present = "anyinstance", "anystack", nil, present
	in.Name = func() (slots.Name, error) { return slots.Name{Label: "anylabel"}, nil }
	in.Gateway = func() int { return standIn }
	in.Var = func(ctx context.Context, name string, _ func() (shell.Job, error)) (string, error) {
		return r.Var(ctx, name)
	}
	portable := New(r.config, in)
	portable.slot = func() (int, bool) { return standIn, true }
	return portable
}

// Describe describes a node as if only the services that present accepts were there. With
// nil, all are. One that fetches values is described as it is, since those are the stack's.
func (r *Resolver) Describe(ctx context.Context, mode Mode, target Target, present func(service string) bool) (Description, error) {
	from, fetches := r, r.fetches(target.Name)
	if !fetches && present == nil {
		from = r.anywhere()
	} else if !fetches {
		from = r.portable(present)
	}
	d, err := from.begin(ctx, mode, target).description(present)
	d.Fetches = fetches
	return d, err
}

func (r *Resolver) fetches(node string) bool {
	return len(r.config.Node(node).EnvFrom)+len(r.RecipesOf(node)) > 0
}

// An AbsentError says that a node uses a service which is not there.
type AbsentError struct{ Service string }

func (e AbsentError) Error() string { return e.Service + " is absent" }

// absentService names one that present refuses, though the node's commands spell out its
// port or name a variable with its address. It follows describe.
func (e *evaluation) absentService(environment *Environment, present func(service string) bool) string {
	named, moves := e.mentionsOf(e.node).variables, slices.Clone(e.moves)
	for _, v := range environment.Variables {
		if slices.Contains(named, v.Name) || e.node.Env[v.Name] != nil {
			moves = append(moves, v.Moves...)
		}
	}
	var used []string
	for _, move := range moves {
		used = append(used, move.Service)
	}
	for _, name := range named {
		used = append(used, environment.unset[name])
	}
	for _, service := range used {
		if e.config.Services[service] != nil && e.InProfile(service) && !present(service) {
			return service
		}
	}
	return ""
}

// description fails with an AbsentError if the node uses a service that present refuses. That may be nil.
func (e *evaluation) description(present func(service string) bool) (d Description, err error) {
	if d.Settings, err = e.describe(); err != nil {
		return d, e.mask(err)
	}
	environment, _ := e.environment(nil) // describe has not failed
	if present != nil {
		if service := e.absentService(environment, present); service != "" {
			return d, AbsentError{service}
		}
	}
	(&description{e: e, settings: d.Settings}).addDefinitions()
	e.addCallerVariables(d.Settings, environment)
	if container := e.node.Container; container != nil {
		d.Settings["platform"], d.Settings["container.seed"] = e.platform(container), fmt.Sprintf("%q", container.Seed)
	}
	script := &runner.Script{Env: environment.Pairs}
	script.Dir, _ = e.workDir() // describe has not failed
	if task := e.config.Tasks[e.node.Name]; task != nil {
		script.Outputs, _ = e.globs(task.Outputs) // its turn reports a fault
	} else if e.inside { // its hooks run on the host
		host, _ := e.HostEnvironment(e.ctx, e.node.Name)
		script.Env = host.Pairs
		e.addCallerVariables(d.Settings, host)
	}
	if !e.inside || e.service != nil {
		d.Programs = e.programFiles(script)
	}
	d.Secrets = environment.secrets(e.secrets)
	e.takeOutPaths(d.Settings, true)
	return d, nil
}

const dataDirMark = "$DEVCTL_DATA_DIR"

// takeOutPaths replaces the checkout's path in settings, and perhaps the data folder's.
func (r *Resolver) takeOutPaths(settings map[string]string, dataDir bool) {
	var pairs []string
	if dir := r.in.Stack.DataDir(); dataDir {
		pairs = append(pairs, dir, dataDirMark, filepath.ToSlash(dir), dataDirMark)
	}
	replacer := strings.NewReplacer(append(pairs, r.in.Stack.Root, "$DEVCTL_ROOT", filepath.ToSlash(r.in.Stack.Root), "$DEVCTL_ROOT")...)
	for name, text := range settings {
		settings[name] = replacer.Replace(text)
	}
}

// DescribeRoutes gives the proxy's routes as they are declared.
func (r *Resolver) DescribeRoutes() (text string) {
	if r.config.Proxy == nil {
		return ""
	}
	for _, route := range r.config.Proxy.Routes {
		text += fmt.Sprintf("%q%t", []string{route.Host.Raw, route.Path, route.Service, route.Port, route.URL.Raw}, route.StripPrefix)
		for _, name := range config.Keys(route.Headers) {
			text += fmt.Sprintf("%q=%q", name, route.Headers[name].Raw)
		}
	}
	return text
}

// ProgramDigest sums up the content of one of a Description's Programs.
func (r *Resolver) ProgramDigest(path string) string {
	return fresh.Store{Dir: filepath.Join(r.in.Stack.Home, "programs")}.DigestOf(path)
}

// DescribeAssigned describes a task by only those settings that hold something of the stack's
// own, and says what that is. One that holds the stack's data folder is left out.
func (r *Resolver) DescribeAssigned(ctx context.Context, mode Mode, target Target) (Description, cache.Assigned, error) {
	var assigned cache.Assigned
	actual, err := r.begin(ctx, mode, target).description(nil)
	actual.Fetches = r.fetches(target.Name)
	settings := actual.Settings
	actual.Settings = map[string]string{}
	if err != nil || actual.Fetches {
		return actual, assigned, err
	}
	portable, err := r.elsewhere().begin(ctx, mode, target).description(nil)
	for _, name := range config.Keys(settings) {
		text, other := settings[name], portable.Settings[name]
		if text == other {
			continue
		}
		if !strings.Contains(text, dataDirMark) && other != "" {
			actual.Settings[name] = other
		}
		assigned.Value += fmt.Sprintf("%q=%q", name, text)
		assigned.Words = append(assigned.Words, wordsBeyond(text, other)...)
	}
	return actual, assigned, err
}

// wordsBeyond lists the runs of letters, and those of digits, that text has more of than
// other. If there is none it gives "", which any text holds.
func wordsBeyond(text, other string) (words []string) {
	split := func(text string) []string {
		letters := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
		return append(letters, strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsDigit(r) })...)
	}
	left := map[string]int{}
	for _, word := range split(other) {
		left[word]++
	}
	for _, word := range split(text) {
		left[word]--
		if left[word] < 0 {
			words = append(words, word)
		}
	}
	if words == nil {
		return []string{""}
	}
	return words
}

// secrets gives those of the variables, and others whose names aren't known.
func (environment *Environment) secrets(others []string) cache.Secrets {
	secrets := cache.Secrets{}
	for _, value := range others {
		secrets[value] = "a secret"
	}
	for _, v := range environment.Variables {
		if v.Secret() {
			secrets[v.Value] = v.Name
		}
		for _, password := range redact.URLPasswords(v.Value) {
			secrets[password] = "the password in " + v.Name
		}
	}
	return secrets
}

// DotenvValues gives all that the dotenv files of the checkout and of its nodes set, as it
// is written and with its ports moved.
func (r *Resolver) DotenvValues() cache.Secrets {
	values := cache.Secrets{}
	for e := range r.dotenvLayers() {
		for _, d := range slices.Collect(maps.Values(e.definitions)) {
			for ; d != nil; d = d.below {
				label := d.name + " in " + d.origin
				values[d.value] = label
				_ = e.evaluate(d) // without ports to move to, it stays as it is
				values[d.value] = label
				for _, password := range redact.URLPasswords(d.value) {
					values[password] = label
				}
			}
		}
	}
	return values
}
