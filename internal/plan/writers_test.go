package plan_test

import (
	"strings"
	"testing"

	"devctl/internal/plan"
)

const writers = `
[tasks]
build = { params = { os = "a" }, outputs = ["app"], command = "x" }
apart = { params = { os = "a" }, outputs = ["app-$os"], command = "x" }
strip = { dependencies = ["build"], outputs = ["app"], command = "x" }
site = { outputs = ["dist"], command = "x" }
css = { outputs = ["dist/css"], command = "x" }
format = { sources = ["*.js"], outputs = ["*.js"], command = "x" }
fix = { sources = ["*.js"], outputs = ["*.js"], command = "x" }
testA = { dependencies = ["build"], command = "x" }
testB = { dependencies = [{ name = "build", params = { os = "b" } }], command = "x" }
both = { dependencies = ["build", { name = "build", params = { os = "b" } }], command = "x" }
ship = { dependencies = ["apart", { name = "apart", params = { os = "b" } }, "site", "css", "format", "fix"], command = "x" }
[services]
a = { dependencies = ["build"], command = "x" }
b = { dependencies = [{ name = "build", params = { os = "b" } }], command = "x" }
`

func TestWritersOfOneOutputAreOrdered(t *testing.T) {
	resolver := load(t, writers, "")
	together := func(goals ...string) (*plan.Plan, error) {
		var group []plan.Goal
		for _, goal := range goals {
			group = append(group, plan.Goal{Name: goal})
		}
		return plan.New(t.Context(), resolver, plan.Request{Groups: [][]plan.Goal{group}})
	}
	for goals, want := range map[string][]string{
		"testA testB": {"build:", "testA: build", "build[os=b]: build? testA?", "testB: build[os=b]"},
		"a testB":     {"build: build[os=b]? testB?", "a: build", "build[os=b]:", "testB: build[os=b]"},
		"strip testA": {"build:", "strip: build testA?", "testA: build"},
		"ship":        {"apart:", "apart[os=b]:", "site:", "css: site?", "format:", "fix: format?", "ship: apart apart[os=b] css fix format site"},
	} {
		p, err := together(strings.Fields(goals)...)
		if err != nil {
			t.Fatal(err)
		}
		expectEdges(t, p.Graph, want...)
	}
	for _, goals := range []string{"both", "a b"} {
		if _, err := together(strings.Fields(goals)...); err == nil || !strings.Contains(err.Error(), "build[os=b] (for b") {
			t.Errorf("%s: got %v", goals, err)
		}
	}
}
