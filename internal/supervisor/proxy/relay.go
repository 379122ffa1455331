package proxy

import (
	"context"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
	"sync/atomic"
	"time"
)

// smallBody is the length up to which an answer is passed on whole.
const smallBody = 2 << 10

func silence() *log.Logger { return slog.NewLogLogger(slog.DiscardHandler, slog.LevelError) }

// NewServer returns a server for HTTP/1, and for HTTP/2 without TLS as gRPC speaks it.
func NewServer(handler http.HandlerFunc) *http.Server {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: silence(), Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, peerKey{}, &peer{conn: conn})
	}
	return server
}

// relay passes a request on and its answer back, both as they come. It returns once
// that is over, which for a WebSocket is when it closes.
func relay(w http.ResponseWriter, r *http.Request, rewrite func(*httputil.ProxyRequest), transport http.RoundTripper, buffers *bufferPool, failed func(error)) {
	var body *requestBody
	var reverse httputil.ReverseProxy
	reverse = httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) {
			rewrite(request)
			if request.Out.Body != nil {
				body = &requestBody{source: request.Out.Body}
				request.Out.Body = body
			}
			request.Out.Trailer = r.Trailer // filled in only as the body ends
		},
		Transport:     transport,
		FlushInterval: -1,
		BufferPool:    buffers,
		ErrorLog:      silence(),
		ModifyResponse: func(response *http.Response) error {
			if 0 <= response.ContentLength && response.ContentLength <= smallBody {
				reverse.FlushInterval = 0 // one write, where flushing takes two and a timer
			}
			w.Header()["Content-Type"] = nil // or net/http guesses one that the target didn't send
			if body == nil || body.ended.Load() || r.ProtoMajor == 2 {
				return nil
			}
			// The target answers while the client still sends. By default
			// net/http would now discard the rest; told not to, it can't reuse a
			// connection whose request is left half read.
			w.Header().Set("Connection", "close")
			return http.NewResponseController(w).EnableFullDuplex()
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { failed(err) },
	}
	reverse.ServeHTTP(w, r)
}

// A requestBody stays open for another attempt when a dial fails, and knows
// whether all of it has been read.
type requestBody struct {
	source io.Reader
	ended  atomic.Bool
}

func (b *requestBody) Read(p []byte) (int, error) {
	if b.ended.Load() {
		return 0, io.EOF // the server may have closed source by now
	}
	n, err := b.source.Read(p)
	if err == io.EOF {
		b.ended.Store(true)
	}
	return n, err
}

func (*requestBody) Close() error { return nil }

// A bufferPool saves each response an allocation of bufferSize.
type bufferPool struct{ pool sync.Pool }

const bufferSize = 32 << 10

func (b *bufferPool) Get() []byte {
	if buffer, ok := b.pool.Get().(*[bufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferSize)
}

func (b *bufferPool) Put(buffer []byte) { b.pool.Put((*[bufferSize]byte)(buffer)) }
