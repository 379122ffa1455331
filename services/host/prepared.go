package host

import (
	"slices"

	"devctl/runner/fresh"
	"devctl/services/keeper"
	"devctl/sys/watch"
)

func preparedPath(site keeper.Site) string { return site.Path("prepared.files") }

// NotePrepared stores a service's sources as they were before the work that may
// build it. See services.Spec.Prepared.
func NotePrepared(site keeper.Site, files []fresh.Part) error {
	return fresh.SaveFiles(preparedPath(site), files)
}

// editedSincePrepared reports whether the service may have been built from other
// code than files. New files are taken to be what the build made.
func editedSincePrepared(site keeper.Site, files []fresh.Part) bool {
	changes := fresh.Compare(fresh.Fingerprint{Sources: fresh.LoadFiles(preparedPath(site))}, fresh.Fingerprint{Sources: files})
	return slices.ContainsFunc(changes, func(change fresh.Change) bool { return !change.Added && watch.IsCode(change.Name) })
}
