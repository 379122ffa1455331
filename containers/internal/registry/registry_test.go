package registry

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"devctl/sys/env"
)

func files(t *testing.T, docker, podman string) env.List {
	dir := t.TempDir()
	for name, text := range map[string]string{"config.json": docker, "auth.json": podman} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return env.List{"DOCKER_CONFIG=" + dir, "REGISTRY_AUTH_FILE=" + filepath.Join(dir, "auth.json"), "XDG_RUNTIME_DIR=" + dir}
}

func TestALoginGoesOnlyToItsOwnRegistry(t *testing.T) {
	environ := files(t, `{"auths": {
		"https://index.docker.io/v1/": {"username": "hub"},
		"reg.test": {"username": "host"},
		"reg.test/team": {"username": "team"},
		"reg.test:5000": {"username": "port"},
		"empty.test": {}
	}}`, `{}`)
	for image, want := range map[string]string{
		"postgres:16":              "hub",
		"reg.test:16":              "hub", // with no slash, that is a tag
		"team/app":                 "hub",
		"docker.io/library/redis":  "hub",
		"reg.test/app@sha256:00":   "host",
		"reg.test/teammate/app":    "host",
		"reg.test/team/app:1":      "team",
		"reg.test:5000/team/app:1": "port",
		"reg.test.other.test/app":  "",
		"localhost/app":            "",
		"empty.test/app":           "",
	} {
		login, err := Find(t.Context(), image, environ, false)
		if err != nil || (login == nil) != (want == "") || login != nil && login.Username != want {
			t.Errorf("%s: got %+v, %v; want %q", image, login, err, want)
		}
	}
}

func TestTheEnginesOwnFileComesFirst(t *testing.T) {
	environ := files(t, `{"auths": {"reg.test": {"username": "docker"}}}`, `{"auths": {"reg.test": {"username": "podman"}}}`)
	for _, want := range []string{"docker", "podman"} {
		if login, _ := Find(t.Context(), "reg.test/app", environ, want == "podman"); login == nil || login.Username != want {
			t.Errorf("got %+v, want %s's", login, want)
		}
	}
}

func TestProblemsAreNamedWithoutSecrets(t *testing.T) {
	environ := files(t, `{"credsStore": "absent"}`, `{"auths": {"reg.test": {"auth": "hush!"}}}`)
	_, err := Find(t.Context(), "reg.test/app", environ, false)
	if err == nil || strings.Contains(err.Error(), "hush") ||
		!strings.Contains(err.Error(), "docker-credential-absent is not on PATH") || !strings.Contains(err.Error(), "auth.json is not valid") {
		t.Errorf("got %v", err)
	}
}
