package coreutils

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

func needGNU(t *testing.T) {
	for _, name := range []string{"rm", "grep", "sed", "find"} {
		if version, _ := exec.Command(testenv.Program(t, name), "--version").Output(); !bytes.Contains(version, []byte("(GNU ")) {
			testenv.Missing(t, "GNU "+name)
		}
	}
}

func gnu(t testing.TB, dir, stdin string, argv ...string) result {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, testEnv, strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func TestGNUAgreesWithTheExamples(t *testing.T) {
	needGNU(t)
	for _, e := range slices.Concat(fileExamples, textExamples, recipeExamples) {
		// The status for a file that -n skips varies with GNU's version.
		if e.run != "mv -fn b a" && e.run != "cp -n b a" {
			e.check(t, gnu)
		}
	}
}

// linkedFixture adds what only Unix has.
func linkedFixture(t *testing.T) string {
	dir := fixture(t)
	for link, target := range map[string]string{"la": "a", "ld": "d", "lsub": "d/sub", "dangling": "nope", "d/up": "../b"} {
		must(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	must(t, os.Link(filepath.Join(dir, "d/a"), filepath.Join(dir, "d/A")))
	must(t, os.Chmod(filepath.Join(dir, "b"), 0o777))
	must(t, os.Chmod(filepath.Join(dir, "d/sub"), 0o750))
	return dir
}

// attributes lists each mode, and each time that isn't the present.
func attributes(t *testing.T, dir string) map[string]string {
	all := tree(t, dir)
	for name := range all {
		info, err := os.Lstat(filepath.Join(dir, strings.TrimSuffix(name, "@")))
		must(t, err)
		all[name] += " " + info.Mode().String()
		if info.ModTime().Year() < 2020 {
			all[name] += " " + info.ModTime().String()
		}
	}
	return all
}

func TestLinksModesAndTimesMatchGNU(t *testing.T) {
	needGNU(t)
	for _, command := range []string{
		"rm -r ld", "rm -r d", "rm dangling", "rm lsub/../a", "rm a/",
		"cp b n", "cp -p b n", "cp -p b a", "cp la n", "cp -P la n", "cp b la", "cp a la", "cp -P la a", "cp a dangling", "cp dangling n",
		"cp -r d n", "cp -a d n", "cp -rL d n", "cp -r ld n", "cp -r ld/ n", "cp -a la b", "cp a ld", "cp -rv d/sub n", "cp -a d/. empty",
		"mv d/a d/A", "mv la n", "mv la a", "mv b la", "mv a la", "mv b ld", "mv ld d", "mv d ld", "mv dangling n",
		"mkdir -m 700 n", "mkdir -pm 1777 n/o", "mkdir -m go-w n", "mkdir -p ld/n", "mkdir -p dangling", "mkdir -pm 700 d",
		"touch la", "touch dangling", "touch -a a", "touch -r b a n", "touch -t 201102030405.06 a", "touch -md 2011-02-03 a",
		"touch -d @86400 a", "touch -d 2011-02-03T04:05:06+02:00 a", "touch -d '2011-02-03 04:05:06.5' a",
		"chmod 600 la", "chmod +x a", "chmod -- -x b", "chmod +w a", "chmod =r b", "chmod u=rwx,g=u-w,o= a", "chmod -R go-rwx d",
		"chmod -R a+X d", "chmod 4755 a", "chmod g+s,+t d", "chmod u+x, a", "chmod 17777 a", "chmod +x dangling",
		"ln -s a n", "ln -s ../a ../b d/sub", "ln -s d/a", "ln -s d/sub", "ln -sf b la", "ln -sf b ld", "ln -sfn b ld", "ln -sfT b d", "ln -sf nope dangling",
		"ln -srv a d/sub/n", "ln -sf d/a d/a", "ln -f d/a d/A", "ln -f a a", "ln d n", "ln -s a b n", "ln -s a no/where",
		"sed -i s/e/E/ b la", "rmdir ld", "rmdir --ignore-fail-on-non-empty d", "rmdir -p empty/",
		"grep -r bee", "grep -rh words ld", "cat dangling",
	} {
		ourDir, gnuDir := linkedFixture(t), linkedFixture(t)
		compare(t, command, ours(t, ourDir, "", words(command)...), gnu(t, gnuDir, "", words(command)...))
		if difference := changes(attributes(t, gnuDir), attributes(t, ourDir)); difference != "" {
			t.Errorf("%s: unlike GNU, we leave %q", command, difference)
		}
	}
}

func compare(t *testing.T, what string, got, want result) {
	t.Helper()
	if got.stdout != want.stdout || got.status != want.status {
		t.Errorf("%s:\n got %d %.400q %q\nwant %d %.400q %q", what, got.status, got.stdout, got.stderr, want.status, want.stdout, want.stderr)
	}
}

func TestListingsMatchGNU(t *testing.T) {
	needGNU(t)
	dir := linkedFixture(t)
	for _, size := range []int{1024, 1025, 10239, 20000, 1<<20 - 1} {
		must(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(size)), make([]byte, size), 0o644))
	}
	must(t, os.Chmod(filepath.Join(dir, "empty"), fs.ModeSticky|0o750))
	for _, command := range []string{"ls -l", "ls -lh", "ls -la d", "ls -lF", "ls -F", "ls ld", "ls -l ld", "ls -d ld dangling", "ls -R", "ls -lR d empty"} {
		compare(t, command, ours(t, dir, "", words(command)...), gnu(t, dir, "", words(command)...))
	}
}

func TestExcerptsOfLargeInputsMatchGNU(t *testing.T) {
	needGNU(t)
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for i := range 3000 {
		fmt.Fprint(&text, i, strings.Repeat("é ", random.IntN(1+i%1000/999*90000+40)), "\n")
	}
	dir := scratch(t)
	must(t, os.WriteFile(filepath.Join(dir, "big"), []byte(text.String()), 0o644))
	commands := []string{"wc -lwmc", "cat -n", "grep -nB2 999"}
	for _, count := range []string{"-n 1", "-n 1500", "-n 4000", "-n +1500", "-n -1500", "-c 65536", "-c +65537", "-c -70000"} {
		commands = append(commands, "head "+count, "tail "+count)
	}
	for _, command := range commands {
		for _, operand := range []string{" big", " -"} {
			argv := words(command + operand)
			compare(t, command+operand, ours(t, dir, text.String(), argv...), gnu(t, dir, text.String(), argv...))
		}
	}
}

func TestRandomPatternsMatchGNU(t *testing.T) {
	needGNU(t)
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(choices string) string {
		fields := strings.Fields(choices)
		return strings.ReplaceAll(fields[random.IntN(len(fields))], "~", "")
	}
	// In a pattern, % stands before each operator that a basic one escapes.
	var pattern func(depth int) string
	pattern = func(depth int) string {
		text := ""
		for range 1 + random.IntN(3) {
			if depth > 0 && random.IntN(4) == 0 {
				text += "%(" + pattern(depth-1) + "%|" + pattern(depth-1) + "%)"
			} else {
				text += pick(`a b B . \. [ab] [^a] [[:alpha:]] [].-] \w \s \* - é`)
			}
			text += pick("~ ~ ~ * %+ %? %{2%} %{1,2%} %+%?")
		}
		return text
	}
	var lines strings.Builder
	for range 60 {
		for range random.IntN(7) {
			lines.WriteString(string([]rune("aabbB .*-]é")[random.IntN(11)]))
		}
		lines.WriteString("\n")
	}
	dir := scratch(t)
	for range 300 {
		dialect, escape := "-G", `\`
		if random.IntN(2) == 0 {
			dialect, escape = "-E", ""
		}
		argv := []string{"grep", dialect, pick("-n -on -in -vc -xn -nA1"), "-e", pick(`~ ~ ^ \b \<`) + strings.ReplaceAll(pattern(1), "%", escape) + pick(`~ ~ $ \b \>`)}
		compare(t, strings.Join(argv, " "), ours(t, dir, lines.String(), argv...), gnu(t, dir, lines.String(), argv...))
	}
}

func TestTheScriptsUmaskMatchesGNU(t *testing.T) {
	needGNU(t)
	for _, mask := range []fs.FileMode{0o077, 0o002} {
		for _, command := range []string{
			"touch a n", "mkdir -p n/o", "mkdir -pm 755 n/o", "mkdir -m go=rx n", "tee a n", "sort -o n a", "cp b n", "cp b a", "cp -r d n", "cp -a d n", "chmod +wx a",
		} {
			ourDir, gnuDir := linkedFixture(t), linkedFixture(t)
			status := call(t.Context(), Call{Dir: ourDir, Umask: &mask, Stdout: io.Discard, Stderr: io.Discard}, words(command)...)
			compare(t, command, result{status: status}, gnu(t, gnuDir, "", "sh", "-c", fmt.Sprintf("umask %o; %s", mask, command)))
			if difference := changes(attributes(t, gnuDir), attributes(t, ourDir)); difference != "" {
				t.Errorf("umask %03o; %s: unlike GNU, we leave %q", mask, command, difference)
			}
		}
	}
}

func TestAFileWrittenAfterATouchIsNotOlder(t *testing.T) {
	dir := scratch(t)
	succeed(t, dir, "touch stamp", "cp stamp later")
	if newestFirst := succeed(t, dir, "ls -t"); newestFirst != "later\nstamp\n" {
		t.Errorf("listed %q", newestFirst)
	}
}

func TestMoveToAnotherFileSystem(t *testing.T) {
	other, err := os.MkdirTemp("/dev/shm", "coreutils")
	if err != nil {
		testenv.Missing(t, "a writable /dev/shm")
	}
	defer os.RemoveAll(other)
	dir := linkedFixture(t)
	want := attributes(t, filepath.Join(dir, "d"))
	succeed(t, dir, "mv d "+other)
	if difference := changes(want, attributes(t, filepath.Join(other, "d"))); difference != "" {
		t.Errorf("the move changed %q", difference)
	}
	if _, err := os.Lstat(filepath.Join(dir, "d")); !os.IsNotExist(err) {
		t.Errorf("the source is still there: %v", err)
	}
}
