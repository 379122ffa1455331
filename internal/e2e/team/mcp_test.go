package team

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

const shop = `
[services.db]
command = "fixture serve"
ports = { http = @P0@ }

[services.api]
description = "The shop's API"
dependencies = ["db"]
command = "fixture serve"
ports = { http = @P1@ }

[tasks.test]
dependencies = ["api"]
params = { suite = "unit" }
command = 'fixture get ${services.api.url}; fixture args "$suite" "$@"'

[tasks.broken]
command = "echo '<why> it broke' >&2; exit 3"

[tasks.greedy]
command = "cat; echo fed"

[tasks.slow]
dependencies = ["db"]
command = "echo working; echo > began; fixture await never"
cleanup = "echo > cleaned"

[profiles.storage]
services = ["db"]
`

const everyTool = "list logs plan reload restart run runs status stop up why"

func TestAnAgentOperatesAStack(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, shop)
	a := overStdio(t, p)
	equal(t, "the tools", a.tools(), everyTool)

	testenv.Has(t, a.ok("list", `{}`).text, `"The shop's API"`, `"suite":"unit"`, `"storage"`)
	testenv.Has(t, a.ok("plan", `{"names":["test"]}`).text, `"waves":[["db"],["api"],["test"]]`)
	testenv.Has(t, a.ok("plan", `{"profile":"storage"}`).text, `"waves":[["db"]]`)
	testenv.Has(t, a.ok("why", `{"name":"api"}`).text, "nothing blocks it")
	testenv.Has(t, a.ok("status", `{}`).text, `"supervisor":null`)
	equal(t, "lines before any start", len(a.ok("logs", `{}`).Lines), 0)
	equal(t, "a stop of nothing", a.ok("stop", `{}`).text, `{"stopped":[],"killed":[],"left_running":[]}`)

	ran := a.ok("run", `{"task":"test","params":{"suite":"a=b c"},"args":["$(x); y"]}`)
	equal(t, "the task's output", ran.Nodes[len(ran.Nodes)-1].Output, "api of default\n\"a=b c\"\n\"$(x); y\"\n")
	states(t, p, "api", "stopped", "db", "stopped")
	testenv.Has(t, a.ok("runs", `{}`).text, `"state":"passed"`, `"exit_code":0`)
	testenv.Has(t, a.ok("logs", `{"services":["test"]}`).text, "api of default")
	testenv.Eventually(t, "progress tells of the task", func() bool { return len(a.progress) > 0 && <-a.progress == ran.Nodes[len(ran.Nodes)-1].Node+": done" })

	testenv.Has(t, a.ok("up", `{}`).text, p.Expand(`"url":"http://localhost:@P1@"`))
	before := p.Status()
	a.ok("restart", `{"services":["db"],"only":true}`)
	after := p.Status()
	if after.Service("db").PID == before.Service("db").PID || after.Service("api").PID != before.Service("api").PID {
		t.Errorf("only db should have restarted: %v, then %v", before, after)
	}

	p.Write("devctl.local.toml", "[services.api]\nenv = { MODE = 'new' }")
	testenv.Has(t, a.ok("reload", `{}`).text, `"restart_required":true,"changed":["env.MODE"]`)
	a.ok("up", `{"services":["api"]}`)
	equal(t, "MODE", variableOf(p, "@P1@", "MODE"), "new")
	p.Write("devctl.local.toml", "[services.api]\ncomand = 'x'")
	testenv.Has(t, a.fails("reload", `{}`).text, "devctl.local.toml:2:1")
	testenv.Has(t, a.ok("status", `{}`).text, `"config_error":"devctl.local.toml:2:1`)
	p.Write("devctl.local.toml", "")

	equal(t, "the stop", a.ok("stop", `{"services":["db"]}`).text, `{"stopped":["db"],"killed":[],"left_running":["api"]}`)
	testenv.Must(t, a.Close())
	states(t, p, "api", "running", "db", "stopped")
}

func TestAnAgentIsToldWhatWentWrong(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, shop)
	a := overStdio(t, p)
	broken := a.fails("run", `{"task":"broken"}`)
	equal(t, "the exit code", broken.ExitCode, 3)
	equal(t, "the node", broken.node("broken"), node{"broken", "failed", "<why> it broke\n", false})
	testenv.Has(t, broken.text, "<why> it broke")
	equal(t, "what a task that reads stdin prints", a.ok("run", `{"task":"greedy"}`).node("greedy").Output, "fed\n")
	testenv.Has(t, a.fails("run", `{"task":"slow","timeout_seconds":0.001}`).Error, "timed out after 1ms")

	for _, mistake := range [][3]string{
		{"run", `{"task":"tset"}`, `did you mean \"test\"`},
		{"run", `{}`, "task"},
		{"run", `{"task":"test","params":{"suite=x":"y"}}`, "no param"},
		{"run", `{"task":"test","env":{"PATH":"."}}`, "env"},
		{"restart", `{"after":"true"}`, "after"},
		{"stop", `{"service":"db"}`, "service"},
		{"up", `{"services":["test"]}`, "it is a task"},
		{"up", `{"profile":"storge"}`, "storage"},
		{"why", `{"name":"nothing"}`, "nothing"},
		{"logs", `{"lines":1001}`, "maximum"},
		{"logs", `{"grep":"("}`, "grep: "},
		{"logs", `{"cursor":"yesterday"}`, "is not a cursor"},
		{"logs", `{"services":["apo"]}`, `did you mean "api"`},
	} {
		testenv.Has(t, a.fails(mistake[0], mistake[1]).text, mistake[2])
	}
	states(t, p, "db", "stopped")

	testenv.Has(t, fails(t, p, 2, "mcp", "--port", "80"), "--port goes with --http")
	testenv.Has(t, fails(t, p, 2, "mcp", "--http", "--port", "70000"), "from 1 to 65535")
	testenv.Has(t, fails(t, p, 2, "mcp", "-C", t.TempDir()), "devctl.toml")
}

func TestExecNeedsItsFlag(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, shop)
	if result, err := overStdio(t, p).CallTool(t.Context(), toolCall("exec", `{"service":"api","command":["echo > ran"]}`)); err == nil || p.Read("ran") != "" {
		t.Errorf("exec was offered without --allow-exec: %v", result)
	}
	a := overStdio(t, p, "--allow-exec")
	equal(t, "the tools", a.tools(), "exec "+everyTool)
	equal(t, "argv's output", a.ok("exec", `{"service":"api","command":["fixture","args","$PORT"]}`).Stdout, "\"$PORT\"\n")
	script := a.fails("exec", `{"service":"api","command":["cat; echo $PORT; echo bad >&2; exit 4"]}`)
	equal(t, "the script's result", fmt.Sprint(script.ExitCode, script.Stdout, script.Stderr), p.Expand("4@P1@\nbad\n"))
	testenv.Has(t, a.fails("exec", `{"service":"api","command":["fixture await never"],"timeout_seconds":0.05}`).Error, "timed out")
}

func TestOutputIsBoundedAndFailuresComeFirst(t *testing.T) {
	t.Parallel()
	a := overStdio(t, testenv.NewProject(t, `
[tasks]
a = "printf '\\033[31mthe cause\\033[0m\\r\\n'; exit 1"
b = "fixture lines 50000 100"
all = { dependencies = ["a", "b"] }
`))
	ran := a.fails("run", `{"task":"all","keep_going":true}`)
	equal(t, "the failure's output", ran.node("a").Output, "the cause\n")
	noisy := ran.node("b")
	if !noisy.Truncated || len(noisy.Output)%100 != 0 || len(ran.text) > 40<<10 || !strings.Contains(noisy.Output, "\n49999 x") {
		t.Errorf("want the last whole lines, in a small result; got %d bytes of %d, truncated %v", len(noisy.Output), len(ran.text), noisy.Truncated)
	}
}

func TestLogsArePagedWithoutLossOrRepeat(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
[services.a]
command = "fixture lines 1500 200; fixture serve"
ports = { http = @P0@ }

[services.b]
command = "fixture lines 1500 20; fixture lines 1 100000; fixture serve"
ports = { http = @P1@ }
`)
	a := overStdio(t, p)
	cursor := a.ok("logs", `{}`).Cursor
	a.ok("up", `{}`)
	for _, service := range []string{"a", "b"} {
		equal(t, "awaited lines", len(a.ok("logs", `{"services":["`+service+`"],"grep":"^start [ab]$","wait_seconds":50}`).Lines), 1)
	}

	seen, long := map[string]int{}, 0
	for more := true; more; {
		page := a.ok("logs", `{"lines":700,"cursor":"`+cursor+`"}`)
		if len(page.text) > 49<<10 || len(page.Lines) > 700 {
			t.Fatalf("a page has %d lines in %d bytes", len(page.Lines), len(page.text))
		}
		for _, line := range page.Lines {
			switch {
			case line.Truncated:
				long++
			case !strings.HasSuffix(line.Line, "xxx"):
			case strings.HasPrefix(line.Line, fmt.Sprint(seen[line.Service], " ")):
				seen[line.Service]++
			default:
				t.Fatalf("%s's line %d is %.20q", line.Service, seen[line.Service], line.Line)
			}
		}
		cursor, more = page.Cursor, page.More
	}
	equal(t, "the lines of a and b, and long ones", fmt.Sprint(seen["a"], seen["b"], long), "1500 1500 1")

	last := a.ok("logs", `{"services":["a"],"lines":1000,"grep":"xxx"}`)
	equal(t, "the lines given and omitted", len(last.Lines)+last.Omitted, 1000)
	testenv.Has(t, last.Lines[len(last.Lines)-1].Line, "1499 x")

	equal(t, "lines after a vain wait", len(a.ok("logs", `{"grep":"news","wait_seconds":0.05,"cursor":"`+cursor+`"}`).Lines), 0)
	go get(p.Expand("http://127.0.0.1:@P1@/say/news"))
	testenv.Has(t, a.ok("logs", `{"grep":"news","wait_seconds":50,"cursor":"`+cursor+`"}`).text, `"service":"b","stream":"stdout","line":"news"`)
}

// interrupt starts the slow task, and checks that it leaves nothing behind once
// end, which is given the call's cancel, has been called.
func interrupt(t *testing.T, p *testenv.Project, a *agent, end func(cancel func())) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { _, _ = a.CallTool(ctx, toolCall("run", `{"task":"slow"}`)) }()
	testenv.Eventually(t, "the task has begun", func() bool { return p.Read("began") != "" })
	end(cancel)
	testenv.Eventually(t, "its cleanup has run", func() bool { return p.Read("cleaned") != "" })
	testenv.Eventually(t, "its service has stopped", func() bool { return p.Status().Service("db").State == "stopped" })
}

func TestCancellingACallEndsItsTask(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T, *testenv.Project) *agent{
		"stdio": func(t *testing.T, p *testenv.Project) *agent { return overStdio(t, p) },
		"http": func(t *testing.T, p *testenv.Project) *agent {
			return listen(t, p, "--port", p.Expand("@P8@")).connect(t, "")
		},
		"http in session": func(t *testing.T, p *testenv.Project) *agent {
			return listen(t, p, "--port", p.Expand("@P8@")).connect(t, "2025-06-18")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := testenv.NewProject(t, shop)
			a := open(t, p)
			interrupt(t, p, a, func(cancel func()) {
				testenv.Has(t, a.ok("status", `{}`).text, "devctl run slow")
				cancel()
			})
			a.ok("list", `{}`)
		})
	}
}
