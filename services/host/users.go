package host

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"devctl/containers"
	"devctl/slots"
	"devctl/sys/proc"
	"devctl/sys/statefile"
)

// A stack's network has several users: its supervisor, and each devctl that runs a
// task in a container. Each has an empty file that is named after its process. The
// last to leave removes the network.

const (
	userFormat = "%d-%x-%s"
	// servicesUser ends the name of the supervisor's file.
	servicesUser = "services"
)

func usersDir(stack slots.Stack) string { return filepath.Join(stack.Dir(), "engine-users") }

func userName(suffix string) string {
	self := proc.Self()
	return fmt.Sprintf(userFormat, self.PID, self.Start, suffix)
}

func lockUsers(ctx context.Context, stack slots.Stack) (unlock func(), err error) {
	return statefile.Lock(ctx, usersDir(stack)+".lock", nil)
}

// join records a user of an engine, before anything is made in it.
func join(ctx context.Context, stack slots.Stack, user string, address containers.Address, byDefault bool) error {
	unlock, err := lockUsers(ctx, stack)
	if err != nil {
		return err
	}
	defer unlock()
	if err := os.MkdirAll(usersDir(stack), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(usersDir(stack), user), nil, 0o600); err != nil {
		return err
	}
	return rememberEngine(stack, address, byDefault)
}

func userIsAlive(user string) bool {
	var id proc.ID
	var start []byte
	_, err := fmt.Sscanf(user, userFormat, &id.PID, &start, new(string))
	id.Start = string(start)
	return err == nil && id.Alive()
}

// leave forgets a user, and those that have died, and reports whether any is left.
// The caller holds the lock.
func leave(stack slots.Stack, user string) (inUse bool) {
	users, _ := os.ReadDir(usersDir(stack)) // without the folder, there are none
	for _, other := range users {
		if other.Name() != user && userIsAlive(other.Name()) {
			inUse = true
		} else {
			os.Remove(filepath.Join(usersDir(stack), other.Name()))
		}
	}
	return inUse
}

// A TaskRun is one command's use of a stack's engines for its tasks. It is safe for
// concurrent use.
type TaskRun struct {
	stack slots.Stack
	name  string
}

// NewTaskRun returns one that has made nothing yet.
func NewTaskRun(stack slots.Stack) TaskRun { return TaskRun{stack, userName(rand.Text()[:4])} }

// Prepare makes all that a task's container needs, and removes those of a devctl
// that was killed. asked is as for Connect.
func (r TaskRun) Prepare(ctx context.Context, engine *containers.Engine, asked string, spec containers.Spec, env []string, progress func(string)) (containers.Spec, error) {
	if err := join(ctx, r.stack, r.name, engine.Address(), asked == ""); err != nil {
		return spec, err
	}
	if _, err := engine.RemoveAbandoned(ctx, spec.Owner, userIsAlive); err != nil {
		return spec, err
	}
	spec.Run = r.name
	return engine.Prepare(ctx, spec, env, VolumeState(r.stack), progress)
}

// Close removes the stack's network, unless something else has a use for it.
func (r TaskRun) Close() error {
	if _, err := os.Stat(filepath.Join(usersDir(r.stack), r.name)); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return clearEngines(r.stack, r.name, func(engine *containers.Engine, inUse bool) error {
		// Services outlive a supervisor that is killed.
		if left, err := engine.RemoveAbandoned(context.Background(), ownerOfStack(r.stack), userIsAlive); inUse || left > 0 || err != nil {
			return err
		}
		return clearEngine(r.stack, engine, false)
	}, false)
}

// RemoveAbandoned removes the containers of killed runs' tasks, in all the stacks of a home.
func RemoveAbandoned(ctx context.Context, home string) (err error) {
	for _, stack := range slots.Folders(home) {
		users, _ := os.ReadDir(usersDir(stack)) // without the folder, there are none
		if !slices.ContainsFunc(users, func(user os.DirEntry) bool { return !userIsAlive(user.Name()) }) {
			continue
		}
		addresses, _ := Engines(stack) // its own commands report that
		for _, address := range addresses {
			engine, away := containers.Dial(ctx, address)
			if away != nil { // as after a reboot, which has ended its containers too
				continue
			}
			_, failure := engine.RemoveAbandoned(ctx, ownerOfStack(stack), userIsAlive)
			engine.Close()
			err = errors.Join(err, failure)
		}
	}
	return err
}
