package glob

import (
	"io/fs"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

const errLinkLoop = windows.ERROR_CANT_RESOLVE_FILENAME

// An openedFolder opens each file for its times, because those in a listing
// are copies that NTFS updates late.
type openedFolder struct{ file *os.File }

func openFolder(path string) (openedFolder, error) {
	folder, err := os.Open(path)
	if err != nil {
		return openedFolder{}, err
	}
	if info, err := folder.Stat(); err == nil && !info.IsDir() {
		folder.Close()
		return openedFolder{}, fs.ErrNotExist
	}
	return openedFolder{folder}, nil
}

func (d openedFolder) stat(name string, follow bool) (Stat, error) {
	return StatOf(filepath.Join(d.file.Name(), name), follow)
}

// basicInfo is FILE_BASIC_INFO, the only source of a file's change time.
type basicInfo struct {
	created, accessed, written, changed windows.Filetime
	_                                   uint64 // attributes and padding
}

// StatOf describes a file, or with follow, the file that a symlink leads to.
func StatOf(path string, follow bool) (Stat, error) {
	flags := windows.FILE_FLAG_BACKUP_SEMANTICS
	if !follow {
		flags |= windows.FILE_FLAG_OPEN_REPARSE_POINT
	}
	stat, err := statWith(path, uint32(flags))
	if err != nil {
		return Stat{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	if !follow {
		// Go calls a junction irregular.
		info, err := os.Lstat(path)
		if err == nil && (info.Mode()&fs.ModeSymlink != 0 || info.Mode()&fs.ModeIrregular != 0 && stat.Mode.IsDir()) {
			stat.Mode = fs.ModeSymlink
		}
	}
	return stat, nil
}

func statWith(path string, flags uint32) (Stat, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return Stat{}, err
	}
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, windows.FILE_READ_ATTRIBUTES, shareAll, nil, windows.OPEN_EXISTING, flags, 0)
	if err != nil {
		return Stat{}, err
	}
	defer windows.Close(handle)

	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(handle, &info); err != nil {
		return Stat{}, err
	}
	var basic basicInfo
	if err := windows.GetFileInformationByHandleEx(handle, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic))); err != nil {
		return Stat{}, err
	}
	if basic.changed == (windows.Filetime{}) { // FAT keeps none
		basic.changed = basic.written
	}
	mode := fs.FileMode(0o666)
	if info.FileAttributes&windows.FILE_ATTRIBUTE_READONLY != 0 {
		mode = 0o444
	}
	if info.FileAttributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0 {
		mode |= fs.ModeDir
	}
	return Stat{
		Size:     int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow),
		Modified: basic.written.Nanoseconds(),
		Changed:  basic.changed.Nanoseconds(),
		Inode:    uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow),
		Mode:     mode,
	}, nil
}
