package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"devctl/internal/supervisor/client"
	"devctl/internal/supervisor/machine"
	"devctl/internal/testenv"
	"devctl/services"
	"devctl/slots"
	"devctl/sys/ipc"
	"devctl/sys/proc"
	"devctl/sys/statefile"
)

// started returns a supervisor in this process, which has taken over from records.
func started(t *testing.T, records client.Records) *supervisor {
	stack, err := slots.Identify(t.TempDir(), t.TempDir(), "")
	testenv.Must(t, err)
	testenv.Must(t, errors.Join(stack.Create(), os.WriteFile(client.LockPath(stack), nil, 0o600), records.Save(stack)))
	s := newSupervisor(stack)
	testenv.Must(t, s.start())
	t.Cleanup(func() {
		_, _ = s.request(client.Request{Down: &client.DownRequest{}}) // unless it has left already
		s.awaitExit()
	})
	return s
}

func (s *supervisor) request(r client.Request) (client.Result, error) {
	return s.answer(context.Background(), r, func(client.Progress) {})
}

func opening(session string) client.Request {
	return client.Request{Session: session, Open: &client.Opening{Client: proc.Self(), Services: []string{"api"}, Pin: true, Want: slots.Want{Project: "shop"}}}
}

func TestDownMayOvertakeOtherStops(t *testing.T) {
	chain := map[string]client.Record{}
	for i := range 20 {
		chain[fmt.Sprint("link", i)] = client.Record{Needs: []string{fmt.Sprint("link", i+1)}}
	}
	for range 10 {
		s := started(t, client.Records{Services: chain})
		s.ask(t.Context(), machine.Attach{}, nil)
		var others sync.WaitGroup
		for range 4 {
			others.Go(func() { _, _ = s.request(client.Request{Stop: &client.Stopping{}}) })
			others.Go(func() { _, _ = s.request(client.Request{Close: true}) })
		}
		result, err := s.request(client.Request{Down: &client.DownRequest{}})
		testenv.Must(t, err)
		others.Wait()
		if saved, _ := client.LoadRecords(s.stack); len(saved.Services) > 0 || !result.Leaving {
			t.Fatalf("after down it still knows %d services; leaving: %t", len(saved.Services), result.Leaving)
		}
	}
}

func TestDownFreesASlotThatAnEarlierOpenIsStillClaiming(t *testing.T) {
	s := started(t, client.Records{})
	unlock, err := statefile.Lock(t.Context(), filepath.Join(s.stack.Home, "instances.lock"), nil)
	testenv.Must(t, err)
	var calls sync.WaitGroup
	var opened error
	calls.Go(func() { _, opened = s.request(opening("early")) })
	testenv.Eventually(t, "the session shows, though it waits", func() bool { return s.view(nil).Services["api"].Pinned })
	calls.Go(func() { _, _ = s.request(client.Request{Down: &client.DownRequest{}}) })
	testenv.Eventually(t, "the down has begun", s.closing)
	if _, err := s.request(opening("late")); !errors.Is(err, client.ErrClosing) {
		t.Errorf("a later session got %v", err)
	}
	unlock()
	calls.Wait()
	if _, held := s.stack.Held(); held || !errors.Is(opened, client.ErrTakenDown) {
		t.Errorf("a slot is held: %t; the open gave %v", held, opened)
	}
}

func TestAFailedLaunchIsTheCauseOfALoss(t *testing.T) {
	s := started(t, client.Records{})
	_, err := s.request(opening("me"))
	testenv.Must(t, err)
	spec := &services.Spec{Name: "api", Dir: filepath.Join(s.stack.Root, "absent")}
	_, failed := s.request(client.Request{Session: "me", Ensure: &client.Ensure{Spec: spec, Stage: services.Ready}})
	testenv.Has(t, fmt.Sprint(failed), "absent doesn't exist")

	using := client.Using{Stages: map[string]services.Stage{"api": services.Ready}}
	err = client.Client{Stack: s.stack, Session: "me"}.Use(t.Context(), using, func(client.Progress) {})
	if lost, _ := errors.AsType[client.LostError](err); lost.Service != "api" || lost.Cause != failed.Error() {
		t.Errorf("got %#v", err)
	}
}

func TestARequestOfAnotherVersionIsNotActedOn(t *testing.T) {
	s := started(t, client.Records{})
	for _, version := range []int{client.Version - 1, client.Version + 1} {
		conn, err := ipc.Dial(client.SocketPath(s.stack))
		testenv.Must(t, err)
		fmt.Fprintf(conn, `{"Version":%d,"Down":{},"Body":{"Down":{}}}`+"\n", version)
		replies, _ := io.ReadAll(conn)
		conn.Close()
		testenv.Has(t, string(replies), fmt.Sprintf(`"Version":%d`, client.Version), `"Error":`)
		if s.closing() {
			t.Fatalf("it obeyed version %d", version)
		}
	}
}

func TestAQueueKeepsItsOrder(t *testing.T) {
	var q queue
	var got []int
	for i := range 1000 {
		q.add(func() { got = append(got, i) })
		if i%100 == 0 {
			q.flush()
		}
	}
	q.flush()
	if len(got) != 1000 || !slices.IsSorted(got) {
		t.Errorf("got %v", got)
	}
}
