package board

import (
	"cmp"
	"slices"
	"time"

	"devctl/internal/config"
	"devctl/internal/stack"
	"devctl/runner"
	"devctl/services"
	"devctl/sys/proc"
)

// A stackState is the result of the last poll.
type stackState struct {
	at     time.Time
	err    error
	status *stack.Status
	config *config.Config // the last valid one, or nil
	tasks  []stack.Listed
	log    logCopy
	usage  map[string]usageSample // by service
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

// snapshot builds a Snapshot. All text from a config or a program is masked by m.
func (s *stackState) snapshot(m *masker) *Snapshot {
	snapshot := &Snapshot{
		Time: time.Now(), Instance: s.status.Instance, Profile: m.text(s.status.Profile), Proxy: s.status.Proxy,
		Problems: []string{}, Nodes: s.nodes(), Operations: append([]Operation{}, s.log.operations...), Timeline: s.timeline(),
	}
	snapshot.Instance.Project = m.text(snapshot.Instance.Project)
	if s.err != nil {
		snapshot.Problems = append(snapshot.Problems, "what is shown is out of date: "+s.err.Error())
	}
	if s.status.ConfigError != "" {
		snapshot.Problems = append(snapshot.Problems, "the config is invalid: "+s.status.ConfigError)
	}
	snapshot.Problems = append(snapshot.Problems, s.status.Warnings...)
	clean := func(texts []string) {
		for i := range texts {
			texts[i] = m.text(texts[i])
		}
	}
	clean(snapshot.Problems)
	for i := range snapshot.Nodes {
		node := &snapshot.Nodes[i]
		node.Description = m.text(node.Description)
		clean(node.Remarks)
	}
	for i := range snapshot.Operations {
		op := &snapshot.Operations[i]
		op.Title, op.Detail, op.Question.Text = m.text(op.Title), m.text(op.Detail), m.text(op.Question.Text)
	}
	snapshot.Timeline.Title = m.text(snapshot.Timeline.Title)
	for i := range snapshot.Timeline.Bars {
		bar := &snapshot.Timeline.Bars[i]
		bar.Node, bar.Detail = m.text(bar.Node), m.text(bar.Detail)
	}
	return snapshot
}

func (s *stackState) nodes() []Node {
	nodes := []Node{}
	for _, service := range s.status.Services {
		// A hidden one shows while it is failing, or nothing would say so.
		if node := s.service(service); node.Tone == Bad || !s.hides(service.Name) {
			nodes = append(nodes, node)
		}
	}
	for _, task := range s.tasks {
		node := s.visitedNode(task.Name, runner.TaskNode)
		node.Params, node.Interactive = task.ParamDetails, task.Interactive
		if !task.Enabled {
			node.State = "disabled"
		}
		nodes = append(nodes, node)
	}
	if s.config == nil {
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
	visit := s.log.visits[name]
	node := Node{Name: name, Kind: kind, State: string(visit.State), Tone: ToneOf(visit.State), Start: visit.Start}
	if visit.State != runner.Running {
		node.End = visit.End
	}
	if node.Tone == Bad {
		node.Remarks = []string{node.State + ": " + visit.Detail}
	}
	return node
}

func (s *stackState) service(service stack.ServiceStatus) Node {
	node := Node{
		Name: service.Name, Kind: runner.ServiceNode, State: string(service.State), Tone: Busy, Remarks: service.Remarks(),
		Active: !service.State.Idle(), URL: service.URL, Ports: service.Ports, PID: service.PID, Restarts: service.Restarts,
		CPU: s.usage[service.Name].percent, Memory: s.usage[service.Name].Memory,
	}
	if node.Active || service.Lazy && service.State == stack.Waiting {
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
			node.State = "disabled"
		}
	}
	return node
}

func (s *stackState) timeline() Timeline {
	walk := s.log.walk
	superseded := walk.State != runner.Running && slices.ContainsFunc(s.status.Services, func(service stack.ServiceStatus) bool {
		return service.StartedAt.After(walk.End)
	})
	timeline := Timeline{Bars: []stack.Timing{}}
	if len(s.log.nodes) > 0 && !superseded {
		return Timeline{walk.Title, longest(s.log.nodes)}
	}
	for _, service := range s.status.Services {
		bar := stack.Timing{Node: service.Name, Kind: runner.ServiceNode, Start: service.StartedAt, End: service.ReadyAt, State: runner.Done}
		switch {
		case service.PID == 0:
			continue
		case service.State == services.Starting:
			bar.State, bar.End = runner.Running, s.at
		case bar.End.Before(bar.Start):
			continue
		}
		timeline.Bars = append(timeline.Bars, bar)
	}
	slices.SortStableFunc(timeline.Bars, func(a, b stack.Timing) int { return a.Start.Compare(b.Start) })
	return timeline
}

// maxBars keeps a task that runs for each of thousands of files from filling the timeline.
const maxBars = 100

// longest returns a copy of the bars, less the shortest if there are too many.
func longest(bars []stack.Timing) []stack.Timing {
	bars = slices.Clone(bars)
	if len(bars) > maxBars {
		slices.SortStableFunc(bars, func(a, b stack.Timing) int { return cmp.Compare(b.End.Sub(b.Start), a.End.Sub(a.Start)) })
	}
	return bars[:min(len(bars), maxBars)]
}
