package containers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"devctl/containers/internal/registry"
	"devctl/sys/env"
	"devctl/sys/fault"
)

// SocketsVariable names a folder whose podman.sock and docker.sock stand in for
// all the usual sockets, which keeps a test away from the machine's engines.
const SocketsVariable = "DEVCTL_ENGINE_SOCKETS"

// Connect finds an engine where its own CLI would, given the variables in environ.
// want is Podman, Docker, or "" for whichever answers. An engine that a variable
// names must answer: another would hold other data. Where Podman is installed
// and nothing answers, Connect serves it from a socket in runDir.
func Connect(ctx context.Context, want string, environ []string, runDir string) (*Engine, error) {
	if want != "" && want != Podman && want != Docker {
		return nil, fmt.Errorf("unknown container engine %q; use %q or %q", want, Podman, Docker)
	}
	s := search{want: want, environ: environ, system: runtime.GOOS}
	for _, c := range s.candidates() {
		e, err := s.try(ctx, c)
		if err == nil {
			return e, nil
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if c.binding {
			return nil, fault.New("start it, or unset "+c.variable, "no container engine answers at %s: %w", c, err)
		}
		s.note(c.String(), err)
	}
	if want != Docker && runtime.GOOS == "linux" {
		address, err := privateAddress(environ, runDir)
		if err == nil {
			var e *Engine
			if e, err = dial(ctx, address, environ); err == nil {
				return e, nil
			}
		}
		s.note("podman system service", err)
	}
	fix := fmt.Sprintf("install or start %s, or set CONTAINER_HOST or DOCKER_HOST. Tried:\n  %s", cmp.Or(want, "Podman or Docker"), strings.Join(s.tried, "\n  "))
	return nil, fault.New(fix, "%s is needed, and none answers", cmp.Or(want, "a container engine"))
}

// A candidate is a place where an engine may be.
type candidate struct {
	Address
	variable string // the variable that names it, if any
	binding  bool   // no other place will do
	err      error  // why it can't even be tried
}

func (c candidate) String() string {
	shown := c.URL
	if parsed, err := url.Parse(shown); err == nil && parsed.User != nil {
		shown = parsed.Redacted()
	}
	if c.variable != "" {
		return shown + " (" + c.variable + ")"
	}
	return shown
}

type search struct {
	want    string
	system  string // as in GOOS
	environ env.List
	tried   []string
}

func (s *search) note(place string, err error) {
	if errors.Is(err, fs.ErrNotExist) && strings.Contains(place, "://") {
		err = errors.New("not there")
	}
	s.tried = append(s.tried, fmt.Sprintf("%s: %v", place, err))
}

func (s *search) try(ctx context.Context, c candidate) (*Engine, error) {
	if c.err != nil {
		return nil, c.err
	}
	if parsed, err := url.Parse(c.URL); err == nil {
		if _, set := parsed.User.Password(); set {
			return nil, errors.New("devctl records an engine's address, so it can't hold a password (set CONTAINER_SSHKEY)")
		}
		if parsed.Scheme == "ssh" && c.Kind == Docker {
			return nil, errors.New("Docker over ssh would publish ports on the other machine")
		}
	}
	e, err := dial(ctx, c.Address, nil)
	// Podman may stand in for Docker, as it does for the Docker CLI.
	if err == nil && s.want == Podman && e.address.Kind != Podman {
		e.Close()
		return nil, errors.New("that is Docker, not Podman")
	}
	return e, err
}

// candidates lists what variables name, then Podman's places, then Docker's.
func (s *search) candidates() []candidate {
	var named, defaultSockets []candidate
	if s.want != Docker {
		if host := s.environ.Get("CONTAINER_HOST"); host != "" {
			address := Address{Kind: Podman, URL: host, Identity: s.environ.Get("CONTAINER_SSHKEY")}
			named = append(named, candidate{Address: address, variable: "CONTAINER_HOST", binding: true})
		}
		if connection, isNamed := s.podmanConnection(); isNamed {
			named = append(named, connection...)
		} else {
			defaultSockets = slices.Concat(connection, s.defaultSockets(Podman))
		}
	}
	if host := s.environ.Get("DOCKER_HOST"); host != "" {
		address := Address{Kind: Docker, URL: host}
		if s.environ.Get("DOCKER_TLS_VERIFY") != "" {
			address.CertDir = cmp.Or(s.environ.Get("DOCKER_CERT_PATH"), registry.DockerConfig(s.environ))
		}
		named = append(named, candidate{Address: address, variable: "DOCKER_HOST", binding: s.want != Podman})
	}
	if s.want != Podman {
		switch current, ok := s.dockerContext(); {
		case !ok:
			defaultSockets = append(defaultSockets, s.defaultSockets(Docker)...)
		case current.binding:
			named = append(named, current)
		default: // as for the Docker CLI, it takes the place of Docker's sockets
			defaultSockets = append(defaultSockets, current)
		}
	}
	return append(named, defaultSockets...)
}

// defaultSockets lists the rootless, machine and root sockets of an engine.
func (s *search) defaultSockets(kind string) (found []candidate) {
	environ, scheme := s.environ, "unix://"
	var paths []string
	switch own := environ.Under(SocketsVariable, kind+".sock"); {
	case own != "":
		paths = []string{own}
	case runtime.GOOS == "windows" && kind == Podman:
		scheme, paths = "npipe://", []string{"//./pipe/podman-machine-default"}
	case runtime.GOOS == "windows":
		scheme, paths = "npipe://", []string{"//./pipe/docker_engine"}
	case kind == Docker:
		paths = []string{"/var/run/docker.sock", environ.Under("XDG_RUNTIME_DIR", "docker.sock"), environ.Home(".docker/run/docker.sock")}
	case runtime.GOOS == "darwin":
		paths = []string{environ.Under("TMPDIR", "podman/podman-machine-default-api.sock"), environ.Home(".local/share/containers/podman/machine/podman.sock")}
	case os.Geteuid() == 0:
		paths = []string{"/run/podman/podman.sock"}
	default:
		paths = []string{environ.Under("XDG_RUNTIME_DIR", "podman/podman.sock"), "/run/podman/podman.sock"}
	}
	for _, path := range paths {
		if path != "" {
			found = append(found, candidate{Address: Address{Kind: kind, URL: scheme + path}})
		}
	}
	return found
}

// dockerContext returns the Docker CLI's current context, unless it is the default.
func (s *search) dockerContext() (c candidate, ok bool) {
	name := s.environ.Get("DOCKER_CONTEXT")
	if name != "" {
		c.variable, c.binding = "DOCKER_CONTEXT", true
	} else if config, err := readJSON[struct{ CurrentContext string }](registry.DockerConfig(s.environ, "config.json")); err == nil {
		name = config.CurrentContext
	}
	if name == "" || name == "default" {
		return c, false
	}
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	meta, err := readJSON[struct {
		Endpoints struct{ Docker struct{ Host string } }
	}](registry.DockerConfig(s.environ, "contexts", "meta", id, "meta.json"))
	c.Address, c.err = Address{Kind: Docker, URL: meta.Endpoints.Docker.Host}, err
	if err != nil {
		c.URL = fmt.Sprintf("Docker context %q", name)
	}
	certs := registry.DockerConfig(s.environ, "contexts", "tls", id, "docker")
	if _, err := os.Stat(filepath.Join(certs, "ca.pem")); err == nil {
		c.CertDir = certs
	}
	return c, true
}

func readJSON[T any](path string) (value T, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}
