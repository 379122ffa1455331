package supervisor

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"devctl/internal/testenv"
	"devctl/services/host"
	"devctl/slots"
	"devctl/sys/proc"
)

func TestDownMayOvertakeOtherStops(t *testing.T) {
	stack := slots.Stack{Home: t.TempDir(), ID: "overtaken"}
	testenv.Must(t, stack.Create())
	silent := func(Progress) {}
	for range 50 {
		s := newSupervisor(stack)
		for i := range 20 { // a chain, so that each walk takes many turns
			name := fmt.Sprint("link", i)
			s.addMember(name, host.New(stack, name, host.Options{}), Record{Needs: []string{fmt.Sprint("link", i+1)}})
		}
		var others sync.WaitGroup
		for range 4 {
			others.Go(func() { s.stop("", Stopping{}, silent) })
			others.Go(func() { s.release(silent) })
		}
		_, err := s.down(false, silent)
		testenv.Must(t, err)
		others.Wait()
		if len(s.members) > 0 {
			t.Fatalf("after down it still knows %d services", len(s.members))
		}
	}
}

func TestDownBeatsAnOpeningThatWasAdmittedJustBefore(t *testing.T) {
	s := newSupervisor(slots.Stack{Home: t.TempDir(), ID: "beaten"})
	testenv.Must(t, s.stack.Create())
	testenv.Must(t, os.WriteFile(lockPath(s.stack), nil, 0o600))
	opening := Opening{Client: proc.Self(), Services: []string{"api"}, Pin: true}
	if !s.admit(request{Open: &opening}) || !s.admit(request{Down: &downRequest{}}) {
		t.Fatal("a request was refused")
	}
	_, err := s.down(false, func(Progress) {})
	testenv.Must(t, err)
	_, err = s.open("late", opening)
	if _, held := s.stack.Held(); err == nil || held || len(s.sessions) > 0 {
		t.Errorf("got error %v, a slot: %t, and %d sessions", err, held, len(s.sessions))
	}
}
