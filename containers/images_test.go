package containers

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"devctl/containers/enginetest"
)

func pull(r *rig) {
	var reads atomic.Int32
	registry := enginetest.ServeRegistry(r, r.real.Root(), func(*http.Request) { reads.Add(1) })
	host, config := registry.Host, r.TempDir()
	env := []string{"DOCKER_CONFIG=" + config, "XDG_RUNTIME_DIR=" + config, "PATH=" + config}
	var said []string
	prepare := func(image, policy string) (string, error) {
		said = nil
		reads.Store(0)
		spec := Spec{Owner: r.owner, Service: "app", Image: host + "/team/" + image, Pull: policy}
		spec, err := r.engine.Prepare(r.ctx, spec, env, r.state, func(text string) { said = append(said, text) })
		return spec.ImageID, err
	}
	_, err := prepare("app", "never")
	r.fails(err, `pull is "never"`)
	_, err = prepare("app", "")
	r.fails(err, r.real.Kind+" login "+host)

	writeFile(r, filepath.Join(config, "containers", "auth.json"), registry.AuthFile())
	id, err := prepare("app", "")
	r.ok(err)
	equal(r, said[0], "pulling "+host+"/team/app")
	equal(r, strings.TrimPrefix(id, "sha256:"), strings.TrimPrefix(r.real.CLI(r, "inspect", "--format", "{{.Id}}", host+"/team/app"), "sha256:"))
	again, err := prepare("app", "missing")
	r.ok(err)
	equal(r, again, id)
	equal(r, reads.Load(), 0)

	_, err = prepare("torn", "")
	r.fails(err, "cannot pull "+host+"/team/torn")
	missing, err := r.engine.Image(r.ctx, host+"/team/torn")
	r.ok(err)
	equal(r, missing, Image{})

	r.ok(os.RemoveAll(filepath.Join(config, "containers")))
	writeFile(r, filepath.Join(config, "config.json"), `{"credsStore": "test"}`)
	r.ok(os.WriteFile(filepath.Join(config, "docker-credential-test"),
		[]byte("#!/bin/sh\nread server\n[ $1/$server = get/"+host+` ] && echo '{"Username":"ada","Secret":"p:w?>~"}'`), 0o755))
	_, err = prepare("app:latest", "always")
	r.ok(err)
	equal(r, reads.Load() > 0, true)
}

// The name is short, as after `podman build -t shop`, which stores it under localhost/.
func rebuiltImage(r *rig) {
	spec := r.spec("app", "echo $BUILD")
	spec.Image, spec.Pull = "shop", "never"
	var last string
	for _, build := range []string{"1", "2"} {
		r.real.Import(r, spec.Image, r.real.Root(), "ENV PATH=/bin", "ENV BUILD="+build)
		image, err := r.engine.Image(r.ctx, spec.Image)
		r.ok(err)
		id := image.Content
		if id == "" || id == last {
			r.Fatalf("build %s has the id %q, after %q", build, id, last)
		}
		last = id
	}
	equal(r, r.run(spec), "2\n")

	// The same again has another id, since it has another time.
	before, err := r.engine.Image(r.ctx, spec.Image)
	r.ok(err)
	r.real.Import(r, spec.Image, r.real.Root(), "ENV PATH=/bin", "ENV BUILD=2")
	after, err := r.engine.Image(r.ctx, spec.Image)
	r.ok(err)
	equal(r, after.ID != before.ID, true)
	equal(r, after.Content, before.Content)
}
