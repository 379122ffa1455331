package cache

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// The two folders of Bazel's HTTP cache.
const (
	entriesFolder = "ac"
	blobsFolder   = "cas"
)

const (
	// transfers is how many blobs of one entry move at once.
	transfers    = 8
	maxRedirects = 5
	// maxResult bounds what is read of an entry, which lists its blobs.
	maxResult = 4 << 20
)

var errSlow = errors.New("it is too slow")

// A server speaks Bazel's HTTP cache protocol, for one run. Once its budget is
// exhausted, every request fails.
type server struct {
	url           *url.URL
	authorization string
	client        *http.Client
	budget        *delayBudget
	life          context.Context
}

func newServer(address *url.URL, token string) *server {
	life, giveUp := context.WithCancel(context.Background())
	s := &server{url: address, life: life, budget: &delayBudget{exhausted: giveUp}}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: transfers, DisableCompression: true}
	if strings.Contains(token, ":") {
		s.authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(token))
	} else if token != "" {
		s.authorization = "Bearer " + token
	}
	if token != "" && address.Scheme == "http" {
		transport.Proxy = nil // it could read the token
	}
	s.client = &http.Client{Transport: transport, CheckRedirect: s.redirect}
	return s
}

// redirect lets a download come from elsewhere, as from a hosted cache's bucket, but
// without the token. net/http would pass that to a subdomain, or to another port.
func (s *server) redirect(next *http.Request, earlier []*http.Request) error {
	if earlier[0].Method == http.MethodPut || len(earlier) > maxRedirects {
		return http.ErrUseLastResponse
	}
	next.Header.Del("Referer")
	if next.URL.Scheme != s.url.Scheme || next.URL.Host != s.url.Host {
		next.Header.Del("Authorization")
	}
	return nil
}

// A statusError is an answer that is neither a success nor a miss.
type statusError int

func (e statusError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("it answered %d %s", int(e), http.StatusText(int(e))))
	if e == http.StatusUnauthorized || e == http.StatusForbidden {
		text += "; check " + TokenVariable + " in the environment"
	}
	return text
}

// A reply is the body of a success. It must be closed.
type reply struct {
	server *server
	body   io.ReadCloser
	size   int64 // -1 if the server doesn't say
	end    func()
}

func (r *reply) Read(p []byte) (int, error) {
	r.server.budget.wait()
	n, err := r.body.Read(p)
	r.server.budget.update(-1, n)
	if err != nil && !errors.Is(err, io.EOF) {
		err = r.server.cause(err)
	}
	return n, err
}

func (r *reply) Close() error {
	defer r.end()
	return r.body.Close()
}

// cause words a request's failure, without the address that a redirect may have signed.
func (s *server) cause(err error) error {
	if s.life.Err() != nil {
		return errSlow
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// ask makes one request. content is nil, or has size bytes. The error for what the
// server lacks is ErrMiss.
func (s *server) ask(ctx context.Context, method, folder string, name Hash, content io.Reader, size int64) (*reply, error) {
	if s.life.Err() != nil {
		return nil, errSlow
	}
	if content != nil {
		content = io.TeeReader(content, counter(s.budget.move))
	}
	ctx, cancel := context.WithCancel(ctx)
	release := context.AfterFunc(s.life, cancel)
	end := func() { release(); cancel(); s.budget.answered() }
	request, err := http.NewRequestWithContext(ctx, method, s.url.JoinPath(folder, name.String()).String(), content)
	if err != nil {
		end()
		return nil, err
	}
	request.ContentLength = size // some servers refuse chunks
	request.Header.Set("User-Agent", "devctl")
	if s.authorization != "" {
		request.Header.Set("Authorization", s.authorization)
	}
	s.budget.wait()
	response, err := s.client.Do(request) //nolint:bodyclose // the reply does
	s.budget.resume()
	if err != nil {
		end()
		return nil, s.cause(err)
	}
	r := &reply{server: s, body: response.Body, size: response.ContentLength, end: end}
	if response.StatusCode/100 == 2 {
		return r, nil
	}
	_, _ = io.CopyN(io.Discard, r, 4<<10) // so that the connection can be used again
	r.Close()
	if response.StatusCode == http.StatusNotFound && method != http.MethodPut {
		return nil, ErrMiss
	}
	return nil, statusError(response.StatusCode)
}

// A counter is a writer that is told only how much is written.
type counter func(bytes int)

func (c counter) Write(p []byte) (int, error) {
	c(len(p))
	return len(p), nil
}

func (s *server) entry(ctx context.Context, key Hash) (Entry, error) {
	reply, err := s.ask(ctx, http.MethodGet, entriesFolder, key, nil, 0)
	if err != nil {
		return Entry{}, err
	}
	defer reply.Close()
	data, err := io.ReadAll(io.LimitReader(reply, maxResult))
	if err != nil {
		return Entry{}, err
	}
	return decodeResult(data)
}

// blob gives a reader that fails at its end unless the content was the digest's.
func (s *server) blob(ctx context.Context, blob Digest) (io.ReadCloser, error) {
	reply, err := s.ask(ctx, http.MethodGet, blobsFolder, blob.Hash, nil, 0)
	if err != nil {
		return nil, err
	}
	return check(reply, blob, damageError{blob}), nil
}

func (s *server) has(ctx context.Context, blob Digest) (bool, error) {
	reply, err := s.ask(ctx, http.MethodHead, blobsFolder, blob.Hash, nil, 0)
	if errors.Is(err, ErrMiss) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return reply.size == blob.Size || reply.size < 0, reply.Close()
}

func (s *server) put(ctx context.Context, folder string, name Hash, content io.Reader, size int64) error {
	reply, err := s.ask(ctx, http.MethodPut, folder, name, content, size)
	if err != nil {
		return err
	}
	_, _ = io.CopyN(io.Discard, reply, 4<<10) // so that the connection can be used again
	return reply.Close()
}

func (s *server) putEntry(ctx context.Context, key Hash, entry Entry, blobs []Digest) error {
	result := encodeResult(entry, blobs)
	return s.put(ctx, entriesFolder, key, bytes.NewReader(result), int64(len(result)))
}
