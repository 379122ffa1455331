package shell_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"devctl/internal/testenv"
	"devctl/shell"
)

// The files in testdata follow the sections of bash's manual. "$ " starts a
// script, "> " continues it, and "= " gives its status and its quoted stdout.
// To add one, write the script and run `go test ./shell -run TestManualIsBashs -record`.
var record = flag.Bool("record", false, "write bash's results into testdata")

type manualCase struct {
	scriptCase
	text string // from the end of the case before, to the end of the script
}

func readManual(t *testing.T) map[string][]manualCase {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("there are no cases")
	}
	sections := map[string][]manualCase{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var cases []manualCase
		heading := ""
		for line := range strings.Lines(string(text)) {
			switch rest := strings.TrimSuffix(line[min(2, len(line)):], "\n"); line[0] {
			case '$':
				cases, heading = append(cases, manualCase{scriptCase{script: rest, status: -1}, heading + line}), ""
			case '>':
				cases[len(cases)-1].script += "\n" + rest
				cases[len(cases)-1].text += line
			case '=':
				if _, err := fmt.Sscanf(rest, "%d %q", &cases[len(cases)-1].status, &cases[len(cases)-1].stdout); err != nil {
					t.Fatalf("%s: %q: %v", path, line, err)
				}
			default:
				heading += line
			}
		}
		sections[path] = cases
	}
	return sections
}

// plainJob has an environment that is the same on every machine.
func plainJob(t testing.TB, text string) shell.Job {
	job := script(t, text)
	job.Env = []string{"PATH=" + os.Getenv("PATH"), "HELPER=" + self(), "LANG=C.UTF-8", "TZ=UTC", "HOME=/h", "TEMP=" + os.TempDir()}
	return job
}

func TestManual(t *testing.T) {
	t.Parallel()
	for path, cases := range readManual(t) {
		if windows && strings.HasSuffix(path, "unix.txt") {
			continue
		}
		for _, c := range cases {
			expect(t, plainJob(t, c.script), c.stdout, c.status)
		}
	}
}

// bash52 returns the path of the bash whose answers the tests hold.
func bash52(t *testing.T) string {
	if runtime.GOOS != "linux" {
		t.Skip("needs a recent bash")
	}
	bash := testenv.Program(t, "bash")
	if exec.Command(bash, "-c", `[[ $BASH_VERSION == 5.2.* ]]`).Run() != nil {
		testenv.Missing(t, "bash 5.2")
	}
	return bash
}

func TestManualIsBashs(t *testing.T) {
	bash := bash52(t)
	t.Parallel()
	for path, cases := range readManual(t) {
		var recorded strings.Builder
		for _, c := range cases {
			job := plainJob(t, "")
			cmd := exec.Command(bash, "--norc", "-e", "-o", "pipefail", "-c", c.script+"\n", job.Name)
			cmd.Dir, cmd.Env = job.Dir, job.Env
			out, _ := cmd.Output()
			status := cmd.ProcessState.ExitCode()
			fmt.Fprintf(&recorded, "%s= %d %q\n", c.text, status, out)
			if !*record && (string(out) != c.stdout || status != c.status) {
				t.Errorf("%s\nbash gives %q, status %d\n%s has %q, status %d", c.script, out, status, path, c.stdout, c.status)
			}
		}
		if *record {
			if err := os.WriteFile(path, []byte(recorded.String()), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}
