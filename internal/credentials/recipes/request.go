package recipes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"devctl/sys/redact"
)

const (
	maxReply     = 1 << 20
	maxRedirects = 10
	formType     = "application/x-www-form-urlencoded"
)

// request returns the body of the reply to the recipe's HTTP request. Errors
// name only the URL's host, since its path and query may hold secrets.
func (r Recipe) request(ctx context.Context, inputs outputSet) (string, error) {
	request, err := r.newRequest(ctx, inputs)
	if err != nil {
		return "", err
	}
	host := request.URL.Host
	status, body, err := send(request)
	switch {
	case err != nil && ctx.Err() != nil:
		return "", fmt.Errorf("%s %w", host, context.Cause(ctx))
	case err != nil:
		return "", fmt.Errorf("the request to %s failed: %s", host, TransportCause(err))
	case status/100 != 2:
		answer := strings.TrimSpace(fmt.Sprint(status, " ", http.StatusText(status)))
		if code := oauthError(body); code != "" {
			answer += " (" + redact.NewRedactor(inputs.values(r.parts())...).Redact(code) + ")"
		}
		return "", fmt.Errorf("%s answered %s", host, answer)
	case len(body) > maxReply:
		return "", fmt.Errorf("%s answered with more than 1 MiB", host)
	}
	return body, nil
}

func (r Recipe) newRequest(ctx context.Context, inputs outputSet) (*http.Request, error) {
	address, err := inputs.url(r.URL)
	if err != nil {
		return nil, err
	}
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("its url is not a valid http:// or https:// address")
	}
	header, err := inputs.headers(r.Headers)
	if err != nil {
		return nil, err
	}
	if header.Get("Accept") == "" && len(r.Outputs) > 0 {
		header.Set("Accept", "application/json")
	}
	method := http.MethodGet
	if len(r.Body) > 0 || len(r.Form) > 0 {
		method = http.MethodPost
	}
	method = cmp.Or(strings.ToUpper(r.Method), method)
	body, contentType := r.body(inputs, header.Get("Content-Type"))
	if contentType != "" {
		header.Set("Content-Type", contentType)
	}
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("%q is not an HTTP method", method)
	}
	request.Header = header
	request.Host = cmp.Or(header.Get("Host"), request.Host)
	return request, nil
}

func (s outputSet) headers(texts map[string]Text) (http.Header, error) {
	header := http.Header{}
	for name, text := range texts {
		value, err := s.header(text)
		if err != nil {
			return nil, fmt.Errorf("header %s: %w", name, err)
		}
		header.Set(name, value)
	}
	return header, nil
}

// body returns the request's body and its type, which is declared if that is set.
func (r Recipe) body(inputs outputSet, declared string) (body, contentType string) {
	if len(r.Form) > 0 {
		form := url.Values{}
		for name, text := range r.Form {
			form.Set(name, inputs.plain(text))
		}
		return form.Encode(), cmp.Or(declared, formType)
	}
	if declared == "" && len(r.Body) > 0 && strings.IndexAny(strings.TrimSpace(r.Body[0].Literal), "{[") == 0 {
		declared = "application/json"
	}
	switch kind := strings.ToLower(declared); {
	case strings.Contains(kind, "json"):
		return inputs.json(r.Body), declared
	case strings.HasPrefix(kind, formType):
		return inputs.escaped(r.Body, url.QueryEscape), declared
	}
	return inputs.plain(r.Body), declared
}

// send reads at most one byte more of the reply than a recipe accepts.
func send(request *http.Request) (status int, body string, err error) {
	transport := NewTransport()
	transport.DisableKeepAlives = true
	client := http.Client{Transport: transport, CheckRedirect: sameOriginOnly}
	response, err := client.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	return response.StatusCode, string(data), err
}

// sameOriginOnly refuses a redirect to another origin. Any header, and the body, may
// be a credential, so dropping only Authorization as net/http does is not enough.
func sameOriginOnly(next *http.Request, via []*http.Request) error {
	if first := via[0].URL; next.URL.Scheme != first.Scheme || !strings.EqualFold(next.URL.Host, first.Host) {
		return fmt.Errorf("it redirects to %s://%s, where credentials are not sent on; if you trust that address, put it in url", next.URL.Scheme, next.URL.Host)
	}
	if len(via) >= maxRedirects {
		return fmt.Errorf("it redirects %d times over", maxRedirects)
	}
	return nil
}

// oauthError returns the body's "error" if that is a code such as
// invalid_client. Nothing else in a body is safe to show.
func oauthError(body string) string {
	code, err := lookup(body, "error")
	if err != nil || len(code) > 40 || strings.Trim(code, "abcdefghijklmnopqrstuvwxyz_") != "" {
		return ""
	}
	return code
}
