package stack

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/runner"
	"devctl/runner/cache"
	"devctl/runner/outputs"
	"devctl/runner/runs"
	"devctl/services"
	"devctl/services/host"
	"devctl/sys/proc"
)

// visitors are a plan's nodes, bound to one walk and the ports that it has.
type visitors struct {
	walk         *walk
	resolver     *resolve.Resolver
	mode         resolve.Mode
	ledger       *proc.Ledger // of the tasks' processes
	surveys      *surveys
	keys         *keys
	secrets      *secretPool
	capture      resolve.CaptureFunc // runs conditions
	cleanups     cleanups
	nodes        map[string]runner.Node
	tasks        map[string]*runner.Task // those among nodes, without what wraps them
	services     map[string]*serviceVisitor
	preparations map[string]*preparation
}

func (w *walk) newVisitors(resolver *resolve.Resolver) *visitors {
	v := &visitors{
		walk: w, resolver: resolver, mode: resolve.Actual, ledger: runs.Begin(w.stack.Dir()),
		surveys: &surveys{store: host.SourceStore(w.stack.Stack)}, secrets: w.newSecretPool(resolver),
		nodes: make(map[string]runner.Node, len(w.plan.Graph.Names())), services: map[string]*serviceVisitor{},
		tasks:        make(map[string]*runner.Task, len(w.plan.Tasks)),
		preparations: map[string]*preparation{}, capture: runner.Capture, cleanups: cleanups{tasks: map[string]*runner.Task{}},
	}
	if w.dry {
		v.mode = resolve.Preview
	}
	v.keys = w.newKeys(resolver, v.mode)
	served := map[string][]*serviceVisitor{} // by task: the services right after it
	for _, name := range w.plan.ServiceNames() {
		service := v.newService(w.plan.Services[name])
		v.services[name] = service
		for _, step := range service.Steps {
			v.nodes[step.Node] = serviceNode{service, step}
		}
		for _, task := range service.tasks {
			served[task] = append(served[task], service)
		}
	}
	images := imagesAfter(w.config)
	for name, planned := range w.plan.Tasks {
		if planned.Combinations != nil {
			v.nodes[name] = emptyNode(runner.TaskNode)
			continue
		}
		task := w.bareTask(name, resolver, v.mode)
		task.Executor = runner.Host{Ledger: v.ledger}
		if planned.Cache {
			task.Keyer = v.keys.keyer(name, nil)
		}
		v.placeTask(name, planned, task)
		if len(w.plan.Services)+len(w.referred[name]) > 0 {
			task.Resolver = onServices{task.Resolver, v, name}
		}
		if len(w.plan.Services) > 0 {
			task.Services = holder{v, name}
			if planned.Prepares && !planned.Sourced {
				v.preparations[name] = &preparation{visitors: v, task: name, served: served[name]}
				task.Preparation = v.preparations[name]
			}
		}
		task.Resolver = masking{task.Resolver, v.secrets}
		w.watchImages(name, task, images[planned.Name])
		if planned.CleansSteps {
			v.cleanups.tasks[name] = task
		}
		v.nodes[name], v.tasks[name] = task, task
		if len(w.plan.Services) > 0 && !planned.Group {
			v.nodes[name] = refreshing{task, v, name}
		}
		if hit := w.earlyHits.hits[name]; hit != nil {
			v.nodes[name] = cachedNode{v.nodes[name], hit, task}
		}
	}
	for _, name := range w.plan.Values {
		v.nodes[name] = valueNode{resolver, name}
	}
	for node, name := range w.plan.Vars {
		v.nodes[node] = varNode{resolver, name}
	}
	for node := range w.plan.Conditions {
		v.nodes[node] = emptyNode(runner.ConditionNode)
	}
	for _, node := range w.plan.Marks {
		v.nodes[node] = emptyNode(runner.TaskNode)
	}
	v.watchInputs()
	v.trackCleanups()
	v.addGates()
	return v
}

// bareTask makes the task of a node, with no way to run its command yet.
func (w *walk) bareTask(node string, resolver *resolve.Resolver, mode resolve.Mode) *runner.Task {
	planned := w.plan.Tasks[node]
	return &runner.Task{Rules: planned.Rules, Name: planned.Name, Args: w.args[node], Storage: w.storage, Resolver: resolver.ForTask(mode, w.targetOf(node))}
}

func (w *walk) targetOf(node string) resolve.Target {
	target := w.taskTarget(w.plan.Tasks[node])
	target.HasArgs = len(w.args[node]) > 0
	return target
}

func (s *Stack) storage(team *cache.Team) runner.Storage {
	return runner.Storage{
		CheckoutDir: s.CheckoutDir(), StackDir: client.TasksDir(s.Stack), OnceDir: client.OnceDir(s.Stack),
		Cache: LocalCache(s.Home), Team: team, Trash: outputs.Trash{Dir: filepath.Join(s.Home, "trash")},
		LocksDir: filepath.Join(s.Home, "locks"), Root: s.Root, DataDir: s.DataDir(),
	}
}

// noteLeftDown corrects a view for the end of the walk: a service that was stopped
// ahead of a turn which never came is no longer on its way back.
func (v *visitors) noteLeftDown(view client.View) {
	for _, name := range v.walk.plan.ServiceNames() {
		service, visitor := view.Services[name], v.services[name]
		if visitor.ensured || service.State != services.Restarting {
			continue
		}
		taker := v.takerOf(service.Ports)
		if visitor.policy != client.Always && taker == "" {
			continue
		}
		service.State = services.Stopped
		view.Services[name] = service
		if taker != "" {
			v.walk.console.warn(fmt.Sprintf("%s was stopped to free its port for %s, and is still down; `devctl up %[1]s` starts it", name, taker))
		}
	}
}

// takerOf names a service that the walk has asked to start on one of these ports.
func (v *visitors) takerOf(ports map[string]int) string {
	for name, visitor := range v.services {
		if visitor.ensured && visitor.spec.UsesPortOf(ports) {
			return name
		}
	}
	return ""
}

// addLosses adds to a walk's error the services that were ready, but died while
// others were starting or as the last task ended.
func (v *visitors) addLosses(walked error, view client.View) error {
	report, failed := errors.AsType[*runner.Report](walked)
	if !failed {
		report = &runner.Report{}
	}
	told := map[string]bool{}
	for _, failure := range report.Failures {
		if lost, ok := errors.AsType[client.LostError](failure.Err); ok {
			told[lost.Service] = true
		}
	}
	for _, name := range v.walk.plan.ServiceNames() {
		service := view.Services[name]
		if v.services[name].arrived && !service.State.Active() && !service.Finished && !told[name] {
			ending := fmt.Errorf("it started, but then %s; see `devctl logs %s`", cmp.Or(service.LastError, "was stopped"), name)
			report.Failures = append(report.Failures, runner.Failure{Node: name, Kind: runner.TaskNode, Err: ending})
		}
	}
	if len(report.Failures) > 0 {
		return report
	}
	return walked
}
