package api

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/containers/podman/v4/pkg/bindings"
)

const pingTimeout = 10 * time.Second

// Endpoint says how to reach an engine.
type Endpoint struct {
	URL      string // unix://, npipe://, tcp://, or for Podman ssh://
	Identity string // the key file for ssh://
	CertDir  string // ca.pem, cert.pem and key.pem, for tcp:// with TLS
	// Revive, if set, starts the engine whenever nothing listens at URL.
	Revive func(context.Context) error
}

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// Dial connects to an engine, and learns which one it is.
func Dial(ctx context.Context, to Endpoint) (*Client, error) {
	c := &Client{url: to.URL}
	scheme, rest, _ := strings.Cut(to.URL, "://")
	if scheme == "ssh" {
		if err := c.bind(ctx, to); err != nil {
			return nil, err
		}
	} else {
		dial, err := dialer(scheme, rest, to.CertDir)
		if err != nil {
			return nil, err
		}
		c.use(&http.Transport{DialContext: dial}, to)
	}

	bounded, cancel := context.WithTimeoutCause(ctx, pingTimeout, fmt.Errorf("no answer in %v", pingTimeout))
	defer cancel()
	header, err := c.ping(bounded)
	if err != nil {
		c.Close()
		return nil, err
	}
	c.version = header.Get("Api-Version")
	c.Podman = header.Get("Libpod-Api-Version") != ""
	_, _ = fmt.Sscanf(header.Get("Libpod-Api-Version"), "%d.%d", &c.PodmanVersion[0], &c.PodmanVersion[1]) // Docker has none
	if c.version == "" {
		c.Close()
		return nil, errors.New("what answers is neither Podman nor Docker")
	}
	// The bindings know no pipes and no TLS.
	if c.Podman && (scheme == "unix" || scheme == "tcp" && to.CertDir == "") {
		c.Close()
		if err := c.bind(ctx, to); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// bind takes the transport from Podman's bindings, which also check its version.
func (c *Client) bind(ctx context.Context, to Endpoint) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	var connection *bindings.Connection
	done := make(chan error, 1)
	go func() { // their ssh dial heeds no context
		bound, err := bindings.NewConnectionWithIdentity(ctx, to.URL, to.Identity, false)
		if err == nil {
			connection, err = bindings.GetClient(bound)
		}
		done <- err
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-done:
		if err != nil {
			return err
		}
	}
	transport, ok := connection.Client.Transport.(*http.Transport)
	if !ok {
		return errors.New("Podman's bindings gave no HTTP transport")
	}
	transport.CloseIdleConnections()
	c.use(transport.Clone(), to)
	return nil
}

func (c *Client) use(transport *http.Transport, to Endpoint) {
	transport.DisableCompression = true
	// Shorter than any engine's own limit, so that none hangs up under a request.
	transport.IdleConnTimeout = 5 * time.Second
	dial := transport.DialContext
	if to.Revive != nil {
		transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			if conn, err := dial(ctx, network, address); err == nil {
				return conn, nil
			}
			if err := to.Revive(ctx); err != nil {
				return nil, err
			}
			return dial(ctx, network, address)
		}
	}
	c.transport = transport
}

func dialer(scheme, address, certDir string) (dialFunc, error) {
	var dial dialFunc
	switch {
	case scheme == "npipe":
		return func(ctx context.Context, _, _ string) (net.Conn, error) { return dialPipe(ctx, address) }, nil
	case scheme == "tcp" && certDir != "":
		config, err := tlsConfig(certDir)
		if err != nil {
			return nil, err
		}
		dial = (&tls.Dialer{Config: config}).DialContext
	case scheme == "tcp" || scheme == "unix":
		dial = new(net.Dialer).DialContext
	default:
		return nil, errors.New("an engine's address begins with unix://, npipe://, tcp:// or ssh://")
	}
	address = strings.TrimSuffix(address, "/")
	return func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, scheme, address) }, nil
}

func tlsConfig(dir string) (*tls.Config, error) {
	authority, err := os.ReadFile(filepath.Join(dir, "ca.pem"))
	if err != nil {
		return nil, err
	}
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	if !config.RootCAs.AppendCertsFromPEM(authority) {
		return nil, fmt.Errorf("%s holds no certificate", filepath.Join(dir, "ca.pem"))
	}
	switch pair, err := tls.LoadX509KeyPair(filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")); {
	case err == nil:
		config.Certificates = []tls.Certificate{pair}
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	}
	return config, nil
}

// Ping reports an engine that doesn't answer before ctx ends.
func (c *Client) Ping(ctx context.Context) error {
	_, err := c.ping(ctx)
	return err
}

func (c *Client) ping(ctx context.Context) (http.Header, error) {
	request := &http.Request{Method: http.MethodGet, URL: &url.URL{Scheme: "http", Host: "engine", Path: "/_ping"}, Header: http.Header{}}
	response, err := c.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, cause(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, refusal(response)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return response.Header, err
}

// cause drops the "dial unix PATH: connect:" that the caller says better.
func cause(err error) error {
	if failed, ok := errors.AsType[*os.SyscallError](err); ok {
		return failed.Err
	}
	return err
}
