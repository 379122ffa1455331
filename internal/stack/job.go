package stack

import (
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"sync"

	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/runner"
	"devctl/services/keeper"
	"devctl/services/logs"
	"devctl/sys/exactjson"
)

// JobMain is the process that the supervisor starts for a client.Job.
func JobMain() int {
	debug.SetGCPercent(400) // it is soon over
	if err := runJob(); err != nil {
		fmt.Print(err)
		return 1
	}
	return 0
}

func runJob() error {
	order, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	job, err := exactjson.Unmarshal[client.Job](order)
	if err != nil {
		return fmt.Errorf("only devctl itself starts a job: %w", err)
	}
	ctx, signals := runner.CatchSignals()
	s := &Stack{Stack: job.Stack, life: ctx, profile: &job.Profile, environ: os.Environ(), caller: resolve.Inherit(os.Environ())}
	resolver, err := s.Resolver()
	if err != nil {
		return err
	}
	view, err := s.client().View(ctx)
	if err != nil {
		return err
	}
	log, err := keeper.Logs(s.Stack).Open(job.Services[0])
	if err != nil {
		return err
	}
	defer log.Close()
	observer := &logObserver{log: log, streams: map[bool]io.Writer{false: log.Stream(logs.Stdout), true: log.Stream(logs.Stderr)}}
	_, err = s.restart(ctx, resolver, view, job, Console{Observer: observer, Signals: signals})
	return err
}

// A logObserver puts a job's tasks in the log of the service that they are for.
type logObserver struct {
	mu      sync.Mutex
	log     *logs.Writer
	streams map[bool]io.Writer // by whether it is stderr
}

func (o *logObserver) Event(e runner.Event) {
	switch {
	case e.State == runner.Warning:
		o.log.Notice("warning: " + e.Node + " " + e.Detail)
	case e.Kind == runner.TaskNode && e.State == runner.Running:
		o.log.Notice("running " + e.Node)
	}
}

func (o *logObserver) Output(_ string, stderr bool, lines []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, _ = o.streams[stderr].Write(lines) // a log takes all
}

func (*logObserver) Lend(string) func() { return func() {} }
