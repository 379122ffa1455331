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
		surveys: &surveys{store: host.SourceStore(w.stack.Stack)},
		nodes:   make(map[string]runner.Node, len(w.plan.Graph.Names())), services: map[string]*serviceVisitor{},
		tasks:        make(map[string]*runner.Task, len(w.plan.Tasks)),
		preparations: map[string]*preparation{}, capture: runner.Capture, cleanups: cleanups{tasks: map[string]*runner.Task{}},
	}
	if w.dry {
		v.mode = resolve.Preview
	}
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
	storage := runner.Storage{
		CheckoutDir: w.stack.CheckoutDir(), StackDir: client.TasksDir(w.stack.Stack), OnceDir: client.OnceDir(w.stack.Stack),
		Cache: cache.Disk{Dir: filepath.Join(w.stack.Home, "cache")}, Trash: outputs.Trash{Dir: filepath.Join(w.stack.Home, "trash")},
		LocksDir: filepath.Join(w.stack.Home, "locks"), Root: w.stack.Root, DataDir: w.stack.DataDir(),
	}
	images := imagesAfter(w.config)
	for name, planned := range w.plan.Tasks {
		if planned.Combinations != nil {
			v.nodes[name] = emptyNode(runner.TaskNode)
			continue
		}
		target := w.taskTarget(planned)
		target.HasArgs = len(w.args[name]) > 0
		task := &runner.Task{
			Rules: planned.Rules, Name: planned.Name, Args: w.args[name], Storage: storage,
			Resolver: resolver.ForTask(v.mode, target), Executor: runner.Host{Ledger: v.ledger},
		}
		v.placeTask(name, planned, task)
		if len(w.plan.Services) > 0 {
			task.Services, task.Resolver = holder{v, name}, onServices{task.Resolver, v, name}
			if planned.Prepares && !planned.Sourced {
				v.preparations[name] = &preparation{visitors: v, task: name, served: served[name]}
				task.Preparation = v.preparations[name]
			}
		}
		w.watchImages(name, task, images[planned.Name])
		if planned.CleansSteps {
			v.cleanups.tasks[name] = task
		}
		v.nodes[name], v.tasks[name] = task, task
		if len(w.plan.Services) > 0 && !planned.Group {
			v.nodes[name] = refreshing{task, v, name}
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
	v.trackCleanups()
	v.addGates()
	return v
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
