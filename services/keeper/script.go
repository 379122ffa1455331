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
	grace := s.spec.Shutdown.Grace
	select {
	case <-done:
		s.end(process, tree, done, min(grace, strayGrace), func(context.Context) { process.Signal(s.signal(), false) })
	case <-stop:
		s.end(process, tree, done, grace, func(ctx context.Context) { s.askToStop(ctx, process, tree) })
	}
	select {
	case <-done:
		return services.Exit{Code: process.Wait()}, nil
	default: // it outlived KILL
		return services.Exit{Code: 128 + int(syscall.SIGKILL)}, nil
	}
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

func (s *script) askToStop(ctx context.Context, process *shell.Process, tree *proc.Container) {
	if !s.spec.Shutdown.Command.IsZero() {
		process.Halt()
		if runShutdownCommand(ctx, s.spec, s.log, s.ledger) {
			return
		}
	}
	process.Signal(s.signal(), s.spec.Shutdown.ParentOnly)
	if !s.spec.Shutdown.ParentOnly {
		process.SignalStrays(tree, s.signal())
	}
}

// end asks the tree to go, waits for the grace, and kills what is left.
func (s *script) end(process *shell.Process, tree *proc.Container, done <-chan struct{}, grace time.Duration, ask func(context.Context)) {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	ask(ctx)
	select {
	case <-done:
		process.SignalStrays(tree, s.signal())
		_ = tree.WaitEmpty(ctx)
	case <-ctx.Done():
	}
	if ctx.Err() != nil && !tree.Empty() {
		s.log.Notice(fmt.Sprintf("killing what still runs after the grace of %v", grace))
	}
	ctx, cancel = context.WithTimeout(context.Background(), killWait)
	defer cancel()
	process.Halt()
	if err := tree.KillAll(ctx); err != nil {
		s.log.Notice("some of its processes outlived KILL: " + err.Error())
		return
	}
	select {
	case <-done:
	default:
		process.Kill()
		<-done
	}
	s.ledger.Close()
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
		log.Notice(fmt.Sprintf("shutdown.command failed (%v); sending the signal", err))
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
