package testenv

import (
	"strings"
	"testing"
	"time"
)

// Patience bounds every wait of a test. It is long because only a failure uses it up.
const Patience = 2 * time.Minute

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Has checks that each of parts is in text. Any goroutine may call it.
func Has(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.10000s", part, text)
		}
	}
}

// Lacks checks that none of parts is in text. Any goroutine may call it.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%.10000s", part, text)
		}
	}
}

// Eventually waits for something that another process brings about.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !Await(holds) {
		t.Fatalf("waited in vain until %s", what)
	}
}

// Await reports whether something comes to hold within Patience.
func Await(holds func() bool) bool {
	for pause, deadline := time.Millisecond, time.Now().Add(Patience); !holds(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
