package plan_test

import (
	"errors"
	"strings"
	"testing"

	"devctl/internal/config"
	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
)

const parameterised = `
[tasks]
deploy = { params.target = { required = true, choices = ["dev", "prod"] }, command = "x" }
release = { params.to = "dev", steps = [{ name = "deploy", params = { target = "$to" } }, { command = "x" }] }
dist = { matrix = { os = ["a", "b"], arch = [1, 2] }, command = "x" }
region = { params.name = { default = "eu", env = "REGION" }, command = "x" }
login = { params.as = { env = "API_TOKEN" }, command = "x" }
send = { params.text = "", command = "x" }
relay = { params.text = "", dependencies = [{ name = "send", params = { text = "<$text>" } }] }
publish = { params.token = "", dependencies = [{ name = "relay", params = { text = "$token" } }] }
`

func TestParamsNameTheirNodes(t *testing.T) {
	for _, c := range []struct{ goal, overrides, want string }{
		{"release", "", "deploy[target=dev] release#2 release"},
		{"release to=prod", "", "deploy[target=prod] release#2[to=prod] release[to=prod]"},
		{"release to=moon", "", `the param target of deploy must be dev or prod, not "moon"`},
		{"deploy", "", "deploy needs the param target, which is dev or prod, as in target=dev"},
		{"dist", "", "dist[arch=1,os=a] dist[arch=1,os=b] dist[arch=2,os=a] dist[arch=2,os=b] dist"},
		{"dist os=b", "", "dist[arch=1,os=b] dist[arch=2,os=b] dist[os=b]"},
		{"dist os=", "", `the param os of dist must be a or b, not ""`},
		{"region", "REGION=us", "region[name=us]"},
		{"region name=ap", "REGION=us", "region[name=ap]"},
		{"relay text=$text;", "", "send[text=<$text;>] relay[text=$text;]"},
		{"login", "API_TOKEN=hunter2", "login[as=********]"},
		{"publish token=hunter2", "", "send[text=********] relay[text=********] publish[token=********]"},
	} {
		words := strings.Fields(c.goal)
		resolver := load(t, parameterised, "").WithOverrides(pairs(strings.Fields(c.overrides)))
		p, err := plan.New(t.Context(), resolver, plan.Request{Groups: [][]plan.Goal{{{Name: words[0], Params: pairs(words[1:])}}}})
		var got string
		if usage, ok := errors.AsType[plan.Error](err); ok {
			got = usage.Error()
		} else if err == nil {
			got = strings.Join(p.Graph.Names(), " ")
		}
		if got != c.want {
			t.Errorf("%s gives %q (%v), want %q", c.goal, got, err, c.want)
		}
	}
}

func pairs(words []string) map[string]string {
	values := map[string]string{}
	for _, word := range words {
		name, value, _ := strings.Cut(word, "=")
		values[name] = value
	}
	return values
}

func TestASecretThatIsAlsoGivenPlainlyIsOneNode(t *testing.T) {
	goals := []plan.Goal{{Name: "publish", Params: pairs([]string{"token=x"})}, {Name: "relay", Params: pairs([]string{"text=x"})}}
	p, err := plan.New(t.Context(), load(t, parameterised, ""), plan.Request{Groups: [][]plan.Goal{goals}})
	if err != nil {
		t.Fatal(err)
	}
	if len(p.Tasks) != 3 {
		t.Errorf("the tasks are %q", config.Keys(p.Tasks))
	}
}

func TestOnlyAValueThatTheConfigSpellsOutMayMove(t *testing.T) {
	resolver := load(t, `
services.api = { command = "x", ports.http = 8000 }
tasks.get = { params.url = "", command = "x" }
tasks.probe = { params = { base = "http://localhost:8000", path = "" }, dependencies = [{ name = "get", params = { url = "$base/$path" } }] }
`, "")
	for given, want := range map[string]bool{"path=v2": true, "base=http://127.0.0.1:8000": false} {
		target, err := resolver.Call(t.Context(), resolve.Target{Name: "probe", Params: pairs([]string{given})}, resolver.Config().Tasks["probe"].Dependencies[0])
		if err != nil || target.Origins["url"].Spelled != want {
			t.Errorf("with %s: %+v, %v", given, target, err)
		}
	}
}
