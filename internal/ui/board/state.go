package board

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"devctl/internal/config"
	"devctl/internal/stack"
	"devctl/runner"
	"devctl/runner/history"
	"devctl/services"
	"devctl/sys/proc"
)

// A stackState is the result of the last poll. What it refers to is replaced, never changed.
type stackState struct {
	at     time.Time
	err    error
	status *stack.Status
	config *config.Config // the last valid one, or nil
	tasks  []stack.Listed
	log    logCopy
	usage  map[string]usageSample // by service
	branch string

	records    []history.Run // newest first
	recordsErr error
	verdicts   map[string]verdict // by task and recipe
	edits      map[string]string  // by node: the source that has changed since its success
	editsAt    time.Time
	saved      upset                // the last save of a config file
	staleAt    map[string]time.Time // by service: when it was last seen to be stale
}

// A usageSample is the CPU and memory use of one launch of a service.
type usageSample struct {
	proc.Usage
	launched, at time.Time
	percent      float64
}

// sampleUsage samples each service at most once per statusInterval, because the kernel
// counts CPU time too coarsely for shorter periods.
func (s *stackState) sampleUsage() {
	usage := map[string]usageSample{}
	for _, service := range s.status.Services {
		if service.PID == 0 {
			continue
		}
		last := s.usage[service.Name]
		same := !last.at.IsZero() && last.launched.Equal(service.StartedAt)
		if same && s.at.Sub(last.at) < statusInterval {
			usage[service.Name] = last
			continue
		}
		now := usageSample{Usage: service.Usage(), launched: service.StartedAt, at: s.at}
		if same { // a child that exits takes its time out of the sum
			now.percent = max(0, 100*float64(now.CPU-last.CPU)/float64(now.at.Sub(last.at)))
		}
		usage[service.Name] = now
	}
	s.usage = usage
}

// noteStale remembers which services were stale when a status was asked for, as their
// restart doesn't renew what was tested on them. A run doesn't restart a data server.
func (s *stackState) noteStale(asked time.Time) {
	staleAt := map[string]time.Time{}
	maps.Copy(staleAt, s.staleAt)
	for _, service := range s.status.Services {
		if service.RestartRequired && !service.DataServer {
			staleAt[service.Name] = asked
		}
	}
	s.staleAt = staleAt
}

// setStatus takes a new status. A broken config says nothing of the services that
// are not running, so then those of the last status are kept.
func (s *stackState) setStatus(status *stack.Status) {
	if status.ConfigError != "" && s.status != nil {
		for _, last := range s.status.Services {
			i, known := slices.BinarySearchFunc(status.Services, last.Name, func(service stack.ServiceStatus, name string) int {
				return cmp.Compare(service.Name, name)
			})
			if !known {
				status.Services = slices.Insert(status.Services, i, stack.ServiceStatus{Name: last.Name, State: services.Stopped, Health: services.Unknown})
			}
			status.Services[i].Lazy, status.Services[i].Disabled = last.Lazy, last.Disabled
		}
	}
	s.status = status
	s.sampleUsage()
}

// snapshot builds a Snapshot. All text from a config or a program is masked by m.
func (s *stackState) snapshot(m masker) *Snapshot {
	snapshot := &Snapshot{
		Time: time.Now(), Instance: s.status.Instance, Branch: m.text(s.branch), Profile: m.text(s.status.Profile), Proxy: s.status.Proxy,
		Nodes: s.nodes(), Runs: s.runs(), state: *s, masker: m,
	}
	snapshot.Instance.Project = m.text(snapshot.Instance.Project)
	var problems []string
	if err := cmp.Or(s.err, s.recordsErr); err != nil {
		problems = append(problems, "what is shown is out of date: "+err.Error())
	}
	if s.status.ConfigError != "" {
		problems = append(problems, "the config is invalid: "+s.status.ConfigError)
	}
	snapshot.Problems = m.texts(append(problems, s.status.Warnings...))
	for i := range snapshot.Nodes {
		node := &snapshot.Nodes[i]
		node.Description, node.Remarks = m.text(node.Description), m.texts(node.Remarks)
		snapshot.Tally.count(*node)
	}
	for i := range snapshot.Runs {
		snapshot.Runs[i].mask(m)
	}
	if len(snapshot.Runs) > 0 {
		snapshot.Latest = slices.MaxFunc(snapshot.Runs, func(a, b Run) int { return cmp.Or(a.End, a.Start).Compare(cmp.Or(b.End, b.Start)) }).ID
	}
	return snapshot
}

func (s *stackState) nodes() []Node {
	nodes := []Node{}
	for _, service := range s.status.Services {
		// A hidden one shows while it is failing, or nothing would say so.
		if node := serviceNode(service, s.usage[service.Name]); node.Tone == Bad || !s.hides(service.Name) {
			nodes = append(nodes, node)
		}
	}
	for _, task := range s.tasks {
		node := s.visitedNode(task.Name, runner.TaskNode)
		node.Params, node.Interactive = task.ParamDetails, task.Interactive
		if !task.Enabled {
			node.State = disabled
		}
		nodes = append(nodes, node)
	}
	if s.config == nil { // it has been broken all along, so only the history knows of any task
		for _, name := range config.Keys(s.verdicts) {
			if s.verdicts[name].kind == runner.TaskNode {
				nodes = append(nodes, s.visitedNode(name, runner.TaskNode))
			}
		}
		return nodes
	}
	for _, name := range config.Keys(s.config.Recipes) {
		nodes = append(nodes, s.visitedNode(name, runner.RecipeNode))
	}
	prompting := s.prompting()
	for i := range nodes {
		s.addConfig(&nodes[i])
		nodes[i].MayPrompt = prompting[nodes[i].Name]
	}
	s.markStale(nodes)
	return nodes
}

func (s *stackState) hides(service string) bool {
	return s.config != nil && s.config.Services[service] != nil && s.config.Services[service].Hidden
}

// prompting returns the interactive tasks, and the nodes that depend on one.
func (s *stackState) prompting() map[string]bool {
	prompting := map[string]bool{}
	for _, task := range s.config.Tasks {
		if task.Interactive {
			prompting[task.Name] = true
		}
	}
	if len(prompting) > 0 {
		for _, name := range s.config.Graph.Reverse().Reach(config.Keys(prompting), nil) {
			prompting[name] = true
		}
	}
	return prompting
}

// addConfig fills in the fields of a node that come from the config.
func (s *stackState) addConfig(node *Node) {
	if configured := s.config.Node(node.Name); configured != nil {
		node.Description = configured.Description
	}
	if service := s.config.Services[node.Name]; service != nil {
		node.TTY = service.TTY
	}
	for _, edge := range s.config.Graph.Edges(node.Name) {
		if !edge.Kind.Needs() {
			node.After = append(node.After, edge.To)
		} else {
			node.Needs = append(node.Needs, edge.To)
		}
	}
}

func (s *stackState) visitedNode(name string, kind runner.Kind) Node {
	last := s.verdicts[name]
	run := s.log.idFor(last.run)
	for _, op := range s.log.operations { // the history has nothing of one that could not be planned
		if op.Name == name && op.recordID == "" && op.State == runner.Failed && op.Start.After(last.end) && toneOf(last.state) != Busy {
			last, run = verdict{state: notRun, detail: op.Detail, start: op.Start, end: op.End}, op.ID
		}
	}
	if last.isGroup() {
		last.state = runner.Done
	}
	node := Node{Name: name, Kind: kind, State: string(last.state), Tone: last.tone(), Start: last.start, Run: run}
	if node.Tone != Busy {
		node.End = last.end
	}
	if upToDate := last.state == runner.Skipped && node.Tone == Good; node.Tone != Busy && !upToDate && last.detail != "" {
		node.Remarks = []string{last.detail}
	}
	return node
}

func serviceNode(service stack.ServiceStatus, usage usageSample) Node {
	node := Node{
		Name: service.Name, Kind: runner.ServiceNode, State: string(service.State), Tone: Busy, Remarks: service.Remarks(),
		Active: !service.State.Idle(), URL: service.URL, Ports: service.Ports, PID: service.PID, Restarts: service.Restarts,
		CPU: usage.percent, Memory: usage.Memory, Lazy: service.Lazy, Stale: service.RestartRequired,
	}
	if serves := node.Active || service.Lazy && service.State == stack.Waiting; serves && !service.OnlyData() {
		node.BrowserURL = service.BrowserURL
	}
	if service.Health != services.Unknown {
		node.Health = string(service.Health)
	}
	if service.PID != 0 {
		node.Start = service.UpSince()
	}
	switch {
	case service.State == services.Failed, service.State == services.Running && service.Health == services.Unhealthy:
		node.Tone = Bad
	case service.State == services.Running:
		node.Tone = Good
	case service.State == services.Stopped, service.State == stack.Waiting:
		node.Tone = Idle
		if service.Disabled {
			node.State = disabled
		}
	}
	return node
}
