package keeper

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"devctl/services"
	"devctl/sys/exactjson"
	"devctl/sys/ipc"
	"devctl/sys/proc"
	"devctl/sys/statefile"
)

// A workload is what a keeper keeps: a script's process tree, or a container.
type workload interface {
	// run starts it, and then calls started at least once. It returns once all
	// of it is gone and its output is in the log. Closing stop ends it, gently
	// and then not.
	run(stop <-chan struct{}, started func(Progress)) (services.Exit, error)
}

// Main is the keeper process. It reads its order from stdin, and calls proc.Ready
// once the service has started, or writes to stdout why it has not.
func Main() int {
	if err := keep(); err != nil {
		fmt.Print(err)
		return 1
	}
	return 0
}

// keeper is the state of the process, owned by the loop in serve.
type keeper struct {
	order
	terminal  *terminal
	followers map[net.Conn]bool
	requests  chan received
	stop      chan struct{}
	stopping  bool
	forGood   bool
}

type received struct {
	request
	from net.Conn
}

type ending struct {
	exit services.Exit
	err  error
}

func readOrder() (order, error) {
	encoded, err := bufio.NewReader(os.Stdin).ReadBytes('\n')
	if err != nil {
		return order{}, err
	}
	return exactjson.Unmarshal[order](encoded)
}

func keep() error {
	given, err := readOrder()
	if err != nil {
		return fmt.Errorf("its keeper got no order: %w", err)
	}
	k := &keeper{order: given, followers: map[net.Conn]bool{}, requests: make(chan received), stop: make(chan struct{})}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM)
	// These are for the service, on whose terminal the keeper may be. Ignoring
	// them outright would make the service inherit that.
	signal.Notify(make(chan os.Signal, 1), terminalSignals...)

	log, err := Logs(k.Site.Stack).Open(k.Site.Service)
	if err != nil {
		return fmt.Errorf("cannot open its log: %w", err)
	}
	defer log.Close()
	listener, err := ipc.Listen(k.Site.endpoint())
	if err != nil {
		return err
	}
	defer listener.Close()

	if k.Spec.TTY {
		k.terminal = newTerminal()
	}
	var load workload = &script{k.Spec, log, k.terminal, proc.NewLedger(k.Site.ledgerPath())}
	if k.Spec.Container != nil {
		load = &container{k.Site, k.Spec, log, k.terminal, proc.NewLedger(k.Site.ledgerPath())}
	}
	progress, ended := make(chan Progress), make(chan ending)
	go func() {
		exit, err := load.run(k.stop, func(p Progress) { progress <- p })
		ended <- ending{exit, err}
	}()
	select {
	case p := <-progress:
		k.announce(p)
	case end := <-ended:
		return end.err
	}
	proc.Ready()
	go ipc.Serve(listener, k.read)
	k.serve(progress, ended, signals)
	return nil
}

func (k *keeper) serve(progress <-chan Progress, ended <-chan ending, signals <-chan os.Signal) {
	terminated := false
	for {
		select {
		case p := <-progress:
			k.announce(p)
		case end := <-ended:
			end.exit.Ordered = k.forGood
			if end.err != nil {
				end.exit.Lost = k.Spec.Redact(end.err.Error())
			}
			k.announce(Progress{k.Record.Program, k.Record.ContainerID, &end.exit})
			k.terminal.hangUp()
		case <-signals:
			terminated = true
			k.beginStop()
		case r := <-k.requests:
			if r.Release && k.Record.Exit != nil {
				os.Remove(k.Site.recordPath())
				return
			}
			k.handle(r)
		}
		if terminated && k.Record.Exit != nil {
			return // the machine may be shutting down; the record has the exit
		}
	}
}

func (k *keeper) handle(r received) {
	switch {
	case r.Follow:
		k.followers[r.from] = true
		first := report{Keeper: k.Record.Keeper, Progress: k.Record.Progress}
		if r.Recall {
			first.Spec = k.Spec
		}
		k.send(r.from, first)
	case r.Stop:
		k.forGood = k.forGood || r.ForGood
		k.beginStop()
	}
}

func (k *keeper) beginStop() {
	if !k.stopping {
		k.stopping = true
		close(k.stop)
	}
}

func (k *keeper) announce(p Progress) {
	k.Record.Progress = p
	// On a full disk the record goes stale, but still proves whose keeper this is.
	_ = statefile.Save(k.Site.recordPath(), recordVersion, k.Record)
	for follower := range k.followers {
		k.send(follower, report{Progress: p})
	}
}

const sendTimeout = 5 * time.Second

func (k *keeper) send(to net.Conn, r report) {
	_ = to.SetWriteDeadline(time.Now().Add(sendTimeout))
	if json.NewEncoder(to).Encode(r) != nil {
		to.Close()
		delete(k.followers, to)
	}
}

func (k *keeper) read(conn net.Conn) {
	defer conn.Close()
	decoder := json.NewDecoder(conn)
	for {
		var r request
		if decoder.Decode(&r) != nil {
			return
		}
		if r.Attach {
			k.terminal.serve(conn, r, decoder)
			return
		}
		k.requests <- received{r, conn}
	}
}
