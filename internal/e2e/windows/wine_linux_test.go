package windows

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

// TestUnderWine runs this package's Windows tests, with all that they would compile made beforehand.
func TestUnderWine(t *testing.T) {
	testenv.Wine(t)
	bin, shop := t.TempDir(), filepath.Join(testenv.Root(), "examples", "shop")
	testenv.Bin(t) // so that a change to the sources voids a cached result
	testenv.Must(t, testenv.Build(bin, testenv.ForWindows(), ".", testenv.Fixture))
	build := exec.Command("go", "build", "-buildvcs=false", "-o", bin, "./cmd/shop")
	build.Dir = shop
	build.Env = append(build.Environ(), testenv.ForWindows()...)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	testenv.BuildTests(t, filepath.Join(shop, "e2e"), filepath.Join(bin, "shop-e2e.exe"))
	testenv.TestsUnderWine(t, ".", testenv.Prebuilt+"=Z:"+strings.ReplaceAll(bin, "/", `\`))
}

// TestPackagesUnderWine runs the suites of the packages that work in a way of Windows' own.
func TestPackagesUnderWine(t *testing.T) {
	for _, name := range []string{"sys/statefile", "sys/ipc", "sys/proc", "sys/watch", "slots/ports"} {
		t.Run(name, func(t *testing.T) { testenv.TestsUnderWine(t, filepath.Join(testenv.Root(), name)) })
	}
}
