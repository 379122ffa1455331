package team

import (
	"testing"

	"devctl/internal/testenv"
)

// secretive puts a secret of each kind, all with "s3cr3t" in them, wherever one can go.
const secretive = `
[recipes.auth]
command = "cat token.txt"
cache = { seconds = 3600 }

[plugins.vault]
command = "cat vault.json"

[env]
DERIVED = "x-${API_KEY}"

[tasks.build]
env_from = ["vault"]
env = { T = "${recipes.auth.body}" }
sources = ["devctl.toml"]
outputs = ["built"]
cache = true
command = "echo ${recipes.auth.body} > /dev/null; echo > built"

[tasks.tell]
env_from = ["vault"]
command = 'echo "public ${recipes.auth.body} $LEASE $API_KEY"; exit 1'

[tasks.missing]
command = ["${recipes.auth.body}"]

[tasks.unmatched]
env = { ODD_TOKEN = "s3cr3t,[x]" }
sources = ["$ODD_TOKEN/*"]
outputs = ["$API_KEY/*"]
command = "true"

[services.quiet]
dependencies = ["build"]
env_from = ["vault"]
env = { T = "${recipes.auth.body}" }
command = ["fixture", "serve", "ignored", "${recipes.auth.body}"]
ports = { http = @P0@ }
health = { http = "/healthz?t=${recipes.auth.body}" }
hooks.pre_start = "test -n ${recipes.auth.body}"
restart.drain = "test -z ${recipes.auth.body}"

[services.loud]
env_from = ["vault"]
command = 'echo "public ${recipes.auth.body} $LEASE $API_KEY"; exit 1'
ports = { http = @P1@ }

[services.sick]
command = "fixture idle"
health = { http = "http://127.0.0.1:@P7@/${recipes.auth.body}" }
startup.timeout_seconds = 0.3

[services.checked]
env_from = ["vault"]
command = "fixture idle"
health = { command = 'echo "${recipes.auth.body} $LEASE $API_KEY"; exit 1' }
startup.timeout_seconds = 0.3

[services.absent]
command = ["./${recipes.auth.body}"]

[services.hooked]
command = "fixture idle"
hooks.pre_start = ["${recipes.auth.body}"]
`

func secretiveProject(t *testing.T) *testenv.Project {
	p := testenv.NewProject(t, secretive)
	p.Write("token.txt", "recipe-s3cr3t\n")
	p.Write("vault.json", `{"version":1,"variables":{"LEASE":"plugin-s3cr3t"}}`)
	p.Write(".env", "API_KEY=dotenv-s3cr3t\nCOLOUR=turquoise\n")
	return p
}

func TestSecretsReachNoFileAndNoMessage(t *testing.T) {
	t.Parallel()
	p := secretiveProject(t)
	said := fails(t, p, 1, "up")
	testenv.Has(t, said, "public ******** ******** ********")
	testenv.Lacks(t, said, "s3cr3t")
	equal(t, "what the service was given", variableOf(p, "@P0@", "T")+variableOf(p, "@P0@", "LEASE"), "recipe-s3cr3tplugin-s3cr3t")

	p.Write("token.txt", "renewed-s3cr3t\n")
	p.Write(".env", "API_KEY=changed-s3cr3t\nCOLOUR=turquoise\n")
	for _, args := range [][]string{
		{"restart", "quiet"}, {"status"}, {"status", "--json"}, {"reload"}, {"plan"}, {"plan", "--json"}, {"instances", "--json"},
		{"why", "quiet"}, {"why", "loud"}, {"why", "sick"}, {"why", "build"}, {"run", "missing"}, {"run", "-n", "build"}, {"validate"},
		{"env", "quiet", "--explain"}, {"env", "quiet", "--explain", "--json"}, {"logs", "quiet", "sick", "checked", "hooked", "absent"},
		{"run", "unmatched"}, {"exec", "quiet", "--", "$API_KEY"}, {"up", "quiet", "--instance", "b"},
	} {
		testenv.Lacks(t, p.Run(args...).String(), "s3cr3t")
	}
	notInHome(t, p, "s3cr3t", "loud")

	explained := p.OK("env", "quiet", "--explain")
	testenv.Has(t, explained, "COLOUR=turquoise", "API_KEY='********'", "DERIVED='********'", "T='********'", "LEASE='********'  # plugin vault")
	testenv.Has(t, p.OK("env", "quiet", "--explain", "--reveal"), "T=renewed-s3cr3t", "LEASE=plugin-s3cr3t", "API_KEY=changed-s3cr3t")
	p.OK("down")
	notInHome(t, p, "s3cr3t", "loud")
}

func TestMCPMasksSecretsUnlessRevealed(t *testing.T) {
	t.Parallel()
	const masked, plain = "public ******** ******** ********", "public recipe-s3cr3t plugin-s3cr3t dotenv-s3cr3t"
	p := secretiveProject(t)
	testenv.Has(t, overStdio(t, p).fails("run", `{"task":"tell"}`).text, masked)
	testenv.Has(t, overStdio(t, p, "--reveal").fails("run", `{"task":"tell"}`).text, plain)
	p.Env = append(p.Env, "SHELL_TOKEN=caller-s3cr3t")
	equal(t, "exec's output", overStdio(t, p, "--allow-exec").ok("exec", `{"service":"quiet","command":["echo public $T $LEASE $SHELL_TOKEN"]}`).Stdout, masked+"\n")

	fails(t, p, 1, "up", "quiet", "loud")
	a := overStdio(t, p)
	testenv.Has(t, a.ok("logs", `{}`).text, masked)
	testenv.Has(t, overStdio(t, p, "--reveal").ok("logs", `{}`).text, plain)
	testenv.Lacks(t, a.ok("status", `{}`).text+a.ok("plan", `{}`).text+a.ok("why", `{"name":"loud"}`).text+a.fails("up", `{"services":["loud"]}`).text, "s3cr3t")

	p.OK("down")
	testenv.Has(t, a.ok("logs", `{}`).text, masked)
	testenv.Lacks(t, overStdio(t, p).ok("logs", `{}`).text, "dotenv-s3cr3t")
}

func TestMCPMasksATokenFetchedAfterTheStart(t *testing.T) {
	t.Parallel()
	p, idp := withIssuer(t, recipes+`
[services.a]
command = "fixture serve"
ports = { http = @P0@ }
env = { T = "${recipes.fleeting.token}" }
`)
	p.OK("up")
	idp.minted.Store(99)
	testenv.Has(t, askForToken(p, "@P0@", "fleeting").Body, "minted-100")
	get(p.Expand("http://127.0.0.1:@P0@/say/got:minted-100"))
	testenv.Has(t, overStdio(t, p).ok("logs", `{"grep":"got:","wait_seconds":50}`).text, `"got:********"`)
}
