package config

import (
	"strings"
	"testing"
)

func TestParseMemory(t *testing.T) {
	for text, want := range map[string]int64{"512m": 512 << 20, "2GiB": 2 << 30, "1.5 GB": 3 << 29, "8388608": 8 << 20, "8192k": 8 << 20} {
		got, err := ParseMemory(text)
		if err != nil || got != want {
			t.Errorf("%s: got %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "m", "-1g", "1x", "1gg", "1e9", "9999999bb", "1.2.3g", "NaN"} {
		_, err := ParseMemory(text)
		if err == nil || !strings.Contains(err.Error(), "not an amount of memory") {
			t.Errorf("got %v, want an error with %q", err, "not an amount of memory")
		}
	}
	_, err := ParseMemory("512")
	if err == nil || !strings.Contains(err.Error(), "too little") {
		t.Errorf("got %v, want an error with %q", err, "too little")
	}
	_, err = ParseMemory("99999999999t")
	if err == nil || !strings.Contains(err.Error(), "too much") {
		t.Errorf("got %v, want an error with %q", err, "too much")
	}
}
