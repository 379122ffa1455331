package team

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"devctl/containers/enginetest"
	"devctl/internal/testenv"
)

// An issuer is an identity service. /token?ttl=N gives minted-1, minted-2 and so on.
type issuer struct {
	*http.ServeMux
	url    string
	minted atomic.Int32
}

// withIssuer makes a project whose config has the issuer's URL for @IDP@.
func withIssuer(t *testing.T, config string) (*testenv.Project, *issuer) {
	idp := &issuer{ServeMux: http.NewServeMux()}
	idp.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"access_token":"minted-%d","expires_in":%s}`, idp.minted.Add(1), r.FormValue("ttl"))
	})
	server := httptest.NewServer(idp)
	t.Cleanup(server.Close)
	idp.url = server.URL
	return testenv.NewProject(t, strings.ReplaceAll(config, "@IDP@", idp.url)), idp
}

// recipes has one whose token lasts, and one whose token has expired on arrival.
const recipes = `
[recipes.lasting]
url = "@IDP@/token?ttl=3600"
outputs = { token = "access_token" }
cache = { expires_in = "expires_in" }

[recipes.fleeting]
url = "@IDP@/token?ttl=0"
outputs = { token = "access_token" }
cache = { expires_in = "expires_in" }
`

func TestARecipeBringsItsServicesAndRecipes(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
[services.idp]
command = "fixture serve -delay 200ms"
ports = { http = @P0@ }
env = { REPLY = '{"keys":[{"id":"first-value"}]}' }

[recipes.key]
url = "${services.idp.url}/env/REPLY"
outputs = { id = "keys.0.id" }

[recipes.signed]
command = "echo signed:${recipes.key.id}"

[tasks.show]
env = { SIGNED = "${recipes.signed.body}" }
command = "echo $SIGNED"
`)
	testenv.Has(t, strings.Join(strings.Fields(p.OK("plan", "show", "--json")), ""), `"waves":[["idp"],["key"],["signed"],["show"]]`)
	testenv.Has(t, fails(t, p, 1, "env", "show"), "recipe key", "--explain")
	equal(t, "the task's output", p.OK("run", "show"), "signed:first-value\n")
	states(t, p, "idp", "stopped")
}

func TestUsesShareOneRequestUntilItExpires(t *testing.T) {
	t.Parallel()
	p, idp := withIssuer(t, recipes+`
[services]
a = { command = "fixture serve", ports = { http = @P0@ }, env = { T = "${recipes.lasting.token}" } }
b = { command = "fixture serve", ports = { http = @P1@ }, env = { T = "${recipes.lasting.token}" } }

[tasks]
show = "echo ${recipes.lasting.token}"
`)
	p.OK("plan")
	p.OK("validate")
	p.OK("run", "-n", "show")
	equal(t, "requests for a preview", idp.minted.Load(), 0)
	p.OK("up")
	equal(t, "the tokens", variableOf(p, "@P0@", "T")+" "+variableOf(p, "@P1@", "T")+" "+p.OK("run", "show"), "minted-1 minted-1 minted-1\n")
	equal(t, "requests", idp.minted.Load(), 1)
	p.OK("down")
	equal(t, "the token once the supervisor has gone", p.OK("run", "show"), "minted-2\n")
}

func TestAnEditedRecipeIsFetchedAnew(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
[recipes]
inner = { command = "echo reader", cache = { seconds = 3600 } }
who = { command = 'echo "$ACCOUNT as ${recipes.inner.body}"', cache = { seconds = 3600 } }

[services.api]
command = "fixture serve"
ports = { http = @P0@ }
env = { WHO = "${recipes.who.body}" }
`)
	p.Write(".env", "ACCOUNT=ann")
	p.OK("up")
	equal(t, "at first", variableOf(p, "@P0@", "WHO"), "ann as reader")
	p.Write(".env", "ACCOUNT=bob")
	p.OK("up")
	equal(t, "after a variable of its command has changed", variableOf(p, "@P0@", "WHO"), "bob as reader")
	p.Write("devctl.local.toml", "recipes.inner.command = 'echo writer'")
	p.OK("up")
	equal(t, "after a recipe that it uses has changed", variableOf(p, "@P0@", "WHO"), "bob as writer")
	pid := p.Status().Service("api").PID
	p.Env = append(p.Env, "TERMINAL=another")
	p.OK("up")
	equal(t, "the pid after an up from another terminal", p.Status().Service("api").PID, pid)
}

func TestAFailedRecipeBlocksOnlyItsUsers(t *testing.T) {
	t.Parallel()
	config := `
[recipes]
denied = { url = "@IDP@/denied?key=in-the-query" }
partial = { url = "@IDP@/token?ttl=1", outputs = { id = "id_token" } }
huge = { url = "@IDP@/huge" }
slow = { url = "@IDP@/slow", timeout_seconds = 0.1 }
absent = { url = "http://127.0.0.1:@P7@/" }
cli = { command = "echo 'not logged in' >&2; exit 9" }

[services]
free = { command = "fixture idle" }
behind = { command = "fixture idle", dependencies = ["uses-denied"] }
uses-partial = { command = "fixture idle", env = { T = "${recipes.partial.id}" } }
`
	for _, name := range []string{"denied", "huge", "slow", "absent", "cli"} {
		config += fmt.Sprintf("uses-%s = { command = 'fixture idle', env = { T = '${recipes.%[1]s.body}' } }\n", name)
	}
	p, idp := withIssuer(t, config)
	idp.HandleFunc("/denied", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":"invalid_client","echo":"in-the-body"}`, http.StatusUnauthorized)
	})
	idp.HandleFunc("/huge", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 1<<20+1)) })
	idp.HandleFunc("/slow", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })

	said := fails(t, p, 1, "up")
	testenv.Has(t, said, "cannot fetch denied", "401", "invalid_client", "id_token", "1 MiB", "timeout_seconds", "refused", "status 9: not logged in")
	testenv.Lacks(t, said, "in-the-query", "in-the-body", "minted-")
	for _, service := range p.Status().Services {
		equal(t, service.Name+" runs", service.State == "running", service.Name == "free")
	}
}

func TestValuesAreEscapedForTheirPlace(t *testing.T) {
	t.Parallel()
	const value = `a&b=c/d?e#f "g" \h %41+$(i) 'j'`
	p, idp := withIssuer(t, `
[recipes]
v = { command = 'printf %s "$VALUE"' }
url = { url = "@IDP@/path/${recipes.v.body}?q=${recipes.v.body}", headers = { X-V = "${recipes.v.body}" } }
form = { url = "@IDP@/form", form = { f = "$VALUE" } }
json = { url = "@IDP@/json", body = '{"j": "${recipes.v.body}"}' }
script = { command = "printf %s ${recipes.v.body}" }
lines = { command = 'printf "a\nX-Other: b"' }
header = { url = "@IDP@/form", headers = { X-V = "${recipes.lines.body}" } }

[tasks]
show = "printf '%s|' ${recipes.url.body} ${recipes.form.body} ${recipes.json.body} ${recipes.script.body}"
split = "echo ${recipes.header.body}"
`)
	p.Env = append(p.Env, "VALUE="+value)
	idp.HandleFunc("GET /path/{v}", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.PathValue("v")+"|"+r.FormValue("q")+"|"+r.Header.Get("X-V"))
	})
	idp.HandleFunc("POST /form", func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.PostFormValue("f")) })
	idp.HandleFunc("POST /json", func(w http.ResponseWriter, r *http.Request) {
		var body struct{ J string }
		_ = json.NewDecoder(r.Body).Decode(&body)
		_, _ = io.WriteString(w, body.J)
	})
	equal(t, "what arrived", p.OK("run", "show"), strings.Repeat(value+"|", 6))
	testenv.Has(t, fails(t, p, 1, "run", "split"), "line break")
}

// askForToken is what the service at a port does to get a recipe's outputs.
func askForToken(p *testenv.Project, port, recipe string) testenv.Reply {
	return get(variableOf(p, port, "DEVCTL_TOKEN_URL")+"/"+recipe, "Authorization", "Bearer "+variableOf(p, port, "DEVCTL_TOKEN_SECRET"))
}

func TestAServiceGetsFreshTokensOfItsOwnRecipes(t *testing.T) {
	t.Parallel()
	p, idp := withIssuer(t, recipes+`
[services]
a = { command = "fixture serve", ports = { http = @P0@ }, env = { T = "${recipes.fleeting.token}" } }
b = { command = "fixture serve", ports = { http = @P1@ }, env = { T = "${recipes.lasting.token}" } }
plain = { command = "fixture serve", ports = { http = @P2@ } }
`)
	p.OK("up")
	before := p.Status()
	url, secret := variableOf(p, "@P0@", "DEVCTL_TOKEN_URL"), variableOf(p, "@P0@", "DEVCTL_TOKEN_SECRET")
	testenv.Has(t, url, "http://127.0.0.1:")
	equal(t, "what a service without a recipe gets", variableOf(p, "@P2@", "DEVCTL_TOKEN_URL")+variableOf(p, "@P2@", "DEVCTL_TOKEN_SECRET"), "")

	next := fmt.Sprintf(`"token":"minted-%d"`, idp.minted.Load()+1)
	testenv.Has(t, askForToken(p, "@P0@", "fleeting").Body, next)
	var asking sync.WaitGroup
	for range 8 {
		asking.Go(func() {
			testenv.Has(t, askForToken(p, "@P1@", "lasting").Body, `"token":"`+variableOf(p, "@P1@", "T")+`"`)
		})
	}
	asking.Wait()
	equal(t, "for another's recipe", askForToken(p, "@P0@", "lasting").Status, 403)
	equal(t, "with no secret", get(url+"/fleeting").Status, 401)
	equal(t, "with a wrong one", get(url+"/fleeting", "Authorization", "Bearer x"+secret).Status, 401)

	if runtime.GOOS == "linux" {
		p.Kill(before.Supervisor.PID)
		p.OK("up")
		equal(t, "from a new supervisor", askForToken(p, "@P0@", "fleeting").Status, 200)
	}
	equal(t, "a's pid", p.Status().Service("a").PID, before.Service("a").PID)
	p.OK("stop", "a")
	equal(t, "with a stopped service's secret", get(url+"/fleeting", "Authorization", "Bearer "+secret).Status, 401)
	notInHome(t, p, secret)
}

func TestAContainerGetsTheTokenButNoWayToAskForMore(t *testing.T) {
	t.Parallel()
	engine := enginetest.Start(t, "podman")
	p := testenv.NewProject(t, `
recipes.auth.command = "echo issued-$((6 * 7))"

[services.box]
container.image = "`+engine.Image+`"
command = ["sh", "-c", "env | cut -d = -f 1; echo has ${T#issued-}; exec sleep 600"]
env = { T = "${recipes.auth.body}" }
health.log = "^has"
shutdown.signal = "KILL"
`)
	p.Env = append(p.Env, engine.Env...)
	p.OK("up")
	printed := p.OK("logs", "--raw")
	testenv.Has(t, printed, "has 42", "DEVCTL_SERVICE")
	testenv.Lacks(t, printed, "DEVCTL_TOKEN")
	notInHome(t, p, "issued-42")
}
