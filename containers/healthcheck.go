package containers

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"devctl/containers/internal/api"
)

// A Healthcheck is an image's HEALTHCHECK, with Docker's defaults for its timings.
type Healthcheck struct {
	Argv                           []string
	Interval, Timeout, StartPeriod time.Duration
	Retries                        int
}

// Healthcheck returns that of a prepared container's image, or nil.
func (e *Engine) Healthcheck(ctx context.Context, spec Spec) (*Healthcheck, error) {
	type declared struct {
		Test                           []string
		Interval, Timeout, StartPeriod time.Duration
		Retries                        int
	}
	// Podman tells it only natively, and beside the image's config.
	image, err := api.Fetch[struct {
		Healthcheck *declared
		Config      struct{ Healthcheck *declared }
	}](ctx, e.client, api.Get("/images/"+spec.ImageID+"/json").Natively())
	if err != nil {
		return nil, fmt.Errorf("cannot look up image %s: %w", spec.Image, err)
	}
	found := cmp.Or(image.Healthcheck, image.Config.Healthcheck, &declared{})
	if len(found.Test) < 2 { // none, or NONE
		return nil, nil
	}
	const byDefault = 30 * time.Second
	check := &Healthcheck{found.Test[1:], cmp.Or(found.Interval, byDefault), cmp.Or(found.Timeout, byDefault), found.StartPeriod, cmp.Or(found.Retries, 3)}
	if found.Test[0] == "CMD-SHELL" {
		check.Argv = []string{"/bin/sh", "-c", strings.Join(check.Argv, " ")}
	}
	return check, nil
}
