package env

import (
	"maps"
	"slices"
	"testing"
)

func TestTheLastEntryForANameWins(t *testing.T) {
	list := List{"A=1", "AB=2", "EMPTY=", "A=3=4", "=C:=here"}
	want := map[string]string{"A": "3=4", "AB": "2", "EMPTY": "", "=C:": "here"}
	for name, value := range want {
		if got, ok := list.Lookup(name); !ok || got != value {
			t.Errorf("%s: got %q, %t; want %q", name, got, ok, value)
		}
	}
	if _, ok := list.Lookup("B"); ok {
		t.Error("B is set")
	}
	if got := maps.Collect(list.All()); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEditsLeaveTheOriginal(t *testing.T) {
	list := List{"A=1", "B=2", "A=3"}
	if got := list.With("A", "4"); !slices.Equal(got, List{"B=2", "A=4"}) {
		t.Errorf("With gave %v", got)
	}
	if got := list.Without("A", "C"); !slices.Equal(got, List{"B=2"}) {
		t.Errorf("Without gave %v", got)
	}
	if !slices.Equal(list, List{"A=1", "B=2", "A=3"}) {
		t.Errorf("the list became %v", list)
	}
}
