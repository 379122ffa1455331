package stack

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/runner"
	"devctl/runner/fresh"
	"devctl/services"
	"devctl/services/host"
	"devctl/services/keeper"
)

// A comparison sets a service's fingerprint of now beside that of its launch.
// It is the one answer that up, run, restart, why, -n, status and watch all give.
type comparison struct {
	now     fresh.Fingerprint
	sources *fresh.Selection // nil if it has none
	running bool
	changes fresh.Changes // with its sources named file by file
	guessed bool          // a file is among them that only inferred sources cover
}

// reason says why the launch won't do, or is "".
func (c comparison) reason() string {
	if c.guessed {
		return c.changes.String() + "; `sources` narrows what counts"
	}
	return c.changes.String()
}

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
		planned := s.visitors.walk.plan.Tasks[task]
		if (planned.Sourced || planned.Builds) && s.visitors.walk.config.Tasks[planned.Name].Builds == nil { // an image is a part of its own
			parts = fresh.With(parts, part(task, "result of "+task))
		}
	}
	return parts
}

// compare takes the service's fingerprint, and compares it with the launch's.
// commands is the turn's.
func (s *serviceVisitor) compare(ctx context.Context, commands int64, launch client.Service, results []fresh.Part) (c comparison, err error) {
	v, declared := s.visitors, s.visitors.walk.config.Services[s.Name]
	c = comparison{now: fresh.Fingerprint{Sources: results}, sources: v.resolver.Sources(s.Name), running: launch.State.Active()}
	if c.now.Settings, err = v.resolver.Settings(s.Name); err != nil {
		return c, err
	}
	add := func(part fresh.Part) { c.now.Sources = fresh.With(c.now.Sources, part) }
	// A command with no -e accepts a launch that had some.
	if overrides := v.walk.serviceOverrides[s.Name]; len(overrides) > 0 {
		add(fresh.NewPart(overridesPart, fmt.Sprintf("%s%q", v.walk.stack.ID, overrides)))
	} else if c.running && len(launch.Overrides) > 0 {
		add(fresh.Unknown(overridesPart))
	}
	for _, node := range append(v.resolver.TasksBehind(s.Name), s.Name) {
		for _, name := range v.resolver.VarsOf(node) {
			add(fresh.Unknown("vars." + name))
			if value, err := v.resolver.Var(ctx, name); err == nil { // else its node has failed
				add(fresh.NewPart("vars."+name, value))
			}
		}
	}
	holdsData := launch.DataServer != "" && c.running || resolve.IsDataServer(declared)
	add(host.FolderPart(declared.WorkDir()))
	if holdsData {
		add(fresh.Unknown(services.FolderPart))
		add(fresh.Unknown(services.UnpreparedPart))
	}
	for _, name := range s.stillUnset(ctx, launch, holdsData) {
		add(fresh.Unknown(name))
	}

	// A spawn looks at the rest anyway.
	look := c.running || v.walk.dry
	if declared.Container != nil {
		add(fresh.Unknown(services.ImagePart))
	}
	if declared.Container != nil && look {
		image, err := s.image(ctx, launch.Process.Container)
		if err != nil {
			return c, err
		}
		add(image)
	}
	if c.sources != nil {
		add(fresh.Unknown(services.SourcesPart))
	}
	var edited fresh.Changes
	if c.sources != nil && look && (!holdsData || !c.sources.Inferred) {
		var sum fresh.Part
		if sum, edited, err = s.sumUp(launch, *c.sources, commands); err != nil {
			return c, fmt.Errorf("cannot read its sources: %w", err)
		}
		add(sum)
	}
	if !c.running {
		return c, nil
	}
	if launch.Foreign != "" { // its fingerprint can't be set beside today's
		c.changes = fresh.Changes{{Section: fresh.Settings, Name: launch.Foreign}}
		return c, nil
	}
	c.changes = fresh.Compare(launch.Fingerprint, c.now)
	if i := slices.Index(c.changes, fresh.Change{Section: fresh.Sources, Name: services.SourcesPart}); i >= 0 && len(edited) > 0 {
		c.changes, c.guessed = slices.Replace(c.changes, i, i+1, edited...), c.sources.Inferred
	}
	return c, nil
}

// stillUnset names the launch's parts for shared variables that it had to do
// without, where that is no reason to restart it.
func (s *serviceVisitor) stillUnset(ctx context.Context, launch client.Service, holdsData bool) (names []string) {
	unset := sync.OnceValues(func() (map[string]string, error) {
		return s.visitors.resolver.Unset(ctx, s.Name)
	})
	for _, part := range launch.Fingerprint.Sources {
		if variable, ok := strings.CutPrefix(part.Path, services.UnsetPart); ok {
			if now, err := unset(); holdsData || err != nil || now[variable] != "" {
				names = append(names, part.Path)
			}
		}
	}
	return names
}

// sumUp gives the part that stands for the service's files, and names those that
// differ from the launch's. If only the service itself has changed any, the part
// is the launch's own.
func (s *serviceVisitor) sumUp(launch client.Service, sources fresh.Selection, commands int64) (fresh.Part, fresh.Changes, error) {
	w := s.visitors.walk
	site := keeper.Site{Stack: w.stack.Stack, Service: s.Name}
	if s.policy == client.IfStale && w.restart != nil && launch.State.Active() {
		// One edit settles it, and the spawn looks at all the files anyway.
		if edited := host.SourceChangesAmong(site, launch.Process, sources.Root, w.restart.Changed); len(edited) > 0 {
			return fresh.NewPart(services.SourcesPart, "edited"), edited, nil
		}
	}
	files, err := s.visitors.surveys.take(sources, commands)
	launched, _ := fresh.Find(launch.Fingerprint.Sources, services.SourcesPart)
	if err != nil || launched == files.sum || !launch.State.Active() {
		return files.sum, nil, err
	}
	edited, known := host.SourceChanges(site, launch.Fingerprint, launch.Process, sources.Root, files.files)
	if known && len(edited) == 0 {
		return launched, nil, nil
	}
	return files.sum, edited, nil
}

// identity sums up what a launch runs, for the fingerprints of the tasks that use it.
func identity(launch fresh.Fingerprint, inferredOverData bool) string {
	launch.Sources = fresh.Without(launch.Sources, services.FolderPart)
	if inferredOverData {
		launch.Sources = fresh.Without(launch.Sources, services.SourcesPart)
	}
	return launch.Digest()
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

// A survey is the files of a selection, with their sum.
type survey struct {
	files []fresh.Part
	sum   fresh.Part
}

func (s *surveys) take(selection fresh.Selection, commands int64) (*survey, error) {
	look := sync.OnceValues(func() (*survey, error) {
		files, err := s.store.Survey(selection)
		return &survey{files, fresh.Fold(services.SourcesPart, files)}, err
	})
	shared, _ := s.taken.LoadOrStore(surveyKey{selection.Key(), commands}, look)
	return shared.(func() (*survey, error))()
}
