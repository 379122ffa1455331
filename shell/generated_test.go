package shell_test

import (
	"flag"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"devctl/shell"
)

// For a long hunt: go test ./shell -run TestGenerated -scripts 100000 -seed 1000000
var (
	scriptCount = flag.Uint64("scripts", 1000, "how many generated scripts to compare with bash")
	firstSeed   = flag.Uint64("seed", 1, "the seed of the first generated script")
)

func TestGeneratedScriptsAgreeWithBash(t *testing.T) {
	bash := bash52(t)
	t.Parallel()
	job := plainJob(t, `mkdir d; touch a.c b.c b.h .e d/a.c o; printf '1 a:b\n 2\\ c \n' >lines`)
	expect(t, job, "", 0)
	const batchSize, enough = 500, 100
	differences := 0
	for seed, end := *firstSeed, *firstSeed+*scriptCount; seed < end && differences < enough; {
		// One bash runs a whole batch, each script in a subshell. So does this shell.
		var scripts []string
		batch := "shopt -s extglob\n"
		for i := range min(batchSize, end-seed) {
			scripts = append(scripts, "(set -e -o pipefail; "+generate(seed+i)+")")
			batch += scripts[i] + "\nprintf '\\377%d\\376' $?\n"
		}
		writeFile(t, job.Dir, ".batch", batch)
		cmd := exec.Command(bash, ".batch")
		cmd.Dir, cmd.Env = job.Dir, job.Env
		out, err := cmd.Output()
		answers := strings.Split(string(out), "\xfe")
		if err != nil || len(answers) != len(scripts)+1 {
			t.Fatalf("bash gave up at seed %d: %v\n%s", seed+uint64(len(answers)-1), err, scripts[min(len(answers), len(scripts))-1])
		}
		for i, text := range scripts {
			job.Name, job.Command = ".batch", shell.Command{Script: "shopt -s extglob; set +e\n" + text}
			got := run(t, job)
			if answer := fmt.Sprintf("%s\xff%d", got.stdout, got.status); answer != answers[i] {
				differences++
				t.Errorf("seed %d: %s\nhere %q, stderr %q\nbash %q", seed, text, answer, got.stderr, answers[i])
			}
			seed++
		}
	}
}
