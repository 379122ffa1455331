//go:build unix

package terminal

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"devctl/internal/testenv"
)

var (
	restless = regexp.MustCompile(`(?m)^(State:\s+[^S\s]|(Sig|Shd)Pnd:\s+0*[1-9a-f])`)
	switches = regexp.MustCompile(`ctxt_switches:\s+\d+`)
)

// AwaitRest returns once the program has dealt with the signals sent so far, which
// later ones could otherwise overtake or merge with. That is so when two looks in
// a row find all its threads asleep, and none has run in between.
func (tty *Terminal) AwaitRest() {
	tty.t.Helper()
	if runtime.GOOS != "linux" {
		tty.t.Skip("this test reads /proc")
	}
	look := func() (history string, asleep bool) {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", tty.cmd.Process.Pid))
		for _, thread := range threads {
			status, err := os.ReadFile(thread)
			if err != nil || restless.Match(status) {
				return "", false
			}
			history += thread + strings.Join(switches.FindAllString(string(status), -1), " ")
		}
		return history, len(threads) > 0
	}
	testenv.Eventually(tty.t, "the program is at rest", func() bool {
		before, asleep := look()
		after, _ := look()
		return asleep && before == after
	})
}
