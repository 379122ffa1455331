package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestImportsPointOneWay(t *testing.T) {
	// What each tree of packages may import of this module, beside itself.
	allowed := map[string][]string{
		"graph":      {},
		"shell":      {},
		"slots":      {},
		"containers": {"shell", "slots"},
		"services":   {"shell", "slots", "containers", "internal/credentials"},
		"runner":     {"graph", "shell", "slots"},
	}
	faces := []string{"internal/ui"}
	within := func(pkg string, trees ...string) bool {
		return slices.ContainsFunc(trees, func(tree string) bool { return strings.HasPrefix(pkg+"/", "devctl/"+tree+"/") })
	}
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		pkg, imports := strings.Fields(line)[0], strings.Fields(line)[1:]
		for _, imported := range imports {
			if !strings.HasPrefix(imported, "devctl/") || strings.HasSuffix(pkg, "test") {
				continue
			}
			for tree, others := range allowed {
				if within(pkg, tree) && !within(imported, append(others, tree, "sys")...) {
					t.Errorf("%s imports %s", pkg, imported)
				}
			}
			if within(imported, faces...) && !within(pkg, faces...) && pkg != "devctl" {
				t.Errorf("%s imports the face %s", pkg, imported)
			}
		}
	}
}
