package resolve

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"devctl/internal/config"
	"devctl/internal/credentials/plugins"
	"devctl/internal/credentials/recipes"
	"devctl/services"
	"devctl/slots/ports"
	"devctl/sys/env"
	"devctl/sys/redact"
)

const (
	startHookTimeout = 10 * time.Minute
	stopHookTimeout  = 30 * time.Second
	defaultGrace     = 10 * time.Second
)

// Service resolves a service, all but its Fingerprint, Sources, Needs, and engine's address.
func (r *Resolver) Service(ctx context.Context, mode Mode, target Target) (*services.Spec, error) {
	e := r.begin(ctx, mode, target)
	e.launch = true
	declared := e.service
	spec := &services.Spec{
		Name: declared.Name, Dir: declared.WorkDir(), TTY: declared.TTY, Singleton: declared.Singleton,
		StartupTimeout: declared.Startup.Timeout,
		MayFinish:      declared.Startup.MayFinish,
		UDP:            declared.UDPPorts(),
		Shutdown:       shutdownOf(declared.Shutdown),
		Restart:        services.Restart{Policy: services.Policy(declared.Restart.Effective()), MaxRetries: int(declared.Restart.MaxRetries), Backoff: declared.Restart.Backoff},
		Caller:         services.Caller{Env: r.in.Caller, Overrides: target.Overrides, Profile: r.in.Profile},
		Watch:          r.serviceWatch(declared),
		Prepared:       declared.Hooks.PreStart != nil || len(r.OpaqueTasks(declared.Name)) > 0,
	}
	for _, step := range []func(*services.Spec) error{e.fillProcess, e.fillHooks, e.fillCheck, e.fillContainer, e.fillGrant} {
		if err := step(spec); err != nil {
			return nil, e.mask(err)
		}
	}
	spec.Secrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.secrets, secretsIn(spec)))))
	return spec, nil
}

func shutdownOf(declared config.Shutdown) services.Shutdown {
	shutdown := services.Shutdown{Grace: defaultGrace, DefaultGrace: true, Signal: declared.Signal, ParentOnly: declared.ParentOnly}
	if declared.Grace != nil {
		shutdown.Grace, shutdown.DefaultGrace = *declared.Grace, false
	}
	return shutdown
}

// secretsIn finds those that show in a spec, whichever layer they came from.
func secretsIn(spec *services.Spec) []string {
	secrets := redact.SecretsIn(spec.Env)
	texts := []string{spec.Command.String(), spec.Check.Command.String(), spec.Shutdown.Command.String(), spec.Check.URL}
	for _, hook := range spec.Hooks {
		secrets = append(secrets, redact.SecretsIn(hook.Env)...)
		texts = append(texts, hook.Command.String())
	}
	if container := spec.Container; container != nil {
		secrets = append(secrets, redact.SecretsIn(container.Env)...)
		texts = slices.Concat(texts, container.Entrypoint, container.Command)
	}
	return append(secrets, redact.URLPasswords(strings.Join(texts, " "))...)
}

func (e *evaluation) fillProcess(spec *services.Spec) error {
	environment, err := e.environment(nil)
	if err != nil {
		return err
	}
	spec.Env, spec.Unset = environment.Pairs, environment.unset
	if spec.Ports, err = e.ports(e.service); err != nil {
		return err
	}
	if spec.Shutdown.Command, err = e.command(e.service.Shutdown.Command); err != nil {
		return err
	}
	if e.service.Container == nil {
		if spec.Command, err = e.command(e.service.Command); err != nil {
			return err
		}
	}
	return e.checkRequiredVariables(environment)
}

func (e *evaluation) fillHooks(spec *services.Spec) error {
	spec.Hooks = map[services.HookName]services.Hook{}
	for name, declared := range e.service.Hooks.All() {
		hook := services.Hook{Env: spec.Env, Timeout: cmp.Or(declared.Timeout, startHookTimeout)}
		if strings.HasSuffix(name, "_stop") {
			hook.Timeout = cmp.Or(declared.Timeout, stopHookTimeout)
		}
		if len(declared.Env) > 0 {
			environment, err := e.environment(declared.Env)
			if err != nil {
				return err
			}
			hook.Env = environment.Pairs
		}
		var err error
		if hook.Command, err = e.command(declared.Command); err != nil {
			return err
		}
		if !hook.Command.IsZero() {
			spec.Hooks[services.HookName(name)] = hook
		}
	}
	return nil
}

func (e *evaluation) fillCheck(spec *services.Spec) (err error) {
	health, check := e.service.Health, &spec.Check
	*check = services.Check{
		Log: health.Log, Interval: health.Interval, Timeout: health.Timeout,
		UnhealthyAfter: health.UnhealthyThreshold, ResetAfter: health.HealthyResetThreshold,
	}
	switch {
	case bool(health.Off) || health.Log != "":
	case health.Plugin != "":
		check.External, err = e.pluginCheck(health.Plugin)
	case !health.Command.IsZero():
		if e.service.Container == nil { // else fillContainer does it, from inside
			check.Command, err = e.command(health.Command)
		}
	case health.HTTP.Raw != "":
		check.URL, err = e.healthURL(spec.Ports)
	case health.TCP.Raw != "":
		check.Port, check.Address, err = e.healthAddress(spec.Ports)
	default:
		e.fillDefaultCheck(check)
		check.PortWait = health.PortWait
		spec.StartupTimeout += health.PortWait
	}
	if err == nil && e.service.Container == nil {
		check.Undeclared, err = e.undeclaredPort(*check)
	}
	return err
}

func (e *evaluation) fillDefaultCheck(check *services.Check) {
	if check.Port = e.service.MainPort(); check.Port == "" {
		check.AnyPort = config.Keys(e.service.Ports)
	}
	if e.service.Container != nil {
		health, usual := e.service.Health, config.DefaultService()
		check.FromImage = &services.OpenTimings{
			Interval: health.Interval == usual.Health.Interval, Timeout: health.Timeout == usual.Health.Timeout,
			UnhealthyAfter: health.UnhealthyThreshold == usual.Health.UnhealthyThreshold, Startup: e.service.Startup.Timeout == usual.Startup.Timeout,
		}
	}
}

// undeclaredPort gives the loopback port that a check asks, or 0 if the config declares it.
func (e *evaluation) undeclaredPort(check services.Check) (int, error) {
	address := check.Address
	if parsed, err := url.Parse(check.URL); err == nil && parsed.Host != "" {
		address = parsed.Host
	}
	host, port, _ := net.SplitHostPort(address)
	number, _ := strconv.Atoi(port)
	declares := func(fixed config.FixedPort) bool { return int(fixed.Number) == number }
	if number == 0 || !isLoopback(host) || slices.ContainsFunc(e.config.FixedPorts(), declares) {
		return 0, nil
	}
	claim, err := e.Claim()
	for _, claimed := range claim.Ports {
		if slices.Contains(slices.Collect(maps.Values(claimed)), number) {
			return 0, nil
		}
	}
	return number, err
}

func (e *evaluation) pluginCheck(name string) (*services.ExternalCheck, error) {
	plugin, subject, err := e.plugin(name)
	if err != nil {
		return nil, err
	}
	e.secrets = append(e.secrets, redact.SecretsIn(plugin.Env)...)
	data, err := plugins.HealthCheck{Plugin: *plugin, Subject: subject}.Encode()
	return &services.ExternalCheck{Name: "plugin " + name, Data: data}, err
}

func (e *evaluation) healthURL(ports map[string]int) (string, error) {
	declared := e.service.Health.HTTP
	target, err := e.fill(declared)
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(target, "/") {
		return fmt.Sprintf("http://localhost:%d%s", ports[e.service.MainPort()], target), nil
	}
	parsed, err := url.Parse(target)
	if err != nil {
		return "", declared.Place.Problem(fmt.Sprintf("%s is not a valid URL", declared.Place))
	}
	if name := e.ownPort(declared, parsed.Hostname(), parsed.Port()); name != "" {
		parsed.Host = net.JoinHostPort(parsed.Hostname(), strconv.Itoa(ports[name]))
	}
	return parsed.String(), nil
}

func (e *evaluation) healthAddress(ports map[string]int) (portName, address string, err error) {
	declared := e.service.Health.TCP
	target, err := e.fill(declared)
	if err != nil || e.service.Ports[target] != nil {
		return target, "", err
	}
	host, port, err := net.SplitHostPort(target)
	if err != nil {
		host, port = "", target
	}
	if name := e.ownPort(declared, host, port); name != "" {
		return name, "", nil
	}
	for name, number := range ports {
		if isLoopback(host) && strconv.Itoa(number) == port {
			return name, "", nil // by name, so that a container's forwarder can't pass for it
		}
	}
	return "", net.JoinHostPort(cmp.Or(host, "localhost"), port), nil
}

// ownPort names the service's fixed port that a health target gives by its
// declared number, so that the target moves with the slot.
func (e *evaluation) ownPort(target config.Text, host, port string) string {
	literal := slices.ContainsFunc(target.Parts, func(p config.Part) bool { return strings.Contains(p.Literal, port) })
	for name, declared := range e.service.Ports {
		if literal && isLoopback(host) && strconv.Itoa(int(declared.Number)) == port {
			return name
		}
	}
	return ""
}

func isLoopback(host string) bool {
	ip := net.ParseIP(host)
	return host == "" || ports.IsLocalhost(host) || ip.IsLoopback() || ip.IsUnspecified()
}

// fillGrant lets a host service ask for fresh values of the recipes it uses.
func (e *evaluation) fillGrant(spec *services.Spec) error {
	if len(e.recipes) == 0 || spec.Container != nil || e.mode != Actual {
		return nil
	}
	claim, err := e.Claim()
	if err != nil {
		return err
	}
	grant := &recipes.Grant{Secret: recipes.NewSecret(), Recipes: config.Keys(e.recipes)}
	if grant.Book, err = e.Book(grant.Recipes...); err != nil {
		return err
	}
	if spec.Grant, err = grant.Encode(); err != nil {
		return err
	}
	e.secrets = append(e.secrets, grant.Secret)
	spec.Env = inject(spec.Env, "DEVCTL_TOKEN_URL", fmt.Sprintf("http://127.0.0.1:%d", claim.Ports[TokensName]["http"]))
	spec.Env = inject(spec.Env, "DEVCTL_TOKEN_SECRET", grant.Secret)
	return nil
}

// inject returns pairs with one more injected variable.
func inject(pairs env.List, name, value string) env.List {
	return pairs.With(name, value).With(InjectedVariable, pairs.Get(InjectedVariable)+" "+mark(name, value))
}
