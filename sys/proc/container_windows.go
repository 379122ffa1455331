package proc

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Container holds every descendant of this process in a job object.
type Container struct{ job windows.Handle }

// Contain puts this process in a job of its own, which ends with it.
func Contain() (*Container, error) {
	job, err := newJob(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
	if err == nil {
		err = windows.AssignProcessToJobObject(job, windows.CurrentProcess())
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make a job object: %w", err)
	}
	return &Container{job}, nil
}

// newJob returns a job object that lets daemons break away.
func newJob(flags uint32) (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = flags | windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		_ = windows.CloseHandle(job)
	}
	return job, err
}

// jobPIDs is JOBOBJECT_BASIC_PROCESS_ID_LIST. A longer list takes more rounds.
type jobPIDs struct {
	_, listed uint32
	pids      [1024]uintptr
}

func (c *Container) pids() []uintptr {
	list := new(jobPIDs)
	err := windows.QueryInformationJobObject(c.job, windows.JobObjectBasicProcessIdList,
		uintptr(unsafe.Pointer(list)), uint32(unsafe.Sizeof(*list)), nil)
	if err != nil && !errors.Is(err, windows.ERROR_MORE_DATA) {
		return nil
	}
	return slices.DeleteFunc(list.pids[:list.listed], func(pid uintptr) bool { return int(pid) == os.Getpid() })
}

func (c *Container) members() (live []ID, settled bool) {
	before := c.pids()
	var found []entry
	for _, pid := range before {
		if e, err := inspect(int(pid)); err == nil {
			found = append(found, e)
		}
	}
	// A pid that is still listed after the look was not reused before it.
	after := c.pids()
	found = slices.DeleteFunc(found, func(e entry) bool { return !slices.Contains(after, uintptr(e.PID)) })
	return liveIDs(found), slices.Equal(before, after)
}
