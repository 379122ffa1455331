package resolve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"devctl/containers"
	"devctl/internal/config"
	"devctl/shell"
	"devctl/sys/env"
	"devctl/sys/fault"
	"devctl/sys/glob"
	"devctl/sys/redact"
)

// maxValueSize is Linux's limit for one variable. It also stops values that
// double each other.
const maxValueSize = 128 << 10

// unavailable is the error for a reference that can't be met from here.
type unavailable struct {
	cause, fix string
	absent     string // the service, if starting one would mend it
}

func (u unavailable) Error() string { return u.Unwrap().Error() }
func (u unavailable) Unwrap() error { return fault.New(u.fix, "%s", u.cause) }

// As lets errors.As find an AbsentError, if starting a service would mend it.
func (u unavailable) As(target any) bool {
	absent, ok := target.(*AbsentError)
	if ok && u.absent != "" {
		absent.Service = u.absent
	}
	return ok && u.absent != ""
}

func isUnavailable(err error) bool {
	_, ok := errors.AsType[unavailable](err)
	return ok
}

// evaluate gives a definition its value, once: it expands a template, and moves
// the ports that are spelled out.
func (e *evaluation) evaluate(d *definition) error {
	if d.template == nil && !d.unmoved {
		return d.err
	}
	tainted, moves, derived := e.tainted, e.moves, e.derived
	e.tainted, e.moves, e.derived = false, nil, false
	d.expanding = true
	if d.template != nil {
		d.value, d.err = e.expand(d.template.Place, d.template.Parts, d, "")
		d.secret = e.tainted || e.scope.HoldsSecret(d.value)
	} else {
		d.value, d.err = e.move(d, "", d.value)
	}
	d.template, d.unmoved, d.expanding = nil, false, false
	d.spelled = d.err == nil && !e.derived && d.value != "" && strings.Trim(d.value, "0123456789") == ""
	if d.spelled {
		d.value, d.err = e.moveVariable(d.name, d.value)
		d.spelled = len(e.moves) == 0
	}
	d.moves = e.moves
	e.tainted, e.moves, e.derived = tainted, moves, derived
	if reason, ok := errors.AsType[unavailable](d.err); ok && d.source == fromOwn && e.in.Profile != "" {
		table := "env"
		if e.service != nil {
			table = "service_env." + e.service.Name
		}
		reason.fix += fmt.Sprintf(", or set %s in [profiles.%s.%s]", d.name, e.in.Profile, table)
		d.err = reason
	}
	return d.err
}

// visible finds the definition that a name means to user: the highest that is
// not above it, or an injected one. A nil user sees them all.
func (e *evaluation) visible(name string, user *definition) *definition {
	d := e.definitions[env.Fold(name)]
	for d != nil && user != nil && (d == user || d.layer > user.layer && d.source != fromDevctl) {
		d = d.below
	}
	return d
}

// expand joins parts. before is the resolved text that they follow.
func (e *evaluation) expand(at config.Place, parts []config.Part, user *definition, before string) (string, error) {
	var text strings.Builder
	text.WriteString(before)
	for _, part := range parts {
		value, err := e.part(at, part, user, text.String())
		if err != nil {
			return "", err
		}
		text.WriteString(value)
		if user != nil && text.Len() > maxValueSize {
			return "", at.Problem(fmt.Sprintf("%s is longer than the limit of %d KiB", at, maxValueSize>>10))
		}
	}
	return text.String()[len(before):], nil
}

// pattern expands a glob, in which a value matches only itself.
func (e *evaluation) pattern(template config.Template) (string, error) {
	var text strings.Builder
	for _, part := range template.Parts {
		value := part.Literal
		if value == "" {
			expanded, err := e.part(template.Place, part, nil, "")
			if err != nil {
				return "", err
			}
			value = glob.Escape(expanded)
		}
		text.WriteString(value)
	}
	return text.String(), nil
}

func (e *evaluation) part(at config.Place, part config.Part, user *definition, before string) (string, error) {
	switch {
	case part.Ref != nil:
		e.derived = true
		return e.reference(part.Ref)
	case part.Variable == "":
		return e.move(user, before, part.Literal)
	}
	d := e.visible(part.Variable, user)
	if d != nil && d.expanding {
		return "", at.ProblemAt(part.Offset, fmt.Sprintf("$%s and $%s are each defined by the other", user.name, d.name))
	}
	var value string
	var err error
	if d != nil {
		value, err = e.valueOf(d, before)
		e.tainted = e.tainted || d.secret || redact.LooksSecret(d.name)
	}
	switch {
	case e.mode == symbolic && err == nil:
		fallback, err := e.expand(at, part.Default, user, before)
		if err == nil && user != nil && before == "" {
			fallback, err = e.moveVariable(user.name, fallback+value)
			value = ""
		}
		return "${" + part.Variable + ":" + fallback + value + "}", err
	case part.Default != nil && value == "" && (err == nil || isUnavailable(err)):
		return e.expand(at, part.Default, user, before)
	case d != nil:
		return value, err
	case e.mode == Preview && e.node != nil && len(e.node.EnvFrom) > 0:
		return "${" + part.Variable + "}", nil // a plugin may set it
	}
	return "", at.ProblemAt(part.Offset, fmt.Sprintf("%s uses $%s, which is not set", at, part.Variable)).
		WithFix(fmt.Sprintf("set it, give it a default as in ${%s:-value}, or write $$ for a dollar sign", part.Variable))
}

// valueOf gives a variable's value for use in another, after the text before.
func (e *evaluation) valueOf(d *definition, before string) (string, error) {
	if err := e.evaluate(d); err != nil {
		return "", err
	}
	if d.spelled { // as in localhost:$N
		return e.move(nil, before, d.value)
	}
	e.moves = sortedMoves(append(e.moves, d.moves...))
	e.derived = e.derived || d.value != ""
	return d.value, nil
}

func (e *evaluation) reference(ref *config.Ref) (string, error) {
	e.noteReferred(ref)
	switch ref.Kind {
	case config.ServiceRef:
		return e.serviceField(ref)
	case config.RecipeRef:
		return e.recipeOutput(ref)
	case config.VarRef:
		return e.variable(e.config.Vars[ref.Name])
	case config.EachRef:
		return eachField(e.target.File, ref.Field), nil
	}
	switch {
	case ref.Field == "name":
		return e.in.Stack.Instance, nil
	case ref.Field == "label":
		name, err := e.in.Name()
		return name.Label, err
	case ref.Field == "id":
		return e.in.Stack.ID, nil
	case ref.Field == "proxy_url":
		return e.proxyURL(ref)
	case e.mode == symbolic:
		return ref.Text, nil
	case ref.Field == "data_dir" && e.inside && !e.describing:
		return "", unavailable{cause: ref.Text + " is a folder on the host, which a container can't see", fix: "mount it in container.volumes"}
	case ref.Field == "data_dir":
		return filepath.ToSlash(e.in.Stack.DataDir()), nil
	}
	claim, err := e.Claim()
	return strconv.Itoa(claim.Slot), err
}

func eachField(file, field string) string {
	switch field {
	case "dir":
		return path.Dir(file)
	case "stem":
		return strings.TrimSuffix(path.Base(file), path.Ext(file))
	}
	return file
}

func (e *evaluation) serviceField(ref *config.Ref) (string, error) {
	service := e.config.Services[ref.Name]
	switch {
	case e.mode == symbolic && ref.Field == "browser_url":
		return e.browserURL(service, ref.Port)
	case e.mode == symbolic:
		return fmt.Sprint(ref.Text, service.Ports[ref.Port], service.Container != nil && e.inside, e.innerPort(service, ref.Port)), nil
	case service != e.service && e.in.Present != nil && !e.in.Present(ref.Name):
		return "", e.absent(ref)
	case ref.Field == "browser_url":
		return e.browserURL(service, ref.Port)
	case e.inside && service != e.service && e.node.Container.Network == "none":
		return "", cutOff(ref)
	case e.inside && service.Container != nil && !e.sharesEngine(service):
		return "", unavailable{cause: fmt.Sprintf("%s has no address that works from here, since %s runs on another engine", ref.Text, ref.Name), fix: "give both the same container.engine"}
	}
	host := "localhost"
	if e.inside && service.Container != nil {
		host = containers.Hostname(service.Name)
	} else if e.inside {
		host = containers.HostName()
		if err := e.reachHost(service, ref.Port); err != nil {
			return "", err
		}
	}
	if ref.Field == "host" {
		return host, nil
	}
	port, err := e.port(service, ref.Port)
	if ref.Field == "url" {
		return fmt.Sprintf("http://%s:%d", host, port), err
	}
	return strconv.Itoa(port), err
}

func cutOff(ref *config.Ref) unavailable {
	return unavailable{cause: fmt.Sprintf(`%s has no address that works from a container with network = "none"`, ref.Text), fix: "remove that"}
}

func (e *evaluation) innerPort(service *config.Service, name string) int {
	if !e.inside || service.Container == nil || name == "" {
		return 0
	}
	return service.InnerPort(name)
}

func (e *evaluation) absent(ref *config.Ref) unavailable {
	switch members := e.profile().Services; {
	case !e.config.Services[ref.Name].Enabled:
		return unavailable{cause: fmt.Sprintf("it uses %s, but %s is disabled", ref.Text, ref.Name), fix: "enable it", absent: ref.Name}
	case members != nil && !slices.Contains(members, ref.Name):
		return unavailable{cause: fmt.Sprintf("it uses %s, but the profile %s leaves %s out", ref.Text, e.in.Profile, ref.Name), fix: "add it to the profile", absent: ref.Name}
	}
	return unavailable{cause: fmt.Sprintf("it uses %s, but %s is neither in the plan nor running", ref.Text, ref.Name), fix: fmt.Sprintf("add it to dependencies, or start it with `devctl up %s`", ref.Name), absent: ref.Name}
}

// fill expands a text's references.
func (e *evaluation) fill(text config.Text) (string, error) {
	return e.expand(text.Place, text.Parts, nil, "")
}

func (e *evaluation) command(declared config.Command) (shell.Command, error) {
	script, argv, err := e.moveInCommand(declared)
	if err != nil {
		return shell.Command{}, err
	}
	command := shell.Command{Script: script, Argv: argv}
	for i, text := range declared.Texts() {
		values, pairs := map[string]string{}, []string{}
		for ref := range text.Refs() {
			value, failure := e.reference(ref)
			values[ref.Text], pairs, err = value, append(pairs, ref.Text, value), cmp.Or(err, failure)
		}
		switch {
		case len(values) == 0:
		case script != "":
			command.Values = values
		default:
			argv[i] = strings.NewReplacer(pairs...).Replace(argv[i])
		}
	}
	return command, err
}

// Command fills in the references of one of a node's commands.
func (r *Resolver) Command(node string, declared config.Command) (shell.Command, error) {
	return r.begin(context.Background(), Actual, Target{Name: node}).command(declared)
}
