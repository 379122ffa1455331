package keeper

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"sync/atomic"
	"time"

	"devctl/services"
	"devctl/sys/exactjson"
	"devctl/sys/ipc"
	"devctl/sys/proc"
	"devctl/sys/statefile"
)

const (
	// answerWait is how long a keeper may take to answer, and to report an exit
	// once the grace and KILL have had their time. Past it, it is taken to be
	// stuck and is killed.
	answerWait = 15 * time.Second

	// lostKeeper is the Exit.Lost of a service whose keeper died.
	lostKeeper = "lost its keeper process"
)

// A Handle is the supervisor's connection to a keeper.
type Handle struct {
	site   Site
	spec   *services.Spec
	conn   net.Conn
	record atomic.Pointer[Record]
	ended  chan struct{}
	reap   func() // waits for a keeper that is this process's child
}

// Launch starts a keeper, and through it the service.
func Launch(site Site, spec *services.Spec) (*Handle, error) {
	logStart, err := Logs(site.Stack).End(site.Service)
	if err != nil {
		return nil, err
	}
	// From its first instruction: each further processor costs a keeper memory.
	cmd, err := proc.Daemon(append(os.Environ(), "GOMAXPROCS=1"), Role, site.Stack.ID, site.Service)
	if err != nil {
		return nil, err
	}
	cmd.Dir = site.Stack.Home // so as not to hold the checkout busy
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot start its keeper: %w", err)
	}
	h := &Handle{site: site, spec: spec, reap: func() { _ = cmd.Wait() }}
	record := Record{Service: site.Service, LogStart: logStart.String(), DataGrace: spec.Shutdown.DataGrace()}
	if c := spec.Container; c != nil {
		record.Container = &ContainerRecord{c.Address, c.Owner, c.ImageID}
	}
	record.Keeper, err = proc.Identify(cmd.Process.Pid)
	if err == nil {
		err = instruct(order{site, record, spec}, stdin, stdout)
	}
	if err == nil {
		err = h.follow(record)
	}
	if err != nil {
		_ = cmd.Process.Kill()
		h.reap()
		_, _ = site.EndLeftovers()
		return nil, err
	}
	return h, nil
}

func instruct(o order, stdin io.WriteCloser, stdout io.Reader) error {
	if err := statefile.Save(o.Site.recordPath(), recordVersion, o.Record); err != nil {
		return fmt.Errorf("cannot record its process: %w", err)
	}
	encoded, err := exactjson.Marshal(o)
	if err != nil {
		return err
	}
	if _, err := stdin.Write(append(encoded, '\n')); err != nil {
		return errors.New(lostKeeper)
	}
	stdin.Close()
	if _, complaint := proc.AwaitReady(stdout); complaint != "" {
		return errors.New(complaint)
	}
	return nil
}

// Answers reports whether a keeper listens for the service.
func (s Site) Answers() bool {
	conn, err := ipc.Dial(s.endpoint())
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// Find reconnects to the keeper that an earlier supervisor left. It returns
// nil if there is none alive.
func Find(site Site) *Handle {
	h := &Handle{site: site, reap: func() {}}
	record, err := site.Record()
	if err != nil {
		// The record may be damaged, but only our keeper can answer in our folder.
		record = Record{Service: site.Service}
	}
	for deadline := time.Now().Add(answerWait); h.follow(record) != nil; time.Sleep(10 * time.Millisecond) {
		// It may have been spawned so lately that it isn't listening yet.
		if !record.Keeper.Alive() || time.Now().After(deadline) {
			return nil
		}
	}
	return h
}

func (h *Handle) follow(record Record) error {
	conn, err := ipc.Dial(h.site.endpoint())
	if err != nil {
		return errors.New(lostKeeper)
	}
	_ = conn.SetDeadline(time.Now().Add(answerWait))
	decoder := json.NewDecoder(conn)
	var first report
	if json.NewEncoder(conn).Encode(request{Follow: true, Recall: h.spec == nil}) != nil || decoder.Decode(&first) != nil {
		conn.Close()
		return errors.New(lostKeeper)
	}
	_ = conn.SetDeadline(time.Time{})
	if h.spec == nil {
		h.spec = first.Spec
	}
	record.Keeper, record.Progress = first.Keeper, first.Progress
	h.conn, h.ended = conn, make(chan struct{})
	h.record.Store(&record)
	go h.listen(record, decoder)
	return nil
}

func (h *Handle) listen(record Record, decoder *json.Decoder) {
	defer close(h.ended)
	for record.Exit == nil {
		var r report
		if decoder.Decode(&r) != nil {
			r.Exit = &services.Exit{Lost: lostKeeper}
			_ = record.Keeper.Kill()
			if _, err := h.site.EndLeftovers(); err != nil {
				r.Exit.Lost += ", and " + err.Error()
			}
		}
		record.Progress = r.Progress
		h.record.Store(new(record))
	}
}

// Spec returns what the service was launched with.
func (h *Handle) Spec() *services.Spec { return h.spec }

// Record returns the latest that is known of the service.
func (h *Handle) Record() Record { return *h.record.Load() }

// Stop has the keeper stop the service, and returns at once.
func (h *Handle) Stop(forGood bool) {
	_ = h.conn.SetDeadline(time.Now().Add(h.spec.Shutdown.DataGrace() + killWait + answerWait))
	h.tell(request{Stop: true, ForGood: forGood})
}

// tell needs no error: if the keeper is gone, listen finds out.
func (h *Handle) tell(r request) { _ = json.NewEncoder(h.conn).Encode(r) }

// Wait returns once the service's whole tree is gone.
func (h *Handle) Wait() services.Exit {
	<-h.ended
	return *h.Record().Exit
}

// Release lets the keeper of a service that has ended go, and waits until it has.
func (h *Handle) Release() {
	_ = h.conn.SetDeadline(time.Time{})
	h.tell(request{Release: true})
	ctx, cancel := context.WithTimeout(context.Background(), answerWait)
	defer cancel()
	if keeper := h.Record().Keeper; keeper.Wait(ctx) != nil {
		_ = keeper.Kill()
	}
	h.conn.Close()
	h.reap()
	os.Remove(h.site.recordPath())
}

// EndLeftovers ends whatever the service's records prove to be its own, the
// keeper included, and says how many processes that was. It is for when no
// keeper answers. A data server gets its grace, and all else is killed.
func (s Site) EndLeftovers() (int, error) {
	record, err := s.Record()
	if errors.Is(err, statefile.ErrNewer) {
		return 0, err
	}
	if record.Keeper.Alive() && record.Keeper.Kill() == nil {
		ctx, cancel := context.WithTimeout(context.Background(), killWait)
		defer cancel()
		_ = record.Keeper.Wait(ctx)
	}
	saved := s.letDataServersSave(cmp.Or(record.DataGrace, services.DataGrace))
	ctx, cancel := context.WithTimeout(context.Background(), killWait)
	defer cancel()
	ended, err := proc.EndLeftovers(ctx, s.ledgerPath())
	ended += saved
	if err == nil {
		err = s.endContainer(record)
	}
	if err != nil {
		return ended, fmt.Errorf("what it left running could not be ended: %w", err)
	}
	if err := os.Remove(s.recordPath()); !errors.Is(err, fs.ErrNotExist) {
		return ended, err
	}
	return ended, nil
}
