package check

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"devctl/internal/config"
)

func TestProgramsOf(t *testing.T) {
	for command, want := range map[string]string{
		`["node", "x.js"]`:                                "node",
		`["${instance.data_dir}/node"]`:                   "",
		`'A=1 go vet && "my lint" | tee x; go test'`:      "go,my lint",
		`'set -eu; bin/api'`:                              "bin/api",
		`'cc -o out x.c; ./out; exec gdb out'`:            "cc,gdb",
		`'cd web && mkdir x && ./serve'`:                  "",
		`'$CC x; ${instance.data_dir}/x; ~/bin/x; yq'`:    "yq",
		`'npm ci; command -v air && air; go run .'`:       "npm",
		`'env A=1 bin/rails s; env PATH=x y; env -i z'`:   "bin/rails",
		`'gsed x || sed x'`:                               "",
		`'if [ -n "$CI" ]; then exit; fi; open x'`:        "",
		`'python3 -m venv v; . v/bin/activate; pytest'`:   "python3",
		`'export A=1; make; export PATH=bin:$PATH; tool'`: "make",
		`'f() { mine; }; f'`:                              "",
		`'set +e; optional; true'`:                        "",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, config.FileName), []byte("tasks.t = "+command), 0o644); err != nil {
			t.Fatal(err)
		}
		cfg, err := config.Load(t.Context(), dir, os.Environ())
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(programsOf(cfg.Tasks["t"].Command), ","); got != want {
			t.Errorf("%s needs %q, want %q", command, got, want)
		}
	}
}

func TestInotifyCountsOnlyThisUser(t *testing.T) {
	proc := fstest.MapFS{
		"sys/fs/inotify/max_user_instances": {Data: []byte("128\n")},
		"sys/fs/inotify/max_user_watches":   {Data: []byte("10\n")},
	}
	for pid, use := range map[string]struct {
		uid     string
		watches int
	}{"7": {"1000", 9}, "8": {"100", 2}} {
		proc[pid+"/status"] = &fstest.MapFile{Data: []byte("Name:\tcode\nUid:\t" + use.uid + "\t0\n")}
		proc[pid+"/fd/0"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("pipe:[1]")}
		proc[pid+"/fd/3"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("anon_inode:inotify")}
		proc[pid+"/fdinfo/3"] = &fstest.MapFile{Data: []byte("pos:\t0\n" + strings.Repeat("inotify wd:1 ino:2\n", use.watches))}
	}
	var report Report
	report.checkInotify(fstest.MapFS{}, 100)
	report.checkInotify(proc, 100)
	report.checkInotify(proc, 1000)
	if want := []Finding{
		{Watching, OK, "1 of 128 inotify instances and 2 of 10 inotify watches are in use", ""},
		{Watching, Warning, "9 of 10 inotify watches are in use, so changes to files may go unseen", "raise the limit with `sudo sysctl fs.inotify.max_user_watches=1048576`"},
	}; !slices.Equal(report.Findings, want) {
		t.Errorf("the findings are %q", report.Findings)
	}
}
