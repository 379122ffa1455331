package mcp

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"devctl/internal/stack"
	"devctl/slots/ports"
	"devctl/sys/statefile"
)

const (
	endpointFile    = "mcp.json"
	endpointVersion = 1

	// firstSessionless is the revision of the protocol that did away with sessions.
	firstSessionless = "2026-07-28"
)

// An endpoint is a stack's port and token. It is stored, so that a client is set up
// once.
type endpoint struct {
	Port  int    `json:"port"`
	Token string `json:"token"`
}

// HTTPOptions change the stack's stored port and token.
type HTTPOptions struct {
	Port     int // 0: the stack's own
	NewToken bool
}

// An Address is all that a client needs to connect.
type Address struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

// ServeHTTP serves any number of clients on loopback until ctx ends. It calls
// ready once it is listening.
func ServeHTTP(ctx context.Context, options Options, change HTTPOptions, ready func(Address) error) error {
	found, err := stack.Open(ctx, options.Stack)
	if err != nil {
		return err
	}
	listener, token, err := listen(ctx, found, change)
	if err != nil {
		return err
	}
	defer listener.Close()
	s := newServer(ctx, found.Root, options)
	web := &http.Server{Handler: authorize(token, s.handler()), ReadHeaderTimeout: 10 * time.Second}
	defer web.Close()
	defer s.close()
	if err := ready(Address{"http://" + listener.Addr().String() + "/mcp", token}); err != nil {
		return err
	}
	broken := make(chan error, 1)
	go func() { broken <- web.Serve(listener) }()
	select {
	case err := <-broken:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// listen opens the stack's endpoint. It stores a change only once it is listening, so
// a second server that fails to start doesn't alter the first one's port or token.
func listen(ctx context.Context, found *stack.Stack, change HTTPOptions) (net.Listener, string, error) {
	if err := found.Create(); err != nil {
		return nil, "", err
	}
	path := filepath.Join(found.Dir(), endpointFile)
	unlock, err := statefile.Lock(ctx, path+".lock", nil)
	if err != nil {
		return nil, "", err
	}
	defer unlock()
	d, err := statefile.Load[endpoint](path, endpointVersion)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, statefile.ErrDamaged) {
		return nil, "", err
	}
	if d.Token == "" || change.NewToken {
		d.Token = rand.Text()
	}
	if change.Port != 0 {
		d.Port = change.Port
	} else if d.Port == 0 {
		picked, err := ports.Pick([]string{found.ID + " mcp"}, func(int) bool { return false })
		if err != nil {
			return nil, "", err
		}
		d.Port = picked[0]
	}
	listener, err := net.Listen("tcp4", fmt.Sprintf("127.0.0.1:%d", d.Port))
	if err != nil {
		return nil, "", fmt.Errorf("cannot serve MCP on port %d: %w; stop what holds it, which may be another `devctl mcp --http`, or choose a port with --port", d.Port, errors.Unwrap(err))
	}
	if err := statefile.Save(path, endpointVersion, d); err != nil {
		listener.Close()
		return nil, "", fmt.Errorf("cannot record the port and token: %w", err)
	}
	return listener, d.Token, nil
}

// handler serves both generations of the protocol. The SDK speaks the newer only
// without sessions, and the older needs one to cancel a call. Both handlers refuse
// a Host that isn't loopback.
func (s *server) handler() http.Handler {
	server := func(*http.Request) *sdk.Server { return s.protocol }
	sessions := sdk.NewStreamableHTTPHandler(server, nil)
	sessionless := sdk.NewStreamableHTTPHandler(server, &sdk.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true})
	mux := http.NewServeMux()
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") >= firstSessionless {
			sessionless.ServeHTTP(w, r)
		} else {
			sessions.ServeHTTP(w, r)
		}
	})
	return mux
}

// authorize accepts only requests that bear the token and have no Origin. This server
// has no pages, so any Origin is another site.
func authorize(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, offered, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		switch {
		case r.Header.Get("Origin") != "":
			http.Error(w, "devctl: web pages may not call this server", http.StatusForbidden)
		case !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(offered), []byte(token)) != 1:
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "devctl: send the header \"Authorization: Bearer TOKEN\", with the token that `devctl mcp --http` printed", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
