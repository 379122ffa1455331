package containers

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
)

// through returns a connection to the engine on which each call first passes gate.
func (r *rig) through(gate func(*http.Request)) *Engine {
	return r.behind(func(w http.ResponseWriter, request *http.Request, engine http.Handler) {
		gate(request)
		engine.ServeHTTP(w, request)
	})
}

// behind returns a connection on which front takes each call, and may pass it to the engine.
func (r *rig) behind(front func(w http.ResponseWriter, request *http.Request, engine http.Handler)) *Engine {
	proxy := &httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) { p.Out.URL.Scheme, p.Out.URL.Host = "http", "engine" },
		Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("unix", r.real.Socket)
		}},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { front(w, request, proxy) }))
	r.Cleanup(server.Close)
	engine, err := Dial(r.ctx, Address{Kind: r.real.Kind, URL: "tcp://" + server.Listener.Addr().String()})
	r.ok(err)
	return engine
}

// cutAfter returns a connection that is lost for good after so many calls that change something.
func (r *rig) cutAfter(calls int) *Engine {
	var changes atomic.Int32
	return r.through(func(request *http.Request) {
		if request.Method != http.MethodGet {
			changes.Add(1)
		}
		if int(changes.Load()) > calls {
			panic(http.ErrAbortHandler)
		}
	})
}

func discovery(r *rig) {
	sockets, config, nowhere := shortDir(r), r.TempDir(), "unix://"+shortDir(r)+"/absent"
	connect := func(want string, env ...string) (string, error) {
		e, err := Connect(r.ctx, want, append(env, SocketsVariable+"="+sockets, "DOCKER_CONFIG="+config), r.TempDir())
		if err != nil {
			return "", err
		}
		equal(r, e.Address().Kind, r.real.Kind)
		return e.Address().URL, nil
	}
	usual := filepath.Join(sockets, r.real.Kind+".sock")
	r.ok(os.Symlink(r.real.Socket, usual))
	url, err := connect("")
	r.ok(err)
	equal(r, url, "unix://"+usual)
	for _, variable := range []string{"CONTAINER_HOST", "DOCKER_HOST"} {
		_, err = connect("", variable+"="+nowhere)
		r.fails(err, "unset "+variable)
	}
	r.ok(os.Remove(usual))

	_, err = connect(Podman, "DOCKER_HOST=unix://"+r.real.Socket)
	if r.real.Kind == Docker {
		r.fails(err, "that is Docker, not Podman")
	} else {
		r.ok(err)
	}

	writeFile(r, filepath.Join(config, "config.json"), `{"currentContext": "colima"}`)
	writeFile(r, filepath.Join(config, "contexts", "meta", digest("colima"), "meta.json"), `{"Endpoints": {"docker": {"Host": "unix://`+r.real.Socket+`"}}}`)
	url, err = connect("")
	r.ok(err)
	equal(r, url, "unix://"+r.real.Socket)
	_, err = connect("", "DOCKER_CONTEXT=gone")
	r.fails(err, `Docker context "gone"`)
}

func privateService(r *rig) {
	env, runDir := slices.Concat(os.Environ(), r.real.Unserved(), []string{"TOKEN=hush", "https_proxy=http://hush@127.0.0.1:1"}), shortDir(r)
	engines := make([]*Engine, 3)
	var group errgroup.Group
	for i := range engines {
		group.Go(func() (err error) {
			engines[i], err = Connect(r.ctx, "", env, runDir)
			return err
		})
	}
	r.ok(group.Wait())
	recorded, err := json.Marshal(engines[0].Address())
	r.ok(err)
	equal(r, strings.Contains(string(recorded), "hush"), false)
	var address Address
	r.ok(json.Unmarshal(recorded, &address))

	private := *r
	private.engine = engines[0]
	c := private.start(private.spec("app", "true"))
	equal(r, strings.Contains(r.real.CLI(r, "inspect", c.ID()), "hush"), false)
	r.ok(c.Remove(r.ctx))

	// A service that has gone leaves no socket, and comes back on the same storage.
	r.ok(os.Remove(address.Private.Socket))
	private.engine, err = Dial(r.ctx, address)
	r.ok(err)
	equal(r, private.run(private.spec("app", "echo back")), "back\n")

	_, err = Connect(r.ctx, "", env, filepath.Join(runDir, strings.Repeat("x", 100)))
	r.fails(err, "too long for a socket")
	broken := filepath.Join(r.TempDir(), "containers.conf")
	writeFile(r, broken, "[engine")
	_, err = Connect(r.ctx, "", append(env, "CONTAINERS_CONF="+broken), runDir)
	r.fails(err, broken)
}

func TestThePrivateServiceBelongsToNoCaller(t *testing.T) {
	private := Private{Places: []string{"HOME=/then"}}
	env := private.environment([]string{"PATH=/bin", "HOME=/later", "XDG_DATA_HOME=/later", "CONTAINER_HOST=", "DEVCTL_JOB=1", "DEVCTL_LEDGER=2"})
	equal(t, strings.Join(env, " "), "PATH=/bin HOME=/then")
}

func TestNoEngine(t *testing.T) {
	sockets := shortDir(t)
	env := []string{SocketsVariable + "=" + sockets}
	_, err := Connect(t.Context(), "", env, t.TempDir())
	wantError(t, err, filepath.Join(sockets, "podman.sock")+": ")
	wantError(t, err, filepath.Join(sockets, "docker.sock")+": ")
	if runtime.GOOS == "linux" {
		wantError(t, err, "podman is not on PATH")
	}
	_, err = Connect(t.Context(), "lxc", env, t.TempDir())
	wantError(t, err, `unknown container engine "lxc"`)

	web := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer web.Close()
	host := web.Listener.Addr().String()
	for variable, want := range map[string]string{
		"DOCKER_HOST=tcp://" + host:            "neither Podman nor Docker",
		"DOCKER_HOST=" + host:                  "begins with unix://",
		"DOCKER_HOST=ssh://me@" + host:         "on the other machine",
		"CONTAINER_HOST=ssh://me:hush@" + host: "me:xxxxx@" + host,
	} {
		_, err = Connect(t.Context(), "", append(env, variable), t.TempDir())
		wantError(t, err, want)
	}
}
