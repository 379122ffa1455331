package services

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAStrangerEndsAStartBeforeItsTimeout(t *testing.T) {
	neverReady := failsBetween(0, ever)
	for name, c := range map[string]struct {
		run  run
		want string
	}{
		"that stays":             {run{takenAt: second, check: neverReady}, "taken; free it"},
		"that the service meets": {run{takenAt: second, check: neverReady, lives: 2 * second, code: 1}, "exited with status 1 before it was ready: taken; free it"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, &fakeHost{runs: []run{c.run}}, func(t *testing.T, s *Service) {
				began := time.Now()
				s.Start(defaultSpec("never"))
				if err := s.Await(t.Context(), Ready, nil); err == nil || err.Error() != c.want || time.Since(began) > 7*second {
					t.Errorf("got %v after %v", err, time.Since(began))
				}
			})
		})
	}
}

func TestAStrangerIsSeenBetweenChecks(t *testing.T) {
	for _, change := range []func(*Spec){func(*Spec) {}, noCheck} {
		simulate(t, &fakeHost{runs: []run{{takenAt: 2500 * ms}}}, func(t *testing.T, s *Service) {
			spec := defaultSpec("never")
			change(spec)
			s.Start(spec)
			time.Sleep(2400 * ms)
			wantWait(t, s, Complete, "0s <nil>")
			time.Sleep(200 * ms)
			wantWait(t, s, Complete, "0s is running but unhealthy: taken; free it; `devctl restart api` starts it afresh")
		})
	}
}

func TestAStopSaysWhatItWaitsForAndThatItKilled(t *testing.T) {
	killed := KilledAfter(DataGrace)
	host := &fakeHost{runs: []run{{dataServer: "Redis", lingers: DataGrace, killed: killed}, {}}}
	simulate(t, host, func(t *testing.T, s *Service) {
		spec := defaultSpec("never")
		spec.Shutdown = Shutdown{Grace: 10 * second, DefaultGrace: true}
		s.Start(spec)
		wantWait(t, s, Ready, "0s <nil>")
		s.Stop()
		var told string
		if err := s.Await(t.Context(), Down, func(text string) { told = text }); err != nil || told != "waiting up to 60s for Redis to save its data" {
			t.Errorf("got %v, and was told %q", err, told)
		}
		if now := s.Snapshot(); now.State != Stopped || now.Killed != killed || now.LastError != killed || now.DataServer != "Redis" {
			t.Errorf("got %+v", now.Status)
		}
		s.Start(spec)
		wantWait(t, s, Ready, "0s <nil>")
		if now := s.Snapshot(); now.Killed != "" || now.DataServer != "" {
			t.Errorf("the next launch has %+v", now.Status)
		}
	})
}

func TestAGraceThatIsSetHoldsForADataServer(t *testing.T) {
	if got := (Shutdown{Grace: second}).DataGrace(); got != second {
		t.Errorf("got %v", got)
	}
}

func TestNoErrorIsStoredWithASecret(t *testing.T) {
	leak := errors.New("no hunter2 at pg://u:pw@db")
	leaksFrom := func(start time.Duration) func(context.Context, time.Duration) error {
		return func(_ context.Context, age time.Duration) error {
			if age < start {
				return nil
			}
			return leak
		}
	}
	for _, r := range []run{{spawnError: leak}, {check: leaksFrom(0)}, {check: leaksFrom(second)}} {
		host := &fakeHost{runs: []run{r}}
		simulate(t, host, func(t *testing.T, s *Service) {
			spec := defaultSpec("never")
			spec.Secrets = []string{"hunter2"}
			s.Start(spec)
			time.Sleep(time.Minute)
			synctest.Wait()
			for _, text := range []string{s.Snapshot().LastError, strings.Join(host.notes, "\n")} {
				if !strings.Contains(text, "no ******** at pg://u:********@db") {
					t.Errorf("got %q", text)
				}
			}
		})
	}
}
