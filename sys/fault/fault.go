// Package fault is the shape of an error that a user can act on.
package fault

import (
	"errors"
	"fmt"
)

// An Error is a root cause, in the user's words, with what to do about it.
type Error struct {
	Cause error
	Fix   string
}

// New returns an Error. The cause is formatted as by fmt.Errorf.
func New(fix, format string, args ...any) error {
	return Error{fmt.Errorf(format, args...), fix}
}

func (e Error) Error() string {
	if e.Fix == "" {
		return e.Cause.Error()
	}
	return e.Cause.Error() + "; " + e.Fix
}

func (e Error) Unwrap() error { return e.Cause }

// Explain returns the two parts of the first Error in err's tree. For any other
// error, the cause is its whole text and there is no fix.
func Explain(err error) (cause, fix string) {
	if found, ok := errors.AsType[Error](err); ok {
		return found.Cause.Error(), found.Fix
	}
	return err.Error(), ""
}
