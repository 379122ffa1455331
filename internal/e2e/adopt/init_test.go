package adopt

import (
	"testing"

	"devctl/containers/enginetest"
	"devctl/internal/testenv"
)

const composeFile = `
x-box: &box
  image: ${BOX}
  stop_grace_period: 0s
services:
  store:
    <<: *box
    command: sh -c 'echo "$$GREETING" > /data/index.html && exec httpd -f -p 80 -h /data'
    environment:
      GREETING: "${GREETING:-hello} for $$5"
    volumes: ["data:/data"]
    healthcheck:
      test: wget -qO- http://127.0.0.1/ | grep "${GREETING:-hello}"
  migrate:
    image: ${BOX}
    command: [sh, -c, 'wget -qO- http://store/ > /out/migrated; echo "$$TOKEN $$MODE" >> /out/migrated']
    env_file: migrate.env
    environment: ["MODE=it's ${MODE:-dev}"]
    volumes: ["./shared:/out"]
    depends_on:
      store: { condition: service_healthy }
  web:
    build: { context: web, args: { BASE: "${BOX}" } }
    ports: ["@P0@:8080"]
    volumes: ["./shared:/site/shared:ro", "./uploads:/uploads"]
    stop_grace_period: 0s
    depends_on:
      migrate: { condition: service_completed_successfully }
  admin:
    <<: *box
    command: sleep 600
    profiles: [tools]
volumes:
  data:
`

func TestAComposeProjectComesUp(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine *enginetest.Engine) {
		p := testenv.NewProject(t, "")
		p.Env = append(append(p.Env, engine.Env...), "GREETING=good day")
		p.Write("compose.yaml", composeFile)
		p.Write(".env", "BOX="+engine.Image)
		p.Write("migrate.env", "TOKEN='a b'")
		p.Write("shared/.keep", "")
		p.Write("web/Dockerfile", "ARG BASE\nFROM $BASE\n"+`CMD ["httpd", "-f", "-p", "8080", "-h", "/site"]`)
		p.Write("devctl.local.toml", `tasks.show = { command = "fixture get ${services.web.url}/shared/migrated", dependencies = ["web"] }`)

		testenv.Has(t, p.OK("init", "--engine", engine.Kind), "1 task, 3 services")
		testenv.Has(t, p.OK("doctor"), engine.Kind+" answers")
		p.OK("up")
		testenv.Has(t, p.OK("run", "show"), "good day for $5\na b it's dev")
		if state := p.Status().Service("admin").State; state != "stopped" {
			t.Errorf("admin, which is in a profile, is %s", state)
		}
		p.OK("up", "--profile", "tools")
		if state := p.Status().Service("admin").State; state != "running" {
			t.Errorf("with its profile admin is %s", state)
		}
	})
}

func TestAScriptOfPackageJSONGetsItsArguments(t *testing.T) {
	testenv.Program(t, "npm")
	p := testenv.NewProject(t, "")
	p.Env = append(p.Env, "npm_config_update_notifier=false", "npm_config_cache="+t.TempDir())
	p.Write("package.json", `{"scripts": {"pretest": "echo before", "test": "fixture args"}}`)
	p.OK("init")
	testenv.Has(t, p.OK("run", "test", "--", "--watch", "two words"), "\nbefore\n", "\"--watch\"\n\"two words\"\n")
}
