package supervisor

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"time"

	"devctl/sys/ipc"
	"devctl/sys/statefile"
)

const (
	// sendTimeout keeps a client that has been suspended from holding anything up.
	sendTimeout = 5 * time.Second

	// farewellWait is how long the last replies get to leave before the exit.
	farewellWait = time.Second
)

// listen makes the supervisor's socket, in place of any earlier one.
func (s *supervisor) listen() error {
	if s.listener != nil {
		s.listener.Close() // first, since it removes whatever has its path
	}
	listener, err := ipc.Listen(address(s.stack))
	if err != nil {
		return err
	}
	s.listener = listener
	s.conversations.Go(func() { s.accept(listener) })
	_ = statefile.Write(bellPath(s.stack), nil) // a full disk must not keep `down` out
	return nil
}

func (s *supervisor) accept(listener net.Listener) {
	for {
		switch conn, err := listener.Accept(); {
		case err == nil:
			s.conversations.Go(func() { s.converse(conn) })
		case errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(10 * time.Millisecond) // out of descriptors
		}
	}
}

// serve returns once the supervisor has left, and its last replies with it.
func (s *supervisor) serve() {
	go s.keepHouse()
	<-s.life.Done()
	s.mu.Lock()
	s.listener.Close()
	s.mu.Unlock()
	over := make(chan struct{})
	go func() {
		s.conversations.Wait()
		close(over)
	}()
	select {
	case <-over:
	case <-time.After(farewellWait):
	}
}

func (s *supervisor) converse(conn net.Conn) {
	defer conn.Close()
	// Replies go through a queue, so that no work ever waits for a client.
	replies, sent := make(chan reply, 64), make(chan struct{})
	go func() {
		defer close(sent)
		for r := range replies {
			_ = conn.SetWriteDeadline(time.Now().Add(sendTimeout))
			if json.NewEncoder(conn).Encode(r) != nil {
				conn.Close()
			}
		}
	}()
	defer func() {
		close(replies)
		<-sent
	}()

	var r request
	limited := &io.LimitedReader{R: conn, N: maxRequestSize}
	err := json.NewDecoder(bufio.NewReader(limited)).Decode(&r)
	if errors.Is(err, io.EOF) {
		return // a client that only looked whether anyone listens
	}
	replies <- reply{Supervisor: s.self}
	if limited.N == 0 {
		err = fmt.Errorf("the limit is %d MiB", maxRequestSize>>20)
	}
	if err != nil {
		replies <- reply{Result: &result{Error: "the supervisor cannot read the request: " + err.Error()}}
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		cancel()
	}()
	answer := s.answer(ctx, r, func(p Progress) { replies <- reply{Progress: &p} })
	replies <- reply{Result: &answer}
}

func (s *supervisor) answer(ctx context.Context, r request, progress func(Progress)) (answer result) {
	if r.View != nil { // a look keeps no supervisor alive
		s.mu.Lock()
		defer s.mu.Unlock()
		answer.View = s.view(r.View.Services)
		if proxy := s.settings.doors.proxy; proxy != nil {
			answer.View.ProxyPort = proxy.Port()
		}
		if len(r.View.Services) == 0 {
			answer.View.Secrets = s.broker.Issued()
		}
		return answer
	}
	if !s.admit(r) {
		s.mu.Lock()
		defer s.mu.Unlock()
		// A refused client waits for this process to exit, and down waits for every job.
		asker := s.sessions[r.Session]
		return result{Refused: !r.Close || asker == nil || !asker.Job}
	}
	if err := s.dispatch(ctx, r, &answer, progress); err != nil {
		lost, _ := errors.AsType[LostError](err)
		answer.Error, answer.Lost = err.Error(), lost.Service
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls--
	if r.Down != nil || s.idle() {
		s.leave()
		answer.Leaving = true
	}
	return answer
}

func (s *supervisor) admit(r request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if lockIsGone(s.stack) { // or a start might succeed just before the watcher ends it
		s.regainFooting()
	}
	if s.closing {
		return false
	}
	s.calls++
	s.closing, s.awaited = r.Down != nil, false
	return true
}

func (s *supervisor) dispatch(ctx context.Context, r request, answer *result, progress func(Progress)) (err error) {
	switch {
	case r.Close:
		s.endSession(r.Session, progress)
	case r.Stop != nil:
		answer.Stopped = s.stop(r.Session, *r.Stop, progress)
	case r.Down != nil:
		answer.Stopped, err = s.down(r.Down.Volumes, progress)
	case r.Version > protocolVersion:
		err = errors.New("this stack was started by an older devctl; run `devctl down`, then try again")
	case r.Open != nil:
		answer.Opened, err = s.open(r.Session, *r.Open)
	case r.Bring != nil && r.Bring.Spec != nil:
		answer.Arrival, err = s.bring(ctx, r.Session, *r.Bring, progress)
	case r.Use != nil:
		err = s.use(ctx, r.Session, *r.Use, progress)
	case r.Prepared != nil:
		s.mark(r.Session, r.Prepared.Task)
	case r.Schedule != nil:
		s.schedule(*r.Schedule)
	case r.Reload:
		s.mu.Lock()
		maps.Copy(s.settings.piped, r.Piped)
		s.reload()
		s.mu.Unlock()
	case r.Fetch != nil:
		answer.Outputs, err = s.broker.Fetch(ctx, r.Fetch.Book, r.Fetch.Name)
	default:
		err = errors.New("the supervisor doesn't know that request")
	}
	return err
}
