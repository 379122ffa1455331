package gateway

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"devctl/internal/supervisor/client"
	"devctl/internal/supervisor/proxy"
	"devctl/slots"
	"devctl/slots/ports"
	"devctl/sys/fault"
	"devctl/sys/ipc"
	"devctl/sys/proc"
)

// recordCheck is how often the gateway looks whether it is still the one on record.
const recordCheck = 3 * time.Second

// Main is the gateway process, with the arguments that follow Role. It calls
// proc.Ready once it listens, or writes to stdout why it can't.
func Main(args []string) int {
	if err := run(args); err != nil {
		fmt.Print(err)
		return 1
	}
	return 0
}

func run(args []string) error {
	if len(args) != 2 {
		return errors.New("only `devctl gateway start` starts a gateway")
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // the client that waits on stdout may die
	home := args[0]
	port, err := strconv.Atoi(args[1])
	if err != nil {
		return err
	}
	listeners, err := proxy.Listen(port)
	if err != nil {
		return fault.New(portFix, "cannot listen on port %d: %v", port, errors.Unwrap(err))
	}
	own := slots.Gateway{Port: port, Process: proc.Self(), Protocol: client.Version}
	if err := own.Save(home); err != nil {
		return err
	}
	server := proxy.NewServer(newHandler(home, ports.PeerIsOwn).serve)
	for _, listener := range listeners {
		go func() { _ = server.Serve(listener) }() // until the process ends
	}
	proc.Ready()
	// Without its record, as when the home has been deleted, nobody could ever stop it.
	for range time.Tick(recordCheck) {
		if saved, err := slots.LoadGateway(home); err == nil && saved != own {
			break
		}
	}
	return nil
}

type handler struct {
	home      string
	handoff   *proxy.Handoff
	peerIsOwn func(net.Conn) bool
}

func newHandler(home string, peerIsOwn func(net.Conn) bool) *handler {
	h := &handler{home: home, peerIsOwn: peerIsOwn}
	h.handoff = proxy.NewHandoff(h.dial, peerIsOwn)
	return h
}

var errNoStack = errors.New("no stack has that name")

// A downError is a stack whose proxy doesn't answer.
type downError struct{ stack slots.Stack }

func (downError) Error() string { return "it is down" }

// dial reads the records for each new connection, so it is never behind them.
func (h *handler) dial(name string) (net.Conn, error) {
	stack, found, err := slots.Find(h.home, name)
	switch {
	case err != nil:
		return nil, err
	case !found:
		return nil, errNoStack
	}
	conn, err := ipc.Dial(client.ProxyPath(stack))
	if err != nil {
		return nil, downError{stack}
	}
	return conn, nil
}

func (h *handler) serve(w http.ResponseWriter, r *http.Request) {
	asked := &url.URL{Host: r.Host}
	host := proxy.Normalize(asked.Hostname())
	name, local := strings.CutSuffix(host, ".localhost")
	labels := strings.Split(name, ".")
	switch {
	case host == "localhost" || host == "127.0.0.1" || host == "::1":
		h.serveIndex(w, r, asked.Port())
	case !local: // this also stops a site that has pointed its own name at 127.0.0.1
		proxy.Refuse(w, http.StatusForbidden, "the gateway has no host %q; use <service>.<label>.<project>.localhost", host)
	case len(labels) < 2:
		refuseUnknown(w, asked)
	default:
		name = strings.Join(labels[len(labels)-2:], ".")
		h.handoff.Pass(w, r, name, func(err error) { h.explain(w, r, name, err) })
	}
}

func refuseUnknown(w http.ResponseWriter, asked *url.URL) {
	proxy.Refuse(w, http.StatusNotFound, "no stack is at %q; http://localhost:%s lists them, as <service>.<label>.<project>.localhost", asked.Hostname(), asked.Port())
}

// explain tells paths and causes to the owner alone.
func (h *handler) explain(w http.ResponseWriter, r *http.Request, name string, err error) {
	down, isDown := errors.AsType[downError](err)
	switch {
	case errors.Is(err, errNoStack):
		refuseUnknown(w, &url.URL{Host: r.Host})
	case !proxy.ProvenBy(h.peerIsOwn, r):
		proxy.Refuse(w, http.StatusBadGateway, "the stack %s does not answer", name)
	case isDown:
		proxy.Refuse(w, http.StatusBadGateway, "the stack %s is down; this brings it up:\n\n  %s", name, upCommand(down.stack))
	default:
		proxy.Refuse(w, http.StatusBadGateway, "the stack %s did not answer: %v", name, err)
	}
}

// upCommand is safe to paste into a shell.
func upCommand(stack slots.Stack) string {
	root, _ := syntax.Quote(stack.Root, syntax.LangBash) // it refuses only a NUL, which no path has
	if stack.Instance == "default" {
		return "devctl up -C " + root
	}
	return "devctl up -C " + root + " --instance=" + stack.Instance
}
