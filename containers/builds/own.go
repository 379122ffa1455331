package builds

import (
	"context"
	"errors"
	"time"

	"devctl/containers"
	"devctl/sys/statefile"
)

// Declared is the Image of a step that builds straight to the checkout's own name.
const Declared = "container.build"

// Name is the checkout's own name for the step's image.
func (s Step) Name() string { return "localhost/devctl-build-" + s.id() }

// Built follows a Declared step's run that succeeded.
func (s Step) Built(ctx context.Context, engine *containers.Engine) error {
	image, err := engine.Image(ctx, s.Name())
	if err != nil {
		return err
	}
	if image.ID == "" {
		return errors.New("its builder left no image in the engine; have the builder load what it builds, or use the default one")
	}
	s.prune(ctx, engine)
	r := record{Build{s.Name(), image.Content, time.Now()}, s.Root, s.Scope, s.record().Demand}
	return errors.Join(statefile.Save(s.recordPath(), version, r), statefile.Save(s.rolePath(), version, role{true}))
}
