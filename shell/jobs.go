package shell

import (
	"context"
	"strconv"
	"sync"
	"syscall"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"devctl/sys/proc"
)

// jobGrace is how long a job that outlives its script has between TERM and KILL.
const jobGrace = 2 * time.Second

// A job that is not one program has no pid. It gets an odd number from here
// up, which is above any Unix pid, and Windows's are even.
const firstStandInPID = 1<<22 + 1

// backgroundJob is a command that was started with &, or a process substitution.
type backgroundJob struct {
	owner *shell
	stop  context.CancelCauseFunc // no further command starts
	kill  context.CancelCauseFunc // nor any trap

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

// runsInProcess says that the shell is about to do work of its own, so that a
// job that it leads has no pid for $! to wait for.
func (s *shell) runsInProcess() {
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

// startJob runs work in a subshell that outlives the running command, and has no stdin.
func (s *shell) startJob(from streams, release func(), work func(sub *shell, own streams) int) (*backgroundJob, error) {
	// The command's redirections and pipes are closed when it returns, so the job needs copies.
	files, err := from.files()
	if err != nil {
		return nil, err
	}
	stdout, err := duplicate(files[1])
	if err != nil {
		return nil, err
	}
	stderr, err := duplicate(files[2])
	if err != nil {
		stdout.Close()
		return nil, err
	}

	p, parent := s.process, s.process.running
	if s.inTrap {
		parent = p.life
	}
	output := &pipeEnd{file: stdout}
	own := streams{nil, output, stderr}
	sub := s.fork(parent, own)
	job := &backgroundJob{owner: s, stop: sub.stop, release: release, announced: make(chan struct{}), done: make(chan struct{})}
	sub.life, job.kill = context.WithCancelCause(p.life)
	sub.job, sub.jobs, output.stop = job, nil, sub.stop

	p.mu.Lock()
	if p.jobs == nil {
		p.jobs = map[*backgroundJob]bool{}
	}
	p.jobs[job] = true
	job.standInPID = firstStandInPID + 2*p.jobCount
	p.jobCount++
	p.mu.Unlock()

	go func() {
		job.status = work(sub, own)
		stdout.Close()
		stderr.Close()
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

// background runs `body &`. With realPID, it waits to see whether that starts a program.
func (s *shell) background(c call, body []*syntax.Stmt, realPID bool) int {
	job, err := s.startJob(c.streams, nil, func(sub *shell, _ streams) int {
		sub.leadsJob = realPID
		return sub.run(body)
	})
	if err != nil {
		return s.fail(c, 1, "cannot start a background job: %v", err)
	}
	if !realPID {
		job.announce(job.standInPID)
	}
	<-job.announced
	if len(s.jobs) >= keptJobs && s.jobs[0].ended() {
		s.jobs = s.jobs[1:]
	}
	s.jobs = append(s.jobs, job)
	return s.assign(assignment(lastJobVariable, strconv.Itoa(job.pid)))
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
	if p.signalJob(job, syscall.SIGTERM); !endsInTime() {
		p.signalJob(job, syscall.SIGKILL)
		<-job.done
	}
}
