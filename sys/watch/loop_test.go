package watch

import (
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const ms = time.Millisecond

// react runs up to 200 reactions, and returns how many it took to trip a guard.
// Given a reaction's start and end, write returns when the file is next written.
func react(t *testing.T, reaction time.Duration, write func(start, end time.Time) time.Time) (rounds int) {
	p := newProject(t, "file")
	synctest.Test(t, func(t *testing.T) {
		guard := LoopGuard{Debounce: 100 * ms}
		var end time.Time
		for round := range 200 {
			if err := guard.Observe([]string{p.path("file")}, end); err != nil {
				if rounds = round; !strings.Contains(err.Error(), p.path("file")) || !strings.Contains(err.Error(), "`ignore`") {
					t.Errorf("got %v", err)
				}
				return
			}
			end = time.Now().Add(reaction)
			written := write(time.Now(), end)
			p.must(os.Chtimes(p.path("file"), written, written))
			time.Sleep(max(reaction, time.Until(written)+100*ms))
		}
	})
	return rounds
}

func TestLoopsAreNamed(t *testing.T) {
	for _, c := range []struct {
		reaction, writesAt time.Duration
		rounds             int
	}{
		{20 * ms, 10 * ms, quickRounds}, {20 * ms, 300 * ms, quickRounds},
		{1500 * ms, 1000 * ms, steadyRounds}, {time.Minute, time.Second, steadyRounds},
		{20 * ms, 1200 * ms, lateRounds},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		got := react(t, c.reaction, func(start, _ time.Time) time.Time {
			return start.Add(c.writesAt + time.Duration(random.Int64N(int64(c.writesAt/10))))
		})
		if got != c.rounds {
			t.Errorf("%+v: tripped after %d", c, got)
		}
	}
}

func TestAPersonIsNoLoop(t *testing.T) {
	for _, reaction := range []time.Duration{10 * ms, 500 * ms, 900 * ms, 1500 * ms, 3 * time.Second, 10 * time.Second, time.Minute} {
		random := rand.New(rand.NewPCG(1, 2))
		var next time.Time
		got := react(t, reaction, func(start, end time.Time) (saved time.Time) {
			if next.IsZero() {
				next = start.Add(time.Second)
			}
			for saved.IsZero() || next.Before(end) {
				saved, next = next, next.Add(time.Second+time.Duration(random.Int64N(int64(time.Second))))
			}
			return saved
		})
		if got != 0 {
			t.Errorf("with reactions of %v, tripped after %d", reaction, got)
		}
	}
}

func TestAFileThatNeverPausesIsIgnoredUntilItDoes(t *testing.T) {
	p := newProject(t, "log", "code")
	synctest.Test(t, func(t *testing.T) {
		guard := LoopGuard{Debounce: 100 * ms}
		observe := func(after time.Duration, names ...string) error {
			busyUntil := time.Now()
			time.Sleep(after)
			p.must(os.Chtimes(p.path("log"), time.Now(), time.Now()))
			var paths []string
			for _, name := range names {
				paths = append(paths, p.path(name))
			}
			return guard.Observe(paths, busyUntil)
		}
		burst := longestBurst(guard.Debounce)
		for round := range 10 {
			if err := observe(burst, "log"); (err != nil) != (round >= restlessRounds) {
				t.Fatalf("in round %d: %v", round, err)
			}
		}
		if err := observe(burst, "log", "code"); err != nil {
			t.Errorf("a save of another file is held up: %v", err)
		}
		if observe(burst, "log") == nil {
			t.Error("that save pardoned the log")
		}
		if err := observe(burst+pardon, "log"); err != nil {
			t.Errorf("after a pause: %v", err)
		}
	})
}
