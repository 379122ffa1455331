// Package host is the real operating system behind a service's lifecycle:
// keepers, hooks, health checks, and the guards against what isn't ours.
package host

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"devctl/services"
	"devctl/services/freeze"
	"devctl/services/keeper"
	"devctl/services/logs"
	"devctl/shell"
	"devctl/slots"
	"devctl/sys/proc"
)

const (
	sweepTimeout = 10 * time.Second
	checkLedger  = "check"
)

// A Host is the services.Host of one service.
type Host struct {
	site    keeper.Site
	options Options
	current atomic.Pointer[keeper.Handle]
}

// Options are what a Host is given from above. Each may be nil.
type Options struct {
	// Probe makes an external check, given its Data.
	Probe func(ctx context.Context, data []byte) error
	// Secrets returns values to mask beside a spec's own, such as tokens issued since the launch.
	Secrets func() []string
}

// New returns the host for a service of a stack.
func New(stack slots.Stack, service string, options Options) *Host {
	return &Host{site: keeper.Site{Stack: stack, Service: service}, options: options}
}

// Record is the latest that is known of the service's process; the zero Record
// if there has been none.
func (h *Host) Record() keeper.Record {
	if handle := h.current.Load(); handle != nil {
		return handle.Record()
	}
	return keeper.Record{}
}

// Note implements services.Host.
func (h *Host) Note(text string) { Note(h.site.Stack, h.site.Service, text) }

// Note adds a remark to a service's log, if that can be written.
func Note(stack slots.Stack, service, text string) {
	if log, err := keeper.Logs(stack).Open(service); err == nil {
		log.Notice(text)
		log.Close()
	}
}

// Launch implements services.Host.
func (h *Host) Launch(ctx context.Context, spec *services.Spec, progress func(string)) (services.Process, error) {
	freeze.Interrupt(h.site.Stack)
	if spec.Container != nil {
		var err error
		if spec, err = h.prepareContainer(ctx, spec, progress); err != nil {
			return nil, err
		}
	} else if info, err := os.Stat(spec.Dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("its folder %s doesn't exist", spec.Dir)
	}
	h.awaitRelease(ctx, spec, progress)
	done, err := admitLaunch(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	h.endLeftovers()
	if conflict := FindConflict(h.site.Stack, spec.Ports, spec.Singleton, spec.UDP...); conflict != nil {
		return nil, conflict
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	spec, changed, err := h.completeFingerprint(spec)
	if err != nil {
		return nil, err
	}
	h.Note("starting")
	stopTracking := h.trackWrites(changed)
	handle, err := keeper.Launch(h.site, spec)
	if err != nil {
		stopTracking()
		return nil, err
	}
	go func() {
		handle.Wait()
		stopTracking()
	}()
	return h.hold(handle, false), nil
}

// Adopt returns the process that an earlier supervisor left, if its keeper
// lives. If not, it ends whatever provably was the service's and returns nil.
func (h *Host) Adopt(wasReady bool) services.Process {
	if handle := keeper.Find(h.site); handle != nil {
		return h.hold(handle, wasReady)
	}
	h.endLeftovers()
	h.Sweep()
	return nil
}

func (h *Host) hold(handle *keeper.Handle, wasReady bool) services.Process {
	h.current.Store(handle)
	p := &process{Handle: handle, host: h, logged: wasReady}
	p.guard.process = p
	if !wasReady {
		p.spawned = time.Now()
	}
	return p
}

func (h *Host) endLeftovers() {
	if ended, err := h.site.EndLeftovers(); err != nil {
		h.Note(err.Error())
	} else if ended > 0 {
		h.Note(fmt.Sprintf("ended %d leftover processes of an earlier launch", ended))
	}
}

// Clear makes sure that nothing is left of a service that has stopped.
func (h *Host) Clear() error {
	if _, err := h.site.EndLeftovers(); err != nil {
		return fmt.Errorf("%s: %w", h.site.Service, err)
	}
	return nil
}

// VolumeState is the folder in which a stack's volumes are accounted for.
func VolumeState(stack slots.Stack) string { return filepath.Join(stack.Dir(), "volumes") }

// RunHook implements services.Host.
func (h *Host) RunHook(ctx context.Context, spec *services.Spec, name services.HookName) error {
	freeze.Interrupt(h.site.Stack)
	hook := spec.Hooks[name]
	log, err := keeper.Logs(h.site.Stack).Open(h.site.Service)
	if err != nil {
		return fmt.Errorf("%s cannot open the log: %w", name, err)
	}
	defer log.Close()
	log.Notice("running " + string(name))
	stdout, stderr := log.Stream(logs.Stdout), log.Stream(logs.Stderr)
	defer stdout.Close()
	defer stderr.Close()

	ctx, cancel := context.WithTimeoutCause(ctx, hook.Timeout, fmt.Errorf("it took more than %v (timeout_seconds)", hook.Timeout))
	defer cancel()
	ledger := h.ledger(string(name))
	status, err := shell.Run(ctx, shell.Job{
		Name: spec.Name + "#" + string(name), Command: hook.Command, Dir: spec.Dir, Redact: spec.Redact,
		Env: append(slices.Clip(hook.Env), ledger.Env()), Stdout: stdout, Stderr: stderr, Started: ledger.Add,
	})
	if err != nil {
		return fmt.Errorf("%s failed: %w", name, err)
	}
	if status != 0 {
		return fmt.Errorf("%s exited with status %d", name, status)
	}
	return nil
}

// ledger begins the record of what a hook or check starts. It stays open after
// that has ended: a tunnel that pre_start leaves lives as long as the launch.
func (h *Host) ledger(name string) *proc.Ledger {
	h.sweep(name) // a run that a killed supervisor left half done
	return proc.NewLedger(h.site.Path(name + ".pids"))
}

// started reports whether the service's command or a start hook started a process.
func (h *Host) started(id proc.ID) bool {
	claims := func(name services.HookName) bool {
		return slices.Contains(proc.Claimed(h.site.Path(string(name)+".pids")), id)
	}
	return h.site.Claims(id) || claims(services.PreStart) || claims(services.PostStart)
}

// Sweep implements services.Host.
func (h *Host) Sweep() {
	for _, name := range []services.HookName{services.PreStart, services.PostStart, services.PreStop, services.PostStop, checkLedger} {
		h.sweep(string(name))
	}
}

func (h *Host) sweep(name string) {
	ctx, cancel := context.WithTimeout(context.Background(), sweepTimeout)
	defer cancel()
	if _, err := proc.EndLeftovers(ctx, h.site.Path(name+".pids")); err != nil {
		h.Note(fmt.Sprintf("cannot end what %s left running: %v", name, err))
	}
}
