package enginetest

import (
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"devctl/internal/testenv"
)

// RootlessUser is an ordinary user with subordinate ids, as useradd makes one.
const RootlessUser = "devctl-test"

// StartRootless returns the Podman of RootlessUser, and that user. It has no server:
// devctl starts one, as it does for most people.
func StartRootless(t testing.TB) (*Engine, *syscall.Credential) {
	t.Helper()
	account, err := user.Lookup(RootlessUser)
	if err != nil || os.Geteuid() != 0 {
		testenv.Missing(t, "root, and the user "+RootlessUser)
	}
	for _, program := range []string{"podman", "runc", "newuidmap", "slirp4netns"} {
		testenv.Program(t, program)
	}
	uid, _ := strconv.Atoi(account.Uid)
	gid, _ := strconv.Atoi(account.Gid)
	credential := &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}

	e := newEngine(t, "podman", 0) // its networks are in a namespace of its own
	e.linkInit(t)
	e.settings = append(e.settings, "HOME="+e.path("home"), "XDG_RUNTIME_DIR="+e.path("run"), "XDG_CONFIG_HOME=", "XDG_DATA_HOME=", "USER="+RootlessUser)
	e.Env = e.settings
	for _, folder := range []string{"home", "run"} {
		must(t, os.Mkdir(e.path(folder), 0o700))
	}
	must(t, filepath.WalkDir(e.dir, func(path string, _ os.DirEntry, _ error) error { return os.Lchown(path, uid, gid) }))
	e.adjust = func(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Credential: credential} }
	t.Cleanup(func() {
		e.CLI(t, "rm", "--all", "--force", "--time", "0")
		e.CLI(t, "system", "migrate") // which ends the process that keeps its user namespace
	})
	e.importBusybox(t, testenv.Program(t, "busybox"))
	return e, credential
}
