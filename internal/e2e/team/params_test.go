package team

import (
	"testing"

	"devctl/internal/testenv"
)

func TestAnAgentSeesNoSecretParam(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `tasks.deploy = { command = 'echo "with $token"; cd $token', params.token = "s3cr3t-default" }`)
	a := overStdio(t, p)
	said := a.fails("run", `{"task":"deploy","params":{"token":"s3cr3t-given"}}`).text
	testenv.Has(t, said, "deploy[token=********]", "with ********")
	testenv.Lacks(t, said+a.ok("list", `{}`).text+a.ok("why", `{"name":"deploy","params":{"token":"s3cr3t-asked"}}`).text, "s3cr3t")
}
