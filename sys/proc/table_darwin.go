package proc

import (
	"context"
	"errors"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const zombieState = 5 // SZOMB

func entryOf(info *unix.KinfoProc) entry {
	pid := int(info.Proc.P_pid)
	born := uint64(info.Proc.P_starttime.Nano()) // recorded once, so the clock can't move it
	session, _ := unix.Getsid(pid)
	return entry{
		ID:      ID{PID: pid, Start: strconv.FormatUint(born, 10)},
		born:    born,
		parent:  int(info.Eproc.Ppid),
		group:   int(info.Eproc.Pgid),
		session: session,
		dead:    info.Proc.P_stat == zombieState,
	}
}

func inspect(pid int) (entry, error) {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.pid", pid)
	if err != nil {
		return entry{}, err
	} else if len(infos) == 0 || pid <= 0 {
		return entry{}, syscall.ESRCH
	}
	return entryOf(&infos[0]), nil
}

func list() ([]entry, error) {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	all := make([]entry, len(infos))
	for i := range infos {
		all[i] = entryOf(&infos[i])
	}
	return all, err
}

func arguments(pid int) []string {
	args, _ := details(pid).CmdlineSlice()
	return args
}

func (id ID) signal(sig syscall.Signal) error {
	if !id.Alive() {
		return syscall.ESRCH
	}
	return unix.Kill(id.PID, sig)
}

// await sleeps on a kqueue until the process exits or ctx ends.
func (id ID) await(ctx context.Context) error {
	queue, err := unix.Kqueue()
	if err != nil {
		return err
	}
	defer unix.Close(queue)
	watches := []unix.Kevent_t{
		{Ident: uint64(id.PID), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT},
		{Filter: unix.EVFILT_USER, Flags: unix.EV_ADD},
	}
	if _, err := unix.Kevent(queue, watches, nil, nil); err != nil || !id.Alive() {
		return err
	}
	defer onCancel(ctx, func() {
		_, _ = unix.Kevent(queue, []unix.Kevent_t{{Filter: unix.EVFILT_USER, Fflags: unix.NOTE_TRIGGER}}, nil, nil)
	})()
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = unix.Kevent(queue, nil, make([]unix.Kevent_t, 1), nil)
	}
	if id.Alive() { // cancelled, or not yet a zombie
		return unix.EAGAIN
	}
	return nil
}
