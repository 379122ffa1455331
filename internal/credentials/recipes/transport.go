package recipes

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"devctl/slots/ports"
)

// NewTransport returns a transport for requests that carry credentials. It
// takes localhost and every name under it for loopback, as browsers do, and
// asks neither DNS nor HTTP_PROXY about them.
func NewTransport() *http.Transport {
	return &http.Transport{
		Proxy: func(request *http.Request) (*url.URL, error) {
			if ports.IsLocalhost(request.URL.Hostname()) {
				return nil, nil
			}
			return http.ProxyFromEnvironment(request) // which exempts loopback addresses
		},
		DialContext:         ports.Dial,
		TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout:     90 * time.Second,
	}
}

// TransportCause describes an error from net/http, leaving out what may be secret: the
// request's URL, and pieces of a malformed reply.
func TransportCause(err error) string {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	cause := err.Error()
	if first, last := strings.IndexByte(cause, '"'), strings.LastIndexByte(cause, '"'); first < last {
		return cause[:first] + "(not shown)" + cause[last+1:]
	}
	return cause
}
