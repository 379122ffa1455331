package proc

import (
	"context"
	"errors"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

const queryAccess = windows.PROCESS_QUERY_LIMITED_INFORMATION | windows.SYNCHRONIZE

func openProcess(pid int, access uint32) (windows.Handle, error) {
	handle, err := windows.OpenProcess(access|queryAccess, false, uint32(pid))
	if errors.Is(err, windows.ERROR_INVALID_PARAMETER) {
		return 0, syscall.ESRCH
	}
	return handle, err
}

func inspect(pid int) (entry, error) {
	handle, err := openProcess(pid, 0)
	if err != nil {
		return entry{}, err
	}
	defer windows.CloseHandle(handle)
	return entryOf(handle)
}

func entryOf(handle windows.Handle) (entry, error) {
	var created, unused windows.Filetime
	if err := windows.GetProcessTimes(handle, &created, &unused, &unused, &unused); err != nil {
		return entry{}, err
	}
	var info windows.PROCESS_BASIC_INFORMATION
	if err := windows.NtQueryInformationProcess(handle, windows.ProcessBasicInformation, unsafe.Pointer(&info), uint32(unsafe.Sizeof(info)), nil); err != nil {
		return entry{}, err
	}
	born := uint64(created.HighDateTime)<<32 | uint64(created.LowDateTime)
	state, _ := windows.WaitForSingleObject(handle, 0)
	return entry{
		ID:     ID{PID: int(info.UniqueProcessId), Start: strconv.FormatUint(born, 10)},
		born:   born,
		parent: int(info.InheritedFromUniqueProcessId),
		dead:   state == windows.WAIT_OBJECT_0,
	}, nil
}

func list() ([]entry, error) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil, err
	}
	defer windows.CloseHandle(snapshot)
	var all []entry
	row := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(snapshot, &row); err == nil; err = windows.Process32Next(snapshot, &row) {
		if e, err := inspect(int(row.ProcessID)); err == nil {
			all = append(all, e)
		}
	}
	return all, nil
}

func arguments(pid int) []string {
	line, _ := details(pid).Cmdline()
	args, _ := windows.DecomposeCommandLine(line)
	return args
}

// detached can't be told from outside.
func (entry) detached() bool { return true }

// freeze is not needed where a job object holds the tree, and is not on offer.
func (ID) freeze() {}

// open returns a handle that is proved to be id's. It keeps the pid from being reused.
func (id ID) open(access uint32) (windows.Handle, error) {
	handle, err := openProcess(id.PID, access)
	if err != nil {
		if !id.Alive() {
			err = syscall.ESRCH
		}
		return 0, err
	}
	if e, err := entryOf(handle); err != nil || e.ID != id || e.dead {
		_ = windows.CloseHandle(handle)
		return 0, syscall.ESRCH
	}
	return handle, nil
}

// signal ends the process with the status that sig would give it on Unix.
func (id ID) signal(sig syscall.Signal) error {
	handle, err := id.open(windows.PROCESS_TERMINATE)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(handle)
	// With the right in hand, a refusal means that it is exiting already.
	if err := windows.TerminateProcess(handle, 128+uint32(sig)); !errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return err
	}
	return nil
}

func (id ID) await(ctx context.Context) error {
	handle, err := id.open(0)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(handle)
	cancelled, err := windows.CreateEvent(nil, 1, 0, nil)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(cancelled)
	defer onCancel(ctx, func() { _ = windows.SetEvent(cancelled) })()
	which, err := windows.WaitForMultipleObjects([]windows.Handle{handle, cancelled}, false, windows.INFINITE)
	if err == nil && which != windows.WAIT_OBJECT_0 {
		return ctx.Err()
	}
	return err
}
