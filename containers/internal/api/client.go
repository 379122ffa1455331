// Package api speaks the HTTP API that Podman and Docker have in common.
package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// callTimeout bounds what is quick on a healthy engine, however busy.
const callTimeout = 2 * time.Minute

// ErrAway marks a failure to hear from the engine, as opposed to its refusal.
var ErrAway = errors.New("the container engine does not answer")

// Client is a connection to an engine, safe for concurrent use.
type Client struct {
	Podman bool
	// PodmanVersion is its major and minor version, or zero.
	PodmanVersion [2]int

	url       string
	version   string
	transport *http.Transport
}

// Request is one call. Its Path is not escaped, and lacks the version.
type Request struct {
	Method, Path string
	Query        url.Values
	Header       http.Header
	Body         io.Reader
	// Native asks Podman for its own form of the endpoint. Docker ignores it.
	Native bool
}

// Get is the request for what is at path.
func Get(path string) Request { return Request{Method: http.MethodGet, Path: path} }

// Delete is the request to remove what is at path.
func Delete(path string) Request { return Request{Method: http.MethodDelete, Path: path} }

// Post is the request for the action at path.
func Post(path string) Request { return Request{Method: http.MethodPost, Path: path} }

// PostJSON is Post with a body.
func PostJSON[T any](path string, body T) Request {
	data, err := json.Marshal(body)
	if err != nil {
		panic(err) // bodies are plain structs
	}
	return Post(path).Sending("application/json", bytes.NewReader(data))
}

// Sending returns the request with a body.
func (r Request) Sending(contentType string, body io.Reader) Request {
	r.Header, r.Body = http.Header{"Content-Type": {contentType}}, body
	return r
}

// With returns the request with a query of alternating names and values.
func (r Request) With(pairs ...string) Request {
	r.Query = url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		r.Query.Add(pairs[i], pairs[i+1])
	}
	return r
}

// Natively returns the request with Native set.
func (r Request) Natively() Request {
	r.Native = true
	return r
}

// Filter is the value of a listing's "filters" parameter.
func Filter(key string, values ...string) string {
	data, _ := json.Marshal(map[string][]string{key: values}) // strings always encode
	return string(data)
}

// Error is an engine's refusal, in its own words.
type Error struct {
	Status  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// Status returns the HTTP status of a refusal, and 0 for any other error.
func Status(err error) int {
	if refused, ok := errors.AsType[*Error](err); ok {
		return refused.Status
	}
	return 0
}

// NotFound reports whether the engine said that there is no such thing.
func NotFound(err error) bool { return Status(err) == http.StatusNotFound }

// Open returns the body of the answer to r, which ends with ctx and no sooner.
func (c *Client) Open(ctx context.Context, r Request) (io.ReadCloser, error) {
	prefix := "/v" + c.version
	if r.Native && c.Podman {
		prefix = "/v4.0.0/libpod"
	}
	address := url.URL{Scheme: "http", Host: "engine", Path: prefix + r.Path, RawQuery: r.Query.Encode()}
	request, err := http.NewRequestWithContext(ctx, r.Method, address.String(), r.Body)
	if err != nil {
		return nil, err
	}
	if r.Header != nil {
		request.Header = r.Header
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, c.away(ctx, err)
	}
	if response.StatusCode >= 300 && response.StatusCode != http.StatusNotModified {
		defer response.Body.Close()
		return nil, refusal(response)
	}
	return response.Body, nil
}

func (c *Client) away(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%w at %s: %w", ErrAway, c.url, cause(err))
}

func (c *Client) timedOut() error {
	return fmt.Errorf("%w at %s: nothing came in %v", ErrAway, c.url, callTimeout)
}

// Do makes a call in bounded time.
func (c *Client) Do(ctx context.Context, r Request) error {
	_, err := c.read(ctx, r)
	return err
}

// Fetch makes a call in bounded time, and decodes its answer.
func Fetch[T any](ctx context.Context, c *Client, r Request) (answer T, err error) {
	data, err := c.read(ctx, r)
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(data, &answer); err != nil {
		return answer, fmt.Errorf("cannot read the container engine's answer to %s: %w", r.Path, err)
	}
	return answer, nil
}

func (c *Client) read(ctx context.Context, r Request) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout, c.timedOut())
	defer cancel()
	body, err := c.Open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	if err != nil {
		return nil, c.away(ctx, err)
	}
	return data, nil
}

// Stream is a two-way connection to a process in a container.
type Stream interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// Upgrade turns a call into a stream, in bounded time. The stream outlasts ctx.
func (c *Client) Upgrade(ctx context.Context, r Request) (Stream, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout, c.timedOut())
	defer cancel()
	if r.Header == nil {
		r.Header = http.Header{}
	}
	r.Header.Set("Connection", "Upgrade")
	r.Header.Set("Upgrade", "tcp")
	body, err := c.Open(ctx, r)
	if err != nil {
		return nil, err
	}
	stream, ok := body.(Stream)
	if !ok {
		body.Close()
		return nil, fmt.Errorf("the container engine at %s gives no two-way stream; is a proxy in between?", c.url)
	}
	return stream, nil
}

// Close drops idle connections. The client still works afterwards.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

func refusal(response *http.Response) error {
	text, _ := io.ReadAll(io.LimitReader(response.Body, 1<<16)) // the status will do without it
	var body struct{ Message string }
	if json.Unmarshal(text, &body) != nil {
		body.Message = string(text)
	}
	return &Error{response.StatusCode, cmp.Or(strings.TrimSpace(body.Message), response.Status)}
}
