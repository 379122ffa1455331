package stack

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"devctl/internal/supervisor/client"
	"devctl/runner"
	"devctl/runner/fresh"
	"devctl/services"
	"devctl/services/host"
)

// A comparison sets a service's fingerprint of now beside that of its launch.
// It is the one answer that up, run, restart, why, -n, status and watch all give.
type comparison struct {
	now     fresh.Fingerprint
	running bool
	changes fresh.Changes // with its sources named file by file
}

// reason says why the launch won't do, or is "".
func (c comparison) reason() string { return c.changes.String() }

// overridesPart names the part of a launch's fingerprint that covers its -e.
const overridesPart = "-e"

// results gives the parts that cover what the tasks before the service have made.
func (s *serviceVisitor) results(turn runner.Turn) []fresh.Part {
	return s.resultsBy(func(task, name string) fresh.Part { return fresh.NewPart(name, turn.ResultOf(task).Digest) })
}

// unknownResults stands in for results before those tasks have had their turn.
func (s *serviceVisitor) unknownResults() []fresh.Part {
	return s.resultsBy(func(_, name string) fresh.Part { return fresh.Unknown(name) })
}

func (s *serviceVisitor) resultsBy(part func(task, name string) fresh.Part) (parts []fresh.Part) {
	for _, task := range s.tasks {
		if s.visitors.walk.plan.Tasks[task].Sourced {
			parts = fresh.With(parts, part(task, "result of "+task))
		}
	}
	return parts
}

// compare takes the service's fingerprint, and compares it with the launch's.
// What a spawn would look at anyway is left unknown if nothing is running.
// commands is the turn's.
func (s *serviceVisitor) compare(ctx context.Context, commands int64, launch client.Service, results []fresh.Part) (c comparison, err error) {
	v := s.visitors
	c.running, c.now.Sources = launch.State.Active(), results
	if c.now.Settings, err = v.resolver.Settings(s.Name); err != nil {
		return c, err
	}
	add := func(part fresh.Part) { c.now.Sources = fresh.With(c.now.Sources, part) }
	look := c.running || v.walk.dry

	// A command with no -e has no quarrel with a launch that had some.
	if overrides := v.walk.serviceOverrides[s.Name]; len(overrides) > 0 {
		add(fresh.NewPart(overridesPart, fmt.Sprintf("%s%q", v.walk.stack.ID, overrides)))
	} else if c.running && len(launch.Overrides) > 0 {
		add(fresh.Unknown(overridesPart))
	}
	if container := v.walk.config.Services[s.Name].Container; container != nil {
		add(fresh.Unknown(services.ImagePart))
		if look {
			image, err := v.walk.engines.image(ctx, container, launch.Process.Container)
			if err != nil {
				return c, err
			}
			add(image)
		}
	}
	var files []fresh.Part
	if selection := v.resolver.Sources(s.Name); selection != nil {
		add(fresh.Unknown(services.SourcesPart))
		if look {
			if files, err = v.surveys.take(*selection, commands); err != nil {
				return c, fmt.Errorf("cannot read its sources: %w", err)
			}
			add(fresh.Fold(services.SourcesPart, files))
		}
	}
	if c.running {
		c.changes = s.nameFiles(fresh.Compare(launch.Fingerprint, c.now), files)
	}
	return c, nil
}

// nameFiles puts the files that have changed in place of the part that sums them up.
func (s *serviceVisitor) nameFiles(changes fresh.Changes, files []fresh.Part) fresh.Changes {
	i := slices.Index(changes, fresh.Change{Section: fresh.Sources, Name: services.SourcesPart})
	if i < 0 {
		return changes
	}
	spawned := host.SpawnedSources(s.visitors.walk.stack.Stack, s.Name)
	named := fresh.Compare(fresh.Fingerprint{Sources: spawned}, fresh.Fingerprint{Sources: files})
	if len(named) == 0 {
		return changes
	}
	return slices.Replace(changes, i, i+1, named...)
}

// surveys lets the services that select the same files share one look at them.
type surveys struct {
	store fresh.Store
	taken sync.Map // by surveyKey
}

type surveyKey struct {
	selection string
	commands  int64 // a task that ran since may have changed a file
}

func (s *surveys) take(selection fresh.Selection, commands int64) ([]fresh.Part, error) {
	survey := sync.OnceValues(func() ([]fresh.Part, error) { return s.store.Survey(selection) })
	shared, _ := s.taken.LoadOrStore(surveyKey{selection.Key(), commands}, survey)
	return shared.(func() ([]fresh.Part, error))()
}
