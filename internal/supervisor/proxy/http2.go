package proxy

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

const (
	// preface opens an HTTP/2 connection: the greeting, and a SETTINGS frame with none.
	preface       = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + "\x00\x00\x00\x04\x00\x00\x00\x00\x00"
	settingsFrame = 4
	frameHeader   = 9

	// prefaceWait is how long a target may take to answer that.
	prefaceWait = 2 * time.Second

	// grpcUnavailable is gRPC's status for a server that can't be reached.
	grpcUnavailable = "14"
)

// transports send each request on in the version that it came in, if the target
// speaks that. They are safe for concurrent use.
type transports struct {
	http1, http2 *http.Transport
	secure       *http.Transport // in the version that TLS settles on
	// speaks2 holds what each host without TLS was found to do, until it fails a request.
	speaks2 sync.Map
}

func newTransports(http1 *http.Transport) *transports {
	http1.DisableCompression = true // encodings are between client and service
	http1.MaxIdleConnsPerHost = 256
	t := &transports{http1: http1, http2: http1.Clone(), secure: http1.Clone()}
	t.http2.Protocols, t.secure.Protocols = new(http.Protocols), new(http.Protocols)
	t.http2.Protocols.SetUnencryptedHTTP2(true)
	t.secure.Protocols.SetHTTP1(true)
	t.secure.Protocols.SetHTTP2(true)
	return t
}

func (t *transports) RoundTrip(r *http.Request) (*http.Response, error) {
	switch {
	case r.ProtoMajor < 2:
		return t.http1.RoundTrip(r)
	case r.URL.Scheme == "https":
		return t.secure.RoundTrip(r)
	case isGRPC(r):
		return t.http2.RoundTrip(r)
	}
	speaks2, known := t.speaks2.Load(r.URL.Host)
	if !known {
		speaks2 = t.answersPreface(r.Context(), r.URL)
		t.speaks2.Store(r.URL.Host, speaks2)
	}
	transport := t.http1
	if speaks2 == true {
		transport = t.http2
	}
	response, err := transport.RoundTrip(r)
	if err != nil {
		t.speaks2.Delete(r.URL.Host) // it was down, or another program has the port
	}
	return response, err
}

func (t *transports) closeIdle() {
	for _, transport := range []*http.Transport{t.http1, t.http2, t.secure} {
		transport.CloseIdleConnections()
	}
}

// answersPreface asks with no request, since one that fails may not be repeated.
func (t *transports) answersPreface(ctx context.Context, target *url.URL) bool {
	conn, err := t.http1.DialContext(ctx, "tcp", net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), "80")))
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(prefaceWait))
	header := make([]byte, frameHeader)
	if _, err = io.WriteString(conn, preface); err == nil {
		_, err = io.ReadFull(conn, header)
	}
	return err == nil && header[3] == settingsFrame
}

// isGRPC leaves out gRPC-Web, which is made for HTTP/1.
func isGRPC(r *http.Request) bool {
	kind := r.Header.Get("Content-Type")
	return r.ProtoMajor == 2 && strings.HasPrefix(kind, "application/grpc") && !strings.HasPrefix(kind, "application/grpc-web")
}

// refuseCall is refuse for a gRPC client, which would not show a body.
func refuseCall(w http.ResponseWriter, err error) {
	w.Header().Set("Content-Type", "application/grpc")
	w.Header().Set("Grpc-Status", grpcUnavailable)
	w.Header().Set("Grpc-Message", url.PathEscape("devctl: "+err.Error()))
}
