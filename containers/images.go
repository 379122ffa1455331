package containers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"devctl/containers/internal/api"
	"devctl/containers/internal/registry"
)

type imageInfo struct {
	ID                        string
	Os, Architecture, Variant string
	RootFS                    struct{ Layers []string }
	Config                    struct {
		Entrypoint, Cmd, Env         []string
		User, WorkingDir, StopSignal string
		Volumes                      map[string]struct{}
		Healthcheck                  struct{ Test []string }
	}
}

// isFor reports whether the image is for a platform such as linux/arm/v7, or "" for any.
func (i imageInfo) isFor(platform string) bool {
	if platform == "" {
		return true
	}
	parts := append(strings.Split(strings.ToLower(platform), "/"), "", "")
	architecture := strings.NewReplacer("x86_64", "amd64", "x86-64", "amd64", "aarch64", "arm64").Replace(parts[1])
	return i.Os == parts[0] && (architecture == "" || i.Architecture == architecture) && (parts[2] == "" || i.Variant == "" || i.Variant == parts[2])
}

func (i imageInfo) content() string {
	if i.ID == "" {
		return ""
	}
	return digest(fmt.Sprintf("%q %q %q %q", i.Os, i.Architecture, i.RootFS, i.Config))
}

// An Image is what a name stands for. It is zero if the engine has no such image.
type Image struct {
	ID string
	// Content sums up its layers and how it runs. Unlike the id, which Docker's
	// containerd store makes anew for a cached build, it changes only with those.
	Content string
}

// image returns the zero imageInfo for one that is missing.
func (e *Engine) image(ctx context.Context, name string) (imageInfo, error) {
	info, err := api.Fetch[imageInfo](ctx, e.client, api.Get("/images/"+name+"/json"))
	if err != nil && !api.NotFound(err) {
		return imageInfo{}, fmt.Errorf("cannot look up image %s: %w", name, err)
	}
	return info, nil
}

// Image looks up what a name stands for now.
func (e *Engine) Image(ctx context.Context, name string) (Image, error) {
	info, err := e.image(ctx, name)
	return Image{info.ID, info.content()}, err
}

// Tag gives the image with an id one more name, which has no tag of its own.
func (e *Engine) Tag(ctx context.Context, id, name string) error {
	return e.client.Do(ctx, api.Post("/images/"+id+"/tag").With("repo", name, "tag", "latest"))
}

// Untag removes a name, and its image if that has no other. One that is gone is no error.
func (e *Engine) Untag(ctx context.Context, name string) error {
	if err := e.client.Do(ctx, api.Delete("/images/"+name).With("noprune", "true")); !api.NotFound(err) {
		return err
	}
	return nil
}

// Fetch is the part of Prepare that pulls the image.
func (e *Engine) Fetch(ctx context.Context, spec Spec, env []string, progress func(string)) (Image, error) {
	info, err := e.ensureImage(ctx, spec, env, progress)
	return Image{info.ID, info.content()}, err
}

func (e *Engine) ensureImage(ctx context.Context, spec Spec, env []string, progress func(string)) (imageInfo, error) {
	if spec.Build != "" {
		image, err := e.image(ctx, spec.Build)
		if image.ID == "" && err == nil {
			err = fmt.Errorf("this checkout's build of %s has been removed from %s; `devctl up` builds it again", spec.Image, e.address.Kind)
		}
		return image, err
	}
	switch spec.Pull {
	case "always":
	case "", "missing", "never":
		image, err := e.image(ctx, spec.Image)
		if image.ID != "" && image.isFor(spec.Platform) || err != nil {
			return image, err
		}
		if spec.Pull == "never" && image.ID != "" {
			return imageInfo{}, fmt.Errorf(`%s has the image %s for %s/%s, not for %s, and pull is "never"; build or pull it for that platform`, e.address.Kind, spec.Image, image.Os, image.Architecture, spec.Platform)
		}
		if spec.Pull == "never" {
			return imageInfo{}, fmt.Errorf(`%s has no image %s, and pull is "never"; build or pull it first`, e.address.Kind, spec.Image)
		}
	default:
		return imageInfo{}, fmt.Errorf(`pull is %q; use "missing", "always" or "never"`, spec.Pull)
	}
	if err := e.pull(ctx, spec.Image, spec.Platform, env, progress); err != nil {
		return imageInfo{}, fmt.Errorf("cannot pull %s: %w", spec.Image, err)
	}
	image, err := e.image(ctx, spec.Image)
	if image.ID == "" && err == nil {
		err = fmt.Errorf("%s has no image %s even after pulling it", e.address.Kind, spec.Image)
	}
	return image, err
}

func (e *Engine) pull(ctx context.Context, image, platform string, env []string, progress func(string)) error {
	progress("pulling " + image)
	// Without a tag, an engine pulls every tag there is.
	if !strings.Contains(image[strings.LastIndex(image, "/")+1:], ":") {
		image += ":latest"
	}
	request := api.Post("/images/create").With("fromImage", image, "platform", platform)
	login, err := registry.Find(ctx, image, env, e.client.Podman)
	if err != nil { // a public image needs none
		progress("going on without credentials: " + err.Error())
	}
	if login != nil {
		request.Header = http.Header{"X-Registry-Auth": {login.Header()}}
	}
	err = e.transfer(ctx, request, func(text string) { progress("pulling " + image + ": " + text) })
	if err != nil && mentions(err, "unauthorized", "denied", "authentication", "credentials") {
		return fmt.Errorf("%w; check its name, or run `%s login %s`", err, e.address.Kind, registry.Host(image))
	}
	return err
}

// transfer runs a pull or an import, which may fail after a status of 200, and
// sums up its layers' progress at most once a second.
func (e *Engine) transfer(ctx context.Context, request api.Request, progress func(string)) error {
	body, err := e.client.Open(ctx, request)
	if err != nil {
		return err
	}
	defer body.Close()
	type layer struct{ Current, Total int64 }
	layers := map[string]layer{}
	var reported time.Time
	for decoder := json.NewDecoder(body); ; {
		var event struct {
			ID, Status, Error string
			ErrorDetail       struct{ Message string }
			ProgressDetail    layer
		}
		if err := decoder.Decode(&event); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		if failure := cmp.Or(event.Error, event.ErrorDetail.Message); failure != "" {
			return errors.New(failure)
		}
		switch event.Status {
		case "Downloading":
			layers[event.ID] = event.ProgressDetail
		case "Download complete":
			layers[event.ID] = layer{layers[event.ID].Total, layers[event.ID].Total}
		default:
			continue
		}
		var sum layer
		for _, l := range layers {
			sum = layer{sum.Current + l.Current, sum.Total + l.Total}
		}
		if sum.Total > 0 && time.Since(reported) >= time.Second {
			progress(fmt.Sprintf("%.1f of %.1f MB", float64(sum.Current)/1e6, float64(sum.Total)/1e6))
			reported = time.Now()
		}
	}
}
