package watch

import (
	"errors"
	"fmt"
	"os"
	"time"
)

// ErrLoop is in the errors of a LoopGuard.
var ErrLoop = errors.New("watching is in a loop")

// A LoopGuard notices reactions that keep triggering themselves. Set Debounce
// to the watcher's.
//
// A person may also save during every reaction, so that alone proves nothing.
// A loop gives itself away by being quicker than a person, by never pausing, or
// by writing at the same point of each reaction, which a person's own rhythm
// doesn't follow.
type LoopGuard struct {
	Debounce time.Duration

	began    time.Time // the last reaction
	suspects map[string]suspect
	culprits map[string]culprit
}

// A culprit is a file that has been named, and hasn't paused since.
type culprit struct {
	seen time.Time
	err  error
}

const (
	// A write is quick if it follows the last one within quickCycle, and the
	// reaction's end within rightAfter.
	quickCycle = 800 * time.Millisecond
	rightAfter = 500 * time.Millisecond
	// soonAfter is how long a service that was just started may take to write.
	soonAfter = 2 * time.Second
	// steadiness is how far writes may stray from one point of the reaction.
	steadiness = 150 * time.Millisecond

	// pardon is how long a culprit must be left alone, beyond the longest burst,
	// to count again.
	pardon = 3 * time.Second

	// How many reactions in a row make a loop: with writes that never pause, with
	// quick ones, with steady ones during the reaction, and with steady ones soon
	// after it. A script that saves, waits for the result and saves again looks
	// just like a loop, so it gets some room.
	restlessRounds = 3
	quickRounds    = 12
	steadyRounds   = 12
	lateRounds     = 30
)

type suspect struct {
	written            time.Time
	quick, restless    int
	fromStart, fromEnd streak
}

// A streak counts writes at about the same offset in their reactions.
type streak struct {
	offset time.Duration
	rounds int
}

func (s streak) extend(offset, tolerance time.Duration) streak {
	if s.rounds > 0 && (offset-s.offset).Abs() <= tolerance {
		return streak{s.offset, s.rounds + 1}
	}
	return streak{offset, 1}
}

// Observe takes each result of Next as it arrives, with the time at which the
// previous reaction ended. It returns an error once they form a loop, and again
// for as long as only that file keeps changing.
func (g *LoopGuard) Observe(changed []string, busyUntil time.Time) error {
	began, previous := g.began, g.suspects
	g.began, g.suspects = time.Now(), map[string]suspect{}
	changed, err := g.withoutCulprits(changed)
	if len(changed) == 0 {
		return err
	}
	for _, path := range changed {
		written, restless := g.began, false
		if info, err := os.Stat(path); err == nil && info.ModTime().After(began.Add(-fileClockLag)) {
			restless = g.began.Sub(info.ModTime()).Abs() < g.Debounce
			if info.ModTime().Before(written) {
				written = info.ModTime()
			}
		}
		delay := written.Sub(busyUntil)
		if began.IsZero() || delay > soonAfter && !restless {
			continue
		}
		tolerance := steadiness
		if delay < -soonAfter { // a person who saves all the time would have saved since
			tolerance += written.Sub(began) / 10
		}
		last := previous[path]
		now := suspect{
			written:   written,
			quick:     max(1, last.quick), // on a busy machine, some rounds of a loop are slow
			fromStart: last.fromStart.extend(written.Sub(began), tolerance),
			fromEnd:   last.fromEnd.extend(delay, tolerance),
		}
		if delay <= rightAfter && written.Sub(last.written) < quickCycle {
			now.quick = last.quick + 1
		}
		if restless {
			now.restless = last.restless + 1
		}
		steady := max(now.fromStart.rounds, now.fromEnd.rounds)
		if now.restless >= restlessRounds || now.quick >= quickRounds || steady >= steadyRounds && delay <= 0 || steady >= lateRounds {
			err = fmt.Errorf("%w: each of the last %d runs rewrote %s, which started the next; add it to `ignore`, or to the `outputs` of the task that writes it", ErrLoop, max(now.restless, now.quick, steady), path)
			g.culprits[path] = culprit{g.began, err}
			return err
		}
		g.suspects[path] = now
	}
	return nil
}

// withoutCulprits also returns the error of one that it took out.
func (g *LoopGuard) withoutCulprits(changed []string) (rest []string, err error) {
	if g.culprits == nil {
		g.culprits = map[string]culprit{}
	}
	limit := longestBurst(g.Debounce) + pardon
	for _, path := range changed {
		if c, named := g.culprits[path]; named && g.began.Sub(c.seen) < limit {
			g.culprits[path], err = culprit{g.began, c.err}, c.err
		} else {
			rest = append(rest, path)
		}
	}
	return rest, err
}

// fileClockLag is how far file times may trail the clock.
const fileClockLag = 20 * time.Millisecond
