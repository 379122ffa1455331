// Package core tests running and supervising in the real binary, where a script
// in testdata can't: with signals, terminals and many clients at once.
package core

import (
	"testing"

	"devctl/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
