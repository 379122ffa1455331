package check

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// checkHome makes sure that devctl can keep its state in home, which need not exist yet.
func (r *Report) checkHome(home string) {
	nearest := home
	for _, err := os.Lstat(nearest); err != nil && nearest != filepath.Dir(nearest); _, err = os.Lstat(nearest) {
		nearest = filepath.Dir(nearest)
	}
	probe, err := os.CreateTemp(nearest, ".devctl-doctor-")
	if err == nil {
		_, err = probe.WriteString("is the disk full?")
		err = errors.Join(err, probe.Close(), os.Remove(probe.Name()))
	} else {
		err = errors.Unwrap(err) // the probe's name would only puzzle
	}
	if err != nil {
		r.add(State, Error, fmt.Sprintf("cannot write in %s: %v", nearest, err), "make it writable, or point DEVCTL_HOME at a folder that is")
	}
	r.pass(State, "kept in "+home)
}
