package ipc

import (
	"fmt"
	"net"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"

	"devctl/sys/statefile"
)

// Listen serves path, replacing what a dead listener left there, and makes its
// folder private. The caller holds whatever lock makes it the only listener.
// Close removes the endpoint.
func Listen(path string) (net.Listener, error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := makePrivate(dir); err != nil {
		return nil, fmt.Errorf("cannot make %s private: %w", dir, err)
	}
	return listenTCP(path)
}

// Dial connects to path, and fails at once if nobody listens.
func Dial(path string) (net.Conn, error) { return dialTCP(path) }

// Clear removes the folder dir, and what dead listeners left of its endpoints.
func Clear(dir string) error { return statefile.RemoveAll(dir) }

// makePrivate is chmod 700, for dir and the files made in it.
func makePrivate(dir string) error {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	descriptor, err := windows.SecurityDescriptorFromString("D:P(A;OICI;FA;;;" + user.User.Sid.String() + ")")
	if err != nil {
		return err
	}
	access, _, err := descriptor.DACL()
	if err != nil {
		return err
	}
	const what = windows.DACL_SECURITY_INFORMATION | windows.PROTECTED_DACL_SECURITY_INFORMATION
	return windows.SetNamedSecurityInfo(dir, windows.SE_FILE_OBJECT, what, nil, nil, access, nil)
}
