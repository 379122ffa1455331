package testenv

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gofrs/flock"
)

//go:embed wine/shim.c
var shim string

// Wine returns the program that runs a Windows executable, and the whole
// environment to run it with. Its prefix is made once, in the user's cache
// folder, and shared by all tests.
//
// Wine's own helpers outlive the program by a few seconds, and inherit its
// output: give it files rather than pipes, or set Cmd.WaitDelay.
func Wine(t testing.TB) (wine string, env []string) {
	t.Helper()
	wine = Program(t, "wine")
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	prefix := filepath.Join(cache, "devctl-test", "wine")
	if err := os.MkdirAll(prefix, 0o700); err != nil {
		t.Fatal(err)
	}
	env = append(os.Environ(), "WINEPREFIX="+prefix, "WINEDEBUG=-all", "LC_ALL=C.UTF-8",
		"WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=")

	lock := flock.New(prefix + ".lock")
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	ready := filepath.Join(prefix, "ready")
	if made, _ := os.ReadFile(ready); string(made) != shim {
		if err := makePrefix(prefix, wine, Program(t, "x86_64-w64-mingw32-gcc"), env); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(ready, []byte(shim), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return wine, env
}

func makePrefix(prefix, wine, compiler string, env []string) error {
	source := filepath.Join(prefix, "shim.c")
	if err := os.WriteFile(source, []byte(shim), 0o600); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(prefix, "setup.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	library := filepath.Join(prefix, "drive_c", "windows", "system32", "bcryptprimitives.dll")
	for _, argv := range [][]string{
		{wine, "wineboot", "--init"},
		{compiler, "-shared", "-o", library, source, "-ladvapi32", "-lntdll"},
	} {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Env, cmd.Stdout, cmd.Stderr = env, log, log
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w; see %s", cmd, err, log.Name())
		}
	}
	return nil
}

// BuildTests compiles the tests of the package in dir for Windows.
func BuildTests(t testing.TB, dir, exe string) {
	t.Helper()
	lookAtSources()
	build := exec.Command("go", "test", "-c", "-vet=off", "-o", exe)
	build.Dir, build.Env = dir, slices.Concat(os.Environ(), ForWindows())
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("go test -c in %s: %v\n%s", dir, err, output)
	}
}

// ForWindows is the compiler's environment for a program that Wine runs.
func ForWindows() []string { return []string{"GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0"} }

// TestsUnderWine builds the tests of the package in dir for Windows, and runs them
// there with more variables. $DEVCTL_WINE_RUN selects among them, as -run does.
func TestsUnderWine(t *testing.T, dir string, variables ...string) {
	t.Helper()
	wine, env := Wine(t)
	exe := filepath.Join(t.TempDir(), "tests.exe")
	BuildTests(t, dir, exe)
	log, err := os.Create(exe + ".log")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	// Debian's Wine has no preloader, so a heap placed at random can cover an address
	// that Windows fixes, and about one start in 8,000 fails with "Internal error".
	run := exec.Command(Program(t, "setarch"), "--addr-no-randomize", wine, exe, "-test.v", "-test.timeout=8m", "-test.run="+os.Getenv("DEVCTL_WINE_RUN"))
	run.Dir, run.Env, run.Stdout, run.Stderr = dir, slices.Concat(env, variables), log, log
	err = run.Run()
	output, _ := os.ReadFile(log.Name())
	t.Logf("%s", output)
	if err != nil || !bytes.Contains(output, []byte("\nPASS\n")) {
		t.Fatalf("the tests did not pass under Wine: %v", err)
	}
}
