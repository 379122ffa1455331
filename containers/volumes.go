package containers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"devctl/containers/internal/api"
	"devctl/containers/mounts"
	"devctl/sys/statefile"
)

// A volume can be neither renamed nor relabelled once it is full. So while it
// is being filled a mark, an empty volume with this suffix, stands beside it.
// Unlike a file of ours the mark lives and dies with the engine's data, and is
// seen by other stacks that would copy from this one.
const markSuffix = ".devctl-unfinished"

// copyMark stands for all of a stack's volumes, while CopyVolumes makes them.
func (o Owner) copyMark() string { return o.name() + markSuffix }

// sourceOf is the engine's name for what a mount mounts.
func (o Owner) sourceOf(m mounts.Mount) string {
	if m.Kind == mounts.Volume {
		return o.nameOf(m.Source)
	}
	return m.Source
}

type volumeInfo struct {
	Name   string
	Labels labels
}

// A volumeSet is the labels of volumes, by the engine's names for them.
type volumeSet map[string]labels

func (s volumeSet) has(name string) bool {
	_, ok := s[name]
	return ok
}

func (s volumeSet) finished(name string) bool { return s.has(name) && !s.has(name+markSuffix) }

// copying reports whether a stack's own volumes hold its copy mark.
func (s volumeSet) copying() bool {
	for _, l := range s {
		if l[labelCopy] != "" {
			return true
		}
	}
	return false
}

// ownVolumes returns the stack's volumes and marks.
func (e *Engine) ownVolumes(ctx context.Context, owner Owner) (volumeSet, error) {
	all, err := api.Fetch[struct{ Volumes []volumeInfo }](ctx, e.client, api.Get("/volumes").With("filters", owner.filter()))
	if err != nil {
		return nil, fmt.Errorf("cannot list volumes: %w", err)
	}
	set := volumeSet{}
	for _, v := range all.Volumes {
		if owner.owns(v.Labels) {
			set[v.Name] = v.Labels
		}
	}
	return set, nil
}

// lookUp returns a volume and its mark, if they exist, whoever owns them.
func (e *Engine) lookUp(ctx context.Context, name string) (volumeSet, error) {
	set := volumeSet{}
	for _, name := range []string{name, name + markSuffix} {
		v, err := api.Fetch[volumeInfo](ctx, e.client, api.Get("/volumes/"+name))
		if err == nil && v.Name == name { // Podman also answers to the start of a name
			set[name] = v.Labels
		} else if err != nil && !api.NotFound(err) && !mentions(err, "more than one result") {
			return nil, fmt.Errorf("cannot look up volume %s: %w", name, err)
		}
	}
	return set, nil
}

// Volumes returns the config's names for the stack's own volumes, sorted. What
// an interrupted seed or copy has left is no data, and is not listed.
func (e *Engine) Volumes(ctx context.Context, owner Owner) ([]string, error) {
	own, err := e.ownVolumes(ctx, owner)
	return own.names(), err
}

// Keeps reports whether the engine has any volume of the stack's, finished or not.
func (e *Engine) Keeps(ctx context.Context, owner Owner) (bool, error) {
	own, err := e.ownVolumes(ctx, owner)
	return len(own) > 0, err
}

func (s volumeSet) names() (names []string) {
	if s.copying() {
		return nil
	}
	for name, l := range s {
		if l[labelVolume] != "" && s.finished(name) {
			names = append(names, l[labelVolume])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (e *Engine) createVolume(ctx context.Context, name string, l labels, options map[string]string) error {
	// The engine finishes even if we hang up, possibly after we have cleaned up.
	err := e.client.Do(context.WithoutCancel(ctx), api.PostJSON("/volumes/create", struct {
		Name       string
		Labels     labels
		DriverOpts map[string]string
	}{name, l, options}))
	if err != nil {
		return fmt.Errorf("cannot create volume %s: %w", name, err)
	}
	return nil
}

// removeVolume takes only the name of a volume that exists: see lookUp.
func (e *Engine) removeVolume(ctx context.Context, name string) error {
	if err := e.client.Do(ctx, api.Delete("/volumes/"+name)); err != nil && !api.NotFound(err) {
		return fmt.Errorf("cannot remove volume %s: %w", name, err)
	}
	return nil
}

// removeAll removes the volumes, and their marks only once those are all gone.
func (e *Engine) removeAll(ctx context.Context, set volumeSet) (err error) {
	for _, marks := range []bool{false, true} {
		for name := range set {
			if strings.HasSuffix(name, markSuffix) == marks {
				err = errors.Join(err, e.removeVolume(ctx, name))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) removeVolumes(ctx context.Context, owner Owner) error {
	own, err := e.ownVolumes(ctx, owner)
	if err != nil {
		return err
	}
	return e.removeAll(ctx, own)
}

func (e *Engine) ensureVolumes(ctx context.Context, spec Spec, stateDir string, progress func(string)) error {
	list := slices.DeleteFunc(slices.Clone(spec.Mounts), func(m mounts.Mount) bool { return m.Kind == mounts.Bind })
	if len(list) == 0 {
		return nil
	}
	// A volume's lock is held while it is made, and while it is a seed.
	var locks []string
	for _, m := range list {
		dir := stateDir
		if m.Kind == mounts.Shared {
			dir = cmp.Or(spec.Owner.Home, stateDir)
		}
		locks = append(locks, lockPath(dir, string(m.Kind)+"-"+m.Source))
		if m.SeedVolume != "" {
			locks = append(locks, lockPath(stateDir, string(mounts.Volume)+"-"+m.SeedVolume))
		}
	}
	slices.Sort(locks) // one order for all, so none waits for its waiter
	for _, path := range slices.Compact(locks) {
		unlock, err := statefile.Lock(ctx, path, nil)
		if err != nil {
			return err
		}
		defer unlock()
	}

	own, err := e.ownVolumes(ctx, spec.Owner)
	if err != nil {
		return err
	}
	if own.copying() {
		return errUnfinishedCopy(spec.Owner)
	}
	for len(list) > 0 {
		// A seed that is mounted too comes before what it fills.
		next := slices.IndexFunc(list, func(m mounts.Mount) bool {
			return !slices.ContainsFunc(list, func(seed mounts.Mount) bool { return seed.Source == m.SeedVolume && seed.Source != m.Source })
		})
		if next < 0 {
			return fmt.Errorf("volume %s is among volumes that are seeded from each other", list[0].Source)
		}
		if m := list[next]; !own.finished(spec.Owner.sourceOf(m)) {
			if err := e.ensureVolume(ctx, spec.Owner, m, progress); err != nil {
				return err
			}
		}
		list = slices.Delete(list, next, next+1)
	}
	return nil
}

func (e *Engine) ensureVolume(ctx context.Context, owner Owner, m mounts.Mount, progress func(string)) error {
	name := owner.sourceOf(m)
	found, err := e.lookUp(ctx, name)
	if err != nil {
		return err
	}
	var volumeLabels, markLabels labels
	if m.Kind == mounts.Volume {
		volumeLabels, markLabels = owner.labels().with(labelVolume, m.Source), owner.labels()
		for name, l := range found {
			if !owner.owns(l) {
				return e.notOurs("volume", name)
			}
		}
	}
	if found.finished(name) {
		return nil
	}
	if len(found) > 0 {
		if err := e.discard(ctx, name); err != nil {
			return err
		}
	}
	seed := cmp.Or(m.SeedVolume, m.SeedFolder)
	if seed == "" {
		return e.createVolume(ctx, name, volumeLabels, nil)
	}

	progress(fmt.Sprintf("seeding volume %s from %s", m.Source, seed))
	from, err := e.seedSource(ctx, owner, m)
	if err == nil {
		err = e.createVolume(ctx, name+markSuffix, markLabels, nil)
	}
	if err == nil {
		if err = e.fill(ctx, owner, name, volumeLabels, from); err == nil {
			return e.removeVolume(ctx, name+markSuffix)
		}
		_ = e.discard(context.WithoutCancel(ctx), name) // failing that, the mark stays
	}
	return fmt.Errorf("cannot seed volume %s from %s: %w", m.Source, seed, err)
}

// discard removes an unfinished volume, with its helpers and its mark.
func (e *Engine) discard(ctx context.Context, name string) error {
	if err := e.removeHelpers(ctx, name); err != nil {
		return err
	}
	found, err := e.lookUp(ctx, name)
	if err != nil {
		return err
	}
	return e.removeAll(ctx, found)
}

func (e *Engine) seedSource(ctx context.Context, owner Owner, m mounts.Mount) (source, error) {
	if m.SeedVolume == "" {
		return folderSource(m.SeedFolder)
	}
	for _, name := range []string{owner.nameOf(m.SeedVolume), m.SeedVolume} {
		found, err := e.lookUp(ctx, name)
		switch {
		case err != nil:
			return source{}, err
		case !found.has(name) || name != m.SeedVolume && !owner.owns(found[name]):
		case !found.finished(name):
			return source{}, errors.New("its own seeding has not finished")
		default:
			return source{volume: name}, nil
		}
	}
	return source{}, fmt.Errorf("neither this stack nor %s has a volume of that name; for a folder, write %q", e.address.Kind, "./"+m.SeedVolume)
}
