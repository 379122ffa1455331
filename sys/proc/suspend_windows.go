package proc

import (
	"context"
	"errors"
)

// Suspend is not offered here.
func Suspend(context.Context, ID) ([]ID, error) {
	return nil, errors.New("Windows has no way to stop a tree of processes for a moment")
}

// Resume has nothing to undo here.
func Resume(ID) error { return nil }
