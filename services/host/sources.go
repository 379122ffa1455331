package host

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/singleflight"

	"devctl/runner/fresh"
	"devctl/services"
	"devctl/services/keeper"
	"devctl/slots"
	"devctl/sys/glob"
	"devctl/sys/proc"
	"devctl/sys/statefile"
	"devctl/sys/watch"
	"devctl/sys/writes"
)

// SourceStore is where surveys of a checkout's files remember their digests.
func SourceStore(stack slots.Stack) fresh.Store {
	return fresh.Store{Dir: filepath.Join(stack.CheckoutDir(), "sources")}
}

// completeFingerprint returns the spec with its image, folder and sources, as they
// are now, in its fingerprint. It comes before the spawn, so a save during the
// start is a change. changed lists the files that differ from the last spawn's.
func (h *Host) completeFingerprint(spec *services.Spec) (_ *services.Spec, changed []string, err error) {
	completed := *spec
	completed.Spawned = true
	add := func(part fresh.Part) { completed.Fingerprint.Sources = fresh.With(completed.Fingerprint.Sources, part) }
	if spec.Container != nil {
		add(fresh.NewPart(services.ImagePart, spec.Container.ImageContent))
	}
	add(FolderPart(spec.Dir))
	for variable := range spec.Unset {
		add(fresh.NewPart(services.UnsetPart+variable, ""))
	}
	if spec.Sources != nil {
		files, err := surveyTogether(SourceStore(h.site.Stack), *spec.Sources)
		if err != nil {
			return nil, nil, fmt.Errorf("cannot read its sources: %w", err)
		}
		before := fresh.LoadFiles(sourcesPath(h.site))
		changes := fresh.Compare(fresh.Fingerprint{Sources: before}, fresh.Fingerprint{Sources: files})
		if len(changes) > 0 {
			_ = fresh.SaveFiles(sourcesPath(h.site), files) // without it, a change is seen but not named
		}
		if len(before) > 0 {
			for _, change := range changes {
				changed = append(changed, glob.Join(spec.Sources.Root, change.Name))
			}
		}
		add(fresh.Fold(services.SourcesPart, files))
		if spec.Prepared && (spec.Spawned && len(changed) > 0 || editedSincePrepared(h.site, files)) {
			add(fresh.NewPart(services.UnpreparedPart, ""))
		}
	}
	return &completed, changed, nil
}

var surveys singleflight.Group

// surveyTogether lets spawns that select the same files share a survey. It never
// returns one that began before the call.
func surveyTogether(store fresh.Store, selection fresh.Selection) ([]fresh.Part, error) {
	type survey struct {
		began time.Time
		files []fresh.Part
	}
	for asked := time.Now(); ; {
		shared, err, _ := surveys.Do(store.Dir+selection.Key(), func() (any, error) {
			began := time.Now()
			files, err := store.Survey(selection)
			return survey{began, files}, err
		})
		if result := shared.(survey); !result.began.Before(asked) {
			return result.files, err
		}
	}
}

// FolderPart tells a folder from another at the same path. A process stays in the
// one that it started in, though that is deleted and cloned anew.
func FolderPart(dir string) fresh.Part {
	stat, _ := glob.StatOf(dir, true) // a missing folder is a change too
	return fresh.NewPart(services.FolderPart, fmt.Sprint(stat.Inode))
}

func sourcesPath(site keeper.Site) string { return site.Path("sources.files") }

// SourceChanges compares a running service's files with those that its spawn found.
// It passes over what the service has written itself. ok is false if the spawn's
// list is lost, or is not the one that launch sums up.
func SourceChanges(site keeper.Site, launch fresh.Fingerprint, process keeper.Record, root string, files []fresh.Part) (changes fresh.Changes, ok bool) {
	spawned := fresh.LoadFiles(sourcesPath(site))
	if sum, _ := fresh.Find(launch.Sources, services.SourcesPart); sum != fresh.Fold(services.SourcesPart, spawned) {
		return nil, false
	}
	return othersChanges(site, process, root, spawned, files), true
}

// SourceChangesAmong is SourceChanges for a few files, given by absolute paths. It
// is quick however many there are in all, and can show only that the service is stale.
func SourceChangesAmong(site keeper.Site, process keeper.Record, root string, paths []string) fresh.Changes {
	spawned, files, err := fresh.Recheck(root, fresh.LoadFiles(sourcesPath(site)), paths)
	if err != nil {
		return nil
	}
	return othersChanges(site, process, root, spawned, files)
}

func othersChanges(site keeper.Site, process keeper.Record, root string, spawned, files []fresh.Part) fresh.Changes {
	open := writes.Open(process.Keeper)
	if process.Container != nil {
		open = nil // its paths are the container's
	}
	written, _ := statefile.Load[ownWrites](writesPath(site), ownWritesVersion) // without it, none is known
	changes := fresh.Compare(fresh.Fingerprint{Sources: spawned}, fresh.Fingerprint{Sources: files})
	return slices.DeleteFunc(changes, func(change fresh.Change) bool {
		path := glob.Join(root, change.Name)
		file, exists := fresh.Find(files, change.Name)
		return exists && (open[path] || written.Files[path] == file.Stat)
	})
}

const ownWritesVersion = 1

// ownWrites is the file that lists what a service has written among its sources.
type ownWrites struct {
	Files writes.Known `json:"files"`
}

func writesPath(site keeper.Site) string { return site.Path("writes.json") }

// maxSuspects bounds the files whose writers are followed.
const maxSuspects = 32

// trackWrites follows who writes the files that may be the service's own data: those
// that it has written before, and those that changed under its last launch and are
// not code. Call it before the spawn.
func (h *Host) trackWrites(changed []string) (stop func()) {
	earlier, _ := statefile.Load[ownWrites](writesPath(h.site), ownWritesVersion)
	suspects := slices.Sorted(maps.Keys(earlier.Files))
	for _, path := range changed {
		if !watch.IsCode(path) && !slices.Contains(suspects, path) {
			suspects = append(suspects, path)
		}
	}
	if len(suspects) == 0 {
		return func() {}
	}
	own := func(pid int) bool {
		writer, err := proc.Identify(pid)
		record, _ := h.site.Record()
		return err == nil && (writer == record.Keeper || writer.Descends(record.Keeper) || writer == record.Program || writer.Descends(record.Program))
	}
	return writes.Track(suspects[:min(len(suspects), maxSuspects)], own, func(known writes.Known) {
		_ = statefile.Save(writesPath(h.site), ownWritesVersion, ownWrites{known}) // without it, the service restarts
	})
}
