package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"devctl/shell/compat"
	"devctl/sys/proc"
)

// Job is a command and all that it runs with.
type Job struct {
	Name    string // $0, and the prefix of the shell's own error messages
	Command Command
	Args    []string // "$@"; appended to argv, and to a lone simple command that doesn't use them
	Dir     string
	Env     []string

	// AppendNothing makes Args "$@" and no more, as they are in sh.
	AppendNothing bool
	// FromFile says that the script is the text of the file Name, for BASH_SOURCE and FUNCNAME.
	FromFile bool

	// Stdin is the null device if nil.
	Stdin *os.File
	// Stdout and Stderr are discarded if nil. Programs get an *os.File as it
	// is, and a pipe for any other writer, which is not used after Wait.
	Stdout, Stderr io.Writer

	// Foreground keeps programs in the caller's process group, so that they
	// have its terminal. Otherwise each gets a group of its own.
	Foreground bool
	// Started, if set, is told of each external program. Calls never overlap.
	Started func(proc.ID)
	// Interrupted, if set, is asked as each program ends whether a Ctrl-C has come.
	// If so, the job halts before the script can go on. Calls may overlap.
	Interrupted func(status int, ran time.Duration) bool
	// Redact, if set, masks secrets in the shell's own error messages, which quote
	// the names of programs and files. Calls may overlap.
	Redact func(message string) string
}

// Process is a running Job. Its methods are safe for concurrent use.
type Process struct {
	job    Job
	stderr io.Writer // the job's, whatever the script redirects
	tree   proc.Tree

	life     context.Context // ends at Kill; traps run under it
	kill     context.CancelCauseFunc
	running  context.Context // ends at Halt too; the script runs under it
	halt     context.CancelCauseFunc
	cutShort atomic.Bool
	refused  atomic.Bool

	// mu is held while a program starts, and while the contexts are cancelled:
	// a program either gets the signal, or never starts.
	mu       sync.Mutex
	programs map[*proc.Child]*backgroundJob // nil for those in the foreground
	jobs     map[*backgroundJob]bool        // those that run, and end with the script
	jobCount int

	substitutions substitutions

	reporting sync.Mutex // around job.Started, which may call the methods that take mu

	done   chan struct{}
	status int
}

// interruption is why a shell was stopped.
type interruption syscall.Signal

func (i interruption) Error() string { return syscall.Signal(i).String() }

// Start starts a job. It fails only for a *SyntaxError or a missing Dir: a
// command that can't run is status 127 or 126, with a message on Stderr.
func Start(job Job) (*Process, error) {
	var script *compat.Script
	var err error
	if len(job.Command.Argv) == 0 {
		if script, err = job.Command.checked(); err != nil {
			return nil, err
		}
		if call := loneCall(script.File); call != nil && len(job.Args) > 0 && !job.AppendNothing && !usesArgs(script.File) {
			for _, arg := range job.Args {
				call.Args = append(call.Args, exactly(arg))
			}
		}
		if job.FromFile {
			script.Path = job.Name
		}
	}
	if job.Dir, err = existingDir(job.Dir); err != nil {
		return nil, err
	}
	job.Name = cmp.Or(job.Name, "devctl")

	p := &Process{job: job, done: make(chan struct{})}
	p.life, p.kill = context.WithCancelCause(context.Background())
	p.running, p.halt = context.WithCancelCause(p.life)
	go p.run(script)
	return p, nil
}

func existingDir(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	switch info, err := os.Stat(dir); {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("the folder %s does not exist", dir)
	case err != nil:
		return "", err
	case !info.IsDir():
		return "", fmt.Errorf("%s is not a folder", dir)
	}
	return dir, nil
}

func (p *Process) run(script *compat.Script) {
	defer close(p.done)
	streams, flush := jobStreams(p.job)
	defer flush()
	p.stderr = streams.stderr

	s := &shell{process: p, name: p.job.Name, life: p.life}
	s.setContext(p.running)
	c := call{args: p.job.Args, dir: p.job.Dir, env: p.job.Env, streams: streams}
	if script == nil {
		p.status = s.runArgv(c, slices.Concat(p.job.Command.Argv, p.job.Args))
	} else if words := plainCall(script.File); words != nil {
		p.status = s.runPlain(c, words)
	} else {
		p.status = s.runScript(c, script, "-e", "-o", "pipefail")
	}
	p.mu.Lock()
	if p.status == 0 && p.cutShort.Load() {
		p.status = interruptedStatus(p.running)
	}
	p.mu.Unlock()
	p.endJobs()
	p.substitutions.removeFiles()
	if p.refused.Load() {
		p.status = refusedStatus
	}
}

const refusedStatus = 2

// refuse ends the job, even from a subshell or a condition, where a mere failure would send the script another way than bash's.
func (p *Process) refuse(message string) {
	if !p.refused.Swap(true) {
		fmt.Fprintln(p.stderr, message)
		p.halt(exitRequest(refusedStatus))
		p.Signal(syscall.SIGTERM, false)
	}
}

// interruptedStatus returns the status of a shell whose context has ended.
func interruptedStatus(ctx context.Context) int {
	if status, ok := errors.AsType[exitRequest](context.Cause(ctx)); ok {
		return int(status)
	}
	sig, _ := errors.AsType[interruption](context.Cause(ctx))
	return 128 + int(cmp.Or(syscall.Signal(sig), syscall.SIGTERM))
}

// Wait returns the job's status, once it has ended and its output is copied.
// That is 128+n after signal n, and never 0 for a script that was cut short.
//
// When a script ends, its & jobs get TERM, and KILL 2 seconds later. What a
// finished foreground command left running is left alone.
func (p *Process) Wait() int {
	<-p.done
	return p.status
}

// Done is closed once Wait would return.
func (p *Process) Done() <-chan struct{} { return p.done }

// Halt lets no further command start. Running programs are waited for, and not
// signalled, since the terminal has done that. The INT and EXIT traps still run.
func (p *Process) Halt() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.interrupt(syscall.SIGINT)
}

// HaltIfIdle is Halt, unless the script is waiting for a program. Like bash at a
// Ctrl-C, it leaves such a program to decide whether to go on.
func (p *Process) HaltIfIdle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle() {
		p.interrupt(syscall.SIGINT)
	}
}

// idle reports whether no program runs outside & jobs. The caller holds mu.
func (p *Process) idle() bool { return !slices.Contains(slices.Collect(maps.Values(p.programs)), nil) }

// interrupt ends p.running. The caller holds mu.
func (p *Process) interrupt(sig syscall.Signal) {
	// Only a running program can still end the script well.
	if p.running.Err() == nil && p.idle() {
		p.cutShort.Store(true)
	}
	p.halt(interruption(sig))
}

// Signal halts the script, and sends sig once to each running program and its
// group or descendants; with parentOnly, to the programs alone. They are then
// waited for, however long they take. On Windows every signal but KILL is a
// console break.
func (p *Process) Signal(sig syscall.Signal, parentOnly bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.interrupt(sig)
	for program, job := range p.programs {
		program.Signal(sig, parentOnly)
		if job != nil {
			job.signalled = true
		}
	}
}

// SignalStrays sends sig to the processes in the container that Signal doesn't
// reach: the orphans that programs have left, and their descendants. None gets
// sig twice, so call it after Signal, and again after Wait for the new orphans.
// What a running program has put in another group is left to that program.
// On Windows it does nothing.
func (p *Process) SignalStrays(container *proc.Container, sig syscall.Signal) {
	p.tree.SignalStrays(container, sig)
}

// Kill ends the script without its traps, kills everything that it started,
// and returns when that is gone. After Wait, it sweeps what is left.
func (p *Process) Kill() {
	p.mu.Lock()
	p.kill(interruption(syscall.SIGKILL))
	p.mu.Unlock()
	p.tree.Kill()
}

// Run starts a job and waits for it. If ctx ends first, it kills the job and returns ctx's cause.
func Run(ctx context.Context, job Job) (int, error) {
	if ctx.Err() != nil {
		return 128 + int(syscall.SIGKILL), context.Cause(ctx)
	}
	p, err := Start(job)
	if err != nil {
		return 1, err
	}
	select {
	case <-p.done:
		return p.status, nil
	case <-ctx.Done():
		p.Kill()
		return p.Wait(), context.Cause(ctx)
	}
}

// runProgram starts a program, unless the shell has been stopped, and waits for it.
func (s *shell) runProgram(program proc.Program, stdio streams) (status int, err error) {
	if program.Stdio, program.Extra, err = stdio.files(); err != nil {
		return 0, err
	}
	if err := s.adaptProgram(&program); err != nil {
		return 0, err
	}
	p := s.process
	child, err := p.startProgram(s, program)
	if err != nil {
		return 0, err
	}
	if p.job.Started != nil {
		p.reporting.Lock()
		p.job.Started(child.ID())
		p.reporting.Unlock()
	}
	if s.leadsJob {
		s.job.announce(child.PID)
	}
	began := time.Now()
	status = child.Wait()
	if p.job.Interrupted != nil && p.job.Interrupted(status, time.Since(began)) {
		p.Halt()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.programs, child)
	return status, nil
}

func (p *Process) startProgram(s *shell, program proc.Program) (*proc.Child, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := cmp.Or(s.ctx.Err(), s.life.Err()); err != nil {
		return nil, err
	}
	child, err := p.tree.Start(program)
	if err != nil {
		return nil, err
	}
	if p.programs == nil {
		p.programs = map[*proc.Child]*backgroundJob{}
	}
	p.programs[child] = s.job
	return child, nil
}

// runningJobs returns the & jobs that have neither ended nor been disowned.
func (p *Process) runningJobs() []*backgroundJob {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.jobs))
}
