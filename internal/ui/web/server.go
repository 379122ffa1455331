// Package web is `devctl web`: a board as one page, served to this machine alone.
// Its routes are private to that page.
package web

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"devctl/internal/ui/board"
)

// A Server has a port and a token, and answers once it is told to Serve.
type Server struct {
	board    *board.Board   // nil if it shows all stacks
	machine  *board.Machine // nil if it shows one
	listener net.Listener
	port     string
	token    string
}

// Listen takes a loopback port for one stack's page, or with 0, any that is free.
func Listen(b *board.Board, port int) (*Server, error) { return listen(b, nil, port) }

// ListenForAll is Listen for a page that lists a machine's stacks, and opens any.
func ListenForAll(machine *board.Machine, port int) (*Server, error) {
	return listen(nil, machine, port)
}

func listen(b *board.Board, machine *board.Machine, port int) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		return nil, err
	}
	return &Server{b, machine, listener, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), rand.Text()}, nil
}

// URL is the page's address. Whoever has it can run the project's tasks.
func (s *Server) URL() string { return fmt.Sprintf("http://127.0.0.1:%s/?token=%s", s.port, s.token) }

// Serve answers until ctx ends, and returns its cause.
func (s *Server) Serve(ctx context.Context) error {
	routes := http.NewServeMux()
	routes.Handle("GET /{$}", assemblePage(s.machine != nil))
	routes.Handle("GET /api/state", s.onBoard(state))
	routes.Handle("GET /api/lines", s.onBoard(lines))
	routes.Handle("GET /api/search", s.onBoard(search))
	routes.Handle("GET /api/around", s.onBoard(around))
	routes.Handle("POST /api/operations", s.onBoard(begin))
	routes.Handle("DELETE /api/operations/{id}", s.onBoard(byID((*board.Board).Cancel)))
	routes.Handle("POST /api/questions/{id}", s.onBoard(byID((*board.Board).Confirm)))
	if s.machine != nil {
		routes.HandleFunc("GET /api/stacks", s.stacks)
	}
	server := &http.Server{Handler: s.guard(routes), ReadTimeout: 30 * time.Second}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	err := server.Serve(s.listener)
	if ctx.Err() == nil {
		return err
	}
	return context.Cause(ctx)
}

// guard accepts only the page's own requests. The token is never put in a cookie:
// browsers send those to every port of a host, so it would reach the stack's services.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		if r.URL.Path == "/" {
			token = r.URL.Query().Get("token")
		}
		switch origin := r.Header.Get("Origin"); {
		case r.Host != "127.0.0.1:"+s.port && r.Host != "localhost:"+s.port: // another's name, pointed at this machine
			http.Error(w, "this page is served only as 127.0.0.1 or localhost, on port "+s.port, http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host:
			http.Error(w, "requests from other pages are refused", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) != 1:
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "the token is missing or out of date; open the address that `devctl web` printed", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
