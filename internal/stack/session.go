package stack

import (
	"context"
	"crypto/rand"
	"errors"

	"devctl/internal/supervisor/client"
)

// A session is one command's hold on the services of its plan. A plan without
// services never opens it.
type session struct {
	client  client.Client
	console Console
	opened  bool
}

// open may be repeated.
func (s *session) open(ctx context.Context, opening client.Opening) (client.Opened, error) {
	if s.client.Session == "" {
		s.client.Session = rand.Text()
	}
	s.opened = true // even if the reply never comes
	return s.client.Open(ctx, opening, s.console.stopping)
}

// close waits for what only this session held to stop. The signal that ended the
// walk doesn't cut that short, but one more does.
func (s *session) close() error {
	if !s.opened {
		return nil
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	repeated := s.console.Signals.Repeated()
	go func() {
		select {
		case <-repeated:
			cancel(errors.New("its services are still stopping, in the background"))
		case <-ctx.Done():
		}
	}()
	return s.client.Close(ctx, s.console.stopping)
}
