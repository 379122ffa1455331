package host

import (
	"fmt"
	"path/filepath"

	"devctl/runner/fresh"
	"devctl/services"
	"devctl/services/keeper"
	"devctl/slots"
)

// SourceStore is where surveys of a checkout's files remember their digests.
func SourceStore(stack slots.Stack) fresh.Store {
	return fresh.Store{Dir: filepath.Join(stack.CheckoutDir(), "sources")}
}

// SpawnedSources lists a service's files as its last spawn found them, so that a
// change can be named. The launch's fingerprint has only their sum.
func SpawnedSources(stack slots.Stack, service string) []fresh.Part {
	return fresh.LoadFiles(sourcesPath(keeper.Site{Stack: stack, Service: service}))
}

func sourcesPath(site keeper.Site) string { return site.Path("sources.files") }

// completeFingerprint returns the spec with its image and sources, as they are
// now, in its fingerprint. It comes before the spawn, so a save during the start
// is a change.
func (h *Host) completeFingerprint(spec *services.Spec) (*services.Spec, error) {
	completed := *spec
	add := func(part fresh.Part) { completed.Fingerprint.Sources = fresh.With(completed.Fingerprint.Sources, part) }
	if spec.Container != nil {
		add(fresh.NewPart(services.ImagePart, spec.Container.ImageID))
	}
	if spec.Sources != nil {
		files, err := SourceStore(h.site.Stack).Survey(*spec.Sources)
		if err != nil {
			return nil, fmt.Errorf("cannot read its sources: %w", err)
		}
		_ = fresh.SaveFiles(sourcesPath(h.site), files) // without it, a change is seen but not named
		add(fresh.Fold(services.SourcesPart, files))
	}
	return &completed, nil
}
