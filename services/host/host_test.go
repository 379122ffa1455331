package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"devctl/internal/testenv"
	"devctl/services"
	"devctl/shell"
	"devctl/sys/proc"
	"devctl/sys/redact"
)

func TestABusyPortIsAConflictWithACauseAndAFix(t *testing.T) {
	r := newRig(t)
	r.serve(".")
	stranger := r.stranger("127.0.0.1")
	_, err := r.tryLaunch(t.Context())
	conflict, ok := errors.AsType[*Conflict](err)
	if !ok || conflict.PID != os.Getpid() || conflict.Port != r.port || conflict.Fix != "stop it, or use --instance" {
		t.Fatalf("got %#v", err)
	}
	testenv.Has(t, conflict.Cause, "which devctl did not start")

	r.dismiss(stranger)
	r.awaitPass(r.launch(""))
	if conflict := FindConflict(r.site.Stack, r.spec.Ports, ""); conflict == nil || conflict.Fix != "`devctl stop api` frees it" {
		t.Errorf("got %#v", conflict)
	}
}

func TestASingletonSparesDevctlAndNotItsNamesake(t *testing.T) {
	r := newRig(t)
	self, err := os.Executable()
	testenv.Must(t, err)
	word := fmt.Sprint("tunnel-", r.port)
	r.start(exec.Command(self, "listen", word, "--token=hunter2"))
	if conflict := FindConflict(r.site.Stack, nil, word); conflict != nil {
		t.Fatal(conflict)
	}
	namesake := r.start(exec.Command(r.copyOfSelf(filepath.Base(self)), "listen", word, "--token=hunter2"))
	testenv.Eventually(t, "its arguments show", func() bool { return proc.CommandLine(namesake.PID) != "" })
	conflict := FindConflict(r.site.Stack, nil, word)
	if conflict == nil || conflict.PID != namesake.PID {
		t.Fatalf("got %v", conflict)
	}
	testenv.Lacks(t, conflict.Error()+conflict.Command, "hunter2")
}

// It is not parallel, since it takes every turn.
func TestLaunchesWaitForATurn(t *testing.T) {
	var turns []func()
	for range cap(launches()) {
		done, err := admitLaunch(t.Context())
		testenv.Must(t, err)
		turns = append(turns, done)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := new(Host).Launch(ctx, &services.Spec{Dir: "."}, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	for _, done := range turns {
		done()
	}
}

func TestAnotherHostAdoptsTheProcessWithItsExactSpec(t *testing.T) {
	r := newRig(t)
	r.spec.Dir = r.TempDir()
	r.spec.Env, r.spec.Caller.Env = append(r.spec.Env, "ODD=a\xff\xc3"), []string{"ODD=\x80"}
	r.spec.Command.Argv = []string{"sh", "-c", `printf '%s|%s\n' "$ODD" "$0"; exec sleep 600`, "\xfe"}
	first := r.launch("")
	testenv.Eventually(t, "it prints its bytes", func() bool { return strings.Contains(r.log(), "a\xff\xc3|\xfe\n") })

	second := New(r.site.Stack, "api", Options{}).Adopt(true)
	if second == nil {
		t.Fatal("it found no process")
	}
	if spec := second.Spec(); spec.Command.Argv[3] != "\xfe" || spec.Caller.Env[0] != "ODD=\x80" {
		t.Errorf("got %q and %q", spec.Command.Argv, spec.Caller.Env)
	}
	second.Stop(true)
	if exit := first.Wait(); !exit.Ordered || exit.Killed != "" {
		t.Errorf("got %+v", exit)
	}
}

func TestStdinStaysOpenAndHoldsUpNoStop(t *testing.T) {
	for _, script := range []string{"cat", "read line", "sh -c 'cat'"} {
		t.Run(script, func(t *testing.T) {
			r := newRig(t)
			process := r.launch("read -t 0.05 line || echo status $?\n" + script)
			testenv.Eventually(t, "it has read", func() bool { return strings.Contains(r.log(), "status") })
			testenv.Has(t, r.log(), "status 142") // a timeout, where the end of input gives 1
			process.Stop(true)
			if exit := process.Wait(); exit.Killed != "" || exit.Code == 0 {
				t.Errorf("got %+v", exit)
			}
		})
	}
}

func TestAKillIsReportedWithItsKey(t *testing.T) {
	r := newRig(t)
	r.spec.Shutdown.Grace, r.spec.Check.Log = 50*time.Millisecond, "deaf"
	process := r.launch(`sh -c 'trap "" TERM; echo deaf; sleep 600'`)
	r.awaitPass(process)
	process.Stop(true)
	testenv.Has(t, process.Wait().Killed, "was killed", "0.05s", "shutdown.grace_seconds")
	testenv.Has(t, r.log(), "shutdown.grace_seconds")
}

func TestALostKeeperLeavesNothing(t *testing.T) {
	r := newRig(t)
	r.serve(".")
	process := r.launch("")
	r.awaitPass(process)
	testenv.Must(t, r.Record().Keeper.Kill())
	if exit := process.Wait(); exit.Lost == "" || testenv.Listening(r.port) {
		t.Errorf("got %+v; listening: %v", exit, testenv.Listening(r.port))
	}
	if err := process.Check(t.Context()); err == nil {
		t.Error("its check passes")
	}
}

func TestAFailedHealthCommandIsQuotedWithoutSecrets(t *testing.T) {
	r := newRig(t)
	const token = "tok_0123456789abcdefghijklmnopqrstuvwxyz"
	r.spec.Secrets, r.options.Secrets = []string{token}, func() []string { return []string{"issued-later"} }
	r.spec.Check.Command.Script = `echo first; printf '%s issued-later pg://u:pw@db %0130d\n' ` + token + " 0; exit 3"
	err := r.launch("sleep 600").Check(t.Context())
	defer r.Sweep()
	want := "its health command exited with status 3: * * pg://u:*@db " + strings.Repeat("0", 130)
	if got := strings.ReplaceAll(fmt.Sprint(err), redact.Mask, "*"); got != want {
		t.Errorf("got %q", got)
	}
}

func TestAnExternalCheckGetsItsData(t *testing.T) {
	r := newRig(t)
	r.spec.Check.External = &services.ExternalCheck{Name: "plugin p", Data: []byte("data")}
	r.options.Probe = func(ctx context.Context, data []byte) error { return errors.Join(ctx.Err(), errors.New(string(data))) }
	process := r.launch("sleep 600")
	testenv.Has(t, fmt.Sprint(process.Check(t.Context())), "data")
	late, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	testenv.Has(t, fmt.Sprint(process.Check(late)), "plugin p got no answer")
}

func TestHooksAreLoggedAndBounded(t *testing.T) {
	r := newRig(t)
	r.spec.Hooks = map[services.HookName]services.Hook{
		services.PreStart: {Command: shell.Command{Script: "echo hello; exit 4"}, Timeout: time.Minute},
		services.PreStop:  {Command: shell.Command{Script: "sleep 600"}, Timeout: time.Millisecond},
	}
	defer r.Sweep()
	testenv.Has(t, fmt.Sprint(r.RunHook(t.Context(), r.spec, services.PreStart)), "pre_start exited with status 4")
	testenv.Has(t, fmt.Sprint(r.RunHook(t.Context(), r.spec, services.PreStop)), "pre_stop failed", "timeout_seconds")
	testenv.Has(t, r.log(), "running pre_start\nhello\n")
}
