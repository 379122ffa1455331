package keeper

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"devctl/services"
	"devctl/services/logs"
	"devctl/shell"
	"devctl/sys/proc"
)

const (
	// programWait is how long a start waits to learn a simple command's pid. A
	// command that the shell runs by itself never has one.
	programWait = 100 * time.Millisecond

	// strayGrace is the most that processes get to end in after the command that
	// started them has exited by itself.
	strayGrace = 2 * time.Second

	// killWait bounds KILL, which a process stuck in the kernel can outlast.
	killWait = 10 * time.Second

	// drainWait bounds reading output that a process outside the tree holds open.
	drainWait = time.Second
)

// script is a service that runs on the host, in the embedded shell.
type script struct {
	spec     *services.Spec
	log      *logs.Writer
	terminal *terminal // nil without tty
	ledger   *proc.Ledger
}

func (s *script) run(stop <-chan struct{}, started func(Progress)) (services.Exit, error) {
	tree, err := proc.Contain()
	if err != nil {
		return services.Exit{}, err
	}
	s.ledger.MarkAll()
	programs := make(chan proc.ID, 1)
	job := shell.Job{
		Name: s.spec.Name, Command: s.spec.Command, Dir: s.spec.Dir, Redact: s.spec.Redact,
		Env: append(slices.Clip(s.spec.Env), s.ledger.Env()),
		Started: func(id proc.ID) {
			s.ledger.Add(id)
			select {
			case programs <- id:
			default:
			}
		},
	}
	drain, err := s.connect(&job)
	if err != nil {
		return services.Exit{}, err
	}
	defer drain()
	process, err := shell.Start(job)
	if err != nil {
		return services.Exit{}, err
	}
	done := process.Done()
	if s.terminal != nil {
		go passInterrupts(process)
	}

	if s.spec.Command.Simple() {
		announceProgram(programs, done, stop, started)
	} else {
		started(Progress{})
	}
	exit := services.Exit{Code: 128 + int(syscall.SIGKILL)} // if it outlives KILL
	select {
	case <-done:
		grace, servers := s.grace(strayGrace)
		ask := func(context.Context) { s.signalAll(process, tree, servers) }
		s.end(process, tree, grace, ask, fmt.Sprintf("killing what its command left running, after %v", grace))
	case <-stop:
		grace, servers := s.grace(s.spec.Shutdown.Grace)
		ask := func(ctx context.Context) { s.askToStop(ctx, process, tree, servers) }
		if s.end(process, tree, grace, ask, killNotice("what still runs", grace)) {
			exit.Killed = services.KilledAfter(grace)
		}
	}
	select {
	case <-done:
		exit.Code = process.Wait()
	default:
	}
	return exit, nil
}

// passInterrupts lets a Ctrl-C on the service's terminal reach the shell, which is this process.
func passInterrupts(process *shell.Process) {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	for range interrupts {
		process.HaltIfIdle()
	}
}

// announceProgram reports the start, with the program's identity if it comes
// in time, and again if it comes late.
func announceProgram(programs <-chan proc.ID, done, stop <-chan struct{}, started func(Progress)) {
	late := time.After(programWait)
	for {
		select {
		case id := <-programs:
			started(Progress{Program: id})
			return
		case <-late:
			started(Progress{})
		case <-done:
			started(Progress{})
			return
		case <-stop:
			return
		}
	}
}

func (s *script) signal() syscall.Signal {
	sig, err := shell.ParseSignal(cmp.Or(s.spec.Shutdown.Signal, "TERM"))
	if err != nil {
		return syscall.SIGTERM
	}
	return sig
}

// grace returns how long the tree gets to end: a data server's time if it holds
// any, which it returns too, and otherwise at most limit.
func (s *script) grace(limit time.Duration) (time.Duration, []dataServer) {
	servers := dataServersAmong(proc.Self().Descendants())
	if len(servers) == 0 {
		return min(s.spec.Shutdown.Grace, limit), nil
	}
	s.log.Notice(s.spec.Shutdown.Saving(servers[0].name))
	return s.spec.Shutdown.DataGrace(), servers
}

func (s *script) askToStop(ctx context.Context, process *shell.Process, tree *proc.Container, servers []dataServer) {
	if !s.spec.Shutdown.Command.IsZero() {
		process.Halt()
		if runShutdownCommand(ctx, s.spec, s.log, s.ledger) {
			return
		}
	}
	if s.spec.Shutdown.ParentOnly {
		process.Signal(s.signal(), true)
		return
	}
	s.signalAll(process, tree, servers)
}

func (s *script) signalAll(process *shell.Process, tree *proc.Container, servers []dataServer) {
	process.Signal(s.signal(), false)
	process.SignalStrays(tree, s.signal())
	if s.spec.Shutdown.Signal != "" {
		return
	}
	for _, server := range servers {
		server.dismissClients()
	}
}

// end asks the tree to go, and waits for the grace. If anything is left it logs
// the notice, kills that, and reports so.
func (s *script) end(process *shell.Process, tree *proc.Container, grace time.Duration, ask func(context.Context), notice string) (killed bool) {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	ask(ctx)
	done := process.Done()
	select {
	case <-done:
		process.SignalStrays(tree, s.signal())
		_ = tree.WaitEmpty(ctx)
	case <-ctx.Done():
	}
	killed = ctx.Err() != nil && !tree.Empty()
	if killed {
		s.log.Notice(notice)
	}
	ctx, cancel = context.WithTimeout(context.Background(), killWait)
	defer cancel()
	process.Halt()
	if err := tree.KillAll(ctx); err != nil {
		s.log.Notice("some of its processes outlived KILL: " + err.Error())
		return killed
	}
	select {
	case <-done:
	default:
		process.Kill()
		<-done
	}
	s.ledger.Close()
	return killed
}

func killNotice(what string, grace time.Duration) string {
	return fmt.Sprintf("killing %s after the grace of %v; raise shutdown.grace_seconds to give it longer", what, grace)
}

// runShutdownCommand reports whether the command succeeded.
func runShutdownCommand(ctx context.Context, spec *services.Spec, log *logs.Writer, ledger *proc.Ledger) bool {
	stdout, stderr := log.Stream(logs.Stdout), log.Stream(logs.Stderr)
	status, err := shell.Run(ctx, shell.Job{
		Name: spec.Name, Command: spec.Shutdown.Command, Dir: spec.Dir, Redact: spec.Redact,
		Env: append(slices.Clip(spec.Env), ledger.Env()), Stdout: stdout, Stderr: stderr, Started: ledger.Add,
	})
	stdout.Close()
	stderr.Close()
	if err == nil && status != 0 {
		err = fmt.Errorf("status %d", status)
	}
	if err != nil {
		log.Notice(spec.Redact(fmt.Sprintf("shutdown.command failed (%v); sending the signal", err)))
	}
	return err == nil
}

// connect gives the job its files. The keeper makes the pipes itself, since
// what a child writes after the script has ended belongs in the log too. drain
// returns once they are empty.
func (s *script) connect(job *shell.Job) (drain func(), err error) {
	var ends []*os.File
	var copying sync.WaitGroup
	record := func(stream logs.Stream, from io.Reader) {
		copying.Go(func() {
			to := s.log.Stream(stream)
			_, _ = io.Copy(to, from) // a terminal ends with an error
			to.Close()
		})
	}
	if s.terminal != nil {
		device, err := openDevice(job)
		if err != nil {
			return nil, fmt.Errorf("cannot open a terminal: %w", err)
		}
		s.terminal.connect(device.input, device.resize)
		record(logs.Stdout, io.TeeReader(device.output, s.terminal))
		ends = append(ends, device.serviceEnd)
	} else {
		for _, stream := range []logs.Stream{logs.Stdout, logs.Stderr} {
			r, w, err := os.Pipe()
			if err != nil {
				return nil, err
			}
			record(stream, r)
			ends = append(ends, w)
		}
		job.Stdout, job.Stderr = ends[0], ends[1]
		// Its input stays open and silent, since watchers such as esbuild's quit at its end.
		r, w, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		job.Stdin, ends = r, append(ends, r, w)
	}
	return func() {
		for _, end := range ends {
			end.Close()
		}
		drained := make(chan struct{})
		go func() {
			copying.Wait()
			close(drained)
		}()
		select {
		case <-drained:
		case <-time.After(drainWait):
		}
	}, nil
}
