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

	"devctl/sys/proc"
)

// findJob returns the job that a pid or %N names, or nil.
func (s *shell) findJob(name string) *backgroundJob {
	if number, isSpec := strings.CutPrefix(name, "%"); isSpec {
		n, _ := strconv.Atoi(number)
		if number == "%" || number == "+" || number == "" {
			n = len(s.jobs)
		}
		if n < 1 || n > len(s.jobs) {
			return nil
		}
		return s.jobs[n-1]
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
	names, first := c.args, false
	if len(names) > 0 && names[0] == "-n" {
		names, first = names[1:], true
	}
	var jobs []*backgroundJob
	if len(names) == 0 {
		jobs = slices.DeleteFunc(slices.Clone(s.jobs), func(job *backgroundJob) bool { return job.owner != s })
	}
	for _, name := range names {
		job := s.findJob(name)
		if job == nil || job.owner != s {
			return s.fail(c, 127, "wait: %s is not a child of this shell", name)
		}
		jobs = append(jobs, job)
	}
	if first {
		return s.waitForFirst(jobs)
	}
	for _, job := range jobs {
		select {
		case <-job.done:
			status = job.status
		case <-s.ctx.Done():
		}
		if s.ctx.Err() != nil {
			return s.interrupted()
		}
	}
	if len(names) == 0 {
		s.jobs = nil
		return 0
	}
	return status
}

func (s *shell) waitForFirst(jobs []*backgroundJob) int {
	if len(jobs) == 0 {
		return 127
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
		s.dropJob(job)
		return job.status
	case <-ctx.Done():
		return s.interrupted()
	}
}

func (s *shell) listJobs(c call) int {
	onlyPIDs := strings.Contains(strings.Join(c.args, ""), "p")
	for i, job := range s.jobs {
		switch {
		case job.ended():
		case onlyPIDs:
			fmt.Fprintln(c.stdout, job.pid)
		default:
			fmt.Fprintf(c.stdout, "[%d] %d Running\n", i+1, job.pid)
		}
	}
	return 0
}

// disown lets jobs outlive the script.
func (s *shell) disown(c call) int {
	names := slices.DeleteFunc(slices.Clone(c.args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
	var jobs []*backgroundJob
	if slices.Contains(c.args, "-a") {
		jobs = slices.Clone(s.jobs)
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
	if targets = withoutDashes(targets); len(targets) == 0 {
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
		if sig != 0 {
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
	if len(which) == 0 {
		for _, known := range signals() {
			fmt.Fprintln(c.stdout, known.name)
		}
	}
	for _, name := range which {
		if n, err := strconv.Atoi(name); err == nil {
			fmt.Fprintln(c.stdout, signalName(syscall.Signal(n%128)))
		} else if sig, err := ParseSignal(name); err == nil {
			fmt.Fprintln(c.stdout, int(sig))
		} else {
			return s.fail(c, 1, "kill: %v", err)
		}
	}
	return 0
}
