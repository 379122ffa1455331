package runner

import (
	"strings"
	"testing"
)

// crowded is a Stack whose every `each` matches one file too many.
type crowded struct{ Stack }

func (crowded) Files(string) ([]string, error) { return make([]string, maxFanOut+1), nil }

type recorder struct {
	Observer
	events []Event
}

func (r *recorder) Event(event Event) { r.events = append(r.events, event) }

func TestAFanOutPastTheLimitRunsNothing(t *testing.T) {
	var seen recorder
	r := &Runner{Stack: crowded{}, Observer: &seen, KeepGoing: true}
	err := r.fanOut(t.Context(), "convert")
	if err == nil || !strings.Contains(err.Error(), "matches 100001 files; the limit is 100000") {
		t.Errorf("got %v", err)
	}
	if len(seen.events) != 1 || seen.events[0].State != Failed {
		t.Errorf("got the events %v, want one failure", seen.events)
	}
}
