package testenv

import (
	"fmt"
	"io"
	"net/http"
	"strings"
)

// A Reply is a server's answer or, with no Status, the text of the error.
type Reply struct {
	Status int
	Body   string // trimmed
}

// Get returns the Body at a loopback port.
func Get(port int, path string) string {
	return Send(http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d%s", port, path), nil).Body
}

// Send makes a request on a connection of its own, with headers given as names and
// values in turn. Any goroutine may call it.
func Send(method, url string, body io.Reader, headers ...string) Reply {
	request, err := http.NewRequest(method, url, body)
	if err != nil {
		return Reply{Body: err.Error()}
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	client := http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return Reply{Body: err.Error()}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return Reply{Body: err.Error()}
	}
	return Reply{response.StatusCode, strings.TrimSpace(string(text))}
}
