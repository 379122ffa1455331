//go:build unix

package display

import "os"

func enableSequences(*os.File) bool { return true }
