package core

import (
	"strings"
	"testing"

	"devctl/internal/testenv"
)

func TestShopExample(t *testing.T) {
	p := testenv.NewProject(t, "")
	p.CopyExample("shop")
	p.Write("devctl.local.toml", "services.api.ports.http = @P0@")
	if got := p.OK("run", "test", "--", "-v"); !strings.Contains(got, "--- PASS: TestOrderIsShipped") {
		t.Errorf("its test printed:\n%s", got)
	}
	if status := p.Status(); status.Supervisor != nil || testenv.Listening(p.Port) {
		t.Errorf("it is still up: %+v", status)
	}
}
