package resolve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"devctl/internal/config"
	"devctl/internal/credentials/requires"
	"devctl/sys/env"
	"devctl/sys/fault"
	"devctl/sys/redact"
)

// A Variable is one variable of an Environment.
type Variable struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Origin string `json:"origin"`
	Moves  []Move `json:"moves,omitempty"`

	// Inherited is true if only the caller sets it.
	Inherited bool `json:"-"`
	// declared is true if it is part of its node's fingerprint.
	declared bool
	// tainted is true if the value came from a secret, whatever its name.
	tainted bool
}

// Secret reports whether the value must not be shown.
func (v Variable) Secret() bool { return v.tainted || redact.LooksSecret(v.Name) }

// Masked is the value as it may be shown.
func (v Variable) Masked() string {
	if v.Secret() {
		return redact.Mask
	}
	return redact.MaskURLs(v.Value)
}

// An Environment is a target's variables, by name. It is shared: don't change it.
type Environment struct {
	Variables []Variable
	Pairs     env.List // NAME=value

	unset map[string]string // as in services.Spec
}

// A sharedKey names the environment of all the tasks that add nothing to their scope's.
// They need no recipe or plugin, so Preview and Actual give the same.
type sharedKey struct {
	scope    *config.Scope
	symbolic bool
}

// Environment resolves a target's variables; for a container, those inside it.
func (r *Resolver) Environment(ctx context.Context, mode Mode, target Target) (*Environment, error) {
	e := r.begin(ctx, mode, target)
	e.inside = e.node != nil && e.node.Container != nil
	return e.environment(nil)
}

// HostEnvironment previews the variables of what a node runs on the host, which for
// a container is its hooks. With an error, they are those that could be resolved.
func (r *Resolver) HostEnvironment(ctx context.Context, node string) (*Environment, error) {
	return r.begin(ctx, Preview, Target{Name: node}).environment(nil)
}

// addsNothing reports whether the evaluation's variables would be those of every
// other such task in its scope.
func (e *evaluation) addsNothing() bool {
	task := e.config.Tasks[e.target.Name]
	return task != nil && task.Container == nil && !task.CallsTool && len(task.Env)+len(task.EnvFiles)+len(task.EnvFrom)+len(task.Path)+len(task.Params)+len(task.UnsetEnv) == 0 && !e.config.ComputesVars() &&
		len(e.target.Overrides)+len(e.target.Params)+len(e.config.Recipes) == 0 && task.Each == "" && len(task.Sources)+len(task.Outputs) == 0
}

// environment gives the variables, with those of a hook (or nil) on top. If
// there is an error, they are those that could be resolved.
func (e *evaluation) environment(hook config.Env) (*Environment, error) {
	if e.addsNothing() {
		return e.shared.get(sharedKey{e.scope, e.mode == symbolic}, func() (*Environment, error) { return e.resolveAll(nil) })
	}
	return e.resolveAll(hook)
}

func (e *evaluation) resolveAll(hook config.Env) (*Environment, error) {
	environment := &Environment{unset: map[string]string{}}
	if err := e.addLayers(hook); err != nil {
		return environment, err
	}
	if !e.inside {
		e.prefixPath()
	}
	environment.Variables = make([]Variable, 0, len(e.definitions)+1)
	environment.Pairs = make([]string, 0, len(e.definitions)+1)
	var failure error
	var marks []string
	for _, key := range config.Keys(e.definitions) {
		if e.node != nil && slices.ContainsFunc(e.node.UnsetEnv, func(name string) bool { return env.Fold(name) == key }) {
			continue
		}
		d := e.winner(e.definitions[key])
		if d == nil {
			if missing, ok := errors.AsType[unavailable](e.definitions[key].err); ok && missing.absent != "" {
				environment.unset[e.definitions[key].name] = missing.absent
			}
			continue
		}
		if d.err != nil {
			failure = cmp.Or(failure, d.err)
			continue
		}
		if d.toolsOwn && len(d.moves) == 0 && !e.describing {
			continue // only a port that has moved is more than the tool can know
		}
		v := Variable{Name: d.name, Value: d.value, Origin: d.origin, Moves: sortedMoves(d.moves), tainted: d.secret}
		v.Inherited = d.source == fromCaller && d.below == nil
		v.declared = !v.Inherited && d.origin != "devctl" && d.origin != "path"
		environment.add(v)
		if d.source == fromDevctl || d.source == fromDotenv {
			marks = append(marks, mark(d.name, d.value))
		}
	}
	if !e.inside && e.mode != symbolic {
		environment.add(Variable{Name: InjectedVariable, Value: strings.Join(marks, " "), Origin: "devctl"})
	}
	return environment, failure
}

func (environment *Environment) add(v Variable) {
	environment.Variables = append(environment.Variables, v)
	environment.Pairs = append(environment.Pairs, v.Name+"="+v.Value)
}

// winner returns the definition that gives a variable its value, expanded, or nil
// if the variable is to be left unset.
func (e *evaluation) winner(d *definition) *definition {
	for e.inside && d != nil && e.isWithheld(d) {
		d = d.below
	}
	if d == nil || isUnavailable(e.evaluate(d)) && d.source == fromShared {
		return nil
	}
	return d
}

func (e *evaluation) pathFolders() []string {
	var folders []string
	if e.node != nil {
		folders = e.scope.AbsAll(e.node.Path)
	}
	for _, scope := range slices.Backward(e.scopes()) {
		folders = append(folders, scope.AbsAll(scope.Path)...)
	}
	return folders
}

func (e *evaluation) prefixPath() {
	folders := e.pathFolders()
	if len(folders) == 0 || e.mode == symbolic {
		return
	}
	top := &definition{name: "PATH", source: fromOwn, origin: "path"}
	if d := e.winner(e.definitions["PATH"]); d != nil {
		top.name, top.err = d.name, d.err
		if d.source != fromCaller {
			top.origin = "path, " + d.origin
		}
		// A nested devctl would otherwise add them again at each level.
		folders = append(folders, slices.DeleteFunc(filepath.SplitList(d.value), func(f string) bool { return slices.Contains(folders, f) })...)
	}
	top.value = strings.Join(folders, string(os.PathListSeparator))
	e.layers++
	e.define(top)
}

// Check says, without running anything, what keeps a task or service from
// starting. The error is a config.Problem if the config is at fault.
func (r *Resolver) Check(target Target) error {
	e := r.begin(context.Background(), Preview, target)
	if !e.node.Enabled {
		return fmt.Errorf("it is disabled (%s)", e.node.Place.Key("enabled").Position())
	}
	if e.service != nil && e.service.Container == nil && e.node.Command.Lacks(runtime.GOOS) {
		return fault.New("add one, or a default, at "+e.node.Command.Place.Position(), "it has no command for %s", runtime.GOOS)
	}
	if len(e.node.Blocks) > 0 {
		first := e.node.Blocks[0]
		return fault.New(first.Fix, "%s: %s", first.Position(), first.Cause)
	}
	if needs := e.node.Requires; len(needs.Env)+len(needs.Commands)+len(needs.Files) > 0 || needs.Identity != "" {
		// First, since a variable that is required is likely to be used as well.
		environment, err := e.environment(nil)
		if err != nil && len(environment.Pairs) == 0 {
			return err // nothing could be resolved, PATH included
		}
		if len(e.node.EnvFrom) > 0 {
			needs.Env = nil // its plugins may set them
		}
		if err := e.checkRequiredParams(needs.Env); err != nil {
			return err
		}
		dir, _ := r.WorkDir(e.ctx, target) // resolving it reports a fault
		if err := requires.Needs(needs).Check(dir, environment.Pairs); err != nil {
			return err
		}
	}
	var err error
	if e.service != nil {
		_, err = r.Service(e.ctx, Preview, target)
	} else {
		_, err = r.Task(e.ctx, Preview, target)
	}
	return err
}

// checkRequiredParams is for the required variables that are params, which
// exporting would not set.
func (e *evaluation) checkRequiredParams(names []string) error {
	task := e.config.Tasks[e.node.Name]
	for _, name := range names {
		if task != nil && task.Params[name] != nil && e.Params(task, e.target.Params)[name] == "" {
			return fault.New(fmt.Sprintf("give it after the task, as in `devctl run %s %s=VALUE`", task.Name, name), "it needs the param %s", name)
		}
	}
	return nil
}

// checkRequiredVariables makes the check that Check had to put off.
func (e *evaluation) checkRequiredVariables(environment *Environment) error {
	if e.mode != Actual || len(e.node.EnvFrom) == 0 {
		return nil
	}
	return requires.Needs{Env: e.node.Requires.Env}.Check(e.node.WorkDir(), environment.Pairs)
}
