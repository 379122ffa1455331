package slots

import (
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// releaseLag is how long a port may stay open after its container has gone. Lima,
// under Colima and Rancher Desktop, looks for such ports every 3 seconds.
const releaseLag = 6 * time.Second

func (s Stack) releasedPath(port int) string {
	return filepath.Join(s.Dir(), "released", strconv.Itoa(port))
}

// NoteReleased records that a container of the stack's has just given up a port.
func (s Stack) NoteReleased(port int) {
	// Failing that, a start that comes too soon reports the port as held. A stack
	// whose folder has been deleted doesn't get it back.
	_ = os.Mkdir(filepath.Dir(s.releasedPath(port)), 0o700)
	_ = os.WriteFile(s.releasedPath(port), []byte{'\n'}, 0o600)
}

// Releasing reports whether a port that is in use may only be slow to close.
func (s Stack) Releasing(port int) bool {
	info, err := os.Stat(s.releasedPath(port))
	return err == nil && time.Since(info.ModTime()).Abs() < releaseLag
}
