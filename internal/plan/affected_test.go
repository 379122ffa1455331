package plan_test

import (
	"path/filepath"
	"slices"
	"testing"

	"devctl/sys/git"
)

func TestChangesReachThroughContainersPluginsAndAddresses(t *testing.T) {
	resolver := load(t, `
[services]
db = { ports.pg = 5432, container = { image = "postgres", volumes = ["./init:/docker-entrypoint-initdb.d", "data:/data"], seed = { data = "./dump" } } }
app = { ports.http = 8000, container.build = "app" }
dev = { sources = ["dev/*.js"], container = { image = "node", volumes = ["./dev:/src", "./dev.conf:/etc/dev.conf"] } }
api = { ports.http = 8001, sources = ["api/**"], command = "serve" }

[plugins]
vault = { command = "sh vault.sh", files = ["vault/*"] }

[tasks]
on-db = { dependencies = ["db"] }
on-app = { dependencies = ["app"] }
on-dev = { dependencies = ["dev"] }
on-api = { dependencies = ["api"] }
boxed = { sources = ["lib/**"], command = "lint", container = { image = "lint", volumes = [".:/src", "./rules:/rules"] } }
plugged = { sources = ["own"], env_from = ["vault"], command = "true" }
calling = { sources = ["own"], command = "curl ${services.api.url}" }
`, "")
	p := build(t, resolver, "on-db", "on-app", "on-dev", "calling", "on-api", "boxed", "plugged")
	root := resolver.Config().Root
	for file, want := range map[string][]string{
		"README.md": nil, "dev/README.md": nil,
		"init/1.sql": {"on-db"}, "dump/table": {"on-db"},
		"app/Dockerfile": {"on-app"}, "app/src/main.go": {"on-app"}, "app/.dockerignore": {"on-app"},
		"dev/a.js": {"on-dev"}, "dev.conf": {"on-dev"},
		"lib/a": {"boxed"}, "rules/a": {"boxed"},
		"vault.sh": {"plugged"}, "vault/a": {"plugged"},
		"api/a": {"calling", "on-api"},
	} {
		reasons := p.Affected(resolver, &git.Changes{Top: root, List: []git.Change{{Path: filepath.Join(root, file), Kind: git.Deleted}}}).Reasons
		expect(t, file, slices.DeleteFunc(slices.Clone(p.Goals), func(goal string) bool { return reasons[goal] == "" }), want...)
	}
	if reason := build(t, resolver, "calling").Affected(resolver, &git.Changes{Top: root}).Reasons["calling"]; reason != "calling uses api without depending on it" {
		t.Errorf("with no change, the reason is %q", reason)
	}
}
