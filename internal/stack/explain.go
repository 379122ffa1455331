package stack

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"devctl/runner"
	"devctl/services/keeper"
	"devctl/services/logs"
	"devctl/sys/redact"
)

const (
	explainedLines = 20
	explainedWidth = 1000
	// logLag is how long after a task's end a service may still be logging its part in it.
	logLag = 100 * time.Millisecond
)

// A ServiceLog is the end of what a service logged while a task that needed it ran, and failed.
type ServiceLog struct {
	Task    string   `json:"task"`
	Service string   `json:"service"`
	Lines   []string `json:"lines"`
	Omitted int      `json:"omitted,omitempty"` // earlier lines
}

// explainFailures gives the logs behind a walk's failed tasks, masked, once for each
// service. A log that can't be read is passed over.
func (w *walk) explainFailures(ctx context.Context, nodes []Timing) (found []ServiceLog) {
	var redactor *redact.Redactor
	for _, node := range nodes {
		if node.Kind != runner.TaskNode || node.State != runner.Failed {
			continue
		}
		for _, service := range w.plan.ServicesBehind(nodeInGraph(w.plan.Graph, node.Node)) {
			if slices.ContainsFunc(found, func(log ServiceLog) bool { return log.Service == service }) {
				continue
			}
			if redactor == nil {
				secrets, err := w.stack.Hidden(ctx)
				if err != nil {
					return nil // nothing is shown unmasked
				}
				redactor = redact.NewRedactor(secrets...)
			}
			if log := w.loggedDuring(ctx, node, service, redactor); len(log.Lines) > 0 {
				found = append(found, log)
			}
		}
	}
	return found
}

var errPastTask = errors.New("the rest came after the task")

func (w *walk) loggedDuring(ctx context.Context, task Timing, service string, redactor *redact.Redactor) ServiceLog {
	log, until := ServiceLog{Task: task.Node, Service: service}, task.End.Add(logLag)
	ctx, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	query := logs.Query{Services: []string{service}, Last: -1, Since: task.Start, Follow: true}
	_ = keeper.Logs(w.stack.Stack).Read(ctx, query, func(line logs.Line) error {
		if line.Time.After(until) {
			return errPastTask
		}
		log.Lines = append(log.Lines, string(line.Text))
		if len(log.Lines) > explainedLines {
			log.Lines, log.Omitted = log.Lines[1:], log.Omitted+1
		}
		return nil
	})
	for i, line := range log.Lines {
		line = strings.TrimSuffix(redact.MaskURLs(redactor.Redact(line)), "\r")
		log.Lines[i] = strings.ToValidUTF8(line[:min(len(line), explainedWidth)], "")
	}
	return log
}
