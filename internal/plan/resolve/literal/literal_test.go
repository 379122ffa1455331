package literal

import (
	"strings"
	"testing"
)

// In each text, a letter in ‹› before a number gives its kind. The rest have none.
func TestKinds(t *testing.T) {
	marks := map[Kind]string{Local: "‹L›", Assigned: "‹A›", Unknown: "‹U›", EngineHost: "‹E›"}
	unmark := strings.NewReplacer("‹L›", "", "‹A›", "", "‹U›", "", "‹E›", "")
	wanted := func(number int) bool { return number == 8000 || number == 5432 }
	expect := func(find func(string, Wanted) []Port, texts ...string) {
		for _, want := range texts {
			text, got, at := unmark.Replace(want), "", 0
			for _, port := range find(text, wanted) {
				got, at = got+text[at:port.Start]+marks[port.Kind], port.Start
			}
			if got += text[at:]; got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		}
	}
	expect(InValue,
		"postgres://u:8000@LOCALHOST:‹L›8000/8000?x=8000",
		"127.0.0.2:‹L›8000,[::1]:‹L›8000 0.0.0.0:‹L›8000 api.localhost:‹L›8000 tcp(127.0.0.1:‹L›8000)",
		":‹L›8000",
		"localhost:80001 localhost:08000 localhost:8000a notlocalhost:8000 my-localhost:8000 localhost.example.com:8000",
		`10.127.0.0.1:8000 [fe80::1]:8000 db:8000 12:8000 {"limit":8000} 8000`,
		"host=localhost user=u port=‹L›8000", "Port=‹L›8000;Server=127.0.0.1", "host=db.example.com port=8000",
		"Server=localhost,‹L›8000;User=u", "Server=far,8000", "http://localhost/8000",
		"postgresql:///a?host=localhost&port=‹L›8000", "postgres://localhost/a?port=‹L›8000", "postgres://far/a?port=8000",
		`{"host":"localhost","port":‹L›8000}`, `{"port": 8000, "host": "far"}`,
		"postgres://u:p@localhost‹L›/a postgresql+asyncpg://[::1]‹L›?x postgres://127.0.0.1‹L›",
		"postgres://far/a postgres://localhost:5433/a postgres://localhost:p@far/a redis://localhost http://localhost/",
	)
	expect(InScript,
		"curl localhost:‹L›8000 ${services.a:b.host}:‹L›8000 $HOST:‹U›8000 localhost:${P:-‹L›8000}; sleep 8000",
		"true # localhost:8000",
		"curl ${vars.flags} ${each.path} localhost:‹L›8000",
		`nc -z localhost ‹L›8000; nc far 8000; : </dev/tcp/127.0.0.1/‹L›8000 </dev/tcp/far/8000; curl "http://localhost":‹L›8000`,
		"redis-cli -p ‹L›8000; redis-cli -h far -p 8000; redis-cli -u redis://far -p 8000; psql -p ‹A›8000; mysql -h127.0.0.1 -P‹L›8000",
		"mysql -hfar -P 8000; app -headless -h localhost -p ‹L›8000",
		"psql postgres://localhost‹L›/a; ssh far psql postgres://localhost/a # postgres://localhost/a",
		"api --bind :‹L›8000; seq -s: 8000",
		"psql -p ‹L›8000 -h localhost; psql -h prod -p 8000; client -p ‹U›8000; vite --port=‹U›8000",
		"DB_PORT=‹A›8000 REPORT=8000 api; export PGPORT='‹A›8000'",
		"ssh prod 'curl localhost:8000' && curl localhost:‹L›8000",
		"ssh prod <<END\ncurl localhost:8000\nEND\ncurl localhost:‹L›8000",
		"ssh -L 9000:localhost:8000 prod; ssh -L localhost:‹L›8000:db:8000 prod",
		"docker run -p 127.0.0.1:‹L›8000:8000 -e PORT=8000 api --bind 0.0.0.0:8000",
		"sudo docker compose exec api curl localhost:8000 | curl -d@- localhost:‹L›8000",
		"docker run -e A=host.docker.internal:‹E›8000 api; ssh far docker run -e A=host.docker.internal:8000 api",
		"docker run --network=host curl localhost:‹L›8000",
	)
}
