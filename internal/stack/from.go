package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devctl/containers"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/services/host"
	"devctl/slots"
	"devctl/sys/fault"
	"devctl/sys/statefile"
	"devctl/sys/treecopy"
)

// copyFrom gives a stack that has no data a copy of another's. Nothing runs
// in either meanwhile, and a copy that is cut short is never taken for whole.
func (s *Stack) copyFrom(ctx context.Context, resolver *resolve.Resolver, name string, console Console) error {
	source, err := s.findSource(resolver.Project(), name)
	if err != nil {
		return err
	}
	folders, err := s.foldersToCopy(ctx, resolver, source)
	if err != nil {
		return err
	}
	both := []slots.Stack{source, s.Stack}
	slices.SortFunc(both, func(a, b slots.Stack) int { return strings.Compare(a.ID, b.ID) }) // against a deadlock
	live := false
	for _, stack := range both {
		unlock, err := excludeRuns(ctx, stack, console)
		if err != nil {
			return fmt.Errorf("cannot copy the data of %s: %w", source.Instance, err)
		}
		defer unlock()
	}
	for _, stack := range both {
		unlock, err := client.Exclude(ctx, stack)
		switch {
		case errors.Is(err, client.ErrBusy) && stack == source:
			live = true
			continue
		case errors.Is(err, client.ErrBusy):
			return s.refuseOverwrite()
		case err != nil:
			return err
		}
		defer unlock()
	}
	if _, err := os.Stat(client.CopyMarker(source)); err == nil {
		return fmt.Errorf("the data of %s is itself an unfinished copy", source.Instance)
	}
	copyData := func() error { return s.copyData(ctx, source, folders, resolver.Owner(), console) }
	if live {
		err = s.whileFrozen(ctx, source, console, copyData)
	} else {
		err = copyData()
	}
	if err != nil {
		return err
	}
	return os.Remove(client.CopyMarker(s.Stack))
}

// foldersToCopy lists the source's data that lies in bound folders, for which this
// stack has volumes.
func (s *Stack) foldersToCopy(ctx context.Context, resolver *resolve.Resolver, source slots.Stack) (filled []resolve.DataFolder, err error) {
	folders, err := resolver.DataFolders(ctx)
	if len(folders) > 0 && s.IsMain() {
		return nil, fault.New("add --instance NAME, whose stack has a volume there", "%s keeps its data in %s, which --from won't write to",
			folders[0].Node, resolver.Config().Display(folders[0].Folder))
	}
	if !source.IsMain() {
		return nil, err
	}
	for _, data := range folders {
		if relative, err := filepath.Rel(s.Root, data.Folder); err == nil && filepath.IsLocal(relative) {
			data.Folder = filepath.Join(source.Root, relative)
		}
		if entries, err := os.ReadDir(data.Folder); len(entries) > 0 || errors.Is(err, fs.ErrPermission) {
			filled = append(filled, data)
		}
	}
	return filled, err
}

// copyData leaves the copy marked as unfinished.
func (s *Stack) copyData(ctx context.Context, source slots.Stack, folders []resolve.DataFolder, owner containers.Owner, console Console) error {
	if err := s.beginCopy(ctx, source); err != nil {
		return err
	}
	if hasFiles(source.DataDir()) || hasFiles(client.OnceDir(source)) || hasEngines(source) || len(folders) > 0 {
		console.note("copying the data of " + source.Instance)
	} else {
		console.note(fmt.Sprintf("instance %s of %s has no data to copy, so %s starts afresh", source.Instance, source.Root, s.Instance))
	}
	if err := s.copyVolumes(ctx, source, owner, console); err != nil {
		return err
	}
	for _, data := range folders {
		console.note(fmt.Sprintf("copying %s to volume %s", data.Folder, data.Volume))
		if err := host.CopyFolder(ctx, s.Stack, data.Engine, s.caller, data.Folder, owner, data.Volume); err != nil {
			return fmt.Errorf("cannot copy %s: %w", data.Folder, err)
		}
	}
	for from, to := range map[string]string{source.DataDir(): s.DataDir(), client.OnceDir(source): client.OnceDir(s.Stack)} {
		if hasFiles(from) {
			if err := treecopy.Copy(ctx, from, to); err != nil {
				return fmt.Errorf("cannot copy the data of %s: %w", source.Instance, err)
			}
		}
	}
	return nil
}

// findSource takes an instance of this checkout, else that instance of the
// project's main checkout, else any stack's id.
func (s *Stack) findSource(project, name string) (slots.Stack, error) {
	entries, err := slots.List(s.Home)
	if err != nil {
		return slots.Stack{}, err
	}
	for _, matches := range []func(slots.Entry) bool{
		func(e slots.Entry) bool { return e.Stack.Instance == name && e.Stack.Root == s.Root },
		func(e slots.Entry) bool {
			return e.Stack.Instance == name && e.Project == project && slots.Inspect(s.Root).Linked && !slots.Inspect(e.Stack.Root).Linked
		},
		func(e slots.Entry) bool { return e.Stack.ID == name },
	} {
		found := slices.DeleteFunc(slices.Clone(entries), func(e slots.Entry) bool { return e.Stack.ID == s.ID || !matches(e) })
		if len(found) == 1 {
			return found[0].Stack, nil
		}
	}
	if name == s.Instance {
		return slots.Stack{}, Usagef("--from %s names this very stack; add --instance NAME for the new one", name)
	}
	return slots.Stack{}, Usagef("--from %s names no one stack of this project; `devctl instances` lists them, and an id will do too", name)
}

func (s *Stack) refuseOverwrite() error {
	return fmt.Errorf("instance %s has data of its own, which --from won't overwrite; `devctl down --volumes --instance %[1]s` deletes it", s.Instance)
}

// beginCopy makes sure that there is nothing to lose, and marks the copy as begun.
func (s *Stack) beginCopy(ctx context.Context, source slots.Stack) error {
	_, err := os.Stat(client.CopyMarker(s.Stack))
	resumed := err == nil
	if !resumed && (hasFiles(s.DataDir()) || hasFiles(client.OnceDir(s.Stack))) {
		return s.refuseOverwrite()
	}
	owner := containers.Owner{StackID: s.ID, Home: s.Home}
	// The source's engines too: one that is away must fail the copy before it is marked.
	for _, user := range []slots.Stack{s.Stack, source} {
		err := eachEngine(ctx, user, func(engine *containers.Engine) error {
			if resumed {
				return engine.Down(ctx, owner, true)
			}
			volumes, err := engine.Volumes(ctx, owner)
			if len(volumes) > 0 {
				return s.refuseOverwrite()
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return errors.Join(
		statefile.Write(client.CopyMarker(s.Stack), nil),
		statefile.RemoveAll(client.OnceDir(s.Stack)), statefile.RemoveAll(s.DataDir()), s.Create(),
	)
}

func (s *Stack) copyVolumes(ctx context.Context, source slots.Stack, to containers.Owner, console Console) error {
	if err := host.InheritEngines(s.Stack, source); err != nil {
		return err
	}
	from := containers.Owner{Project: cmp.Or(source.FirstProject(), to.Project), Instance: source.Instance, StackID: source.ID, Home: source.Home}
	return eachEngine(ctx, source, func(engine *containers.Engine) error {
		if copied, err := engine.Volumes(ctx, to); err != nil || len(copied) > 0 {
			return err // two sockets may lead to one engine
		}
		return engine.CopyVolumes(ctx, from, to, host.VolumeState(s.Stack), console.note)
	})
}

func eachEngine(ctx context.Context, stack slots.Stack, visit func(*containers.Engine) error) error {
	addresses, err := host.Engines(stack)
	if err != nil {
		return err
	}
	for _, address := range addresses {
		engine, err := containers.Dial(ctx, address)
		if err != nil {
			return err
		}
		err = visit(engine)
		engine.Close()
		if err != nil {
			return err
		}
	}
	return nil
}
