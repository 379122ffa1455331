// Package servers tests services that are real programs with habits of their own:
// Redis, PostgreSQL and esbuild.
package servers

import (
	"testing"

	"devctl/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
