package claims

import (
	"context"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"devctl/sys/proc"
)

type checkout struct {
	*testing.T
	dir string
}

// join has a claim for each output. parent is another run's command, or "".
func (c checkout) join(command, parent string, outputs ...string) *Place {
	run := Run{Owner: proc.Self(), Command: command}
	for _, output := range outputs {
		run.Claims = append(run.Claims, Claim{Dir: c.dir, Patterns: []string{output}})
	}
	place, err := Join(c.Context(), filepath.Join(c.dir, "claims"), run, func(other Run) bool { return other.Command == parent })
	if err != nil {
		c.Fatal(err)
	}
	c.Cleanup(place.Leave)
	return place
}

type await func(context.Context, int, func(Obstacle)) error

// start begins to wait for a first claim, and returns a check of whether it still does.
func (c checkout) start(wait await) (expect func(waiting bool)) {
	ended := make(chan error, 1)
	go func() { ended <- wait(c.Context(), 0, func(Obstacle) {}) }()
	return func(waiting bool) {
		c.Helper()
		time.Sleep(time.Second)
		if synctest.Wait(); (len(ended) == 0) != waiting {
			c.Fatalf("waiting is %t", !waiting)
		}
	}
}

func inCheckout(t *testing.T, test func(checkout)) {
	synctest.Test(t, func(t *testing.T) { test(checkout{t, t.TempDir()}) })
}

func TestALaterRunWaitsForWritersAndThenReaders(t *testing.T) {
	inCheckout(t, func(c checkout) {
		first, second := c.join("first", "", "dist"), c.join("second", "", "dist/app")
		c.start(first.AwaitReaders)(false)
		c.start(c.join("apart", "", "bin").AwaitReaders)(false)
		look, write := c.start(second.AwaitWriters), c.start(second.AwaitReaders)
		look(true)
		first.Made(0)
		look(false)
		write(true)
		first.Release(0)
		write(false)
		third := c.start(c.join("third", "", "dist").AwaitReaders)
		third(true)
		second.Leave()
		third(false)
	})
}

func TestARunThatIsDeadHoldsNothing(t *testing.T) {
	inCheckout(t, func(c checkout) {
		dead := Run{Owner: proc.ID{PID: proc.Self().PID, Start: "long ago"}, Claims: []Claim{{Dir: c.dir, Patterns: []string{"app"}}}}
		place, err := Join(c.Context(), filepath.Join(c.dir, "claims"), dead, nil)
		if err != nil {
			c.Fatal(err)
		}
		defer place.Leave()
		c.start(c.join("next", "", "app").AwaitReaders)(false)
	})
}

func TestNestedRunsNeverDeadlock(t *testing.T) {
	inCheckout(t, func(c checkout) {
		c.join("a", "", "one")
		b := c.join("b", "", "two")
		own := c.join("a's own", "a", "one")
		c.start(own.AwaitReaders)(false)
		own.Leave()
		ofA := c.start(c.join("a's", "a", "two").AwaitReaders)
		ofA(true)
		// b waits for its child, which would wait for a, whose child waits for b.
		c.start(c.join("b's", "b", "one").AwaitWriters)(false)
		b.Leave()
		ofA(false)
	})
}

// Runs take their outputs in any order. All end, and none sees another's write.
func TestRandomRuns(t *testing.T) {
	for seed := range uint64(10) {
		inCheckout(t, func(c checkout) {
			var runs sync.WaitGroup
			var written sync.Map
			for id := range uint64(4) {
				random, outputs := rand.New(rand.NewPCG(seed, id)), []string{"a", "b", "c"}
				place := c.join("run", "", outputs...)
				runs.Go(func() {
					defer place.Leave()
					seen := map[string]any{}
					for _, i := range random.Perm(len(outputs)) {
						time.Sleep(time.Duration(random.IntN(3)) * pollInterval)
						_ = place.AwaitWriters(c.Context(), i, func(Obstacle) {})
						if random.IntN(2) == 0 {
							_ = place.AwaitReaders(c.Context(), i, func(Obstacle) {})
							written.Store(outputs[i], id)
						}
						seen[outputs[i]], _ = written.Load(outputs[i])
						place.Made(i)
					}
					time.Sleep(3 * pollInterval)
					for output, then := range seen {
						if now, _ := written.Load(output); now != then {
							c.Errorf("seed %d: run %v wrote %s under run %d", seed, now, output, id)
						}
					}
				})
			}
			runs.Wait()
		})
	}
}
