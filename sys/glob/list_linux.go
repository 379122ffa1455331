package glob

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

type listBuffer [32 << 10]byte

var listBuffers = sync.Pool{New: func() any { return new(listBuffer) }}

// readChildren is ReadDir without its two allocations for each name.
func readChildren(folder *os.File) ([]child, error) {
	const (
		lengthAt = unsafe.Offsetof(unix.Dirent{}.Reclen)
		typeAt   = unsafe.Offsetof(unix.Dirent{}.Type)
		nameAt   = unsafe.Offsetof(unix.Dirent{}.Name)
	)
	buffer := listBuffers.Get().(*listBuffer)
	defer listBuffers.Put(buffer)
	var children []child
	for {
		n, err := unix.Getdents(int(folder.Fd()), buffer[:])
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
			return nil, &fs.PathError{Op: "read", Path: folder.Name(), Err: err}
		case n == 0:
			return children, nil
		}
		children = slices.Grow(children, n/24)
		text := string(buffer[:n])
		for at := uintptr(0); at < uintptr(n); at += uintptr(binary.NativeEndian.Uint16(buffer[at+lengthAt:])) {
			name, _, _ := strings.Cut(text[at+nameAt:], "\x00")
			if name != "." && name != ".." {
				children = append(children, child{name, kindOf(folder, name, buffer[at+typeAt])})
			}
		}
	}
}

func kindOf(folder *os.File, name string, direntType byte) fs.FileMode {
	switch direntType {
	case unix.DT_REG:
		return 0
	case unix.DT_DIR:
		return fs.ModeDir
	case unix.DT_UNKNOWN:
		stat, _ := StatOf(filepath.Join(folder.Name(), name), false)
		return stat.Mode.Type()
	default:
		return fs.ModeIrregular
	}
}
