package shell_test

import (
	"testing"

	"devctl/internal/testenv"
)

// TestUnderWine runs the Windows builds of the shell's test suites.
func TestUnderWine(t *testing.T) {
	for name, dir := range map[string]string{"shell": ".", "coreutils": "coreutils"} {
		t.Run(name, func(t *testing.T) { testenv.TestsUnderWine(t, dir) })
	}
}
