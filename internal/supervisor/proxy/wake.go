package proxy

import (
	"context"
	_ "embed" // for the page
	"html"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	// pollHeader marks the progress page's own requests, which start nothing and never
	// reach the service.
	pollHeader = "X-Devctl-Progress"

	// progressAfter is how long a browser is kept waiting with nothing new to show.
	progressAfter = 700 * time.Millisecond
)

//go:embed wake.html
var wakePage string

func isPoll(r *http.Request) bool { return r.Header.Get(pollHeader) != "" }

// wake waits for a lazy service, and reports whether the request is to go on to it.
// If not, it has answered.
func (p *Proxy) wake(w http.ResponseWriter, r *http.Request, service string) bool {
	if !p.fromOwnUser(r) {
		err := p.services.Wake(r.Context(), service, false)
		if err != nil {
			Refuse(w, http.StatusForbidden, "%s is not running, and only the user who started the stack can wake it", service)
		}
		return err == nil
	}
	ctx, poll := r.Context(), isPoll(r)
	page := !poll && r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html")
	if page || poll {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, progressAfter)
		defer cancel()
	}
	err := p.services.Wake(ctx, service, !poll)
	switch {
	case err == nil && poll:
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(http.StatusNoContent)
	case err == nil:
		return true
	case ctx.Err() != nil && page:
		w.Header().Set("Retry-After", "1")
		showWake(w, http.StatusServiceUnavailable, service, p.services.Progress(service))
	case ctx.Err() != nil:
		Refuse(w, http.StatusServiceUnavailable, "%s", p.services.Progress(service))
	case page:
		showWake(w, http.StatusBadGateway, service, err.Error())
	default:
		Refuse(w, http.StatusBadGateway, "%v", err)
	}
	return false
}

func showWake(w http.ResponseWriter, status int, service, text string) {
	state, refresh := "failed", ""
	if status == http.StatusServiceUnavailable {
		state, refresh = "starting", `<meta http-equiv="refresh" content="1">`
	}
	fill := strings.NewReplacer("{service}", html.EscapeString(service), "{text}", html.EscapeString(text), "{state}", state, "{refresh}", refresh)
	ShowPage(w, status, fill.Replace(wakePage))
}

// ShowPage answers with a page of devctl's own, which loads nothing and which no other site can frame.
func ShowPage(w http.ResponseWriter, status int, page string) {
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Cache-Control", "no-store")
	header.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:; connect-src 'self'; frame-ancestors 'self'")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, page) // the client may have gone
}
