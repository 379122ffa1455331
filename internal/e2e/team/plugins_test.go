package team

import (
	"fmt"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

func TestTheExamplePluginWorks(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, "")
	p.CopyExample("plugin")
	equal(t, "the task's output", p.OK("run", "greet"), "hello from greet in default\n")
	p.OK("up")
	web := p.Status().Service("web")
	equal(t, "web's health", web.Health, "healthy")
	equal(t, "its page", get(fmt.Sprint("http://127.0.0.1:", web.Ports["http"])).Body, "hello from web in default")
}

func TestABadPluginBlocksOnlyItsUsers(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
[plugins]
crashes = { command = "echo 'the vault is sealed' >&2; exit 7" }
babbles = { command = "echo hello" }
newer = { command = '''echo '{"version":2,"variables":{}}' ''' }
hangs = { command = "fixture await never" }

[services]
free = { command = "fixture idle" }
a = { command = "fixture idle", env_from = ["crashes"] }
b = { command = "fixture idle", env_from = ["babbles"] }
c = { command = "fixture idle", env_from = ["newer"] }
d = { command = "fixture idle", health = { plugin = "hangs", timeout_seconds = 0.05 }, startup.timeout_seconds = 2 }
e = { command = "fixture idle", env_from = ["hangs"] }
`)
	said := fails(t, p, 1, "up")
	testenv.Has(t, said, "plugin crashes exited with status 7: the vault is sealed", "plugin babbles", "plugin newer", "plugin hangs gave no answer within 10s", "cannot start d")
	for _, service := range p.Status().Services {
		equal(t, service.Name+" runs", service.State == "running", service.Name == "free")
	}
	testenv.Has(t, p.OK("logs", "a"), "the vault is sealed")
	testenv.Has(t, p.OK("logs", "d"), "plugin hangs")

	p.Write("devctl.local.toml", "services.a.env_from = ['crashs']\nservices.d.health.plugin = 'other'")
	testenv.Has(t, fails(t, p, 2, "validate"), `did you mean "crashes"`, `"other"`)
}

func TestAChangeToAPluginsFilesIsNoticed(t *testing.T) {
	t.Parallel()
	const reply = `{"version":1,"healthy":true,"variables":{"V":"one","SHARED":"plugin"}}`
	p := testenv.NewProject(t, `
env.SHARED = "config"
plugins.p = { command = "cat > asked.json; cat tools/reply.json", files = ["tools/*.json"] }
services.api = { command = "fixture serve", ports = { http = @P0@ }, env_from = ["p"] }
`)
	p.Write("tools/reply.json", reply)
	p.OK("up")
	testenv.Has(t, p.Read("asked.json"), `"version":1,"action":"variables"`, `"name":"api","kind":"service"`, p.Expand(`"ports":{"http":@P0@}`))
	equal(t, "the variables", variableOf(p, "@P0@", "V")+" "+variableOf(p, "@P0@", "SHARED"), "one config")

	p.Write("tools/reply.json", strings.Replace(reply, "one", "two", 1))
	// Only the supervisor writes this, so it has reloaded unasked.
	testenv.Eventually(t, "the log tells of the change", func() bool { return strings.Contains(p.OK("logs", "api"), "plugins.p") })
	p.OK("up")
	equal(t, "the variable after up", variableOf(p, "@P0@", "V"), "two")
}
