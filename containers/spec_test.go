package containers

import (
	"regexp"
	"strings"
	"testing"
)

func TestNamesAreValidAndDistinct(t *testing.T) {
	valid := regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9_-]{1,120}$`)
	seen := map[string]bool{}
	long := strings.Repeat("x", 300)
	for _, home := range []string{"one", "two"} {
		for _, part := range []string{"a-b", "a.b", "a:b", "é", "è", long, long + "y", "a-b--" + digest("a.b")[:8]} {
			name := Owner{"Ünï/côde " + long, "feature/x", "0123456789ab", home}.nameOf(part)
			if !valid.MatchString(name) || seen[name] {
				t.Errorf("%q is named %q", part, name)
			}
			seen[name] = true
		}
	}
}

func TestListener(t *testing.T) {
	const table = `  sl  local_address rem_address   st
   0: 0100007F:1F90 00000000:0000 0A
   1: 0200590A:1F90 0100590A:C001 01
   2: 00000000:0050 00000000:0000 0A
   3: 00000000000000000000000001000000:1F90 00000000000000000000000000000000:0000 0A
   4: 00000000000000000000000000000000:1F90 00000000000000000000000000000000:0000 0A
   5: 00000000000000000000000001000000:0051 00000000000000000000000000000000:0000 0A
   6: 0200590A:0052 0100590A:0053 01
`
	for port, want := range map[int]string{8080: "::", 80: "0.0.0.0", 81: "::1", 82: "<nil>", 83: "<nil>"} {
		equal(t, listener(strings.NewReader(table), port, listeningState).String(), want)
	}
}

func TestHostnames(t *testing.T) {
	for service, want := range map[string]string{"db": "db", "my_DB-2": "my_DB-2", "api.v2": "api.v2", "web:api": "web--api", "a:b:c": "a--b--c"} {
		equal(t, Hostname(service), want)
	}
	valid := regexp.MustCompile(`^[a-z][a-z0-9_-]{1,61}[a-z0-9]$`)
	seen := map[string]bool{}
	long := strings.Repeat("x", 64)
	for _, service := range []string{
		"web:api", "web-api", "web--api", "web-:api", "web:-api", "web/api", "web..api", "web.", "web:", "é", "è", "80", "1.2.3.4", long, long + "y",
	} {
		host := Hostname(service)
		if !valid.MatchString(host) || seen[host] {
			t.Errorf("%q is at %q", service, host)
		}
		seen[host] = true
	}
	equal(t, Hostname("localhost") == "localhost", false)
}
