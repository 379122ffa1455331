package containers

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"devctl/sys/env"
)

func TestPodmansMachineIsFoundByItsConnection(t *testing.T) {
	const podman4 = `
[engine]
active_service = "work-root"
[engine.service_destinations.work-root]
uri = "ssh://root@127.0.0.1:50001/run/podman/podman.sock"
identity = "/key"
[engine.service_destinations.far]
uri = "ssh://me@build.example.com/run/podman/podman.sock"
`
	const podman5 = `{"Connection": {"Default": "big", "Connections": {"big": {"URI": "ssh://core@127.0.0.1:50002/run/user/501/podman/podman.sock"}}}}`
	for _, c := range []struct {
		name, system, json, named string
		first, last               string // of the candidates; a last that is refused gives its error
	}{
		{name: "Podman 4", system: "darwin", first: "/tmp/podman/work-api.sock", last: "ssh://root@127.0.0.1:50001/"},
		{name: "Podman 5", system: "darwin", json: podman5, first: "/tmp/podman/big-api.sock", last: "ssh://core@127.0.0.1:50002/"},
		{name: "Windows", system: "windows", json: podman5, first: "npipe:////./pipe/podman-big", last: "ssh://core@"},
		{name: "Linux, which is no client", system: "linux"},
		{name: "by its variable", system: "linux", json: podman5, named: "work-root", first: "work-api.sock", last: "50001"},
		{name: "another machine", system: "darwin", named: "far", first: "build.example.com", last: "would publish ports on the other machine"},
		{name: "a wrong name", system: "darwin", named: "typo", first: `"typo"`, last: "none of that name"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			for name, text := range map[string]string{"containers.conf": podman4, "podman-connections.json": c.json} {
				path := filepath.Join(dir, "containers", name)
				if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
					t.Fatal(err)
				}
			}
			s := search{system: c.system, environ: env.List{"XDG_CONFIG_HOME=" + dir, "APPDATA=" + dir, "TMPDIR=/tmp", "CONTAINER_CONNECTION=" + c.named}}
			found, named := s.podmanConnection()
			equal(t, named, c.named != "")
			if equal(t, len(found) == 0, c.first == ""); len(found) == 0 {
				return
			}
			last := found[len(found)-1]
			if !strings.Contains(filepath.ToSlash(found[0].URL), c.first) || !strings.Contains(fmt.Sprint(last.URL, last.err), c.last) || last.binding != named {
				t.Errorf("got %v, the last with the error %v", found, last.err)
			}
		})
	}
}
