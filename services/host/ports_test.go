package host

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"devctl/internal/testenv"
	"devctl/services"
	"devctl/shell"
	"devctl/slots/ports"
)

func (r *rig) wantTaken(err error, final bool, parts ...string) {
	r.Helper()
	taken, ok := errors.AsType[*services.PortTakenError](err)
	if !ok || taken.Final != final {
		r.Fatalf("got %#v, want a port that is taken, with Final %v", err, final)
	}
	testenv.Has(r, taken.Cause, append(parts, fmt.Sprintf("port %d is held by", r.port), fmt.Sprintf("(pid %d)", os.Getpid()))...)
}

func (r *rig) open(gate string) {
	testenv.Must(r, os.WriteFile(filepath.Join(r.spec.Dir, gate), nil, 0o600))
}

func TestAStrangerNeverPassesForTheService(t *testing.T) {
	for name, check := range map[string]services.Check{
		"port": {Port: "http"}, "command": {Command: shell.Command{Script: "true"}}, "none": {},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.serve("gate")
			r.spec.Check = check
			process := r.launch("")
			stranger := r.stranger("127.0.0.1")
			r.wantTaken(process.Check(t.Context()), false)

			r.dismiss(stranger)
			r.open("gate")
			testenv.Eventually(t, "it listens", func() bool { return testenv.Listening(r.port) })
			testenv.Must(t, process.Check(t.Context()))
		})
	}
}

func TestAStartGivesUpOnAStrangerThatStays(t *testing.T) {
	r := newRig(t)
	r.serve("gate")
	p := r.launch("").(*process)
	r.stranger("0.0.0.0")
	r.wantTaken(p.Check(t.Context()), false)
	p.guard.strangerSince = time.Now().Add(-strangerWait)
	r.wantTaken(p.Check(t.Context()), true)
}

func TestAServiceThatTookTheNextPortIsToldOf(t *testing.T) {
	r := newRig(t)
	r.serve("gate")
	process := r.launch("")
	r.stranger("127.0.0.1")
	r.open("gate")
	testenv.Eventually(t, "it listens", func() bool { return testenv.Listening(r.port + 1) })
	r.wantTaken(process.Check(t.Context()), true, fmt.Sprintf("it listens on port %d instead", r.port+1))
}

func TestAStrangerOnTheOtherLoopbackIsSeenAtOnce(t *testing.T) {
	if !ports.CheapToList() {
		t.Skip("here it takes a while")
	}
	r := newRig(t)
	r.serve(".")
	process := r.launch("")
	r.awaitPass(process)
	r.stranger("127.0.0.2") // which localhost never means
	testenv.Must(t, process.CheckPorts())
	r.stranger("::1")
	r.wantTaken(process.CheckPorts(), false)
}

func TestAnEngineMayHoldThePortUnlessTheServiceMoved(t *testing.T) {
	r := newRig(t)
	r.serve("gate")
	process := r.launch("")
	r.start(exec.Command(r.copyOfSelf("docker-proxy"), "listen", ".", strconv.Itoa(r.port)))
	r.awaitPass(process)

	r.open("gate")
	testenv.Eventually(t, "it listens", func() bool { return testenv.Listening(r.port + 1) })
	if err := process.CheckPorts(); ports.CheapToList() && (err == nil || !strings.Contains(err.Error(), "instead")) {
		t.Errorf("got %v", err)
	}
}

func TestWhatAHookStartedIsItsOwn(t *testing.T) {
	r := newRig(t)
	r.serve("gate")
	process := r.launch("")
	script := fmt.Sprintf(`sh -c '"$SELF" listen . %d >/dev/null 2>&1 &'`, r.port)
	r.spec.Hooks = map[services.HookName]services.Hook{services.PostStart: {Command: shell.Command{Script: script}, Env: r.spec.Env, Timeout: time.Minute}}
	testenv.Must(t, r.RunHook(t.Context(), r.spec, services.PostStart))
	defer r.Sweep()
	r.awaitPass(process)
}

func TestADataServerIsKnownByWhatListens(t *testing.T) {
	for program, want := range map[string]string{"redis-check-rdb": "Redis", "api": ""} {
		t.Run(program, func(t *testing.T) {
			r := newRig(t)
			r.serve(".")
			r.spec.Env = append(r.spec.Env, "SELF="+r.copyOfSelf(program))
			process := r.launch("")
			r.awaitPass(process)
			if got := process.DataServer(); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
