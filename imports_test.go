package main

import (
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

// allowedImports lists what each package may import of this module. A name stands
// for the packages under it too, and a package with no entry has its parent's.
var allowedImports = map[string]string{
	"sys": "sys",

	"graph":             "",
	"slots":             "sys slots",
	"shell":             "sys shell",
	"containers":        "sys containers",
	"containers/mounts": "sys",
	"runner":            "sys graph shell runner",
	"runner/fresh":      "sys",
	"services":          "sys shell slots containers runner/fresh services",

	"internal/config":             "sys graph shell containers/mounts internal/config",
	"internal/config/imports":     "sys shell slots/ports containers/mounts services/dataserver",
	"internal/credentials":        "sys shell slots/ports internal/credentials",
	"internal/plan":               "sys graph shell slots containers runner services internal/config internal/credentials internal/plan",
	"internal/supervisor":         "sys graph shell slots containers runner/fresh runner/runs services internal/config internal/credentials internal/plan/resolve internal/supervisor",
	"internal/supervisor/machine": "sys graph runner/fresh services internal/supervisor/client",
	"internal/gateway":            "sys slots internal/config internal/plan/resolve internal/supervisor/client internal/supervisor/proxy",
	"internal/stack":              "sys graph shell slots containers runner services internal/config internal/credentials internal/plan internal/supervisor/client internal/gateway internal/stack",
	"internal/check":              "sys graph shell slots containers/mounts services internal/config internal/credentials internal/plan internal/stack",
	"internal/ui":                 "sys graph shell slots containers runner services internal/config internal/plan/resolve internal/supervisor internal/gateway internal/stack internal/check internal/ui",
	".":                           "sys containers/relay runner/audit services/keeper services/freeze internal/supervisor internal/gateway internal/stack internal/ui/cli",

	// What only tests, benchmarks and releases use.
	"internal/testenv":      "sys internal/testenv",
	"containers/enginetest": "sys containers internal/testenv",
	"internal/e2e":          "",
	"internal/release":      "",
	"bench":                 "sys slots/ports containers/enginetest runner/history internal/testenv bench",
}

func TestEachPackageImportsOnlyWhatItMay(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		pkg := path.Clean("." + strings.TrimPrefix(fields[0], "devctl"))
		allowed, listed := allowedImports[pkg]
		for parent := path.Dir(pkg); !listed && parent != "."; parent = path.Dir(parent) {
			allowed, listed = allowedImports[parent]
		}
		if !listed {
			t.Errorf("%s has no entry in allowedImports", pkg)
		}
		for _, imported := range fields[1:] {
			imported, ours := strings.CutPrefix(imported, "devctl/")
			covers := func(tree string) bool { return strings.HasPrefix(imported+"/", tree+"/") }
			if ours && !slices.ContainsFunc(strings.Fields(allowed), covers) {
				t.Errorf("%s imports %s", pkg, imported)
			}
		}
	}
}
