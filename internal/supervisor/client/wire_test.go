package client

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"devctl/internal/credentials/recipes"
	"devctl/internal/testenv"
	"devctl/sys/exactjson"
	"devctl/sys/fault"
)

func overTheWire(t *testing.T, sent error) error {
	var result Result
	result.SetErr(fmt.Errorf("in context: %w", sent))
	line, err := exactjson.Marshal(result)
	testenv.Must(t, err)
	received, err := exactjson.Unmarshal[Result](line)
	testenv.Must(t, err)
	if got := received.Err().Error(); got != "in context: "+sent.Error() {
		t.Errorf("%q arrived as %q", sent, got)
	}
	return received.Err()
}

func TestErrorsKeepTheirTypesOnTheWire(t *testing.T) {
	for _, sent := range append(sentinels(), errors.New(ErrStopped.Error())) {
		got := overTheWire(t, sent)
		for _, sentinel := range sentinels() {
			if errors.Is(got, sentinel) != errors.Is(sent, sentinel) {
				t.Errorf("%q is %q on one side only", sent, sentinel)
			}
		}
	}
	lost := LostError{"db", "crashed", "\n  | \xff"}
	if got, _ := errors.AsType[LostError](overTheWire(t, lost)); got != lost {
		t.Errorf("got %#v", got)
	}
	if got, _ := errors.AsType[recipes.Error](overTheWire(t, recipes.Error{Recipe: "auth", Cause: errors.New("403")})); got.Recipe != "auth" || got.Cause.Error() != "403" {
		t.Errorf("got %#v", got)
	}
	if cause, fix := fault.Explain(overTheWire(t, fault.New("free it", "taken; by %d", 7))); cause != "taken; by 7" || fix != "free it" {
		t.Errorf("got %q and %q", cause, fix)
	}
}

func TestARequestOverTheLimitIsNeverSent(t *testing.T) {
	_, err := Request{Session: strings.Repeat("x", MaxRequestSize)}.encode()
	if _, fix := fault.Explain(err); !strings.Contains(fix, "shorten") {
		t.Errorf("got %v", err)
	}
}
