package core

import (
	"fmt"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

func TestAnOversizedRequestIsRefusedByItsLimit(t *testing.T) {
	t.Parallel()
	var config strings.Builder
	fmt.Fprintf(&config, "env.BIG = %q\n[services.api]\ncommand = \"fixture serve\"\n", strings.Repeat("x", 120<<10))
	for i := range 550 {
		fmt.Fprintf(&config, "env.COPY%d = \"${BIG}\"\n", i)
	}
	got := testenv.NewProject(t, config.String()).Run("up")
	if got.Code != 1 {
		t.Fatal(got)
	}
	testenv.Has(t, got.Stderr, "api", "takes 65 MiB, and the limit is 64 MiB")
}
