package testenv

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"devctl/sys/proc"
)

// A Process is one that runs with a project's DEVCTL_HOME, so its test started it.
type Process struct {
	PID  int
	Args []string
	Env  []string
}

// Processes lists the project's live processes. Only Linux can tell; elsewhere there are none.
func (p *Project) Processes() (found []Process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if env := readFields(pid, "environ"); slices.Contains(env, "DEVCTL_HOME="+p.Home) {
			found = append(found, Process{pid, readFields(pid, "cmdline"), env})
		}
	}
	return found
}

func readFields(pid int, file string) []string {
	text, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), file))
	return strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00")
}

// Kill ends one of the project's processes as kill -9 does, and waits until it has gone.
func (p *Project) Kill(pid int) {
	p.t.Helper()
	id, _ := proc.Identify(pid) // it may have ended by itself
	Must(p.t, id.Kill())
	Eventually(p.t, "the killed process has gone", func() bool { return !p.Alive(pid) && !id.Alive() })
}

// Alive reports whether one of Processes has a pid.
func (p *Project) Alive(pid int) bool {
	if runtime.GOOS != "linux" {
		p.t.Skip("this test reads /proc")
	}
	return slices.Contains(readFields(pid, "environ"), "DEVCTL_HOME="+p.Home)
}

func (p *Project) clean() {
	p.takeDown()
	if !Await(func() bool { return len(p.Processes()) == 0 }) {
		for _, left := range p.Processes() {
			p.t.Errorf("left running: pid %d, %q", left.PID, left.Args)
			p.Kill(left.PID)
		}
	}
	races, _ := filepath.Glob(filepath.Join(filepath.Dir(p.Home), "race.*"))
	crashes, _ := filepath.Glob(filepath.Join(p.Home, "stacks", "*", "supervisor.log"))
	for _, file := range slices.Concat(races, crashes, []string{filepath.Join(p.Home, "gateway.log")}) {
		if text, _ := os.ReadFile(file); len(text) > 0 {
			p.t.Errorf("%s:\n%s", file, text)
		}
	}
}

func (p *Project) takeDown() {
	if _, err := os.Stat(p.Home); err != nil {
		return
	}
	p.Dir = filepath.Dir(p.Home) // the test may have removed the checkout
	if _, err := os.Stat(filepath.Join(p.Home, "gateway.json")); err == nil {
		p.Run("gateway", "stop")
	}
	var stacks []struct{ Name, Root string }
	_ = json.Unmarshal([]byte(p.Run("instances", "--json").Stdout), &stacks) // if not, there will be leftovers
	for _, stack := range stacks {
		if _, err := os.Stat(stack.Root); err != nil {
			p.Run("instances", "prune", "--volumes")
		} else if result := p.Run("down", "--volumes", "--standalone", "-C", stack.Root, "--instance", stack.Name); result.Code != 0 {
			p.t.Errorf("cannot take down %s: %v", stack.Name, result)
		}
	}
}
