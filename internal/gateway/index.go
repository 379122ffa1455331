package gateway

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"devctl/internal/config"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/internal/supervisor/proxy"
	"devctl/slots"
)

// viewWait keeps a stack that is suspended from holding up the page.
const viewWait = 2 * time.Second

const indexHead = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Stacks · devctl</title>
<link rel="icon" href="data:,">
<style>
  :root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
  body { max-width: 60rem; margin: 3rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
  h2 { margin-bottom: 0; }
  p, ul { margin: .25rem 0; }
  small { color: GrayText; font-size: inherit; }
</style>
<h1>Stacks</h1>
`

// serveIndex lists the stacks, with their links.
func (h *handler) serveIndex(w http.ResponseWriter, r *http.Request, port string) {
	if !proxy.ProvenBy(h.peerIsOwn, r) {
		proxy.Refuse(w, http.StatusForbidden, "the list of stacks is only for the user who started the gateway")
		return
	}
	if r.URL.Path != "/" {
		proxy.Refuse(w, http.StatusNotFound, "this host has only the list of stacks, at /")
		return
	}
	entries, err := slots.List(h.home)
	if err != nil {
		proxy.Refuse(w, http.StatusInternalServerError, "%v", err)
		return
	}
	entries = slices.DeleteFunc(entries, func(entry slots.Entry) bool { return entry.Project == "" || entry.Name.Label == "" })
	slices.SortFunc(entries, func(a, b slots.Entry) int {
		return cmp.Or(cmp.Compare(a.Name.Project, b.Name.Project), cmp.Compare(a.Name.Label, b.Name.Label))
	})
	ctx, cancel := context.WithTimeout(r.Context(), viewWait)
	defer cancel()
	sections := make([]string, len(entries))
	var looks sync.WaitGroup
	for i, entry := range entries {
		looks.Go(func() { sections[i] = section(ctx, entry, port) })
	}
	looks.Wait()
	proxy.ShowPage(w, http.StatusOK, indexHead+cmp.Or(strings.Join(sections, ""), "<p>There are none yet. <code>devctl up</code> starts one.</p>\n"))
}

// markup is Sprintf with each value escaped.
func markup(format string, values ...string) string {
	escaped := make([]any, len(values))
	for i, value := range values {
		escaped[i] = html.EscapeString(value)
	}
	return fmt.Sprintf(format, escaped...)
}

func section(ctx context.Context, entry slots.Entry, port string) string {
	var text strings.Builder
	text.WriteString(markup("<h2>%s <small>%s</small></h2>\n", entry.Name.Label, entry.Project))
	place := entry.Stack.Root
	if branch := slots.Inspect(place).Branch; branch != "" {
		place += ", on " + branch
	}
	text.WriteString(markup("<p><small>%s</small></p>\n", place))
	view, err := client.Client{Stack: entry.Stack}.View(ctx)
	switch {
	case err != nil:
		return text.String() + markup("<p>It does not answer: %s</p>\n", err.Error())
	case view.Supervisor.PID == 0:
		return text.String() + markup("<p>It is down. This brings it up: <code>%s</code></p>\n", upCommand(entry.Stack))
	}
	text.WriteString("<ul>\n")
	for _, name := range slices.Sorted(maps.Keys(view.Services)) {
		service := view.Services[name]
		shown := markup("%s", name)
		if resolve.MainPort(entry.Ports[name]) != "" && service.DataServer == "" {
			shown = markup(`<a href="http://%s.%s.localhost:%s/">%s</a>`, config.HostLabel(name), entry.Name.String(), port, name)
		}
		text.WriteString("<li>" + shown + markup(" <small>%s</small></li>\n", string(service.State)))
	}
	return text.String() + "</ul>\n"
}
