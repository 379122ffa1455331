package adopt

import (
	"testing"

	"devctl/containers/enginetest"
	"devctl/internal/testenv"
)

func TestAMakeTargetGetsAComposeService(t *testing.T) {
	testenv.Program(t, "make")
	enginetest.Each(t, func(t *testing.T, engine *enginetest.Engine) {
		p := testenv.NewProject(t, "")
		p.Env = append(p.Env, engine.Env...)
		p.Write("compose.yaml", `
services:
  db:
    image: `+engine.Image+`
    command: sh -c 'echo served > /index.html && exec httpd -f -p 80 -h /'
    ports: ["@P0@:80"]
    healthcheck: { test: "wget -qO- http://127.0.0.1/" }
    stop_grace_period: 0s`)
		p.Write("Makefile", "test:\n\t@fixture get $(URL)\n")

		p.OK("up")
		p.OK("up", "--instance", "b")
		if state := p.Status("--instance", "b").Service("db").State; state != "running" {
			t.Errorf("with no config, the second db is %s", state)
		}
		p.OK("down")

		p.Write("devctl.toml", `
imports = ["Makefile", "compose.yaml"]
tasks.test = { dependencies = ["db"], env.URL = "${services.db.url}" }`)
		testenv.Has(t, p.OK("run", "test"), "served")
	})
}
