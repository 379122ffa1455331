package check

import (
	"cmp"
	"slices"

	"devctl/internal/config"
	"devctl/sys/fault"
)

// A Status is how a check went. Only Error keeps something from running.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Error   Status = "error"
)

// A Check is a part of the diagnosis.
type Check string

// The checks, in the order that they are made.
const (
	State        Check = "state"
	Config       Check = "config"
	Programs     Check = "programs"
	Requirements Check = "requirements"
	Ports        Check = "ports"
	Engine       Check = "engine"
	Services     Check = "services"
	Watching     Check = "watching"
	Stacks       Check = "stacks"
)

// A Finding is one thing that a check saw. All but an OK have a Fix.
type Finding struct {
	Check   Check  `json:"check"`
	Status  Status `json:"status"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// A Report is a diagnosis. A check that had nothing to look at has no finding.
type Report struct {
	Errors   int       `json:"errors"`
	Warnings int       `json:"warnings"`
	Findings []Finding `json:"findings"`
}

// add records something that is wrong.
func (r *Report) add(check Check, status Status, message, fix string) {
	r.Findings = append(r.Findings, Finding{check, status, message, fix})
	if status == Error {
		r.Errors++
	} else {
		r.Warnings++
	}
}

// addError records an error about a subject, which may be "". fallback is the fix
// for an error that carries none.
func (r *Report) addError(check Check, subject string, err error, fallback string) {
	cause, fix := fault.Explain(err)
	if subject != "" {
		cause = subject + ": " + cause
	}
	r.add(check, Error, cause, cmp.Or(fix, fallback))
}

func (r *Report) addProblems(status Status, problems config.Problems) {
	for _, problem := range problems {
		r.add(Config, status, problem.Position()+": "+problem.Cause, cmp.Or(problem.Fix, "correct it there"))
	}
}

// pass records that a check went well, unless it has found something.
func (r *Report) pass(check Check, message string) {
	if !slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Check == check && f.Status != OK }) {
		r.Findings = append(r.Findings, Finding{Check: check, Status: OK, Message: message})
	}
}

// Failed reports whether a check found an error.
func (r *Report) Failed(check Check) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Check == check && f.Status == Error })
}
