// Package dashboards tests `devctl ui` and `attach` on a pty, and `devctl web` in
// a browser.
package dashboards

import (
	"fmt"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// shop is a stack with a little of everything.
const shop = `
name = "shop"

[services.db]
description = "Keeps the orders"
command = "fixture serve"
ports = { http = @P0@ }

[tasks.migrate]
dependencies = ["db"]
command = "echo migrated"

[services.api]
dependencies = ["migrate"]
command = "fixture serve"
ports = { http = @P1@ }
hooks.post_start = "echo open for business"

[services.broken]
enabled = false
command = "false"

[tasks.greet]
params = { who = "world" }
command = 'echo "hello, $who"'

[tasks.fail]
command = "echo the reason; exit 3"

[tasks.slow]
command = "echo waiting; fixture await never"
cleanup = "echo cleaned > cleaned"
`

// leaky prints a secret of each kind: from a dotenv file, the config, a URL and a recipe.
const leaky = `
[services.app]
env = { API_TOKEN = "hunter2-config" }
command = 'echo "a $DB_PASSWORD b $API_TOKEN c postgres://me:hunter2-url@db/x"; fixture idle'

[recipes.login]
command = "cat token"

[tasks.call]
env = { BEARER = "${recipes.login.body}" }
command = 'echo "d $BEARER e"'
`

func newLeakyProject(t *testing.T) *testenv.Project {
	p := testenv.NewProject(t, leaky)
	p.Write(".env", "DB_PASSWORD=hunter2-dotenv\n")
	p.Write("token", "hunter2-recipe")
	return p
}

func wantState(t *testing.T, p *testenv.Project, service, want string) {
	t.Helper()
	if got := p.Status().Service(service).State; got != want {
		t.Fatalf("%s is %s, want %s", service, got, want)
	}
}

// large has 30 services and 60 tasks. Three names differ only at their ends.
func large() string {
	var config strings.Builder
	config.WriteString("name = 'large'\n")
	names := []string{"store"}
	for i := range 26 {
		names = append(names, fmt.Sprintf("part-%02d", i))
	}
	for _, region := range []string{"eu-west-1", "eu-west-2", "us-east-1"} {
		names = append(names, "payments-reconciliation-consumer-"+region)
	}
	for i, name := range names {
		fmt.Fprintf(&config, "[services.%s]\ncommand = 'fixture idle'\n", name)
		if i > 0 {
			fmt.Fprintf(&config, "dependencies = [%q]\n", names[(i-1)/3])
		}
		fmt.Fprintf(&config, "[tasks.build-%02d]\ncommand = 'echo built'\n", i)
		fmt.Fprintf(&config, "[tasks.test-%02d]\ndependencies = ['build-%02[1]d']\ncommand = 'echo tested %[1]d; [ ! -e broken ]'\n", i)
	}
	return config.String()
}
