// Package adopt tests, in the real binary, what a newcomer meets first: what init
// makes of other tools' files, and completion in real shells.
package adopt

import (
	"testing"

	"devctl/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
