package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
)

// Root is the folder of this module's go.mod.
func Root() string {
	dir := startDir
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// startDir is the folder of the package under test, whatever a test changes to.
var startDir, _ = os.Getwd()

// Build compiles programs of this module, such as "." for devctl, into dir. Each
// of env, such as "GOOS=windows", is given to the compiler.
func Build(dir string, env []string, packages ...string) error {
	lookAtSources()
	cmd := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-o", dir + string(filepath.Separator)}, packages)...)
	cmd.Dir, cmd.Env = Root(), slices.Concat(os.Environ(), []string{"CGO_ENABLED=0"}, env)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build %v: %w\n%s", packages, err, output)
	}
	return nil
}

// lookAtSources keeps go test from reusing a result after an edit to a program that the test builds.
var lookAtSources = sync.OnceFunc(func() {
	_ = filepath.WalkDir(Root(), func(path string, entry os.DirEntry, _ error) error {
		if entry != nil && entry.Name() == ".git" && entry.IsDir() {
			return filepath.SkipDir
		} else if filepath.Ext(path) == ".go" {
			_, _ = os.Stat(path)
		}
		return nil
	})
})

// Fixture is the package of the program that tests use as a service and as a task.
const Fixture = "./internal/testenv/fixture"

// Prebuilt is a variable that names a folder with devctl and fixture in it: under
// Wine there is no compiler, and in CI each package need not link its own.
const Prebuilt = "DEVCTL_TEST_BIN"

var binDir string

// Main is the TestMain of a package whose tests call Bin or NewProject.
func Main(m *testing.M) {
	ResetSignals()
	if binDir = os.Getenv(Prebuilt); binDir != "" {
		m.Run()
		return
	}
	var err error
	if binDir, err = os.MkdirTemp("", "devctl-bin"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

// Bin returns a folder that holds devctl and fixture. Under the race detector
// devctl has it too, so that supervisors and keepers are checked.
func Bin(t testing.TB) string {
	t.Helper()
	if binDir == "" {
		t.Fatal("this package's TestMain must call testenv.Main")
	}
	if err := buildOnce(); err != nil {
		t.Fatal(err)
	}
	return binDir
}

// buildOnce runs inside a test, since go test ties a cached result only to the variables
// and files that are looked at there.
var buildOnce = sync.OnceValue(func() error {
	if os.Getenv(Prebuilt) != "" {
		return nil
	}
	if err := Build(binDir, nil, Fixture); err != nil {
		return err
	}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return Build(binDir, []string{"CGO_ENABLED=1", "GOFLAGS=" + os.Getenv("GOFLAGS") + " -race"}, ".")
	}
	return Build(binDir, nil, ".")
})
