package core

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"devctl/internal/testenv"
)

var (
	chaosRounds = flag.Int("chaos.rounds", 40, "how many rounds TestChaos plays")
	chaosSeed   = flag.Uint64("chaos.seed", 1, "the seed of TestChaos")
)

const chaosConfig = `
[services.db]
command = "fixture serve"
ports = { http = @P0@ }
restart = { policy = "always", backoff_seconds = 0.01, max_retries = 1000000 }

[services.api]
dependencies = ["db"]
command = "true; fixture serve -delay 10ms"
ports = { http = @P1@ }
restart = { policy = "on_failure", backoff_seconds = 0.01 }
hooks = { pre_start = "true", post_start = "true", pre_stop = "true", post_stop = "true" }

[services.worker]
dependencies = ["db"]
command = "fixture idle"
watch = { enabled = true, paths = ["source"], debounce_ms = 1 }

[tasks.test]
dependencies = ["api"]
command = "fixture get ${services.api.url}"
`

var chaosServices = []string{"db", "api", "worker"}

type chaos struct {
	*testenv.Project
	t      *testing.T
	random *rand.Rand
	story  []string
}

// TestChaos plays rounds of commands at once, with kills landing among them. A
// command may fail, as when another stops what it starts, but none may hang.
func TestChaos(t *testing.T) {
	c := &chaos{Project: testenv.NewProject(t, chaosConfig), t: t, random: rand.New(rand.NewPCG(*chaosSeed, 0))}
	c.Write("source", "")
	// It has a service's program, folder and name, but devctl didn't start it.
	bystander := exec.Command(filepath.Join(testenv.Bin(t), "fixture"), "idle")
	bystander.Dir, bystander.Env = c.Dir, []string{"DEVCTL_SERVICE=worker", "JOURNAL=bystander"}
	testenv.Must(t, bystander.Start())
	defer func() { _ = bystander.Process.Kill(); _ = bystander.Wait() }()
	c.AwaitFile("bystander", "start")

	for round := range *chaosRounds {
		c.story = append(c.story, fmt.Sprintf("round %d:", round))
		c.play()
		c.check()
		if args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", bystander.Process.Pid)); len(args) == 0 || c.Read("bystander") != "start worker\n" {
			c.fail("the bystander was signalled")
		}
		if round%10 == 9 {
			c.must("up")
			c.must("run", "test")
			c.must("down")
			if left := slices.DeleteFunc(c.Processes(), func(p testenv.Process) bool { return p.Args[0] != "fixture" }); len(left) > 0 {
				c.fail(fmt.Sprintf("down left %v", left[0].Args))
			}
			testenv.Eventually(t, "devctl's own processes have exited", func() bool { return len(c.Processes()) == 0 })
		}
	}
}

func (c *chaos) fail(what string) {
	c.t.Helper()
	c.t.Fatalf("%s\n%s\n%s\n%s", what, strings.Join(c.story[max(0, len(c.story)-25):], "\n"), c.Run("status").Stdout, c.Run("logs", "-t", "-n", "30").Stdout)
}

func (c *chaos) must(args ...string) {
	c.t.Helper()
	if result := c.Run(args...); result.Code != 0 {
		c.fail(fmt.Sprintf("%q: %v", args, result))
	}
}

func (c *chaos) play() {
	var waits []func()
	for range 1 + c.random.IntN(4) {
		service := chaosServices[c.random.IntN(len(chaosServices))]
		commands := [][]string{
			{"up"}, {"up"}, {"up"}, {"up", service}, {"run", "test"}, {"stop", service}, {"stop"}, {"down"},
			{"restart", service}, {"restart", "worker", "--after", "true"},
		}
		switch choice := c.random.IntN(len(commands) + 5); choice - len(commands) {
		case 0:
			c.story = append(c.story, "edit "+service)
			c.Write("devctl.local.toml", fmt.Sprintf("services.%s.env.EDIT = %d", service, c.random.Int()))
		case 1:
			c.kill("service "+service, func(p testenv.Process) bool { return isCopy(p, service) })
		case 2:
			c.kill("keeper of "+service, func(p testenv.Process) bool {
				return slices.Contains(p.Args, "__keeper") && slices.Contains(p.Args, service)
			})
		case 3:
			c.kill("supervisor", func(p testenv.Process) bool { return slices.Contains(p.Args, "__supervisor") })
		case 4:
			c.story = append(c.story, "save the worker's source")
			c.Write("source", fmt.Sprint(c.random.Int()))
		default:
			c.story = append(c.story, strings.Join(commands[choice], " "))
			_, wait := c.Start(commands[choice]...)
			waits = append(waits, func() {
				result := wait()
				if c.story = append(c.story, fmt.Sprintf("  %q: %d %q", commands[choice], result.Code, result.Stderr)); result.Code < 0 {
					c.fail("a command hung")
				}
			})
		}
		time.Sleep(time.Duration(c.random.IntN(40)) * time.Millisecond) // so that kills land at any stage
		c.countCopies()
	}
	for _, wait := range waits {
		wait()
	}
}

func (c *chaos) kill(who string, is func(testenv.Process) bool) {
	for _, process := range c.Processes() {
		if is(process) {
			c.story = append(c.story, fmt.Sprintf("kill %s (pid %d)", who, process.PID))
			c.Kill(process.PID)
		}
	}
}

func isCopy(p testenv.Process, service string) bool {
	return p.Args[0] == "fixture" && p.Args[1] != "get" && slices.Contains(p.Env, "DEVCTL_SERVICE="+service)
}

func (c *chaos) countCopies() map[string][]int {
	copies := map[string][]int{}
	processes := c.Processes()
	for _, service := range chaosServices {
		for _, process := range processes {
			// The table is read one process at a time, so an old copy may be listed with its successor.
			if isCopy(process, service) && c.Alive(process.PID) {
				copies[service] = append(copies[service], process.PID)
			}
		}
		if len(copies[service]) > 1 {
			c.fail(fmt.Sprintf("%s has the copies %v", service, copies[service]))
		}
	}
	return copies
}

// check waits until status agrees with the process table: a restart may be under way.
func (c *chaos) check() {
	disagreement := ""
	agrees := func() bool {
		status, copies := c.Status(), c.countCopies()
		for _, service := range status.Services {
			alive := len(copies[service.Name]) == 1
			disagreement = fmt.Sprintf("%+v, but its processes are %v", service, copies[service.Name])
			switch service.State {
			case "stopped", "failed":
				if alive {
					return false
				}
			case "running":
				if !alive || !c.Alive(service.PID) {
					return false
				}
			default: // with no supervisor, nothing moves it on
				if status.Supervisor != nil {
					return false
				}
			}
		}
		return true
	}
	if !testenv.Await(agrees) {
		c.fail(disagreement)
	}
}
