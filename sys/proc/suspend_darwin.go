package proc

import "golang.org/x/sys/unix"

const stoppedState = 4 // SSTOP

func isSuspended(pid int) bool {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err != nil || info.Proc.P_stat == stoppedState || info.Proc.P_stat == zombieState
}
