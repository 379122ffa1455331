package ports

import (
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

func peerAt(from, to netip.AddrPort) Peer { return peerInTable(from, to) }

func runsAsThisUser(pid int) bool {
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && int(process.Proc.P_pid) == pid && process.Eproc.Ucred.Uid == uint32(os.Geteuid())
}
