package slots

import (
	"fmt"
	"os"

	"golang.org/x/sys/windows"
)

// folderID names a folder by its index in the volume and its time of creation.
func folderID(path string) (string, bool) {
	folder, err := os.Open(path)
	if err != nil {
		return "", false
	}
	defer folder.Close()
	var info windows.ByHandleFileInformation
	if windows.GetFileInformationByHandle(windows.Handle(folder.Fd()), &info) != nil || info.CreationTime == (windows.Filetime{}) {
		return "", false
	}
	return fmt.Sprintf("%x-%x-%x", info.FileIndexHigh, info.FileIndexLow, info.CreationTime.Nanoseconds()), true
}
