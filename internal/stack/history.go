package stack

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"devctl/runner"
	"devctl/runner/history"
	"devctl/services/logs"
)

// History is where the stack's runs are recorded, its isolated ones included.
func (s *Stack) History() history.Store {
	return history.Store{Dir: filepath.Join(s.CheckoutDir(), "history", cmp.Or(s.isolatedFrom, s.Instance))}
}

// run walks the plan, and records that unless it is only a look.
func (w *walk) run(ctx context.Context) (Outcome, error) {
	if w.dry {
		return w.visit(ctx, nil)
	}
	recorder := w.stack.History().Begin(strings.Fields(w.command)[1], w.plan.Goals)
	if w.console.Recorded != nil {
		w.console.Recorded(recorder.ID())
	}
	outcome, err := w.visit(ctx, recorder)
	if failure := recorder.End(ExitCode(err)); failure != nil {
		w.console.warn("cannot record this run: " + failure.Error())
	}
	return outcome, err
}

func record(recorder *history.Recorder, e runner.Event) {
	state := string(e.State)
	if e.Waiting || e.State == runner.Running && e.Kind != runner.TaskNode { // only a task's detail is its reason
		state = history.Waiting
	}
	recorder.Node(e.Time, e.Node, string(e.Kind), state, e.Detail)
}

// tasksAmong gives the full names of the tasks that words name, or nil if they name none.
func (s *Stack) tasksAmong(words []string) (tasks []string, err error) {
	if len(words) == 0 {
		return nil, nil
	}
	if cfg, broken := s.Config(); broken == nil {
		for _, word := range words {
			if name, err := cfg.Canonical(word); err == nil && cfg.Tasks[name] != nil {
				tasks = append(tasks, name)
			}
		}
	}
	if len(tasks) > 0 && len(tasks) < len(words) {
		return nil, Usagef("%s is a task, which has only its last output; ask for it apart from the services' logs", tasks[0])
	}
	return tasks, nil
}

// taskLogs is Logs for the last output of tasks.
func (s *Stack) taskLogs(tasks []string, query logs.Query, each func(logs.Line) error) error {
	if query.Follow {
		return Usagef("%s is a task, which has only its last output; to see it as it comes, use `devctl run %[1]s`", tasks[0])
	}
	runs, err := s.History().Runs()
	if err != nil {
		return err
	}
	var lines []logs.Line
	for _, task := range tasks {
		output, err := s.lastOutput(runs, task)
		if err != nil {
			return err
		}
		lines = append(lines, slices.DeleteFunc(output, func(line logs.Line) bool { return !query.Matches(line) })...)
	}
	if query.Last >= 0 {
		lines = lines[max(0, len(lines)-query.Last):]
	}
	for _, line := range lines {
		if err := each(line); err != nil {
			return err
		}
	}
	return nil
}

// lastOutput gives what a task's nodes printed in the last run in which they had work to do.
func (s *Stack) lastOutput(runs []history.Run, task string) (lines []logs.Line, err error) {
	of := func(node string) bool {
		rest, ok := strings.CutPrefix(node, task)
		return ok && (rest == "" || rest[0] == '[' || rest[0] == '#')
	}
	ran := func(n history.Node) bool {
		return of(n.Node) && n.Kind == string(runner.TaskNode) && n.State != string(runner.Skipped) && n.State != string(runner.Blocked)
	}
	i := slices.IndexFunc(runs, func(run history.Run) bool { return slices.ContainsFunc(run.Nodes, ran) })
	if i < 0 {
		notice := "it has not run lately"
		if cfg, err := s.Config(); err == nil && cfg.Tasks[task] != nil && !cfg.Tasks[task].Runs() {
			notice = "it has no output of its own; ask for the tasks that it runs"
		}
		return []logs.Line{{Service: task, Stream: logs.Notice, Text: []byte(notice)}}, nil
	}
	for _, node := range runs[i].Nodes {
		if of(node.Node) && node.Terminal {
			lines = append(lines, logs.Line{Service: node.Node, Stream: logs.Notice, Time: node.End, Text: []byte("it had the terminal, so only its verdict was kept: " + node.State)})
		}
	}
	output, err := s.History().Output(runs[i].ID)
	for _, printed := range output {
		line := logs.Line{Service: cmp.Or(printed.Node, task), Stream: logs.Stdout, Time: printed.Time, Text: []byte(printed.Text), Partial: printed.Partial}
		if printed.Gap {
			line.Stream = logs.Notice
		} else if printed.Stderr {
			line.Stream = logs.Stderr
		}
		if of(line.Service) {
			lines = append(lines, line)
		}
	}
	return lines, err
}
