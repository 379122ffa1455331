package stack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"devctl/internal/config"
	"devctl/internal/supervisor/client"
	"devctl/services"
	"devctl/services/dataserver"
	"devctl/services/freeze"
	"devctl/slots"
	"devctl/sys/fault"
)

// whileFrozen makes a copy with the source's services frozen, so that it is what a
// power cut would leave.
func (s *Stack) whileFrozen(ctx context.Context, source slots.Stack, console Console, copyData func() error) error {
	frozen, err := freezeSource(ctx, source, console)
	if err != nil {
		return err
	}
	copying := copyData()
	if err := frozen.End(); err != nil && copying == nil {
		return fault.New("repeat this command", "cannot copy the data of %s: %w", source.Instance, err)
	} else if copying != nil {
		return errors.Join(copying, err)
	}
	return removePIDFiles(s.DataDir(), frozen.PIDs)
}

func freezeSource(ctx context.Context, source slots.Stack, console Console) (*freeze.Freeze, error) {
	stop := fmt.Sprintf("stop them first, with `devctl stop -C %s --instance %s`", source.Root, source.Instance)
	view, err := client.Client{Stack: source}.View(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range config.Keys(view.Services) {
		// Its hooks aren't frozen with it, and its time to start or stop would run out.
		if state := view.Services[name].State; !state.Idle() && state != services.Running {
			return nil, fault.New("wait for that, or "+stop, "cannot copy from under the services of %s while %s is %s", source.Instance, name, state)
		}
	}
	for _, name := range config.Keys(view.Services) {
		if service := view.Services[name]; service.State == services.Running {
			if err := dataserver.Checkpoint(ctx, service.DataServer, service.Ports); err != nil {
				console.warn(fmt.Sprintf("the copy may lack what %s has only in memory: %v; for all of it, %s", name, err, stop))
			}
		}
	}
	frozen, err := freeze.Begin(source)
	if err != nil {
		return nil, fault.New(stop, "cannot copy from under the running services of %s, since they can't be frozen: %w", source.Instance, err)
	}
	return frozen, nil
}

// removePIDFiles deletes the files of a copy that name a process of its source, as
// PostgreSQL's postmaster.pid does. After a power cut that process would be gone;
// here it lives, and would keep the copy's server from starting.
func removePIDFiles(dir string, pids []int) error {
	const largest = 4 << 10
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !strings.HasSuffix(path, "pid") && !strings.HasSuffix(path, ".lock") {
			return err
		}
		if info, err := entry.Info(); err != nil || info.Size() > largest {
			return err
		}
		text, err := os.ReadFile(path)
		first, _, _ := strings.Cut(string(text), "\n")
		if pid, _ := strconv.Atoi(strings.TrimSpace(first)); err == nil && slices.Contains(pids, pid) {
			return os.Remove(path)
		}
		return err
	})
}
