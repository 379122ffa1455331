//go:build !linux

package ports

import "errors"

// CheapToList reports whether Listeners takes microseconds rather than tens of milliseconds.
func CheapToList() bool { return false }

func askKernel() ([]Listener, error) { return nil, errors.ErrUnsupported }

// Here a Listener comes with its pid, so no socket is looked for.

func socketsOf(int) map[uint32]bool { return nil }
func allPIDs() []int                { return nil }
