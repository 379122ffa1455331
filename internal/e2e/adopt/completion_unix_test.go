//go:build unix

package adopt

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"devctl/internal/testenv"
	"devctl/internal/testenv/terminal"
)

const completed = `
[tasks]
build = { command = "touch ran", aliases = ["compile"] }
"test:unit" = "touch ran"
"test:e2e" = "touch ran"

[services]
backend = "fixture idle"

[profiles.frontend]
`

// completions maps what is typed, with its tabs, to the arguments that it becomes.
var completions = [][2]string{
	{"val\t", "validate"},
	{"run b\t", "run|build"},
	{"up b\t", "up|backend"},
	{"run com\t", "run|compile"},
	{"run test:u\t", "run|test:unit"},
	{"run 'test:e\t", "run|test:e2e"},
	{"run build --kee\t", "run|build|--keep"},
	{"logs -n 5 ba\t", "logs|-n|5|backend"},
	{"logs bu\t", "logs|build"},
	{"run --output g\t", "run|--output|grouped"},
	{"up --profile \t", "up|--profile|frontend"},
	{"up --profile=f\t", "up|--profile=frontend"},
	{"status --instance s\t", "status|--instance|second"},
	{"--instance second sto\t", "--instance|second|stop"},
	{"--profile f\t", "--profile|frontend"},
	{"-C 'other dir' run e\t", "-C|other dir|run|elsewhere"},
	{`-C other\ dir run e` + "\t", "-C|other dir|run|elsewhere"},
	{"-C ~/other\\ dir run e\t", "-C|HOME/other dir|run|elsewhere"},
	{"run build -- not\t", "run|build|--|notes.txt"},
}

func TestCompletion(t *testing.T) {
	// Each line is completed, and then has a function that records its arguments put before it.
	const record = `record() { shift; (IFS='|'; echo "$*") >> typed; }; `
	for name, shell := range map[string]struct{ flags, setup string }{
		"bash": {"--norc --noprofile", record + `eval "$(devctl completion bash)"`},
		"zsh":  {"-f", record + "bindkey -e; autoload compinit; compinit -uD; source <(devctl completion zsh)"},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := exec.Command(testenv.Program(t, name), strings.Fields(shell.flags)...)
			p := testenv.NewProject(t, completed)
			p.Write("other dir/devctl.toml", `tasks.elsewhere = "true"`)
			p.Write("notes.txt", "")
			p.OK("up", "--instance", "second")
			p.OK("stop", "--instance", "second")

			cmd.Dir, cmd.Env = p.Dir, slices.Concat(p.Env, []string{"HOME=" + p.Dir, "INPUTRC=/dev/null", "HISTFILE=/dev/null"})
			tty := terminal.Start(t, cmd)
			lines := 0
			enter := func(keys string) string {
				tty.Press(keys + "\n")
				lines++
				testenv.Eventually(t, "the shell ran "+keys, func() bool { return strings.Count(p.Read("typed"), "\n") == lines })
				return strings.Split(p.Read("typed"), "\n")[lines-1]
			}
			enter(shell.setup + "; record ready")
			for _, c := range completions {
				if got := strings.ReplaceAll(enter("devctl "+c[0]+"\x01record "), p.Dir, "HOME"); got != c[1] {
					t.Errorf("%q became %s, want %s", c[0], got, c[1])
				}
			}
			enter("devctl -C $(touch ran) run b\t\x05\x15record nothing")
			if _, err := os.Stat(filepath.Join(p.Dir, "ran")); err == nil {
				t.Error("completing ran a command")
			}
		})
	}
}
