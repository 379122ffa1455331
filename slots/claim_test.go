package slots

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"devctl/sys/statefile"
)

// low is a port that, with its first slots, no test and no usual program uses.
const low = 1207

func fixed(service string, number int) Port {
	return Port{Service: service, Name: "http", Number: number, Shift: true}
}
func pinned(service string, number int) Port {
	return Port{Service: service, Name: "http", Number: number}
}

func shop(ports ...Port) Want { return Want{Project: "shop", Ports: ports, Services: []string{"api"}} }

// machine returns a way to name stacks in a fresh home, as "checkout/instance".
func machine(t testing.TB) (stack func(name string) Stack, home string) {
	home = filepath.Join(tempDir(t), "home")
	return func(name string) Stack {
		root, instance, _ := strings.Cut(name, "/")
		return identify(t, home, filepath.Join(home, "..", root), instance)
	}, home
}

func claim(t testing.TB, s Stack, want Want) Claim {
	t.Helper()
	c, err := s.Claim(want)
	check(t, err)
	if held, ok := s.Held(); !ok || !reflect.DeepEqual(held, c) {
		t.Fatalf("claimed %v, but holds %v", c, held)
	}
	return c
}

func expectSlot(t *testing.T, s Stack, want Want, slot int, reason string) {
	t.Helper()
	c := claim(t, s, want)
	if c.Slot != slot || !strings.Contains(c.Reason, reason) || (slot == 0) != (c.Reason == "") || c.Conflicts != nil {
		t.Fatalf("got %+v, want slot %d because %q", c, slot, reason)
	}
	for _, port := range want.Ports {
		if got := c.Ports[port.Service][port.Name]; port.Shift && got != port.Number+100*slot {
			t.Fatalf("%v is at %d in slot %d", port, got, slot)
		}
	}
}

func TestLowestFreeSlot(t *testing.T) {
	stack, _ := machine(t)
	want := shop(fixed("api", low))
	linked := want
	linked.Linked = true
	expectSlot(t, stack("main/b"), want, 1, "named instances")
	expectSlot(t, stack("tree"), linked, 2, `worktrees start at slot 1; slot 1 is held by instance "b" of shop`)
	expectSlot(t, stack("main"), want, 0, "")
	expectSlot(t, stack("clone"), shop(), 3, stack("main").Root)
	expectSlot(t, stack("blog"), Want{Project: "blog", Ports: []Port{fixed("api", low+1)}}, 0, "")
	expectSlot(t, stack("wiki"), Want{Project: "wiki", Ports: want.Ports}, 3, "needs port 1207")

	check(t, errors.Join(stack("main/b").Release(), stack("tree").Release(), stack("tree").Release()))
	if _, held := stack("tree").Held(); held {
		t.Error("held after Release")
	}
	expectSlot(t, stack("tree"), linked, 2, "had the slot before")
	check(t, stack("tree").Release())
	expectSlot(t, stack("main/c"), want, 1, "")
	expectSlot(t, stack("main/b"), want, 2, "slot 1 is held")
}

func TestPortsAHundredApart(t *testing.T) {
	stack, _ := machine(t)
	want := shop(fixed("api", low), fixed("web", low+100))
	expectSlot(t, stack("main"), want, 0, "")
	expectSlot(t, stack("main/b"), want, 2, "needs port 1307")
	expectSlot(t, stack("main/c"), shop(fixed("api", low+1), pinned("auth", low+101)), 3, "shift = false")
}

func TestForeignListener(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	port := listener.Addr().(*net.TCPAddr).Port
	stack, _ := machine(t)
	c, err := stack("main/b").Peek(shop(fixed("api", port-100)))
	if err == nil && c.Slot == 1 || !strings.Contains(fmt.Sprint(c.Reason, err), "another program") {
		t.Errorf("got %v, %v", c, err)
	}
	expectSlot(t, stack("main"), shop(fixed("api", port)), 0, "")
}

func TestPortRangeIsTheLimit(t *testing.T) {
	stack, _ := machine(t)
	if _, err := stack("main/b").Claim(shop(fixed("api", 65436))); err == nil || !strings.Contains(err.Error(), "past 65535") {
		t.Errorf("got %v", err)
	}
}

func TestConflicts(t *testing.T) {
	stack, _ := machine(t)
	main, b := stack("main"), stack("main/b")
	expectConflict := func(s Stack, want Want, service, reason string) {
		t.Helper()
		c := claim(t, s, want)
		if len(c.Conflicts) != 1 || c.Conflicts[0].Service != service || !strings.Contains(c.Conflicts[0].Reason, reason) {
			t.Fatalf("got %v, want %s: %s", c.Conflicts, service, reason)
		}
	}
	api, auth := fixed("api", low), pinned("auth", low+1)
	expectSlot(t, main, shop(api, auth), 0, "")
	expectConflict(b, shop(api, auth), "auth", `port 1208 has shift = false and is held by instance "default" of shop in `+main.Root)
	expectConflict(main, shop(api, auth, fixed("web", low+100)), "web", `port 1307 is held by instance "b"`)
	expectSlot(t, main, shop(api), 0, "")
	expectSlot(t, b, shop(api, auth), 1, "")
	expectConflict(b, shop(pinned("a", low+100), api), "a", "this stack's api")
	expectConflict(b, shop(fixed("high", 65500)), "high", "past 65535")
}

func TestAutoPorts(t *testing.T) {
	stack, home := machine(t)
	s, want := stack("main"), shop(Port{Service: "api", Name: "debug"}, Port{Service: "db", Name: "pg"})
	peeked, err := s.Peek(want)
	if check(t, err); !peeked.Provisional || peeked.Ports["api"]["debug"] == 0 || exists(home) {
		t.Fatalf("peeked %v", peeked)
	}
	// Another stack takes the very port that this one would get.
	taken := peeked.Ports["api"]["debug"]
	claim(t, stack("blog"), Want{Project: "blog", Ports: []Port{fixed("web", taken)}})
	first := claim(t, s, want)
	debug := first.Ports["api"]["debug"]
	if debug == 0 || debug == taken || len(first.Ports) != 1 {
		t.Fatalf("got %v, while %d is taken", first, taken)
	}
	if c := claim(t, s, shop()); len(c.Ports) != 0 {
		t.Errorf("undeclared ports show: %v", c)
	}
	check(t, stack("blog").Release())
	want.Services = []string{"db"}
	second := claim(t, s, want)
	if second.Ports["api"]["debug"] != debug || second.Ports["db"]["pg"] == 0 {
		t.Errorf("got %v after %v", second, first)
	}

	for _, path := range []string{registryPath(home), filepath.Join(s.Dir(), recordName)} {
		before := readFile(t, path) + "  " // which a write would drop
		check(t, os.WriteFile(path, []byte(before), 0o600))
		if claim(t, s, want); readFile(t, path) != before {
			t.Errorf("%s was written with nothing changed", path)
		}
	}
	if peeked, err := s.Peek(want); err != nil || !reflect.DeepEqual(peeked, second) {
		t.Errorf("peeked %v, %v; holds %v", peeked, err, second)
	}
}

// The service may run on it all the while, as when a branch is left and come back to.
func TestAnAutoPortOutlastsAFixedOneInItsPlace(t *testing.T) {
	stack, _ := machine(t)
	s, auto := stack("main"), shop(fixed("api", 0))
	first := claim(t, s, auto)
	auto.Services = nil // or it might pick the same one anew
	for _, number := range []int{low, first.Ports["api"]["http"]} {
		for range 2 {
			expectSlot(t, s, shop(fixed("api", number)), 0, "")
		}
		if back := claim(t, s, auto); !reflect.DeepEqual(back, first) {
			t.Errorf("got %v after port %d, want %v", back, number, first)
		}
	}
}

func readFile(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func TestRegistryIsRebuilt(t *testing.T) {
	for _, damage := range []string{"missing", "", `{"version":1,"stacks":{"`, `{"version":1}`, `{"version":1,"stacks":{"x":null}}`} {
		stack, home := machine(t)
		want, path := shop(fixed("api", low)), registryPath(home)
		claim(t, stack("main"), want)
		claim(t, stack("main/b"), want)
		check(t, os.WriteFile(path, []byte(damage), 0o600))
		if damage == "missing" {
			check(t, os.Remove(path))
		}
		if got := list(t, home); len(got) != 2 || got[1].Ports["api"]["http"] != low || exists(path+".damaged") {
			t.Errorf("listed %v", got)
		}
		expectSlot(t, stack("clone"), want, 2, "slot 0 is held")
		if damage != "missing" && readFile(t, path+".damaged") != damage {
			t.Errorf("%q was not set aside", damage)
		}
	}
}

func TestNewerRegistryIsLeftAlone(t *testing.T) {
	stack, home := machine(t)
	const newer = `{"version":2,"stacks":[]}`
	check(t, statefile.Write(registryPath(home), []byte(newer)))
	_, claimErr := stack("main").Claim(shop())
	_, peekErr := stack("main").Peek(shop())
	_, listErr := List(home)
	for _, err := range []error{claimErr, peekErr, listErr, stack("main").Release(), stack("main").Forget()} {
		if !errors.Is(err, statefile.ErrNewer) || readFile(t, registryPath(home)) != newer {
			t.Errorf("got %v", err)
		}
	}
}

// A kill between the two writes of Claim or Release leaves a claim in the
// registry alone, as does a damaged record.
func TestClaimWithoutItsRecord(t *testing.T) {
	stack, home := machine(t)
	s, want := stack("main"), shop(Port{Service: "api", Name: "http"})
	first := claim(t, s, want)
	damage := func() { check(t, os.WriteFile(filepath.Join(s.Dir(), recordName), nil, 0o600)) }
	damage()
	if got := list(t, home); len(got) != 1 || !got[0].Held || got[0].Stack != s {
		t.Errorf("listed %v", got)
	}
	expectSlot(t, stack("clone"), shop(), 1, "slot 0 is held")
	if again := claim(t, s, shop(want.Ports...)); !reflect.DeepEqual(again, first) {
		t.Errorf("got %v after %v", again, first)
	}
	damage()
	check(t, s.Release())
	expectSlot(t, stack("other"), shop(), 0, "")
}

func TestRootThatIsNotUTF8(t *testing.T) {
	s := Stack{Home: tempDir(t), Root: "/caf\xe9", Instance: "default", ID: "0123456789abcdef"}
	claim(t, s, shop())
	if got := list(t, s.Home); got[0].Stack != s {
		t.Errorf("listed %v", got)
	}
}

func TestTwentyProcessesAtOnce(t *testing.T) {
	want := shop(fixed("api", low), fixed("web", low+100), Port{Service: "api", Name: "debug"})
	if home := os.Getenv("SLOTS_TEST_HOME"); home != "" {
		claim(t, identify(t, home, home, os.Getenv("SLOTS_TEST_INSTANCE")), want)
		return
	}
	home := tempDir(t)
	var group sync.WaitGroup
	for i := range 20 {
		group.Go(func() {
			child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			child.Env = append(os.Environ(), "SLOTS_TEST_HOME="+home, fmt.Sprint("SLOTS_TEST_INSTANCE=", i))
			if out, err := child.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	group.Wait()
	slots, ports := map[int]bool{}, map[int]bool{}
	for _, e := range list(t, home) {
		slots[e.Slot], ports[e.Ports["api"]["http"]], ports[e.Ports["web"]["http"]], ports[e.Ports["api"]["debug"]] = true, true, true, true
	}
	if len(slots) != 20 || len(ports) != 60 {
		t.Errorf("got slots %v and ports %v", slots, ports)
	}
}

func BenchmarkClaimAmong200(b *testing.B) {
	stack, _ := machine(b)
	want := shop(fixed("api", low), fixed("web", low+1), fixed("db", low+2), Port{Service: "api", Name: "debug"})
	for i := range 200 {
		claim(b, stack(fmt.Sprint("main/", i)), want)
	}
	for s := stack("main/last"); b.Loop(); {
		_, err := s.Claim(want)
		b.StopTimer()
		check(b, errors.Join(err, s.Release()))
		b.StartTimer()
	}
}
