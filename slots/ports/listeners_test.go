package ports

import (
	"net"
	"os"
	"runtime"
	"slices"
	"testing"
)

func TestListenersAreFoundWithTheirHolder(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Wine gives no listener's pid")
	}
	var want []string
	for range 200 { // more than one batch of the kernel's
		for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
			if listener, err := net.Listen("tcp", address); err == nil { // there may be no IPv6
				defer listener.Close()
				want = append(want, listener.Addr().String())
			}
		}
	}
	slices.Sort(want)
	for name, list := range map[string]func() ([]Listener, error){"Listeners": Listeners, "listSlowly": listSlowly} {
		all, err := list()
		var got []string
		for l := range HeldBy([]int{os.Getpid()}, all) {
			if !slices.Contains(want, l.Address.String()) { // another test's
				continue
			}
			got = append(got, l.Address.String())
			if len(got) == 1 && (l.Holder().PID != os.Getpid() || !l.ServesLocalhost()) {
				t.Errorf("%s: %v is held by %v", name, l.Address, l.Holder())
			}
			if held := HeldBy([]int{os.Getppid()}, []Listener{l}); len(held) > 0 {
				t.Fatalf("%s: the parent holds %v", name, held)
			}
		}
		slices.Sort(got)
		if err != nil || len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s found %d of %d, and %v", name, len(got), len(want), err)
		}
	}
}

func TestListenersHaveTheirAddresses(t *testing.T) {
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			continue // there may be no IPv6
		}
		defer listener.Close()
		all, err := Listeners()
		if !slices.ContainsFunc(all, func(l Listener) bool { return l.Address.String() == listener.Addr().String() }) {
			t.Errorf("%v is not among %v: %v", listener.Addr(), all, err)
		}
	}
}
