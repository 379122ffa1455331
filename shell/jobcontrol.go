package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"devctl/shell/compat"
	"devctl/sys/proc"
)

// listed returns the jobs that have a number, oldest first.
func (s *shell) listed() []*backgroundJob {
	return slices.DeleteFunc(slices.Clone(s.jobs), func(job *backgroundJob) bool { return job.number == 0 || job.waited.Load() })
}

// findJob returns the job that a pid, %N, %%, %- or %NAME names, or nil.
func (s *shell) findJob(name string) *backgroundJob {
	if spec, isSpec := strings.CutPrefix(name, "%"); isSpec {
		jobs := s.listed()
		for i, job := range slices.Backward(jobs) {
			part, anywhere := strings.CutPrefix(spec, "?")
			if spec == "%" || spec == "+" || spec == "-" && i == max(0, len(jobs)-2) || spec == strconv.Itoa(job.number) ||
				strings.HasPrefix(job.text, spec) || anywhere && strings.Contains(job.text, part) {
				return job
			}
		}
		return nil
	}
	for _, job := range slices.Backward(s.jobs) {
		if strconv.Itoa(job.pid) == strings.TrimPrefix(name, "-") {
			return job
		}
	}
	return nil
}

func (s *shell) dropJob(job *backgroundJob) {
	s.jobs = slices.DeleteFunc(s.jobs, func(other *backgroundJob) bool { return other == job })
}

func (s *shell) wait(c call) (status int) {
	flags, names, err := compat.ParseFlags(c.args, "fnp:")
	if err != nil {
		return s.fail(c, 2, "wait: %v", err)
	}
	var jobs []*backgroundJob
	if len(names) == 0 {
		jobs = slices.DeleteFunc(s.listed(), func(job *backgroundJob) bool { return job.owner != s })
	}
	lastIsKnown := true
	for _, name := range names {
		job := s.findJob(name)
		lastIsKnown = job != nil && job.owner == s
		switch {
		case lastIsKnown:
			jobs = append(jobs, job)
		case strings.HasPrefix(name, "%") || name != "" && strings.Trim(name, "0123456789") == "":
			status = s.fail(c, 127, "wait: %s is not a child of this shell", name)
		default:
			status = s.fail(c, 1, "wait: %q is not a pid or a job", name)
		}
	}
	groups := slices.Collect(slices.Chunk(jobs, 1))
	if flags.Has("n") {
		groups, lastIsKnown = [][]*backgroundJob{jobs}, true
		if len(jobs) == 0 {
			return 127
		}
	}
	for _, group := range groups {
		job, cutShort := s.waitForFirst(group)
		if job == nil {
			return cutShort
		}
		job.waited.Store(true)
		if lastIsKnown && (len(names) > 0 || flags.Has("n")) {
			status = job.status
			if flags.Has("p") {
				s.in.Set(flags['p'], strconv.Itoa(job.pid))
			}
		}
	}
	if len(names) == 0 && !flags.Has("n") {
		s.jobs = nil
	}
	return status
}

// waitForFirst returns a job that has ended, or else the status of a wait that was cut short.
func (s *shell) waitForFirst(jobs []*backgroundJob) (*backgroundJob, int) {
	if at := slices.IndexFunc(jobs, (*backgroundJob).ended); at >= 0 && s.ctx.Err() == nil {
		return jobs[at], 0
	}
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	ended := make(chan *backgroundJob, len(jobs))
	for _, job := range jobs {
		go func() {
			select {
			case <-job.done:
				ended <- job
			case <-ctx.Done():
			}
		}()
	}
	select {
	case job := <-ended:
		if s.ctx.Err() == nil {
			return job, 0
		}
	case <-s.arrivals():
		return nil, s.runSignalTraps(-1)
	case <-ctx.Done():
	}
	return nil, s.interrupted()
}

// listJobs lists those that still run.
func (s *shell) listJobs(c call) (status int) {
	flags, names, err := compat.ParseFlags(c.args, "lprs")
	if err != nil {
		return s.fail(c, 2, "jobs: %v", err)
	}
	var wanted []*backgroundJob
	for _, name := range names {
		wanted = append(wanted, s.findJob(name))
		if slices.Contains(wanted, nil) {
			return s.fail(c, 1, "jobs: %s: no such job", name)
		}
	}
	var out strings.Builder
	jobs := s.listed()
	for i, job := range jobs {
		mark, pid := "+- "[min(2, len(jobs)-1-i)], ""
		if flags.Has("l") {
			pid = strconv.Itoa(job.pid)
		}
		switch {
		case job.ended() || flags.Has("s") || len(names) > 0 && !slices.Contains(wanted, job):
		case flags.Has("p"):
			fmt.Fprintln(&out, job.pid)
		default:
			fmt.Fprintf(&out, "[%d]%c %s %-24s%s &\n", job.number, mark, pid, "Running", job.text)
		}
	}
	return s.write(c, "jobs", out.String())
}

// disown lets jobs outlive the script.
func (s *shell) disown(c call) int {
	names := slices.DeleteFunc(slices.Clone(c.args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
	var jobs []*backgroundJob
	if slices.Contains(c.args, "-a") {
		jobs = s.listed()
	} else if len(names) == 0 {
		names = []string{"%%"}
	}
	for _, name := range names {
		job := s.findJob(name)
		if job == nil {
			return s.fail(c, 1, "disown: %s: no such job", name)
		}
		jobs = append(jobs, job)
	}
	for _, job := range jobs {
		s.dropJob(job)
		s.process.forget(job)
	}
	return 0
}

func (s *shell) kill(c call) (status int) {
	name, targets := "TERM", c.args
	switch {
	case len(targets) > 0 && targets[0] == "-l":
		return s.nameSignals(c, targets[1:])
	case len(targets) > 1 && (targets[0] == "-s" || targets[0] == "-n"):
		name, targets = targets[1], targets[2:]
	case len(targets) > 0 && targets[0] != "--" && strings.HasPrefix(targets[0], "-"):
		name, targets = targets[0][1:], targets[1:]
	}
	targets = compat.WithoutDashes(targets)
	if len(targets) == 0 {
		return s.fail(c, 2, "kill: usage: kill [-s SIGNAL | -SIGNAL] PID | %%JOB ...")
	}
	sig, err := signalByNameOrNumber(name)
	if err != nil {
		return s.fail(c, 1, "kill: %v", err)
	}
	for _, target := range targets {
		if err := s.send(sig, target); err != nil {
			status = s.fail(c, 1, "kill: %s: %v", target, err)
		}
	}
	return status
}

func (s *shell) send(sig syscall.Signal, target string) error {
	if job := s.findJob(target); job != nil {
		if job.ended() {
			return syscall.ESRCH
		}
		// -PID names the whole group, whose programs get the signal whatever the shell traps.
		if sig != 0 && (strings.HasPrefix(target, "-") || !job.mailbox.deliver(sig)) {
			s.process.signalJob(job, sig)
		}
		return nil
	}
	pid, err := strconv.Atoi(target)
	switch {
	case err != nil:
		return errors.New("no such job")
	case sig == 0 && (pid == 0 || pid == os.Getpid()):
	case pid == 0 || pid == -os.Getpid():
		// The script's group is devctl's, or the user's own shell's. What is meant is the script's jobs.
		for _, job := range s.process.runningJobs() {
			<-job.announced
			s.process.signalJob(job, sig)
		}
	case pid == os.Getpid(): // $$ is devctl, and the script is meant
		s.signalScript(sig)
	default:
		return proc.Send(pid, sig)
	}
	return nil
}

// nameSignals is kill -l, which also takes exit statuses.
func (s *shell) nameSignals(c call, which []string) int {
	for _, name := range which {
		if n, err := strconv.Atoi(name); err == nil {
			known, _, err := trapName(strconv.Itoa(n % 128))
			if err != nil {
				return s.fail(c, 1, "kill: %v", err)
			}
			fmt.Fprintln(c.stdout, known)
		} else if sig, err := ParseSignal(name); err == nil {
			fmt.Fprintln(c.stdout, int(sig))
		} else {
			return s.fail(c, 1, "kill: %v", err)
		}
	}
	return 0
}
