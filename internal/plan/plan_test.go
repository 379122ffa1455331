package plan_test

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"devctl/graph"
	"devctl/internal/config"
	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/runner"
	"devctl/services"
	"devctl/slots"
)

func load(t *testing.T, text, profile string) *resolve.Resolver {
	t.Helper()
	root := t.TempDir()
	if err := os.WriteFile(filepath.Join(root, config.FileName), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(t.Context(), root, os.Environ())
	if err != nil {
		t.Fatal(err)
	}
	return resolve.New(cfg, resolve.Inputs{Stack: slots.Stack{Home: t.TempDir(), Root: root}, Profile: profile})
}

// build plans the goals one after another.
func build(t *testing.T, resolver *resolve.Resolver, goals ...string) *plan.Plan {
	t.Helper()
	var groups [][]plan.Goal
	for _, goal := range goals {
		groups = append(groups, []plan.Goal{{Name: goal}})
	}
	p, err := plan.New(t.Context(), resolver, plan.Request{Groups: groups})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// expectEdges takes a line for each node. "?" marks an edge that only orders, and
// "^" one that waits only for the spawn.
func expectEdges(t *testing.T, g *graph.Graph, want ...string) {
	t.Helper()
	var got []string
	for _, name := range g.Names() {
		var edges []string
		for _, edge := range g.Edges(name) {
			edges = append(edges, " "+edge.To+map[graph.EdgeKind]string{graph.After: "?", graph.NeedsStarted: "^"}[edge.Kind])
		}
		got = append(got, name+":"+strings.Join(slices.Sorted(slices.Values(edges)), ""))
	}
	expect(t, "the graph", got, want...)
}

func expect(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if got, want := slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		t.Errorf("%s is\n  %s\nwant\n  %s", what, strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

const shop = `
[tasks]
build = { sources = ["*.go"], command = "go build" }
seed = { dependencies = ["db"], command = "seed" }
test = { dependencies = ["api"], command = "test" }
probe = { dependencies = [{ name = "db", condition = "service_started" }], command = "probe" }

[services.db]
command = "db"
hooks = { post_start = "migrate", post_stop = "sweep" }

[services.api]
dependencies = ["build", "seed"]
command = "api"
hooks = { pre_start = "prepare", pre_stop = "drain" }

[services.web]
dependencies = ["api"]
command = "web"
startup.wait_for_healthy = false

[profiles.frontend]
services = ["web"]
`

func TestHooksStandAroundTheirService(t *testing.T) {
	resolver := load(t, shop, "")
	p := build(t, resolver, "test")
	expectEdges(t, p.Graph,
		"build:", "db:", "db#post_start: db", "seed: db#post_start", "api#pre_start: build seed", "api: api#pre_start", "test: api")
	expect(t, "the entries", []string{p.Services["api"].Entry(), p.Services["db"].Entry()}, "api#pre_start", "db")
	expectEdges(t, p.Shutdown(resolver.Config()), "api#pre_stop:", "api: api#pre_stop", "db: api", "db#post_stop: db")
}

func TestServicesAreWaitedForOnlyAsFarAsNeeded(t *testing.T) {
	resolver := load(t, shop, "")
	for goal, want := range map[string]map[string]services.Stage{
		"probe": {"db": services.Spawned},
		"db":    {"db": services.Complete},
		"web":   {"db": services.Complete, "api": services.Complete, "web": services.Spawned},
	} {
		got := map[string]services.Stage{}
		for name, service := range build(t, resolver, goal).Services {
			got[name] = service.Needed
		}
		if !maps.Equal(got, want) {
			t.Errorf("for %s the stages are %v, want %v", goal, got, want)
		}
	}
	expectEdges(t, build(t, resolver, "probe").Graph, "db:", "db#post_start: db", "probe: db^")
}

func TestAProfileClipsServicesThatAreNotNamed(t *testing.T) {
	resolver := load(t, shop, "frontend")
	expectEdges(t, build(t, resolver, "web").Graph, "web:")
	p := build(t, resolver, "api")
	expectEdges(t, p.Graph, "build:", "seed:", "api#pre_start: build seed", "api: api#pre_start")
	if !p.Tasks["seed"].PerStack {
		t.Error("the profile moved seed's stamp out of the stack")
	}
}

func TestQueries(t *testing.T) {
	p := build(t, load(t, shop, ""), "test")
	expect(t, "ServicesBehind", p.ServicesBehind("test"), "api", "db")
	expect(t, "NearestServices", p.NearestServices("test"), "api")
	expect(t, "TasksBehind", p.TasksBehind("api"), "build", "seed")
	expect(t, "Tasks", p.TaskNames(), "build", "seed", "test")
}

func TestARestartBuildsFirstButSeedsAfter(t *testing.T) {
	p, err := plan.New(t.Context(), load(t, shop, ""), plan.Request{Groups: [][]plan.Goal{{{Name: "api"}}}, BuildFirst: []string{"db", "api"}})
	if err != nil {
		t.Fatal(err)
	}
	if edges := p.Graph.Edges("db"); !slices.Equal(edges, []graph.Edge{{To: "build", Kind: graph.After}}) || len(p.Graph.Cycles()) > 0 {
		t.Errorf("db waits for %v, and the cycles are %v", edges, p.Graph.Cycles())
	}
}

const deploys = `
[tasks]
deploy = { params = { target = "dev", count = 1 }, command = "deploy" }
notify = { after = ["deploy"], command = "notify" }
all.dependencies = [
  "notify", "deploy",
  { name = "deploy", params = { target = "dev", count = 1 } },
  { name = "deploy", params = { target = "prod", count = 2 } },
]
`

func TestParamsMakeNodesAndAfterWaitsForEach(t *testing.T) {
	resolver := load(t, deploys, "")
	const prod = "deploy[count=2,target=prod]"
	p := build(t, resolver, "all")
	expect(t, "the nodes", p.Graph.Names(), "all", "notify", "deploy", prod)
	if edges := p.Graph.Edges("notify"); len(edges) != 2 || edges[0].Kind != graph.After || edges[1].Kind != graph.After {
		t.Errorf("notify waits for %v", edges)
	}
	if target := p.Tasks[prod].Target; target.Name != "deploy" || !maps.Equal(target.Params, map[string]string{"target": "prod", "count": "2"}) {
		t.Errorf("the target is %+v", target)
	}
	expectEdges(t, build(t, resolver, "notify").Graph, "notify:")
}

func TestNoValueMakesTwoSetsOfParamsOneNode(t *testing.T) {
	p, err := plan.New(t.Context(), load(t, deploys, ""), plan.Request{Groups: [][]plan.Goal{{
		{Name: "deploy", Params: map[string]string{"count": "2", "target": "prod"}},
		{Name: "deploy", Params: map[string]string{"count": "2,target=prod"}},
		{Name: "deploy", Params: map[string]string{"count": `"2,target=prod"`}},
	}}})
	if err != nil || len(p.Tasks) != 3 {
		t.Fatal(p.Goals, err)
	}
}

func TestGoalsRunInOrderUnlessOneNeedsTheOther(t *testing.T) {
	resolver := load(t, `tasks = { a = "a", b = "b", c = { dependencies = ["a"], command = "c" } }`, "")
	expectEdges(t, build(t, resolver, "b", "a").Graph, "b:", "a: b?")
	expectEdges(t, build(t, resolver, "c", "a").Graph, "a:", "c: a")
}

func TestADisabledNodeBringsInNothing(t *testing.T) {
	resolver := load(t, `tasks = { a = "a", off = { enabled = false, dependencies = ["a"], command = "off" } }`, "")
	expectEdges(t, build(t, resolver, "off").Graph, "off:")
}

func TestWhichTasksAreSkippedLockedAndPerStack(t *testing.T) {
	resolver := load(t, shop+`
[tasks.once]
once = true
command = "x"
[tasks.outputs]
outputs = ["out"]
command = "x"
[tasks.each]
each = "*.c"
command = "x"
[tasks.rule]
each = "*.c"
outputs = ["${each.stem}.o"]
command = "x"
[tasks.ordered]
after = ["db"]
command = "x"
[tasks.group]
dependencies = ["each"]
`, "")
	for name, want := range map[string]runner.Rules{
		"build":   {Sourced: true, Locked: true, Prepares: true},
		"seed":    {Locked: true, Prepares: true, PerStack: true},
		"test":    {PerStack: true},
		"once":    {Once: true, Locked: true, PerStack: true},
		"outputs": {Locked: true},
		"each":    {Each: true},
		"rule":    {Each: true, Sourced: true, Locked: true},
		"ordered": {},
		"group":   {Group: true},
	} {
		want.Goal = true
		if got := build(t, resolver, name).Tasks[name].Rules; !reflect.DeepEqual(got, want) {
			t.Errorf("%s is %+v, want %+v", name, got, want)
		}
	}
}

func TestRecipesInTheSharedEnv(t *testing.T) {
	const text = `
tasks.test = "test"
services.auth = { command = "auth", ports.http = 8000 }
services.vault = { command = "vault", ports.http = 8001 }
recipes.login.url = "${services.auth.url}"
recipes.key.url = "${services.vault.url}"
env.TOKEN = "${recipes.login.body}"
`
	expectEdges(t, build(t, load(t, text, ""), "test").Graph, "auth:", "login: auth", "test: login")

	_, err := plan.New(t.Context(), load(t, text+`env.KEY = "${recipes.key.body}"`, ""), plan.Request{Groups: [][]plan.Goal{{{Name: "test"}}}})
	if err == nil || !strings.Contains(err.Error(), "dependency cycle") {
		t.Fatalf("each service needs the other's recipe, yet the error is %v", err)
	}
}
