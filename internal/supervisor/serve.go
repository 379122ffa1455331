package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"devctl/internal/supervisor/client"
	"devctl/internal/supervisor/machine"
	"devctl/sys/exactjson"
	"devctl/sys/fault"
	"devctl/sys/ipc"
	"devctl/sys/statefile"
)

// sendTimeout is how long a client that has been suspended keeps its connection.
const sendTimeout = 5 * time.Second

// listen makes the supervisor's socket, in place of any earlier one. It runs on the
// socket queue.
func (s *supervisor) listen() error {
	if s.listener != nil {
		s.listener.Close() // first, since it removes whatever has its path
	}
	listener, err := ipc.Listen(client.SocketPath(s.stack))
	if err != nil {
		return err
	}
	s.listener = listener
	s.connections.Go(func() { ipc.Serve(countingListener{listener, &s.connections}, s.serve) })
	_ = statefile.Write(client.SocketMarker(s.stack), nil) // a full disk must not keep `down` out
	return nil
}

// A countingListener adds each connection to a group before anything serves it.
type countingListener struct {
	net.Listener
	open *sync.WaitGroup
}

func (l countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		l.open.Add(1)
	}
	return conn, err
}

// checkOwnFiles answers a user's deleting the supervisor's files from under it.
// Without its state, it takes the stack down. Without its socket it listens anew,
// even while it closes, so that clients know to wait.
func (s *supervisor) checkOwnFiles() {
	if client.StateIsGone(s.stack) {
		c := s.begin(machine.Down{Note: "stopping, since the stack's state in " + s.stack.Home + " was deleted"}, nil)
		go func() { _, _ = s.finishDown(c, false) }() // nobody is there to tell
	}
	s.socket.do(func() {
		if s.life.Err() == nil && !client.Listening(s.stack) {
			_ = s.listen() // failing that, a successor replaces it
			s.settings.listenAgain()
		}
	})
}

// serve answers the one request of a connection.
func (s *supervisor) serve(conn net.Conn) {
	defer s.connections.Done()
	defer conn.Close()
	request, err := readRequest(conn)
	if errors.Is(err, io.EOF) {
		return // a client that only looked whether anyone listens
	}
	// Replies go through a queue, so that no work ever waits for a client.
	var replies queue
	defer replies.flush()
	replies.add(func() { send(conn, client.Hello{Supervisor: s.self, Version: client.Version}) })
	var result client.Result
	if err == nil {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		go func() {
			_, _ = io.Copy(io.Discard, conn) // until the client hangs up
			cancel()
		}()
		result, err = s.answer(ctx, request, func(p client.Progress) {
			replies.add(func() { send(conn, client.Reply{Progress: &p}) })
		})
	}
	result.SetErr(err)
	replies.add(func() { send(conn, client.Reply{Result: &result}) })
}

func readRequest(conn net.Conn) (client.Request, error) {
	var envelope client.Envelope
	limited := &io.LimitedReader{R: conn, N: client.MaxRequestSize}
	err := json.NewDecoder(limited).Decode(&envelope)
	switch {
	case limited.N == 0:
		return client.Request{}, fmt.Errorf("the supervisor reads no request over %d MiB", client.MaxRequestSize>>20)
	case err != nil:
		return client.Request{}, fmt.Errorf("the supervisor cannot read the request: %w", err)
	case envelope.Version != client.Version: // a newer client has hung up, and will replace it
		return client.Request{}, fault.New("use that one", "a newer devctl runs this stack")
	}
	return exactjson.Unmarshal[client.Request](envelope.Body)
}

// send hangs up on a client that can't be written to.
func send[T client.Hello | client.Reply](conn net.Conn, message T) {
	line, err := exactjson.Marshal(message)
	if err == nil {
		_ = conn.SetWriteDeadline(time.Now().Add(sendTimeout))
		_, err = conn.Write(append(line, '\n'))
	}
	if err != nil {
		conn.Close()
	}
}

// answer serves a request. progress must not block.
func (s *supervisor) answer(ctx context.Context, r client.Request, progress func(client.Progress)) (client.Result, error) {
	if r.View != nil { // a look keeps no supervisor alive
		return client.Result{View: s.view(r.View.Services)}, nil
	}
	if client.StateIsGone(s.stack) { // or a start might succeed just before the watcher ends it
		s.checkOwnFiles()
	}
	if err := s.ask(context.Background(), machine.Attach{}, nil).Err; err != nil {
		if r.Close && s.isJob(r.Session) {
			err = nil // a refused client waits for this process to exit, which waits for every job
		}
		return client.Result{}, err
	}
	result, err := s.dispatch(ctx, r, progress)
	result.Leaving = s.ask(context.Background(), machine.Detach{}, nil).Leaving
	if result.Leaving {
		<-s.life.Done()
	}
	return result, err
}

func (s *supervisor) isJob(id string) bool {
	return read(s, func(state *machine.State) bool { return state.IsJob(id) })
}

func (s *supervisor) dispatch(ctx context.Context, r client.Request, progress func(client.Progress)) (result client.Result, err error) {
	switch {
	case r.Open != nil:
		result.Opened, err = s.open(ctx, r.Session, *r.Open, progress)
	case r.Ensure != nil && r.Ensure.Spec != nil:
		result.Arrival, err = s.ensure(ctx, r.Session, *r.Ensure, progress)
	case r.Use != nil:
		err = s.use(ctx, r.Session, *r.Use, progress)
	case r.CheckPorts != nil:
		err = s.checkPorts(r.CheckPorts)
	case r.Prepared != nil:
		s.post(machine.Mark{Session: r.Session, Task: r.Prepared.Task})
	case r.Close:
		_, err = s.stop(ctx, machine.Close{Session: r.Session}, progress)
	case r.Stop != nil:
		result.Stopped, err = s.stop(ctx, machine.Stop(*r.Stop), progress)
	case r.Down != nil:
		result.Stopped, err = s.finishDown(s.begin(machine.Down{}, progress), r.Down.Volumes)
	case r.Schedule != nil:
		err = s.schedule(*r.Schedule)
	case r.Reload != nil:
		s.settings.reloadWith(r.Reload.Piped)
	case r.Fetch != nil:
		result.Outputs, err = s.broker.Fetch(ctx, r.Fetch.Book, r.Fetch.Name)
	default:
		err = errors.New("the supervisor doesn't know that request")
	}
	return result, err
}
