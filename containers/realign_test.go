package containers

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// resume reads a log as Follow does after an outage.
func resume(r *resumer, log string) (gap bool) {
	s := survey{of: r}
	for line := range strings.Lines(log) {
		fmt.Fprint(&s, line)
	}
	gap = realign(&s)
	r.rewind()
	fmt.Fprint(r, log)
	return gap
}

func TestResumingFromALogThatDropsItsStart(t *testing.T) {
	var lines []string
	for i := range 30000 {
		lines = append(lines, fmt.Sprintln("line", i))
	}
	span := func(from, to int) string { return strings.Join(lines[from:to], "") }
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		var passed strings.Builder
		r := &resumer{to: &passed}
		oldest, seen := 0, 200+random.IntN(10000)
		fmt.Fprint(r, span(0, seen), "li")
		for range 2 {
			oldest += random.IntN(seen - 150 - oldest)
			seen += 1 + random.IntN(9000)
			if resume(r, span(oldest, seen)) || passed.String() != span(0, seen) {
				t.Fatalf("with lines %d to %d in the log, it passed %d bytes of %d", oldest, seen, passed.Len(), len(span(0, seen)))
			}
		}
		if !resume(r, span(seen+1, seen+500)) || passed.String() != span(0, seen)+span(seen+1, seen+500) {
			t.Fatalf("a gap at line %d went wrong", seen)
		}
	}
}

func TestALogThatIsBehindRepeatsNothing(t *testing.T) {
	var passed strings.Builder
	r := &resumer{to: &passed}
	fmt.Fprint(r, "one\ntwo\n")
	for _, log := range []string{"", "one\n", "one\ntwo\nthree\n"} {
		equal(t, resume(r, log), false)
	}
	equal(t, passed.String(), "one\ntwo\nthree\n")
}

func TestOutputThatRepeatsItselfIsNotSkippedForLong(t *testing.T) {
	var passed strings.Builder
	r := &resumer{to: &passed}
	fmt.Fprint(r, strings.Repeat("y\n", 2*logLag))
	log := strings.Repeat("y\n", 5000)
	resume(r, log)
	fmt.Fprint(r, "new\n")
	equal(t, strings.HasSuffix(passed.String(), "y\nnew\n"), true)
}
