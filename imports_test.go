package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"devctl/internal/testenv"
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

// With text/template's evaluator in reach, the linker keeps every exported method
// of every package, and each run and each keeper starts more slowly.
func TestTheLinkerCanDropUnusedMethods(t *testing.T) {
	program, err := exec.LookPath(filepath.Join(testenv.Bin(t), "devctl"))
	if err != nil {
		t.Fatal(err)
	}
	binary, err := os.ReadFile(program)
	if err != nil {
		t.Fatal(err)
	}
	has := func(function string) bool { return bytes.Contains(binary, []byte(function)) }
	if !has("devctl/internal/ui/cli.dispatch") || has("text/template.(*state).evalField") {
		t.Error("devctl links text/template's evaluator, or names no functions; `go build -ldflags=-dumpdep` shows why")
	}
}
