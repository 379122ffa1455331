package stack

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"devctl/internal/config"
	"devctl/internal/supervisor/client"
	"devctl/services"
	"devctl/services/host"
	"devctl/slots"
)

const shopConfig = `
[tasks]
build = { command = "build", aliases = ["b"], params.target = "dev" }
"api:test" = { command = "test", params.only = "" }
"web/ui:test" = "test"
"old:test" = { command = "test", enabled = false }
migrate = { command = "migrate", dependencies = ["db"] }
[services]
db = "db"
api = { command = "api", dependencies = ["migrate"] }
web = { command = "web", dependencies = ["api"] }
admin = { command = "admin", dependencies = [{ name = "api", restart = false }] }
off = { command = "off", enabled = false }
[profiles.front]
services = ["web"]
`

func openShop(t *testing.T, profile string) (*Stack, *config.Config) {
	t.Helper()
	id, err := slots.Identify(t.TempDir(), t.TempDir(), "")
	if err == nil {
		err = os.WriteFile(filepath.Join(id.Root, config.FileName), []byte(shopConfig), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	s := &Stack{Stack: id, life: t.Context(), profile: &profile}
	cfg, err := s.Config()
	if err != nil {
		t.Fatal(err)
	}
	return s, cfg
}

// expect compares a result, as text, with want. An error must be one of usage, and hold want.
func expect(t *testing.T, what string, got any, err error, want string) {
	t.Helper()
	if err != nil && (ExitCode(err) != 2 || !strings.Contains(err.Error(), want)) || err == nil && fmt.Sprint(got) != want {
		t.Errorf("%q gives %v, %v; want %s", what, got, err, want)
	}
}

func viewOf(states map[string]services.State) client.View {
	view := client.View{Services: map[string]client.Service{}}
	for name, state := range states {
		var service client.Service
		service.State, service.Ports = state, map[string]int{"http": 8000}
		view.Services[name] = service
	}
	return view
}

func TestGoals(t *testing.T) {
	_, cfg := openShop(t, "")
	for line, want := range map[string]string{
		"b target=a=b migrate": "[[{build map[target:a=b]}] [{migrate map[]}]]",
		"*:test":               "[[{api:test map[]} {web/ui:test map[]}]]",
		"target=x build":       "must follow the task",
		"build targte=x":       `did you mean "target"?`,
		"build[target=x]":      "is how a node is shown",
		"biuld":                `did you mean "build"?`,
		"*:lint":               "no task matches",
		"*:test only=x":        "[[{api:test map[only:x]} {web/ui:test map[]}]]",
	} {
		groups, err := parseGoals(cfg, strings.Fields(line))
		expect(t, line, groups, err, want)
	}
}

func TestWhatUpStarts(t *testing.T) {
	for _, test := range []struct{ profile, words, want string }{
		{"", "", "[{admin map[]} {api map[]} {db map[]} {web map[]}]"},
		{"front", "", "[{web map[]}]"},
		{"front", "db", "[{db map[]}]"},
		{"", "build", "it is a task"},
	} {
		s, _ := openShop(t, test.profile)
		resolver, err := s.Resolver()
		if err != nil {
			t.Fatal(err)
		}
		goals, err := serviceGoals(resolver, strings.Fields(test.words))
		expect(t, test.words, goals, err, test.want)
	}
}

func TestRestartSets(t *testing.T) {
	_, cfg := openShop(t, "")
	for _, test := range []struct {
		running, words string
		only           bool
		want           string
	}{
		{"db api web admin orphan", "", false, "[admin api db web]"},
		{"db api web admin", "db", false, "[api db web]"},
		{"db api web admin", "db", true, "[db]"},
		{"db web", "db", false, "[db web]"},
		{"", "api", false, "[api]"},
		{"orphan", "", false, "nothing is running"},
		{"db", "migrate", false, "it is a task"},
	} {
		states := map[string]services.State{}
		for _, name := range strings.Fields(test.running) {
			states[name] = services.Running
		}
		names, err := restartSet(cfg, viewOf(states), strings.Fields(test.words), test.only)
		expect(t, test.words+" of "+test.running, names, err, test.want)
	}
}

func TestStatusJoinsTheConfigAndWhatRuns(t *testing.T) {
	s, _ := openShop(t, "")
	resolver, err := s.Resolver()
	if err != nil {
		t.Fatal(err)
	}
	view := viewOf(map[string]services.State{"api": services.Running, "db": services.Failed, "orphan": services.Running, "gone": services.Stopped})
	claim := slots.Claim{Ports: map[string]map[string]int{"api": {"http": 9000}, "db": {"http": 9001}}}
	var got []string
	for _, service := range s.describeWithClaim(resolver, view, claim).Services {
		got = append(got, fmt.Sprintln(service.Name, service.State, service.Ports["http"], service.Orphan, service.Disabled))
	}
	const want = `admin stopped 0 false false
api running 8000 false false
db failed 9001 false false
off stopped 0 false true
orphan running 8000 true false
web stopped 0 false false
`
	expect(t, "status", strings.Join(got, ""), nil, want)
}

func TestRemarksGiveACauseOnce(t *testing.T) {
	var crashed client.Service
	crashed.State, crashed.Replacing, crashed.LastError, crashed.Activity = services.Restarting, true, "exited", "exited; restarting"
	conflict := &host.Conflict{Cause: "held", Fix: "stop it"}
	for _, test := range []struct {
		service ServiceStatus
		want    []string
	}{
		{describe("api", crashed, nil, slots.Claim{}), []string{"exited; restarting"}},
		{ServiceStatus{LastError: conflict.Error(), Conflict: conflict}, []string{"held; stop it"}},
		{ServiceStatus{LastError: "exited", Conflict: conflict}, []string{"exited", "held; stop it"}},
	} {
		if got := test.service.Remarks(); !slices.Equal(got, test.want) {
			t.Errorf("the remarks are %q, want %q", got, test.want)
		}
	}
}

func TestARestartLeavesOtherServicesAsTheyAre(t *testing.T) {
	restart := walkOptions{restart: &client.Job{Services: []string{"api"}, Replace: client.Always}}
	got := []client.Replace{walkOptions{}.policy("api"), restart.policy("api"), restart.policy("db")}
	if want := []client.Replace{client.IfStale, client.Always, client.Keep}; !slices.Equal(got, want) {
		t.Errorf("the policies are %v, want %v", got, want)
	}
}
