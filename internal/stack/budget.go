package stack

import (
	"path/filepath"
	"runtime"
	"strconv"

	"devctl/runner/budget"
)

// jobsVariable sets the machine's budget of tasks.
const jobsVariable = "DEVCTL_JOBS"

// maxBudget bounds it, since each slot is a file.
const maxBudget = 1024

// shareOfMachine gives how many tasks the walk may run at once, and the budget
// that they draw on. With -j there is none.
func (w *walk) shareOfMachine() (jobs int, share *budget.Share, err error) {
	if w.jobs > 0 {
		return w.jobs, nil, nil
	}
	jobs = runtime.NumCPU()
	if text := w.stack.environ.Get(jobsVariable); text != "" {
		if jobs, err = strconv.Atoi(text); err != nil || jobs < 1 || jobs > maxBudget {
			return 0, nil, Usagef("%s must be a whole number from 1 to %d, not %q", jobsVariable, maxBudget, text)
		}
	}
	return jobs, budget.Join(filepath.Join(w.stack.Home, "jobs"), jobs), nil
}
