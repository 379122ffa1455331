package services

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const (
	second = time.Second
	ms     = time.Millisecond
	ever   = 1000 * time.Hour
)

func summary(s Status) string {
	return fmt.Sprintf("%s %s %d: %s", s.State, s.Health, s.Restarts, s.LastError)
}

func wantStatus(t *testing.T, s *Service, want string) {
	t.Helper()
	synctest.Wait()
	if got := summary(s.Snapshot().Status); got != want {
		t.Errorf("the status is %q, want %q", got, want)
	}
}

// wantWait checks how a wait ends, and how long it takes.
func wantWait(t *testing.T, s *Service, stage Stage, want string) {
	t.Helper()
	began := time.Now()
	err := s.Await(t.Context(), stage, nil)
	if got := fmt.Sprint(time.Since(began), " ", err); got != want {
		t.Errorf("the wait for stage %d gave %q, want %q", stage, got, want)
	}
}

func noCheck(spec *Spec) { spec.Check.Port = "" }

// slowAt is a check that fails at the given ages, and at the slow ones only after a minute.
func slowAt(slow func(time.Duration) bool, from, until time.Duration) func(context.Context, time.Duration) error {
	return func(ctx context.Context, age time.Duration) error {
		if slow(age) {
			time.Sleep(time.Minute)
		}
		return failsBetween(from, until)(ctx, age)
	}
}

func TestAnHourOfEachPolicy(t *testing.T) {
	const gaveUp = "; gave up after 3 restarts (restart.max_retries)"
	crash, sickens := run{lives: 5 * second, code: 1}, run{check: failsBetween(second, ever)}
	for name, c := range map[string]struct {
		policy        Policy
		change        func(*Spec)
		runs          []run
		calls, status string
	}{
		"never, with a crash": {"never", nil, []run{crash}, "spawn@0s sweep@5s", "failed unknown 0: exited with status 1"},
		"on_failure, with exit 0": {OnFailure, nil, []run{{lives: 5 * second}},
			"spawn@0s sweep@5s", "stopped unknown 0: exited with status 0"},
		"always, with exit 0": {Always, nil, []run{{lives: 5 * second}, {}},
			"spawn@0s spawn@6s", "running healthy 1: exited with status 0"},
		"the backoff doubles": {OnFailure, nil, []run{crash},
			"spawn@0s spawn@6s spawn@13s spawn@22s sweep@27s", "failed unknown 3: exited with status 1" + gaveUp},
		"the backoff stops at 30s": {OnFailure, func(s *Spec) { s.Restart.Backoff = 10 * second }, []run{crash},
			"spawn@0s spawn@15s spawn@40s spawn@1m15s sweep@1m20s", "failed unknown 3: exited with status 1" + gaveUp},
		"exits, spawns and probes share the budget": {OnFailure, nil, []run{crash, {spawnError: errBad}, sickens},
			"spawn@0s spawn@6s spawn@8s replace@14s spawn@18s stop@24s sweep@24s", "failed unknown 3: unhealthy: bad" + gaveUp},
		"ten good probes refill it": {OnFailure, nil, []run{crash, crash, crash, {lives: 21 * second, code: 1}, {}},
			"spawn@0s spawn@6s spawn@13s spawn@22s spawn@44s", "running healthy 4: exited with status 1"},
		"nine don't": {OnFailure, nil, []run{crash, crash, crash, {lives: 19 * second, code: 1}},
			"spawn@0s spawn@6s spawn@13s spawn@22s sweep@41s", "failed unknown 3: exited with status 1" + gaveUp},
		"with no check, living as long does": {OnFailure, noCheck, []run{crash, {lives: 21 * second, code: 1}, {}},
			"spawn@0s spawn@6s spawn@28s", "running unknown 2: exited with status 1"},
		"with no check, a slow clean end is no sickness": {OnFailure, noCheck, []run{{lives: second, lingers: 10 * second}},
			"spawn@0s sweep@11s", "stopped unknown 0: exited with status 0"},
		"never, and unhealthy":            {"never", nil, []run{sickens}, "spawn@0s", "running unhealthy 0: unhealthy: bad"},
		"never, and well again":           {"never", nil, []run{{check: failsBetween(second, time.Minute)}}, "spawn@0s", "running healthy 0: "},
		"two failed probes are no streak": {OnFailure, nil, []run{{check: failsBetween(second, 5*second)}}, "spawn@0s", "running healthy 0: "},
		"a sleep breaks a streak": {OnFailure, nil, []run{{check: slowAt(func(age time.Duration) bool { return age == 6*second }, second, 71*second)}},
			"spawn@0s", "running healthy 0: "},
		"a check that is always slow to end is no sleep": {"never", nil, []run{{check: slowAt(func(age time.Duration) bool { return age > 0 }, second, ever)}},
			"spawn@0s", "running unhealthy 0: unhealthy: bad"},
		"a relaunch that is never ready is replaced": {OnFailure, nil, []run{crash, {check: failsBetween(0, ever)}, {}},
			"spawn@0s spawn@6s replace@36s spawn@38s", "running healthy 2: was not ready within 30s (startup.timeout_seconds): bad"},
		"a relaunch runs no hook": {OnFailure, func(s *Spec) { *s = *defaultSpec(OnFailure, allHooks...) }, []run{sickens, {}},
			"pre_start@0s spawn@0s post_start@0s replace@6s spawn@7s", "running healthy 1: unhealthy: bad"},
	} {
		t.Run(name, func(t *testing.T) {
			host := &fakeHost{runs: c.runs}
			simulate(t, host, func(t *testing.T, s *Service) {
				spec := defaultSpec(c.policy)
				if c.change != nil {
					c.change(spec)
				}
				s.Start(spec)
				time.Sleep(time.Hour)
				host.want(c.calls)
				wantStatus(t, s, c.status)
			})
		})
	}
}

func TestHowAStartEnds(t *testing.T) {
	never := failsBetween(0, ever)
	hangs := func(ctx context.Context, _ time.Duration) error { <-ctx.Done(); return errBad }
	for name, c := range map[string]struct {
		spec   *Spec
		change func(*Spec)
		run    run
		want   string
	}{
		"ready soon after it listens": {defaultSpec(""), nil, run{check: failsBetween(0, 195*ms)}, "200ms <nil>"},
		"no check":                    {defaultSpec(""), noCheck, run{}, "100ms <nil>"},
		"no check, and dead at once":  {defaultSpec(""), noCheck, run{lives: 5 * ms, code: 127}, "5ms exited with status 127 before it was ready"},
		"no spawn":                    {defaultSpec(Always), nil, run{spawnError: errBad}, "0s bad"},
		"a daemon": {defaultSpec(""), nil, run{lives: second, check: never},
			"1s exited with status 0 before it was ready; a service must stay in the foreground, and a command that ends belongs in [tasks]"},
		"a timeout is told once the tree is gone": {defaultSpec(Always), nil, run{check: never, lingers: 10 * second},
			"40s was not ready within 30s (startup.timeout_seconds): bad"},
		"a check that hangs": {defaultSpec(""), nil, run{check: hangs}, "30s was not ready within 30s (startup.timeout_seconds): bad"},
		"the wait outlasts the retries": {defaultSpec(OnFailure), nil, run{lives: second, code: 137, check: never},
			"11s exited with status 137 (killed) before it was ready; gave up after 3 restarts (restart.max_retries)"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, &fakeHost{runs: []run{c.run}}, func(t *testing.T, s *Service) {
				if c.change != nil {
					c.change(c.spec)
				}
				s.Start(c.spec)
				wantWait(t, s, Ready, c.want)
			})
		})
	}
}

func TestHooks(t *testing.T) {
	const all = "pre_start@0s spawn@1s post_start@1s pre_stop@2s stop@3s post_stop@3s sweep@4s"
	for bad, c := range map[HookName]struct{ prepared, complete, calls string }{
		"":        {"1s <nil>", "1s <nil>", all},
		PreStart:  {"1s pre_start failed", "0s pre_start failed", "pre_start@0s sweep@1s"},
		PostStart: {"1s <nil>", "3s post_start failed", all},
		PreStop:   {"1s <nil>", "1s <nil>", all},
		PostStop:  {"1s <nil>", "1s <nil>", all},
	} {
		host := &fakeHost{runs: []run{{code: 143}}, hookTakes: second, badHook: bad}
		simulate(t, host, func(t *testing.T, s *Service) {
			s.Start(defaultSpec(Always, allHooks...))
			wantWait(t, s, Prepared, c.prepared)
			wantWait(t, s, Complete, c.complete)
			s.Stop()
			time.Sleep(time.Hour)
			host.want(c.calls)
			if bad != "" && !slices.Contains(host.notes, string(bad)+" failed") {
				t.Errorf("the log has only %q", host.notes)
			}
		})
	}
}

func TestAStopBeatsAStart(t *testing.T) {
	for after, calls := range map[time.Duration]string{
		500 * ms:  "pre_start@0s cancelled@500ms sweep@500ms",
		1500 * ms: "pre_start@0s spawn@1s stop@2s post_stop@2s sweep@3s",
		2050 * ms: "pre_start@0s spawn@1s stop@2.05s post_stop@2.05s sweep@3.05s",
		2500 * ms: "pre_start@0s spawn@1s post_start@2.1s cancelled@2.5s pre_stop@2.5s stop@3.5s post_stop@3.5s sweep@4.5s",
		7500 * ms: "pre_start@0s spawn@1s post_start@2.1s post_stop@7.5s sweep@8.5s", // in the backoff
	} {
		host := &fakeHost{runs: []run{{lives: 5 * second, code: 1, check: failsBetween(0, 95*ms)}}, hookTakes: second, spawnTakes: second}
		simulate(t, host, func(t *testing.T, s *Service) {
			spec := defaultSpec(Always, allHooks...)
			s.Start(spec)
			time.Sleep(after)
			answer := make(chan error)
			go func() { answer <- s.Await(t.Context(), Complete, nil) }()
			synctest.Wait()
			s.Stop()
			if err := <-answer; !errors.Is(err, ErrStopped) {
				t.Errorf("stopped after %v, the wait gave %v", after, err)
			}
			time.Sleep(time.Hour)
			host.want(calls)
		})
	}
}

func TestCallersShareALaunch(t *testing.T) {
	host := &fakeHost{runs: []run{{check: failsBetween(0, 95*ms)}}, spawnTakes: second}
	simulate(t, host, func(t *testing.T, s *Service) {
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() {
				s.Start(defaultSpec("", PreStart))
				var heard []string
				err := s.Await(t.Context(), Complete, func(text string) { heard = append(heard, text) })
				if err != nil || !slices.Equal(heard, []string{"pulling", "bad"}) {
					t.Errorf("a caller got %v, having heard %q", err, heard)
				}
			})
		}
		synctest.Wait()
		impatient, cancel := context.WithTimeoutCause(t.Context(), ms, errBad)
		defer cancel()
		if err := s.Await(impatient, Ready, nil); fmt.Sprint(err) != "bad" {
			t.Errorf("the cancelled wait gave %v", err)
		}
		callers.Wait()
		host.want("pre_start@0s spawn@0s")
	})
}

func TestAManualStartRefillsTheBudget(t *testing.T) {
	host := &fakeHost{runs: []run{{lives: second, code: 1}}}
	simulate(t, host, func(_ *testing.T, s *Service) {
		s.Start(defaultSpec(OnFailure))
		time.Sleep(7 * second)
		host.want("spawn@0s spawn@2s spawn@5s")
		s.Start(defaultSpec(OnFailure))
		time.Sleep(13 * second)
		host.want("spawn@7s spawn@9s spawn@12s spawn@17s sweep@18s")
		s.Start(defaultSpec(OnFailure))
		time.Sleep(2500 * ms)
		host.want("spawn@20s spawn@22s")
	})
}

func TestAnUnhealthyServiceIsNotReady(t *testing.T) {
	simulate(t, &fakeHost{runs: []run{{check: failsBetween(second, ever)}}}, func(t *testing.T, s *Service) {
		s.Start(defaultSpec("never"))
		time.Sleep(time.Minute)
		wantWait(t, s, Spawned, "0s <nil>")
		wantWait(t, s, Ready, "0s is running but unhealthy: bad; `devctl restart api` starts it afresh")
	})
}

func TestAdoption(t *testing.T) {
	ready := time.Unix(1, 0)
	running := Status{State: Running, Health: Healthy, Complete: true, ReadyAt: ready, Restarts: 2, Retries: 2}
	backingOff := Status{State: Restarting, Complete: true, Replacing: true, Restarts: 2, Retries: 2, LastError: "unhealthy: bad"}
	for name, c := range map[string]struct {
		earlier             Status
		ended               bool
		code                int
		wait, calls, status string
	}{
		"running":           {running, false, 0, "0s <nil>", "", "running healthy 2: "},
		"crashed meanwhile": {running, true, 3, "5s <nil>", "spawn@5s", "running healthy 3: exited with status 3"},
		"ended meanwhile":   {running, true, 0, "1s exited with status 0", "post_stop@1s sweep@1s", "stopped unknown 2: exited with status 0"},
		"starting":          {Status{State: Starting}, false, 0, "0s <nil>", "post_start@0s", "running healthy 0: "},
		"launched before the status was stored": {Status{State: Failed, Complete: true, LastError: "old"}, false, 0,
			"0s <nil>", "post_start@0s", "running healthy 0: "},
		"in its last backoff": {backingOff, true, 0, "5s <nil>", "replace@0s spawn@5s", "running healthy 3: unhealthy: bad"},
		"in pre_stop": {Status{State: Stopping, ReadyAt: ready}, false, 143,
			"1s was stopped", "pre_stop@0s stop@0s post_stop@1s sweep@1s", "stopped unknown 0: "},
		"past pre_stop": {Status{State: Stopping}, false, 143, "1s was stopped", "stop@0s post_stop@1s sweep@1s", "stopped unknown 0: "},
	} {
		t.Run(name, func(t *testing.T) {
			host := &fakeHost{runs: []run{{}}}
			simulate(t, host, func(t *testing.T, s *Service) {
				process := host.process(defaultSpec(OnFailure, allHooks...), run{code: c.code, lingers: second})
				if c.ended {
					process.end()
				}
				s.Adopt(process, c.earlier)
				wantWait(t, s, Complete, c.wait)
				time.Sleep(time.Hour)
				host.want(c.calls)
				wantStatus(t, s, c.status)
			})
		})
	}
}

func TestAnIdleServiceRemembersItsFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		changes := 0
		s := New(&fakeHost{}, Status{State: Failed, Restarts: 3, LastError: "bad"}, func() { changes++ })
		wantStatus(t, s, "failed unknown 3: bad")
		wantWait(t, s, Ready, "0s bad")
		s.Stop()
		s.Stop()
		wantStatus(t, s, "stopped unknown 3: bad")
		if changes != 1 {
			t.Errorf("it told of %d changes, want 1", changes)
		}
		s.Close()
		wantWait(t, s, Down, "0s <nil>")
		wantWait(t, s, Ready, "0s was stopped")
	})
}

func TestOnlyChecksThatStartNothingShareABeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		connect, program := Check{Port: "http", Interval: 2 * second}, Check{External: &ExternalCheck{}, Interval: 2 * second}
		for _, c := range []struct{ later, want time.Duration }{{0, 2 * second}, {900 * ms, 1100 * ms}, {200 * ms, 2900 * ms}} {
			time.Sleep(c.later)
			if got, spread := steadyPause(connect), steadyPause(program); got != c.want || spread != 2*second {
				t.Errorf("at %v the pauses are %v and %v, want %v and 2s", time.Now(), got, spread, c.want)
			}
		}
	})
}
