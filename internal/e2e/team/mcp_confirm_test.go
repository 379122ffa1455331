package team

import (
	"testing"

	"devctl/internal/testenv"
)

func TestAnAgentPassesAConfirmOnlyIfItSaysSo(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
tasks.wipe = { confirm = "Wipe it?", command = "echo wiped >> journal" }
services.db = { dependencies = ["wipe"], command = "fixture idle" }
`)
	a := overStdio(t, p)
	for _, c := range []struct{ tool, arguments string }{{"run", `"task":"wipe"`}, {"up", `"services":["db"]`}, {"restart", `"services":["db"]`}} {
		p.Write("journal", "")
		testenv.Has(t, a.fails(c.tool, "{"+c.arguments+"}").text, "Wipe it?", "yes: true")
		equal(t, "the journal after a refused "+c.tool, p.Read("journal"), "")
		a.ok(c.tool, "{"+c.arguments+`,"yes":true}`)
		equal(t, "the journal after "+c.tool, p.Read("journal"), "wiped\n")
	}
}
