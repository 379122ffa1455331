//go:build !linux

package glob

import "os"

func readChildren(folder *os.File) ([]child, error) {
	entries, err := folder.ReadDir(-1)
	children := make([]child, len(entries))
	for i, entry := range entries {
		children[i] = child{entry.Name(), entry.Type()}
	}
	return children, err
}
