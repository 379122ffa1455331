package containers

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"devctl/sys/env"
	"devctl/sys/redact"
)

// A Build says how to build an image.
type Build struct {
	Context, Dockerfile string // absolute
	Args                map[string]string
	Target, Platform    string
}

// BuildCommand returns the engine's own command for a build that is to have a name,
// and environ as it must be for that to reach this engine. Only the command has all
// of the builder's features, and the user's settings for it.
func (e *Engine) BuildCommand(ctx context.Context, build Build, name string, environ env.List) (argv []string, environment env.List, err error) {
	program, err := environ.LookPath(e.address.Kind)
	if err != nil {
		return nil, nil, fmt.Errorf("a build needs the %s command, which is not on the PATH; install it", e.address.Kind)
	}
	if e.client.Podman {
		argv, environ = e.address.podmanCommand(environ)
		argv = append(argv, "build", "--format", "docker") // its own format has no HEALTHCHECK
	} else {
		argv, environ = []string{"build"}, e.address.dockerEnvironment(environ)
		if environ.Get("DOCKER_BUILDKIT") == "" && buildKitIsOptional(ctx, program) {
			environ = environ.With("DOCKER_BUILDKIT", "1")
		}
	}
	argv = append(argv, "--tag="+name, "--file="+build.Dockerfile)
	if build.Target != "" {
		argv = append(argv, "--target="+build.Target)
	}
	if build.Platform != "" {
		argv = append(argv, "--platform="+build.Platform)
	}
	for _, arg := range slices.Sorted(maps.Keys(build.Args)) {
		value := build.Args[arg]
		if redact.LooksSecret(arg) || redact.MaskURLs(value) != value { // every user can read a command line
			argv, environ = append(argv, "--build-arg="+arg), environ.With(arg, value)
		} else {
			argv = append(argv, "--build-arg="+arg+"="+value)
		}
	}
	return slices.Concat([]string{program}, argv, []string{build.Context}), environ, nil
}

func (a Address) podmanCommand(environ env.List) (flags []string, _ env.List) {
	switch {
	case a.Private != nil:
		return nil, append(environ.Without(append(placeVariables(), "CONTAINER_HOST", "CONTAINER_CONNECTION")...), a.Private.Places...)
	case strings.HasPrefix(a.URL, "npipe:"): // it speaks to the same machine by ssh
		return nil, environ
	case a.Identity != "":
		flags = []string{"--identity=" + a.Identity}
	}
	return append(flags, "--url="+a.URL), environ.Without("CONTAINER_HOST", "CONTAINER_CONNECTION")
}

func (a Address) dockerEnvironment(environ env.List) env.List {
	environ = environ.Without("DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH").With("DOCKER_HOST", a.URL)
	if a.CertDir != "" {
		environ = environ.With("DOCKER_TLS_VERIFY", "1").With("DOCKER_CERT_PATH", a.CertDir)
	}
	return environ
}

// buildKitIsOptional reports whether a docker command has BuildKit, but uses it only
// if told to. From version 23 it is a plugin, which is used if it is there.
func buildKitIsOptional(ctx context.Context, program string) bool {
	output, _ := exec.CommandContext(ctx, program, "--version").Output() // the build reports a broken one
	var major int
	_, err := fmt.Sscanf(string(output), "Docker version %d.", &major)
	return err == nil && major < 23
}
