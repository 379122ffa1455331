// Package registry finds the user's credentials for an image's registry, where
// `docker login` and `podman login` leave them.
package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"devctl/sys/env"
)

const (
	hub       = "docker.io"
	hubServer = "https://index.docker.io/v1/"
	// A helper may be waiting for the user to unlock a keychain.
	helperTimeout = time.Minute
)

// Login is what an engine needs to pull from one registry.
type Login struct {
	Username      string `json:"username,omitempty"`
	Password      string `json:"password,omitempty"`
	IdentityToken string `json:"identitytoken,omitempty"`
	Server        string `json:"serveraddress,omitempty"`
}

// Header returns the login as the value of X-Registry-Auth.
func (l *Login) Header() string {
	data, _ := json.Marshal(l) // strings always encode
	return base64.URLEncoding.EncodeToString(data)
}

// Host returns the registry that an image comes from.
func Host(image string) string {
	host, _, _ := strings.Cut(repository(image), "/")
	return host
}

// repository gives an image's whole name, without its tag or digest.
func repository(image string) string {
	name, _, _ := strings.Cut(image, "@")
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		name = name[:colon]
	}
	switch first, _, nested := strings.Cut(name, "/"); {
	case !nested:
		return hub + "/library/" + name
	case first != "localhost" && !strings.ContainsAny(first, ".:"):
		return hub + "/" + name
	}
	return scope(name)
}

// scope turns the key of a stored login into the repositories that it covers.
func scope(key string) string {
	if _, rest, isURL := strings.Cut(key, "://"); isURL {
		key, _, _ = strings.Cut(rest, "/")
	}
	host, rest, _ := strings.Cut(key, "/")
	if host == "index.docker.io" || host == "registry-1.docker.io" {
		host = hub
	}
	return path.Join(host, rest)
}

// Find returns the login for an image, or nil, trying the engine's own files
// before the other's. The error tells of places that could not be read.
func Find(ctx context.Context, image string, environ env.List, podman bool) (*Login, error) {
	files := []string{
		environ.Get("REGISTRY_AUTH_FILE"),
		cmp.Or(environ.Under("XDG_RUNTIME_DIR", "containers", "auth.json"), fmt.Sprintf("/run/containers/%d/auth.json", os.Getuid())),
		cmp.Or(environ.Under("XDG_CONFIG_HOME", "containers", "auth.json"), environ.Home(".config", "containers", "auth.json")),
	}
	docker := DockerConfig(environ, "config.json")
	if podman {
		files = append(files, docker)
	} else {
		files = slices.Insert(files, 0, docker)
	}
	var problems []error
	for _, file := range files {
		login, err := fromFile(ctx, file, repository(image), environ)
		if login != nil {
			return login, nil
		}
		problems = append(problems, err)
	}
	return nil, errors.Join(problems...)
}

func fromFile(ctx context.Context, file, repo string, environ env.List) (*Login, error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var config struct {
		Auths       map[string]struct{ Auth, Username, Password, IdentityToken string }
		CredHelpers map[string]string
		CredsStore  string
	}
	if json.Unmarshal(data, &config) != nil { // its error could quote a secret
		return nil, fmt.Errorf("%s is not valid", file)
	}
	host, _, _ := strings.Cut(repo, "/")
	server := host
	if host == hub {
		server = hubServer
	}
	if helper := cmp.Or(config.CredHelpers[server], config.CredHelpers[host], config.CredsStore); helper != "" {
		if login, err := fromHelper(ctx, "docker-credential-"+helper, server, environ); login != nil || err != nil {
			return login, err
		}
	}

	var best *Login
	longest := 0
	for _, key := range slices.Sorted(maps.Keys(config.Auths)) {
		entry, covers := config.Auths[key], scope(key)
		if len(covers) <= longest || !strings.HasPrefix(repo+"/", covers+"/") {
			continue
		}
		login := Login{entry.Username, entry.Password, entry.IdentityToken, server}
		if entry.Auth != "" {
			pair, err := base64.StdEncoding.DecodeString(entry.Auth)
			if err != nil {
				return nil, fmt.Errorf("the login for %s in %s is not valid", key, file)
			}
			login.Username, login.Password, _ = strings.Cut(string(pair), ":")
		}
		if login != (Login{Server: server}) {
			best, longest = &login, len(covers)
		}
	}
	return best, nil
}

func fromHelper(ctx context.Context, helper, server string, environ env.List) (*Login, error) {
	program, err := environ.LookPath(helper)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, helperTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "get")
	cmd.Env, cmd.Stdin, cmd.WaitDelay = environ, strings.NewReader(server), time.Second
	output, err := cmd.Output()
	if err != nil {
		if bytes.Contains(output, []byte("credentials not found")) {
			return nil, nil
		}
		return nil, fmt.Errorf("%s failed: %w", helper, err)
	}
	var answer struct{ Username, Secret string }
	switch {
	case json.Unmarshal(output, &answer) != nil:
		return nil, fmt.Errorf("%s did not answer in JSON", helper)
	case answer.Secret == "":
		return nil, nil
	case answer.Username == "<token>":
		return &Login{IdentityToken: answer.Secret, Server: server}, nil
	}
	return &Login{Username: answer.Username, Password: answer.Secret, Server: server}, nil
}

// DockerConfig returns a path in the Docker CLI's folder, or "" if there is none.
func DockerConfig(environ env.List, elem ...string) string {
	if path := environ.Under("DOCKER_CONFIG", elem...); path != "" {
		return path
	}
	return environ.Home(".docker", filepath.Join(elem...))
}
