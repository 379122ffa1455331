package containers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"devctl/containers/internal/api"
	"devctl/sys/statefile"
)

const labelCopy = "devctl.copy-of" // on a copy mark: the stack that is copied

func errUnfinishedCopy(owner Owner) error {
	return fmt.Errorf("the volumes of instance %s are an unfinished copy; run `up --from` again, or delete them with `down --volumes`", owner.Instance)
}

// CopyVolumes gives a stack that has no volumes a copy of all of another's,
// which only paused containers may be using. Until the last is copied none counts:
// Prepare refuses them, and CopyVolumes starts over. progress may be nil.
func (e *Engine) CopyVolumes(ctx context.Context, from, to Owner, toStateDir string, progress func(string)) error {
	unlock, err := statefile.Lock(ctx, lockPath(toStateDir, "copy"), nil)
	if err != nil {
		return err
	}
	defer unlock()
	sources, err := e.copySources(ctx, from)
	if err != nil {
		return err
	}
	existing, err := e.ownVolumes(ctx, to)
	if err != nil {
		return err
	}
	if names := existing.names(); len(names) > 0 {
		return fmt.Errorf("instance %s already has data in volumes (%s); delete it with `down --volumes` first", to.Instance, strings.Join(names, ", "))
	}
	if err := e.discardAll(ctx, to); err != nil || len(sources) == 0 {
		return err
	}

	if err := e.createVolume(ctx, to.copyMark(), to.labels().with(labelCopy, from.StackID), nil); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		if progress != nil {
			progress(fmt.Sprintf("copying volume %s from %s", name, from.Instance))
		}
		if err := e.copyVolume(ctx, source{volume: sources[name]}, to, name); err != nil {
			_ = e.discardAll(context.WithoutCancel(ctx), to) // failing that, the mark stays
			return fmt.Errorf("cannot copy volume %s: %w", name, err)
		}
	}
	return e.removeVolume(ctx, to.copyMark())
}

// CopyFolder gives a stack a new volume with the files of a folder that a container has
// written. The engine reads them, since they may be another user's. The caller
// discards the volume if this fails.
func (e *Engine) CopyFolder(ctx context.Context, folder string, to Owner, name string) error {
	from, err := folderSource(folder)
	if err != nil {
		return err
	}
	from.mounted = true
	return e.copyVolume(ctx, from, to, name)
}

func (e *Engine) copyVolume(ctx context.Context, from source, to Owner, name string) error {
	found, err := e.lookUp(ctx, to.nameOf(name))
	if err != nil {
		return err
	}
	if found.has(to.nameOf(name)) {
		return e.notOurs("volume", to.nameOf(name))
	}
	return e.fill(ctx, to, to.nameOf(name), to.labels().with(labelVolume, name), from)
}

// copySources returns the engine's names for a stack's volumes, by the config's.
func (e *Engine) copySources(ctx context.Context, from Owner) (map[string]string, error) {
	own, err := e.ownVolumes(ctx, from)
	if err != nil {
		return nil, err
	}
	if own.copying() {
		return nil, errUnfinishedCopy(from)
	}
	sources := map[string]string{}
	for volume, l := range own {
		name := l[labelVolume]
		// A renamed project leaves an older volume of the same name.
		if name == "" || !own.finished(volume) || sources[name] == from.nameOf(name) {
			continue
		}
		users, err := e.listContainers(ctx, "filters", api.Filter("volume", volume))
		if err != nil {
			return nil, err
		}
		users = slices.DeleteFunc(users, func(c listedContainer) bool { return c.State == "paused" }) // Docker lists those too
		if len(users) > 0 {
			return nil, fmt.Errorf("volume %s of instance %s is in use by container %.12s, so a copy would be torn; stop it first", name, from.Instance, users[0].ID)
		}
		sources[name] = volume
	}
	return sources, nil
}

// discardAll removes the volumes of a stack that has only unfinished ones.
func (e *Engine) discardAll(ctx context.Context, owner Owner) error {
	own, err := e.ownVolumes(ctx, owner)
	for name := range own {
		err = errors.Join(err, e.removeHelpers(ctx, name))
	}
	if err != nil {
		return err
	}
	return e.removeAll(ctx, own)
}
