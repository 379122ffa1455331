//go:build unix

package dashboards

import (
	"regexp"
	"strings"
	"syscall"
	"testing"

	"devctl/internal/testenv"
	"devctl/internal/testenv/terminal"
)

func TestUIControlsServices(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, shop)
	ui := terminal.Start(t, p.Command("ui"))
	ui.Shows(`shop`, `api +stopped`, `broken +disabled`, `db +stopped`, `q quit`)
	if p.Status().Supervisor != nil {
		t.Fatal("looking started a supervisor")
	}
	ui.Press("s")
	ui.Shows(p.Expand(`api +running +healthy +@P1@ +0 +\d+% +\d+M +\d+s`), `migrate +done`, `api +│ open for business`, `start all done`)

	before := p.Status()
	ui.Press(terminal.Down + "r")
	ui.Shows(`restart api done`, p.Expand(`── api http://localhost:@P1@`))
	if after := p.Status(); after.Service("api").PID == before.Service("api").PID || after.Service("db").PID != before.Service("db").PID {
		t.Fatalf("restarting api turned %+v into %+v", before, after)
	}
	ui.Press("jjx")
	ui.Shows(`db +stopped`, `still running without it: api`)

	p.OK("up")
	ui.Shows(`db +running`)
	p.Kill(p.Status().Service("db").PID)
	ui.Shows(`db +failed`, `1 failing`)

	ui.Press("kkkx")
	ui.Shows(`Stop every service\?`)
	ui.Press("n?")
	ui.Shows(`quit, and leave the stack up`)
	ui.Press("?q")
	ui.Exits(0)
	wantState(t, p, "api", "running")
}

func TestUIRunsTasks(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, shop)
	ui := terminal.Start(t, p.Command("ui"))
	ui.Shows(`TASK`)
	ui.Press("jjjj" + terminal.Enter)
	ui.Shows(`fail +failed`, `^ the reason`, `run fail failed.*status 3`)

	ui.Press("j" + terminal.Enter)
	ui.Shows(`run greet who=world`)
	ui.Press(terminal.CtrlU + "$(you); q" + terminal.Enter)
	ui.Shows(`^ hello, \$\(you\); q`, `greet +done`)

	ui.Press("jj" + terminal.Enter)
	ui.Shows(`slow +running`, `^ waiting`)
	ui.Press(terminal.Enter)
	ui.Shows(`run slow is already in progress`)
	ui.Press("c")
	ui.Shows(`slow +cancelled`, `run slow cancelled`)
	p.AwaitFile("cleaned", "cleaned")

	p.Write("cleaned", "")
	ui.Press(terminal.Enter)
	ui.Shows(`slow +running`, `(?s)waiting.*waiting`)
	ui.Press("q")
	ui.Shows(`Cancel what is in progress, and quit\?`)
	ui.Press("y")
	ui.Exits(0)
	if p.Read("cleaned") == "" {
		t.Error("ui left before the task's cleanup had run")
	}
}

func TestUIScrollsAndSearches(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
[services.app]
command = 'for ((i = 1; i <= 300; i++)); do echo "entry $i."; done; fixture await more; echo latest; fixture idle'
health.log = "entry 300"
[tasks.note]
command = "echo noted"
`)
	p.OK("up")
	ui := terminal.Start(t, p.Command("ui"))
	ui.Shows(`entry 300\.`, `following`)
	ui.Press(terminal.PageUp)
	ui.Shows(`entry 280\.`, `!entry 300\.`, `paused`)
	p.Write("more", "")
	ui.Press("g")
	ui.Shows(`entry 1\.`, `!entry 280`, `!latest`)
	ui.Press("G")
	ui.Shows(`latest`, `following`)

	ui.Press("/ENTRY 1" + terminal.Enter)
	ui.Shows(`111 of 111 lines`, `^▸.*entry 199\.`, `!entry 200`)
	ui.Press("kk" + terminal.Enter)
	ui.Shows(`109 of 111 lines`, `^▸.*entry 197\.`, `entry 200\.`)
	ui.Press("n")
	ui.Shows(`^▸.*entry 196\.`, `entry 200\.`)
	ui.Press(terminal.Escape)
	ui.Shows(`^▸.*entry 196\.`, `!entry 200`)
	p.OK("run", "note") // whose output the search must not hide
	ui.Shows(`note +│ noted`, `following`)
	ui.Press("/(")
	ui.Shows(`No line matches`)
	ui.Press(terminal.Escape + "zt")
	ui.Shows(`\d\d:\d\d:\d\d\.\d+ app +│ latest`, `!SERVICE`)
}

func TestUIKeepsUpInABurstAndThroughResizes(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
[services.noisy]
command = 'fixture await go; until [ -e enough ]; do fixture lines 20000 60; done; echo calm again; fixture idle'
[services.quiet]
command = "echo a rare word; fixture idle"
`)
	p.OK("up")
	ui := terminal.Start(t, p.Command("ui"))
	ui.Shows(`a rare word`)
	p.Write("go", "")
	ui.Shows(`noisy +│ \d+`, `!a rare word`)
	ui.Resize(20, 5)
	ui.Shows(`too\s+small`)
	ui.Resize(45, 12)
	ui.Shows(`quiet +running`, `!RESTARTS`, `q quit`)
	ui.Signal(syscall.SIGSTOP)
	ui.Resize(120, 40)
	_, _ = ui.Write([]byte("\x1b[1;12r")) // how a frame for the old size ends, which may arrive this late
	ui.Signal(syscall.SIGCONT)
	ui.Shows(`RESTARTS`, `\A(.*\n){39}.*q quit`)
	ui.Press("/rare" + terminal.Enter) // the burst has not pushed it out
	ui.Shows(`quiet +│ a rare word`)
	ui.Press(terminal.Escape)
	p.Write("enough", "")
	ui.Shows(`calm again`)
}

func TestUIShowsOutputAsText(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
[services.app]
description = "odd\u001b]0;title\u0007 one"
command = "cat output; fixture idle"
`)
	p.Write("output", "\x1b[31mred\x1b[m \x1b]0;title\a\x1b]52;c;eA==\a\x1b[2J\x1b[Hplain\n10%\r100%\n")
	p.OK("up")
	ui := terminal.Start(t, p.Command("ui"))
	ui.Shows(`SERVICE`)
	ui.Press("j")
	ui.Shows(`odd one`, `^ red plain`, `^ 100%`, `SERVICE`)
	if all := ui.Written(); strings.Contains(all, "title") || strings.Contains(all, "]52") || !strings.Contains(all, "31mred") {
		t.Errorf("want the colour and no other sequence in %q", all)
	}
	p.Env = append(p.Env, "NO_COLOR=1")
	plain := terminal.Start(t, p.Command("ui"))
	plain.Shows(`red plain`)
	if colour := regexp.MustCompile(`[\[;][349][0-8]m`).FindString(plain.Written()); colour != "" {
		t.Errorf("with NO_COLOR, it wrote %q", colour)
	}
}

func TestUIMasksSecrets(t *testing.T) {
	t.Parallel()
	p := newLeakyProject(t)
	ui := terminal.Start(t, p.Command("ui"))
	ui.Shows(`SERVICE`)
	ui.Press("sjj" + terminal.Enter)
	ui.Shows(`d \S+ e`, `call +done`, `app +running`)
	ui.Press("kk")
	ui.Shows(`a \S+ b \S+ c postgres://me:`)
	p.OK("down")
	later, revealed := terminal.Start(t, p.Command("ui")), terminal.Start(t, p.Command("ui", "--reveal"))
	later.Shows(`a \S+ b \S+ c postgres://me:`)
	revealed.Shows(`a hunter2-dotenv b hunter2-config c postgres://me:hunter2-url`)
	if all := ui.Written() + later.Written(); strings.Contains(all, "hunter2") {
		t.Errorf("a secret is in %q", all)
	}
}

func TestUILendsTheTerminalToADependencyAndPassesOnTerm(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
env.JOURNAL = "journal"

[tasks]
deploy = { dependencies = ["login"], command = "fixture idle -name deploy", cleanup = "echo cleanup >> journal" }
login = { interactive = true, command = 'echo "name?"; read -r name' }

[services]
api = { dependencies = ["login"], command = "fixture idle", env.JOURNAL = "" }
`)
	ui := terminal.Start(t, p.Command("ui"))
	ui.Shows(`deploy`)
	ui.Press("s")
	ui.Shows(`^name\?`)
	ui.Press("Ada" + terminal.Enter)
	ui.Shows(`start all ended`, `api +running`)

	ui.Press("jj" + terminal.Enter)
	ui.Shows(`(?s)name\?.*name\?`)
	ui.Press("Ada" + terminal.Enter)
	p.AwaitFile("journal", "start deploy\n")
	ui.Signal(syscall.SIGTERM)
	ui.Exits(143)
	if journal := p.Read("journal"); journal != "start deploy\nterm deploy\ncleanup\n" {
		t.Errorf("want one TERM, and then the cleanup:\n%s", journal)
	}
}

func TestUILendsTheTerminal(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, prompter+`
[services.plain]
command = "fixture idle"
[tasks.ask]
interactive = true
command = 'echo "name?"; read -r name; echo "$name in $DEVCTL_INSTANCE" > answer'
`)
	p.OK("up", "--instance", "b")
	ui := terminal.Start(t, p.Command("ui", "--instance", "b"))
	ui.Shows(`repl +running`)
	ui.Press("ja")
	ui.Shows(`attach plain failed: plain has no terminal`)
	ui.Press("ja")
	ui.Shows(`attached to repl`, `^ask>`)
	ui.Press("hi" + terminal.Enter)
	ui.Shows(`^got hi`)
	ui.Press(detach)
	ui.Shows(`attach repl ended`, `^ got hi`)

	ui.Press("j" + terminal.Enter)
	ui.Shows(`^name\?`)
	ui.Press(terminal.CtrlC)
	ui.Shows(`run ask failed`, `SERVICE`)
	ui.Press(terminal.Enter)
	ui.Shows(`(?s)name\?.*name\?`)
	ui.Press("Ada" + terminal.Enter)
	ui.Shows(`run ask ended`)
	p.AwaitFile("answer", "Ada in b")
}

func TestUIOutlastsABrokenConfigAndEndsOnASignal(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, shop)
	p.OK("up", "db")
	ui := terminal.Start(t, p.Command("ui"))
	ui.Shows(`db +running`)
	p.Write("devctl.toml", shop+"[oops")
	ui.Shows(`the config is invalid`, `db +running`, `api +stopped`, `broken +disabled`, `greet`)
	p.Write("devctl.toml", shop+"[tasks.added]\ncommand = 'true'")
	ui.Shows(`!the config is invalid`, `added`)
	ui.Signal(syscall.SIGTERM)
	ui.Exits(143)
	wantState(t, p, "db", "running")

	if result := p.Run("ui"); result.Code != 2 || !strings.Contains(result.Stderr, "needs a terminal") {
		t.Errorf("without a terminal: %v", result)
	}
}

func TestUIFindsNamesAndShowsEveryRun(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, large()+`
[services.docs]
lazy = true
command = "fixture serve"
ports = { http = @P0@ }
[services.edited]
command = "fixture idle"
sources = ["code"]
[profiles.few]
services = ["docs", "edited"]
`)
	p.Write("code", "1")
	p.OK("up", "--profile", "few")
	p.Write("code", "22")
	ui := terminal.Start(t, p.Command("ui"))
	ui.Shows(`docs +waiting lazy`, `edited +running stale`, `1 stale · 1 waiting`)
	ui.Press("fRECON west")
	ui.Shows(`▸ ○ payments.*….*eu-west-1 `, `payments.*….*eu-west-2 `, `!part-`)
	ui.Press(terminal.Down + terminal.Enter)
	ui.Shows(`── payments-reconciliation-consumer-eu-west-2`)

	ui.Press("ftest-29" + terminal.Enter + terminal.Enter)
	ui.Shows(`▸ ● test-29 +done`, `^ tested 29`)
	p.Write("broken", "")
	p.Run("run", "test-29")
	ui.Shows(`▸ ✗ test-29 +failed`, `(?s)tested 29.*tested 29.*failed: exit status 1`)
	ui.Press("h")
	ui.Shows(`▸ ✗ \d\d:\d\d:\d\d +failed .*run test-29`, `done .*run test-29`, `build-29 +[━─]`, `test-29 +━+ +failed`)
	ui.Press("j")
	ui.Shows(`▸ ● .*done .*run test-29`, `test-29 +│ \[devctl\] done`, `!test-29 +│ \[devctl\] failed`)
	ui.Press("kk")
	ui.Shows(`▸ ≡ start-up`, `edited +━+ +\d`)
}
