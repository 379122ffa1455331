package compat_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"devctl/internal/testenv"
	"devctl/shell"
)

// repairs has, for each file, a script that the library alone gets wrong, and what bash -e prints for it.
var repairs = map[string]struct{ script, stdout string }{
	"alias":             {`unalias a || echo $?`, "1\n"},
	"time":              {`time true; echo on`, "on\n"},
	"arithmetic":        {`x=1+1; echo $(($x * 2))`, "3\n"},
	"assignment":        {`a=(1 2); read a <<<x; echo ${a[@]}`, "x 2\n"},
	"attributes":        {`declare -i n=1; n+=2; echo $n`, "3\n"},
	"braces":            {`x=1 xa=2; echo $x{a,b}`, "2\n"},
	"calls":             {`f() { echo $FUNCNAME; }; f`, "f\n"},
	"case":              {`shopt -s nocasematch; case A in a) echo yes;; esac`, "yes\n"},
	"command":           {`echo a >f; echo "$(<f)b" >f; echo "$(<f)"`, "ab\n"},
	"compgen":           {`: >f; compgen -G 'f*'`, "f\n"},
	"conditional":       {`n=1; [[ n -eq 1 ]] && echo yes`, "yes\n"},
	"declare":           {`a=0; declare a=1 b=$a; echo $b`, "0\n"},
	"directories":       {`HOME=$PWD; dirs`, "~\n"},
	"errexit":           {`{ false && :; }; echo on`, "on\n"},
	"escapes":           {`echo -e '\101'`, "\\101\n"},
	"exportedfunctions": {`f() { :; }; export -f f; echo quiet`, "quiet\n"},
	"fields":            {`IFS=,; x=a,,c; set -- $x; echo $#`, "3\n"},
	"getopts":           {`getopts v o -- || echo $OPTIND`, "2\n"},
	"glob":              {"shopt -s extglob\n: >f; echo @(f|g)", "f\n"},
	"jumps":             {`for i in 1; do { break; echo no; }; done; echo end`, "end\n"},
	"keyorder":          {`declare -A m=([a]=1 [b]=2); echo ${!m[@]}`, "b a\n"},
	"let":               {`let i=0 2>/dev/null || echo zero`, "zero\n"},
	"listing":           {`x=1; declare -p x`, "declare -- x=\"1\"\n"},
	"locale":            {`x=é; LC_ALL=C; echo ${#x}`, "2\n"},
	"loops":             {`set +e; while ((i++ < 1)); do false; done; echo $?`, "1\n"},
	"operators":         {`x=a; echo "${x/a/<&>}"`, "<a>\n"},
	"options":           {`shopt -p extglob || :`, "shopt -u extglob\n"},
	"parameter":         {`printf '<%s>' ${u:-"a b"}`, "<a b>"},
	"pattern":           {`[[ ab == !(b)!(a) ]] && echo yes`, "yes\n"},
	"precedence":        {`[[ ! a && '' ]] || echo no`, "no\n"},
	"printer":           {`f() { a; }; declare -f f`, "f () \n{ \n    a\n}\n"},
	"printf":            {`printf %.1f 1`, "1.0"},
	"quote":             {`x=a; echo ${x@Q}`, "'a'\n"},
	"read":              {`read a b <<<$'\xff x'; echo $a`, "\xff\n"},
	"regexp":            {`[[ ab =~ a|ab ]]; echo $BASH_REMATCH`, "ab\n"},
	"slashes":           {`x=a/b; echo ${x////-}`, "a-b\n"},
	"special":           {`: a; echo $_ $PIPESTATUS`, "a 0\n"},
	"substitution":      {`echo $(false; echo in)`, "in\n"},
	"test":              {`[ ! -d no -o ! -f no ] && [ -h = -h ] && echo yes`, "yes\n"},
	"tilde":             {`HOME=/h; echo A=~`, "A=/h\n"},
	"traps":             {"trap 'echo $LINENO' ERR\nfalse", "2\n"},
	"unset":             {`declare -A m=([a]=1); k=a; unset 'm[$k]'; echo ${#m[@]}`, "0\n"},
}

// frame is the files that repair nothing themselves.
var frame = []string{"flags", "interpreter", "refusals", "script", "statement", "variables", "words"}

func TestEachFileIsARepair(t *testing.T) {
	paths, _ := filepath.Glob("*.go")
	for _, path := range paths {
		name := strings.TrimSuffix(path, ".go")
		if _, listed := repairs[name]; !listed && !slices.Contains(frame, name) && !strings.HasSuffix(name, "_test") {
			t.Errorf("%s has no script that shows why it is needed", path)
		}
	}
}

func TestTheLibraryStillNeedsEachRepair(t *testing.T) {
	for name, repair := range repairs {
		var out strings.Builder
		runner, err := interp.New(interp.Dir(t.TempDir()), interp.Env(expand.ListEnviron()), interp.Params("-e"), interp.StdIO(nil, &out, nil))
		if err != nil {
			t.Fatal(err)
		}
		file, err := syntax.NewParser().Parse(strings.NewReader(repair.script), "")
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if _ = runner.Run(t.Context(), file); out.String() == repair.stdout {
			t.Errorf("the library gets %q right; see whether %s.go can go", repair.script, name)
		}
	}
}

func TestEachRepairWorks(t *testing.T) {
	for name, repair := range repairs {
		var out strings.Builder
		_, err := shell.Run(t.Context(), shell.Job{Command: shell.Command{Script: repair.script}, Dir: t.TempDir(), Stdout: &out, Stderr: os.Stderr})
		if err != nil || out.String() != repair.stdout {
			t.Errorf("%s: got %q, %v; want %q", name, out.String(), err, repair.stdout)
		}
	}
}

func TestBashAgrees(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs a recent bash")
	}
	bash := testenv.Program(t, "bash")
	for name, repair := range repairs {
		cmd := exec.Command(bash, "-ec", repair.script)
		cmd.Dir, cmd.Env = t.TempDir(), []string{}
		if out, _ := cmd.Output(); string(out) != repair.stdout {
			t.Errorf("%s: bash gives %q, and the table has %q", name, out, repair.stdout)
		}
	}
}
