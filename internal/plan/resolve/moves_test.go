package resolve

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"devctl/internal/config"
	"devctl/sys/env"
)

const movingServices = `
proxy.port = 8080
profiles.front.services = ["api"]
[services]
api = { command = "api", ports = { http = 8000, next = 8200, oauth = { port = 3000, shift = false } } }
db = { container.image = "db", ports.pg = 5432, env.SELF = "localhost:5432", hooks.post_start = "psql localhost:5432" }
off = { command = "off", enabled = false, ports.http = 7000 }
`

func TestLiteralPortsMoveWithTheSlot(t *testing.T) {
	c := newCheckout(t, map[string]string{
		".env":       "DB_PORT=5432\nFAR_PORT=5432\nMINE_PORT=5432\nN=8000\nEXPORTED=localhost:8000\nCHANGED=localhost:8000\nAPI_PORT=8000",
		".env.local": "DB_URL=postgres://localhost:${DB_PORT}/x\nFAR_HOST=db.example.com\nCHAINED=localhost:${API_PORT}",
		config.FileName: movingServices + `
[tasks.t]
params.url = "http://localhost:8000"
[tasks.t.env]
PLAIN = "http://localhost:8000/8000 localhost:8080"
STAYS = "localhost:3000 localhost:7000 localhost:9999 example.com:8000"
REFERENCE = "localhost:${services.api.port}"
COPY = "$REFERENCE localhost:$API_PORT $PLAIN"
PIECES = "${H:-localhost}:8000 localhost:${UNSET:-8000} localhost:$N ${services.api.host}:8000"
DEFAULT_PORT = "${UNSET:-5432}"
REF_PORT = "${services.api.port}"
PGPORT = 5432
PGHOST = "${services.db.host}"
BOTH_PORT = 5432
BOTH_HOST = "localhost:$BOTH_PORT"
`,
	})
	caller := env.List{"EXPORTED=localhost:8000", "CHANGED=127.0.0.1:8000", "MINE_HOST=10.0.0.1"}
	target := Target{Name: "t", Overrides: map[string]string{"GIVEN": "localhost:8000"}}
	// Slot 2 moves one port onto the declared number of another, which must not move again.
	environment := c.expect(c.resolver(2, Inputs{Caller: caller}), target, map[string]string{
		"DB_PORT": "5632", "FAR_PORT": "5432", "MINE_PORT": "5432", "N": "8000", "PGPORT": "5632", "DEFAULT_PORT": "5632", "REF_PORT": "8200",
		"DB_URL": "postgres://localhost:5632/x", "CHAINED": "localhost:8200", "BOTH_HOST": "localhost:5632",
		"EXPORTED": "localhost:8200", "CHANGED": "127.0.0.1:8000", "GIVEN": "localhost:8000", "url": "http://localhost:8200",
		"PLAIN":  "http://localhost:8200/8000 localhost:8280",
		"STAYS":  "localhost:3000 localhost:7000 localhost:9999 example.com:8000",
		"COPY":   "localhost:8200 localhost:8200 http://localhost:8200/8000 localhost:8280",
		"PIECES": "localhost:8200 localhost:8200 localhost:8200 localhost:8200",
	})
	if got, want := environment.variable("COPY").Moves, []Move{{"api", 8000, 8200}, {"proxy", 8080, 8280}}; !slices.Equal(got, want) {
		t.Errorf("the moves are %v, want %v", got, want)
	}
	c.expect(c.resolver(0, Inputs{}), target, map[string]string{"DB_PORT": "5432", "CHAINED": "localhost:8000"})
	c.expect(c.resolver(2, Inputs{Profile: "front"}), target, map[string]string{"DB_PORT": "5432", "CHAINED": "localhost:8200"})
	c.expect(c.resolver(2, Inputs{}), Target{Name: "db"}, map[string]string{"DB_PORT": "5432", "SELF": "localhost:5432"})
}

func TestAContainersAddressesOfTheHostMove(t *testing.T) {
	c := newCheckout(t, map[string]string{config.FileName: movingServices + `
[services.web]
container.image = "web"
ports.http = 4000
[services.web.env]
UPSTREAM = "http://host.docker.internal:8000"
PG_HOST = "host.containers.internal"
PG_PORT = 5432
FOR_BROWSER = "http://localhost:8000/a ws://localhost:8080"
STAYS = "http://localhost:4000 localhost:8000 redis://localhost:8000"
KAFKA_ADVERTISED_LISTENERS = "IN://web:4000,OUT://localhost:4000"
DB_PORT = 5432
`})
	c.expect(c.resolver(2, Inputs{}), Target{Name: "web"}, map[string]string{
		"UPSTREAM": "http://host.docker.internal:8200", "PG_PORT": "5632", "FOR_BROWSER": "http://localhost:8200/a ws://localhost:8280",
		"STAYS": "http://localhost:4000 localhost:8000 redis://localhost:8000", "DB_PORT": "5432",
		"KAFKA_ADVERTISED_LISTENERS": "IN://web:4000,OUT://localhost:4200",
	})
}

func TestLiteralPortsMoveInCommandsAndRequests(t *testing.T) {
	c := newCheckout(t, map[string]string{".env": "FAR_HOST=far", config.FileName: movingServices + `
worker = { command = "worker", health.http = "http://localhost:8000/up" }
[tasks.t]
command = "DB_PORT=5432 FAR_PORT=5432 X_HOST=far X_PORT=5432 curl localhost:8000 localhost:${services.api.port}"
cleanup = ["psql", "-h", "localhost", "-p", "5432", "localhost:${services.api.port}"]
[recipes]
asked.url = "http://localhost:8000/token"
run.command = "curl localhost:8000"
`})
	r := c.resolver(2, Inputs{})
	task, err1 := r.Task(t.Context(), Preview, Target{Name: "t"})
	db, err2 := r.Service(t.Context(), Preview, Target{Name: "db"})
	worker, err3 := r.Service(t.Context(), Preview, Target{Name: "worker"})
	book, err4 := r.Book("asked", "run")
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		t.Fatal(err)
	}
	for _, pair := range [][2]string{
		{task.Command.String(), "DB_PORT=5632 FAR_PORT=5432 X_HOST=far X_PORT=5432 curl localhost:8200 localhost:8200"},
		{task.Cleanup.String(), "psql -h localhost -p 5632 localhost:8200"},
		{db.Hooks["post_start"].Command.String(), "psql localhost:5632"},
		{worker.Check.URL, "http://localhost:8200/up"},
		{book["asked"].URL[0].Literal, "http://localhost:8200/token"},
		{book["run"].Script, "curl localhost:8200"},
	} {
		if pair[0] != pair[1] {
			t.Errorf("got  %s\nwant %s", pair[0], pair[1])
		}
	}
}

func TestAServiceIsStaleWhenAMoveChanges(t *testing.T) {
	for _, use := range []string{`env.A = "localhost:5432"`, `env.DB_PORT = 5432`, `env_files = ["a.env"]`, `hooks.pre_start = "psql localhost:5432"`} {
		c := newCheckout(t, map[string]string{"a.env": "A=localhost:5432", config.FileName: movingServices + `s = { command = "s", ` + use + "}"})
		settings := func(slot int) string {
			parts, err := c.resolver(slot, Inputs{}).Settings("s")
			if err != nil {
				t.Fatal(err)
			}
			return fmt.Sprint(parts)
		}
		unmoved, moved := settings(0), settings(1)
		c.write("devctl.local.toml", "services.db.enabled = false")
		if moved == settings(1) || unmoved != settings(0) {
			t.Errorf("with %s, disabling db must make it stale in slot 1, and only there", use)
		}
	}
}
