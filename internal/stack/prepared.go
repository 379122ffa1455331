package stack

import (
	"slices"

	"devctl/runner"
	"devctl/services/host"
	"devctl/services/keeper"
)

// beforeBuild looks at the sources of the services that a task may build without
// saying so. Once it has run, built tells their spawns, which then notice a file
// that was saved meanwhile.
func (v *visitors) beforeBuild(turn runner.Turn, task string) (built func()) {
	var notes []func()
	for _, service := range v.services {
		if slices.Contains(service.opaque, v.walk.plan.Tasks[task].Name) {
			note := service.sourcesNow(turn)
			notes = append(notes, func() { service.noting.Do(note) }) // the first build counts
		}
	}
	return func() {
		for _, note := range notes {
			note()
		}
	}
}

// sourcesNow looks at the service's sources; note records that it is built from those.
func (s *serviceVisitor) sourcesNow(turn runner.Turn) (note func()) {
	v := s.visitors
	sources := v.resolver.Sources(s.Name)
	if sources == nil {
		return func() {}
	}
	if sources.Inferred {
		sources.Include = nil // a file that counts only because the command names it is what the build makes
	}
	survey, err := v.surveys.take(*sources, turn.Commands())
	if err != nil { // its spawn reports that
		return func() {}
	}
	site := keeper.Site{Stack: v.walk.stack.Stack, Service: s.Name}
	return func() { _ = host.NotePrepared(site, survey.files) } // an older list costs a restart
}

// beforePreStart is beforeBuild for the hook, which the supervisor is about to run.
func (s *serviceVisitor) beforePreStart(turn runner.Turn) {
	if s.spec.Prepared && len(s.opaque) == 0 && (!s.wasRunning || s.reason != "" || s.restarted()) {
		s.sourcesNow(turn)()
	}
}
