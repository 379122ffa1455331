package adopt

import (
	"testing"

	"devctl/containers/enginetest"
	"devctl/internal/testenv"
)

const twoCopies = `
x-box: &box
  image: ${BOX}
  stop_grace_period: 0s
services:
  store:
    <<: *box
    container_name: the-store
    command: sh -c 'hostname -i > /data/index.html; exec httpd -f -p 80 -h /data'
    volumes: ["data:/data"]
    healthcheck: { test: "wget -qO- http://127.0.0.1/" }
  migrate:
    <<: *box
    command: sh -c 'wget -qO /data/seen http://the-store/ && cmp /data/seen /data/index.html'
    volumes: ["data:/data"]
    depends_on: { store: { condition: service_healthy } }
  web:
    <<: *box
    command: sh -c 'env > /made/$$MODE; exec httpd -f -p 80 -h /data'
    environment: ["MODE=${MODE:-dev}", "WORD=${WORD}", ABSENT]
    ports: ["@P0@:80"]
    volumes: ["data:/data", "./made:/made"]
    depends_on: { migrate: { condition: service_completed_successfully } }
  deaf:
    <<: *box
    command: sleep 600
    ports: ["@P1@:9229"]
  fill:
    <<: *box
    command: sh -c 'echo filled > /made/filled'
    volumes: ["./made:/made"]
volumes:
  data: { name: fixed }
`

func TestASecondComposeStackComesUp(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine *enginetest.Engine) {
		p := testenv.NewProject(t, "")
		p.Env = append(p.Env, engine.Env...)
		p.Write("compose.yaml", twoCopies)
		p.Write(".env", "BOX="+engine.Image+"\nWORD=one\nAPI_TOKEN=hunter2\n")
		p.Write("devctl.local.toml", "services.deaf.health.port_wait_seconds = 0.2\nservices.web.sources = []\ntasks.check = { command = 'fixture await made/filled', dependencies = ['fill'] }")

		p.OK("up")
		testenv.Has(t, p.Read("made/dev"), "WORD=one")
		testenv.Lacks(t, p.Read("made/dev"), "hunter2", "PORT", "ABSENT", "DEVCTL")
		p.Write(".env", "BOX="+engine.Image+"\nWORD=two\n")
		p.OK("up")
		testenv.Has(t, p.Read("made/dev"), "WORD=two")

		p.OK("run", "check")

		p.Env = append(p.Env, "MODE=second")
		p.OK("up", "--instance", "b")
		testenv.Has(t, p.Read("made/second"), "WORD=two")
		first, second := p.OK("exec", "web", "--", "cat", "/data/seen"), p.OK("exec", "--instance", "b", "web", "--", "cat", "/data/seen")
		if first == second {
			t.Errorf("both copies have the store at %s", first)
		}
	})
}
