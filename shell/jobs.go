package shell

import (
	"context"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"devctl/shell/compat"
	"devctl/sys/proc"
)

// jobGrace is how long a job that outlives its script has between TERM and KILL.
const jobGrace = 2 * time.Second

// A job that is not one program has no pid. It gets an odd number from here
// up, which is above any Unix pid, and Windows's are even.
const firstStandInPID = 1<<22 + 1

// backgroundJob is a command that was started with &, or a process substitution.
type backgroundJob struct {
	owner   *shell
	mailbox *mailbox
	stop    context.CancelCauseFunc // no further command starts
	kill    context.CancelCauseFunc // nor any trap

	number int // N in %N; 0 for a substitution
	text   string
	waited atomic.Bool // and so only its pid still names it

	standInPID int
	announcing sync.Once
	announced  chan struct{}
	pid        int // valid once announced

	signalled bool   // by Process.Signal; under Process.mu
	release   func() // if set, lets the job end by itself once the script has

	done   chan struct{}
	status int
}

func (j *backgroundJob) announce(pid int) {
	j.announcing.Do(func() {
		j.pid = pid
		close(j.announced)
	})
}

// InProcess says that the shell is about to do work of its own, so that a
// job that it leads has no pid for $! to wait for.
func (s *shell) InProcess() {
	if s.leadsJob {
		s.job.announce(s.job.standInPID)
	}
}

func (j *backgroundJob) ended() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// duplicated returns a copy of each stream, and those copies as files.
func (st streams) duplicated() (copies streams, files []*os.File, err error) {
	for _, fd := range slices.AppendSeq([]int{0, 1, 2}, maps.Keys(st.extra)) {
		w := st.get(fd)
		if w != nil && w != io.Discard {
			var file *os.File
			if file, err = fileOf(w); err == nil {
				file, err = duplicate(file)
			}
			if err != nil {
				return copies, files, err
			}
			w, files = file, append(files, file)
		}
		if err = copies.set(fd, w); err != nil {
			break
		}
	}
	return copies, files, err
}

// startJob runs work in a subshell that outlives the running command.
func (s *shell) startJob(from streams, release func(), work func(sub *shell) int) (*backgroundJob, error) {
	p, parent := s.process, s.process.running
	if s.inTrap {
		parent = p.life
	}
	sub := s.fork(parent, from)
	// The command's redirections and pipes are closed when it returns, so the job needs copies.
	var err error
	if sub.current, sub.owned, err = from.duplicated(); err != nil {
		sub.closeAll()
		sub.stop(nil)
		return nil, err
	}
	if stdout, ok := sub.current.stdout.(*os.File); ok && !s.IsTerminal(1) {
		sub.current.stdout = &pipeEnd{file: stdout, stop: sub.stop}
	}
	job := &backgroundJob{owner: s, stop: sub.stop, release: release, announced: make(chan struct{}), done: make(chan struct{})}
	sub.life, job.kill = context.WithCancelCause(p.life)
	job.mailbox = newMailbox()
	sub.job, sub.jobs, sub.mailbox = job, nil, job.mailbox

	p.mu.Lock()
	if p.jobs == nil {
		p.jobs = map[*backgroundJob]bool{}
	}
	p.jobs[job] = true
	job.standInPID = firstStandInPID + 2*p.jobCount
	p.jobCount++
	p.mu.Unlock()

	go func() {
		job.status = work(sub)
		job.kill(nil)
		job.announce(job.standInPID)
		p.forget(job)
		close(job.done)
	}()
	return job, nil
}

func (p *Process) forget(job *backgroundJob) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.jobs, job)
}

// keptJobs bounds the ended jobs that a shell remembers for wait.
const keptJobs = 4096

// Background waits to see whether a simple command starts a program, if the script may ask for its pid.
func (s *shell) Background(stage compat.Stage) int {
	from := s.current
	if !s.ownIn {
		from.stdin = nil
	}
	_, simple := stage.Stmt.Cmd.(*syntax.CallExpr)
	realPID := simple && s.in.MayAskForPIDs()
	job, err := s.startJob(from, nil, func(sub *shell) int {
		sub.leadsJob, sub.only = realPID, stage.Stmt
		return sub.run(stage.Work)
	})
	if err != nil {
		return s.fail(s.call(nil), 1, "cannot start a background job: %v", err)
	}
	if !realPID {
		job.announce(job.standInPID)
	}
	<-job.announced
	job.text, job.number = s.in.StatementText(stage.Stmt), 1
	for _, other := range s.jobs {
		if other.owner == s && !other.waited.Load() {
			job.number = max(job.number, other.number+1)
		}
	}
	s.remember(job)
	return 0
}

// remember makes a job the one that $! means.
func (s *shell) remember(job *backgroundJob) {
	if len(s.jobs) >= keptJobs && s.jobs[0].ended() {
		s.jobs = s.jobs[1:]
	}
	s.jobs, s.in.LastJob = append(s.jobs, job), strconv.Itoa(job.pid)
}

// signalJob treats a job as one process group.
func (p *Process) signalJob(job *backgroundJob, sig syscall.Signal) {
	var programs []*proc.Child
	p.mu.Lock()
	// A job that is one program ends if that program does. The shell of any other job takes the signal too.
	if sig == syscall.SIGKILL {
		job.kill(interruption(sig))
	}
	if endsProcess(sig) && (job.pid == job.standInPID || sig == syscall.SIGKILL) {
		job.stop(interruption(sig))
	}
	for program, owner := range p.programs {
		if owner == job {
			programs = append(programs, program)
		}
	}
	p.mu.Unlock()
	for _, program := range programs {
		if sig == syscall.SIGKILL {
			program.Kill()
		} else {
			program.Signal(sig, false)
		}
	}
}

// endJobs ends the jobs that outlive the script, and those that they start meanwhile.
func (p *Process) endJobs() {
	for jobs := p.runningJobs(); len(jobs) > 0; jobs = p.runningJobs() {
		var ending sync.WaitGroup
		for _, job := range jobs {
			ending.Go(func() { p.endJob(job) })
		}
		ending.Wait()
	}
}

func (p *Process) endJob(job *backgroundJob) {
	endsInTime := func() bool {
		select {
		case <-job.done:
			return true
		case <-time.After(jobGrace):
			return false
		}
	}
	<-job.announced
	p.mu.Lock()
	signalled := job.signalled
	p.mu.Unlock()
	if job.release != nil {
		job.release()
	}
	if signalled { // the caller decides how long it may take
		<-job.done
		return
	}
	// After Halt, the terminal's INT is at work.
	if (job.release != nil || p.running.Err() != nil) && endsInTime() {
		return
	}
	p.signalJob(job, syscall.SIGTERM)
	if !endsInTime() {
		p.signalJob(job, syscall.SIGKILL)
		<-job.done
	}
}
