package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"devctl/containers"
	"devctl/slots"
	"devctl/sys/statefile"
)

const enginesVersion = 1

// engines lists where a stack has containers, a network or volumes, so that
// they can be removed when its config, or its whole checkout, is gone.
type engines struct {
	Addresses []containers.Address `json:"addresses"`
	// Default is the URL of the one that runs the services which name no engine.
	Default string `json:"default,omitempty"`
}

func (e *engines) index(url string) int {
	return slices.IndexFunc(e.Addresses, func(a containers.Address) bool { return a.URL == url })
}

func (e *engines) add(address containers.Address) {
	if e.index(address.URL) < 0 {
		e.Addresses = append(e.Addresses, address)
	}
}

func enginesPath(stack slots.Stack) string { return filepath.Join(VolumeState(stack), "engines.json") }

func loadEngines(stack slots.Stack) (engines, error) {
	known, err := statefile.Load[engines](enginesPath(stack), enginesVersion)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, statefile.ErrDamaged) {
		return engines{}, nil
	}
	return known, err
}

// editEngines saves what edit does, which is to add, to remove, or to set the default.
func editEngines(stack slots.Stack, edit func(*engines)) error {
	unlock, err := statefile.Lock(context.Background(), enginesPath(stack)+".lock", nil)
	if err != nil {
		return err
	}
	defer unlock()
	known, err := loadEngines(stack)
	if err != nil {
		return err
	}
	count, byDefault := len(known.Addresses), known.Default
	edit(&known)
	if len(known.Addresses) == count && known.Default == byDefault {
		return nil
	}
	return statefile.Save(enginesPath(stack), enginesVersion, known)
}

// Engines returns the engines in which the stack has something.
func Engines(stack slots.Stack) ([]containers.Address, error) {
	known, err := loadEngines(stack)
	return known.Addresses, err
}

// rememberEngine records an engine, before anything is made in it.
func rememberEngine(stack slots.Stack, address containers.Address, byDefault bool) error {
	return editEngines(stack, func(known *engines) {
		known.add(address)
		if byDefault {
			known.Default = address.URL
		}
	})
}

// InheritEngines records the engines of a stack whose volumes are to be copied.
func InheritEngines(stack, from slots.Stack) error {
	source, err := loadEngines(from)
	if err != nil || len(source.Addresses) == 0 {
		return err
	}
	return editEngines(stack, func(known *engines) {
		for _, address := range source.Addresses {
			known.add(address)
		}
		known.Default = source.Default
	})
}

// Connect finds the engine for a service that asks for a kind, or with "" for
// any. Then a stack stays with the kind that it has something in, since another
// would start its databases empty.
func Connect(ctx context.Context, stack slots.Stack, asked string, env []string) (*containers.Engine, error) {
	known, err := loadEngines(stack)
	if err != nil {
		return nil, err
	}
	runDir, used := filepath.Join(stack.Home, "run"), known.index(known.Default)
	if asked != "" || used < 0 {
		return containers.Connect(ctx, asked, env, runDir)
	}
	last := known.Addresses[used]
	engine, err := containers.Connect(ctx, last.Kind, env, runDir)
	if err == nil {
		return engine, nil
	}
	if engine, err := containers.Dial(ctx, last); err == nil { // as for a Podman at Docker's socket
		return engine, nil
	}
	return nil, fmt.Errorf("this stack's containers and volumes are in %s (set container.engine to start afresh in another): %w", last.Kind, err)
}

// CopyFolder gives a stack a volume with a copy of a folder. asked is as for Connect.
func CopyFolder(ctx context.Context, stack slots.Stack, asked string, env []string, folder string, to containers.Owner, volume string) error {
	engine, err := Connect(ctx, stack, asked, env)
	if err != nil {
		return err
	}
	defer engine.Close()
	if err := rememberEngine(stack, engine.Address(), asked == ""); err != nil {
		return err
	}
	return engine.CopyFolder(ctx, folder, to, volume)
}

// FindVolumes records the engines that have volumes with the stack's labels, so that
// ClearEngines removes them. It asks the kind of engine that a service asks for, or
// with "" both, and fails only if none answers or is recorded.
func FindVolumes(ctx context.Context, stack slots.Stack, asked string, env []string) error {
	kinds := []string{asked}
	if asked == "" {
		kinds = []string{containers.Podman, containers.Docker}
	}
	var silent []error
	for _, kind := range kinds {
		engine, err := containers.Connect(ctx, kind, env, filepath.Join(stack.Home, "run"))
		if err != nil {
			silent = append(silent, err)
			continue
		}
		found, err := engine.Keeps(ctx, ownerOfStack(stack))
		engine.Close()
		if found {
			err = errors.Join(stack.Create(), rememberEngine(stack, engine.Address(), false))
		}
		if err != nil {
			return err
		}
	}
	known, _ := loadEngines(stack) // ClearEngines reports on those
	if len(silent) < len(kinds) || slices.ContainsFunc(known.Addresses, func(a containers.Address) bool { return slices.Contains(kinds, a.Kind) }) {
		return nil
	}
	return errors.Join(silent...)
}

// ClearEngines removes the containers and networks of a stack with no service
// running, and if asked its volumes. Without those, it spares a task that is running,
// and the network with it. It forgets the engines that keep nothing.
func ClearEngines(stack slots.Stack, volumes bool) error {
	return clearEngines(stack, userName(servicesUser), func(engine *containers.Engine, inUse bool) error {
		if volumes || !inUse {
			return clearEngine(stack, engine, volumes)
		}
		_, err := engine.RemoveAbandoned(context.Background(), ownerOfStack(stack), userIsAlive)
		return err
	}, volumes)
}

// clearEngines has a user leave, and calls clear for each engine, saying whether the
// stack has other users. With insist, an engine that is away is an error.
func clearEngines(stack slots.Stack, user string, clear func(engine *containers.Engine, inUse bool) error, insist bool) error {
	if addresses, err := Engines(stack); len(addresses) == 0 {
		os.Remove(filepath.Join(usersDir(stack), user))
		return err
	}
	unlock, err := lockUsers(context.Background(), stack)
	if err != nil {
		return err
	}
	defer unlock()
	inUse := leave(stack, user)
	addresses, err := Engines(stack)
	failures := []error{err}
	for _, address := range addresses {
		engine, err := containers.Dial(context.Background(), address)
		switch {
		case err == nil:
			err = clear(engine, inUse)
			engine.Close()
		case insist:
			err = fmt.Errorf("%w; start it, or if it is gone for good, delete %s", err, enginesPath(stack))
		default:
			continue // what is left there doesn't run, and the next up or down removes it
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("cannot clear the stack out of %s: %w", address.Kind, err))
		}
	}
	return errors.Join(failures...)
}

// ownerOfStack is enough to find what is the stack's, though not to name anything new.
func ownerOfStack(stack slots.Stack) containers.Owner {
	return containers.Owner{StackID: stack.ID, Home: stack.Home}
}

func clearEngine(stack slots.Stack, engine *containers.Engine, volumes bool) error {
	ctx, owner := context.Background(), ownerOfStack(stack)
	if err := engine.Down(ctx, owner, volumes); err != nil {
		return err
	}
	keeps, err := engine.Keeps(ctx, owner)
	if keeps && volumes {
		return fmt.Errorf("it still has volumes of the stack's; see `%s volume ls --filter label=devctl.stack=%s`", engine.Address().Kind, stack.ID)
	} else if keeps || err != nil {
		return err
	}
	return editEngines(stack, func(known *engines) {
		known.Addresses = slices.DeleteFunc(known.Addresses, func(a containers.Address) bool { return a.URL == engine.Address().URL })
	})
}
