package resolve

import (
	"cmp"
	"context"
	"maps"
	"strconv"
	"strings"

	"devctl/internal/config"
	"devctl/sys/env"
	"devctl/sys/redact"
)

// An Origin is what a param's value keeps of where it came from.
type Origin struct {
	Secret  bool // it holds a secret, whatever the param's name
	Spelled bool // the config spells it out, so its ports move with the slot
}

// Show gives the value of one of the target's params as it may be shown.
func (t Target) Show(param, value string) string {
	if t.Origins[param].Secret && value != "" {
		return redact.Mask
	}
	return redact.Value(param, value)
}

func (t Target) origin(task *config.Task, param, value string) Origin {
	passed, declared := t.Origins[param], cmp.Or(task.Params[param], &config.Param{}) // a delegate takes any
	return Origin{
		Secret:  passed.Secret || redact.LooksSecret(param),
		Spelled: passed.Spelled || value == string(declared.Default) || len(declared.Choices) > 0,
	}
}

// Complete gives a task's target all its params: those given, else from their
// variables, else their defaults. Those of its matrix are left out unless given, as
// are those that it leaves to a delegate.
func (r *Resolver) Complete(ctx context.Context, given Target) (target Target, err error) {
	task := r.config.Tasks[given.Name]
	if task == nil || len(task.Params) == 0 {
		return given, nil
	}
	target = given
	target.Params, target.Origins = make(map[string]string, len(task.Params)), map[string]Origin{}
	maps.Copy(target.Params, given.Params)
	maps.Copy(target.Origins, given.Origins)
	for _, name := range config.Keys(task.Params) {
		param := task.Params[name]
		if _, set := given.Params[name]; set || task.Matrix[name] != nil {
			continue
		}
		if v := r.sharedVariable(task, param.Env); v.Value != "" {
			target.Params[name], target.Origins[name] = v.Value, Origin{Secret: v.Secret()}
			continue
		}
		if task.Leaves(name) {
			continue
		}
		value, origin, failure := r.pass(ctx, Target{Name: task.Name}, string(param.Default))
		target.Params[name], target.Origins[name], err = value, origin, cmp.Or(err, failure)
	}
	return target, err
}

// Call gives the target that one of a caller's dependencies or steps names, with
// the params that it sets.
func (r *Resolver) Call(ctx context.Context, caller Target, dependency *config.Dependency) (target Target, err error) {
	target.Name = dependency.Name
	if len(dependency.Params) > 0 {
		target.Params, target.Origins = map[string]string{}, map[string]Origin{}
	}
	for _, name := range config.Keys(dependency.Params) {
		value, origin, failure := r.pass(ctx, caller, string(dependency.Params[name]))
		target.Params[name], target.Origins[name], err = value, origin, cmp.Or(err, failure)
	}
	return target, err
}

// pass is substitute for a text that becomes the value of a param.
func (r *Resolver) pass(ctx context.Context, caller Target, text string) (string, Origin, error) {
	origin := Origin{Spelled: true}
	if !strings.Contains(text, "$") {
		return text, origin, nil
	}
	value, err := r.begin(ctx, Preview, caller).substituteBy(text, func(piece string, from Origin) string {
		origin.Secret = origin.Secret || from.Secret && piece != ""
		origin.Spelled = origin.Spelled && (from.Spelled || !r.mentionsPort(piece))
		return piece
	})
	return value, origin, err
}

// mentionsPort reports whether a text holds the number of a port that shifts.
func (r *Resolver) mentionsPort(text string) bool {
	for number := range r.shifting() {
		if strings.Contains(text, strconv.Itoa(number)) {
			return true
		}
	}
	return false
}

// Question gives a task's `confirm`, filled in and with its secrets masked.
func (r *Resolver) Question(ctx context.Context, target Target) (string, error) {
	question, err := r.begin(ctx, Preview, target).substituteBy(r.config.Tasks[target.Name].Confirm, func(piece string, from Origin) string {
		if from.Secret {
			return redact.Mask
		}
		return piece
	})
	return redact.MaskURLs(question), err
}

// substitute fills the target's params, and vars, into a text that is otherwise literal.
func (e *evaluation) substitute(text string) (string, error) {
	return e.substituteBy(text, func(piece string, _ Origin) string { return piece })
}

// substituteBy is substitute, with each value passed through use.
func (e *evaluation) substituteBy(text string, use func(piece string, from Origin) string) (filled string, err error) {
	var params map[string]string
	task := e.config.Tasks[e.target.Name]
	if task != nil {
		params = e.Params(task, e.target.Params)
	}
	filled = config.Substitute(text, func(name string) (string, bool) {
		if local, isVar := strings.CutPrefix(name, "vars."); isVar && e.config.FindVar(e.scope, local) != nil {
			value, failure := e.variable(e.config.FindVar(e.scope, local))
			err = cmp.Or(err, failure)
			return use(value, Origin{}), true
		}
		if field, isEach := strings.CutPrefix(name, "each."); isEach && task != nil && task.Each != "" {
			return eachField(cmp.Or(e.target.File, "."), field), true
		}
		if value, isParam := params[name]; isParam {
			return use(value, e.target.origin(task, name, value)), true
		}
		return "", false
	})
	return filled, err
}

// sharedVariable gives a variable as -e, the caller, the dotenv files and the shared
// env set it for a task. It is zero if none does.
func (r *Resolver) sharedVariable(task *config.Task, name string) Variable {
	if name == "" {
		return Variable{}
	}
	e := r.begin(context.Background(), Preview, Target{Overrides: r.in.Overrides})
	e.scope, e.forHelper, e.forVar = task.Place.Scope, true, true
	environment, _ := e.resolveAll(nil) // the task's own turn reports a fault
	for _, v := range environment.Variables {
		if env.Fold(v.Name) == env.Fold(name) {
			return v
		}
	}
	return Variable{}
}
