package resolve

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"devctl/containers"
	"devctl/internal/config"
	"devctl/internal/credentials/recipes"
	"devctl/slots"
	"devctl/sys/env"
	"devctl/sys/fault"
)

func TestEachLayerHidesThoseBelowIt(t *testing.T) {
	// The nth layer sets the variables from Vn up, so Vn shows it alone.
	layers := []string{".env", ".env.local", "own.env", "caller", "env", "param", "tasks.t.env", "profiles.p.env", "-e"}
	values := func(layer int) (table map[string]string, lines []string) {
		table = map[string]string{}
		for i := layer; i < len(layers); i++ {
			table[fmt.Sprint("V", i)] = layers[layer]
			lines = append(lines, fmt.Sprintf("V%d=%q", i, layers[layer]))
		}
		return table, lines
	}
	text := func(layer int) string {
		_, lines := values(layer)
		return strings.Join(lines, "\n") + "\n"
	}
	c := newCheckout(t, map[string]string{
		".env": text(0), ".env.local": text(1), "own.env": text(2),
		config.FileName: "tasks.t.env_files = ['own.env']\n[env]\n" + text(4) + "[tasks.t.params]\n" + text(5) + "[tasks.t.env]\n" + text(6) + "[profiles.p.env]\n" + text(7),
	})
	var caller env.List
	fromCaller, _ := values(3)
	for name, value := range fromCaller {
		caller = caller.With(name, value)
	}
	overrides, _ := values(8)
	environment := c.expect(c.resolver(0, Inputs{Profile: "p", Caller: caller}), Target{Name: "t", Overrides: overrides}, nil)
	for i, layer := range layers {
		if v := environment.variable(fmt.Sprint("V", i)); v.Value != layer || v.Origin != layer {
			t.Errorf("V%d is %q from %q, want both to be %q", i, v.Value, v.Origin, layer)
		}
	}
}

func TestExpansion(t *testing.T) {
	c := newCheckout(t, map[string]string{config.FileName: `
env = { LIST = "$LIST:shared", HIDDEN = "$UNSET" }
services.db = { command = "db", ports.pg = 5432 }
[tasks.t.env]
LIST = "$LIST:own"
HIDDEN = "fine"
SIBLING = "<${LIST}>"
DEFAULT = "${UNSET:-${EMPTY:-last}}"
DOLLAR = "$$LIST $ 5$"
VERBATIM = "$TRICKY"
ADDRESS = "${services.db.host}:${services.db.ports.pg} ${services.db.url} ${instance.slot}"
`})
	r := c.resolver(2, Inputs{Caller: env.List{"LIST=caller", "EMPTY=", "TRICKY=${services.db.port} $LIST"}})
	c.expect(r, Target{Name: "t"}, map[string]string{
		"LIST": "caller:shared:own", "HIDDEN": "fine", "SIBLING": "<caller:shared:own>", "DEFAULT": "last", "DOLLAR": "$LIST $ 5$",
		"VERBATIM": "${services.db.port} $LIST", "ADDRESS": "localhost:5632 http://localhost:5632 2",
	})
}

func TestAValueThatCannotBeExpandedIsAProblem(t *testing.T) {
	doubling := `V0 = "` + strings.Repeat("x", 1024) + `"`
	for i := range 9 {
		doubling += fmt.Sprintf("\nV%d = '$V%d$V%[2]d'", i+1, i)
	}
	for table, want := range map[string]string{
		`A = "$B"`:           "uses $B, which is not set",
		"A = '$B'\nB = '$A'": "each defined by the other",
		doubling:             "longer than the limit",
	} {
		c := newCheckout(t, map[string]string{config.FileName: "[tasks.t.env]\n" + table})
		problems := config.ProblemsIn(c.resolver(0, Inputs{}).Check(Target{Name: "t"}))
		if len(problems) != 1 || !strings.Contains(problems[0].Cause, want) || problems[0].Line < 2 {
			t.Errorf("got %v, want a located problem with %q", problems, want)
		}
	}
}

func TestAnAbsentServiceUnsetsASharedVariableAndBlocksAnOwnOne(t *testing.T) {
	c := newCheckout(t, map[string]string{config.FileName: `
env.DB = "${services.db.url}"
services.db = { command = "db", ports.pg = 5432 }
tasks.shared.command = "true"
tasks.own.env.DB = "${services.db.url}"
`})
	r := c.resolver(0, Inputs{Present: func(string) bool { return false }})
	if environment := c.expect(r, Target{Name: "shared"}, map[string]string{"DB": ""}); environment.unset["DB"] != "db" {
		t.Errorf("the unset variables are %v", environment.unset)
	}
	c.expect(r, Target{Name: "db"}, map[string]string{"DB": "http://localhost:5432"})
	cause, fix := fault.Explain(r.Check(Target{Name: "own"}))
	if !strings.HasSuffix(cause, "neither in the plan nor running") || !strings.HasPrefix(fix, "add it to dependencies") {
		t.Errorf("the cause is %q, and the fix %q", cause, fix)
	}
}

func TestAContainerSeesItsOwnNetworkAndNothingOfTheCaller(t *testing.T) {
	c := newCheckout(t, map[string]string{config.FileName: `
env = { DB = "${services.db.url}", PATH = "/host", WEB = "${services.web.url}" }
services.db = { container = { image = "db", ports.pg = 5432 }, ports.pg = 15432 }
services.api = { container.image = "api", ports.http = 8000 }
services.web = { command = "web", ports.http = 3000 }
`})
	c.expect(c.resolver(1, Inputs{Caller: env.List{"MINE=1"}}), Target{Name: "api"},
		map[string]string{"DB": "http://db:5432", "PORT": "8000", "PATH": "", "MINE": "", "WEB": "http://" + containers.HostName() + ":3100"})
}

func TestATaskIsGivenRunningPortsAndALaunchClaimedOnes(t *testing.T) {
	c := newCheckout(t, map[string]string{config.FileName: `
env.DB = "${services.db.port}"
services = { db = { command = "db", ports.pg = 5432 }, api = "api" }
tasks.t = "true"
`})
	r := c.resolver(0, Inputs{Running: func() (Ports, error) { return Ports{"db": {"renamed": 4000}}, nil }})
	c.expect(r, Target{Name: "t"}, map[string]string{"DB": "4000"})
	if spec, err := r.Service(t.Context(), Preview, Target{Name: "api"}); err != nil || env.List(spec.Env).Get("DB") != "5432" {
		t.Errorf("the launch is %+v, %v", spec, err)
	}
}

func TestInputsAreAskedOnlyWhenAValueNeedsThem(t *testing.T) {
	c := newCheckout(t, map[string]string{config.FileName: `
services.db = { command = "db", ports.pg = 5432 }
recipes.r.command = "token"
tasks.plain = "true"
tasks.port.env.A = "${services.db.port}"
tasks.token.env = { A = "${recipes.r.body}", B = "Bearer $A" }
`})
	unclaimed, fetches := errors.New("no claim"), 0
	r := c.resolver(0, Inputs{
		Claim: func() (slots.Claim, error) { return slots.Claim{}, unclaimed },
		Fetch: func(context.Context, recipes.Book, string) (map[string]string, error) {
			fetches++
			return map[string]string{"body": "hunter2"}, nil
		},
	})
	if err := errors.Join(r.Check(Target{Name: "plain"}), r.Check(Target{Name: "token"})); err != nil || fetches > 0 {
		t.Errorf("checking gave %v, after %d fetches", err, fetches)
	}
	if err := r.Check(Target{Name: "port"}); !errors.Is(err, unclaimed) {
		t.Errorf("the error is %v", err)
	}
	for range 2 {
		environment, err := r.Environment(t.Context(), Actual, Target{Name: "token"})
		if v := environment.variable("B"); err != nil || v.Value != "Bearer hunter2" || !v.Secret() || fetches != 1 {
			t.Errorf("B is %+v, with %v, after %d fetches", v, err, fetches)
		}
	}
}

func TestANestedDevctlInheritsOnlyWhatWasNotInjected(t *testing.T) {
	c := newCheckout(t, map[string]string{
		config.FileName: `services.api = { command = "api", ports.http = 8000, env.OWN = "1" }`, ".env": "A=1\nB=1",
	})
	environment := c.expect(c.resolver(0, Inputs{}), Target{Name: "api"}, nil)
	if got := strings.Join(Inherit(environment.Pairs.With("B", "2")), " "); got != "OWN=1 B=2" {
		t.Errorf("it inherits %s", got)
	}
}
