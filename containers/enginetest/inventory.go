package enginetest

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// Labelled names the containers, networks and volumes that have a label. It asks the
// server, if one is running, since that takes a fraction of the CLI's time.
func (e *Engine) Labelled(t testing.TB, label string) (names []string) {
	t.Helper()
	if e.server == nil || e.server.ended() {
		for _, list := range []string{"ps --all --format {{.Names}}", "network ls --format {{.Name}}", "volume ls --format {{.Name}}"} {
			names = append(names, strings.Fields(e.CLI(t, append(strings.Fields(list), "--filter", "label="+label)...))...)
		}
		return names
	}
	type named struct {
		Name  string
		Names []string
	}
	query := "?all=true&filters=" + url.QueryEscape(`{"label": ["`+label+`"]}`)
	for _, container := range get[[]named](t, e, "/containers/json"+query) {
		names = append(names, strings.TrimPrefix(container.Names[0], "/"))
	}
	for _, other := range append(get[[]named](t, e, "/networks"+query), get[struct{ Volumes []named }](t, e, "/volumes"+query).Volumes...) {
		names = append(names, other.Name)
	}
	return names
}

func get[T any](t testing.TB, e *Engine, path string) (answer T) {
	t.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", e.Socket)
	}}}
	response, err := client.Get("http://engine" + path)
	must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s answers %s with %s", e.Kind, path, response.Status)
	}
	must(t, json.NewDecoder(response.Body).Decode(&answer))
	return answer
}
