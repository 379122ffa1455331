// Package testenv is what tests share: a project for the real binary to work on,
// checks and waits, and a way to say that a test needs more than Go.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Missing skips the test for lack of what. Where DEVCTL_TEST_ALL is set, as it
// is under .ci/run, everything is meant to be installed and the test fails.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("DEVCTL_TEST_ALL") != "" {
		t.Fatalf("needs %s", what)
	}
	t.Skipf("needs %s", what)
}

// Program returns the path of a program that the test can't do without.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" on PATH")
	}
	return path
}
