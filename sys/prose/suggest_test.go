package prose

import (
	"slices"
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	long := strings.Repeat("ab", longestWord/2)
	names := []string{"b", "db", "api", "app", "build", "build:docs", "test:unit", "dependencies", "timeout_seconds", long}
	for typed, want := range map[string]string{
		"bd": "db", "DB": "db", "biuld": "build", "buil": "build", "builds": "build", "dependenvies": "dependencies",
		"apx":  "api", // of two as near, the first in order
		"unit": "test:unit", "timeout": "timeout_seconds", "api-server": "api",
		"": "", "xy": "", "deploy": "", "ui": "",
		long[1:]: long, long + "a": "",
	} {
		for range 2 {
			if got := Nearest(typed, slices.Values(names)); got != want {
				t.Errorf("for %q it is %q, want %q", typed, got, want)
			}
			slices.Reverse(names)
		}
	}
}

func TestHint(t *testing.T) {
	names := slices.Values([]string{"db"})
	if near, far := Hint("bd", names), Hint("worker", names); near != `; did you mean "db"?` || far != "" {
		t.Errorf("the hints are %q and %q", near, far)
	}
}
