package containers

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// A connection is an entry of `podman system connection list`.
type connection struct{ URI, Identity string }

// podmanConnections reads where Podman 4 keeps them, and then where Podman 5 does.
// A file that can't be read has none.
func (s *search) podmanConnections() (byDefault string, all map[string]connection) {
	dir := s.environ.Under("XDG_CONFIG_HOME", "containers")
	if s.system == "windows" {
		dir = s.environ.Under("APPDATA", "containers")
	}
	dir = cmp.Or(dir, s.environ.Home(".config/containers"))
	var older struct {
		Engine struct {
			Default string                `toml:"active_service"`
			All     map[string]connection `toml:"service_destinations"`
		}
	}
	if text, err := os.ReadFile(cmp.Or(s.environ.Get("CONTAINERS_CONF"), filepath.Join(dir, "containers.conf"))); err == nil {
		_ = toml.Unmarshal(text, &older)
	}
	newer, _ := readJSON[struct {
		Connection struct {
			Default     string
			Connections map[string]connection
		}
	}](cmp.Or(s.environ.Get("PODMAN_CONNECTIONS_CONF"), filepath.Join(dir, "podman-connections.json")))
	all = map[string]connection{}
	maps.Copy(all, older.Engine.All)
	maps.Copy(all, newer.Connection.Connections)
	return cmp.Or(newer.Connection.Default, older.Engine.Default), all
}

// podmanConnection lists the ways to the connection that Podman's command would
// use. On Linux that is none, unless a variable names it.
func (s *search) podmanConnection() (found []candidate, named bool) {
	const variable = "CONTAINER_CONNECTION"
	name := s.environ.Get(variable)
	named = name != ""
	if !named && s.system == "linux" || s.environ.Get(SocketsVariable) != "" {
		return nil, false
	}
	byDefault, all := s.podmanConnections()
	name = cmp.Or(name, byDefault)
	listed, ok := all[name]
	last := candidate{Address: Address{Kind: Podman, URL: listed.URI, Identity: listed.Identity}}
	if named {
		last.variable, last.binding = variable, true
	}
	switch parsed, err := url.Parse(listed.URI); {
	case !ok && !named:
		return nil, false
	case !ok || err != nil:
		last.URL, last.err = fmt.Sprintf("Podman's connection %q", name), cmp.Or(err, errors.New("there is none of that name"))
	case parsed.Scheme != "ssh":
	case !slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, parsed.Hostname()):
		last.err = errors.New("it would publish ports on the other machine")
	default:
		found = s.machineSockets(name)
	}
	return append(found, last), named
}

// machineSockets lists where a machine's API is forwarded to, which is quicker than
// ssh. Its root connection has the same.
func (s *search) machineSockets(connection string) (found []candidate) {
	name := strings.TrimSuffix(connection, "-root")
	scheme, paths := "unix://", []string{
		s.environ.Under("TMPDIR", "podman", name+"-api.sock"),
		s.environ.Under("XDG_RUNTIME_DIR", "podman", name+"-api.sock"),
		s.environ.Home(".local/share/containers/podman/machine", name, "podman.sock"),
	}
	if s.system == "windows" {
		if !strings.HasPrefix(name, "podman") {
			name = "podman-" + name
		}
		scheme, paths = "npipe://", []string{"//./pipe/" + name}
	}
	for _, path := range paths {
		if path != "" {
			found = append(found, candidate{Address: Address{Kind: Podman, URL: scheme + path}})
		}
	}
	return found
}
