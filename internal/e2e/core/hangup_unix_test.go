//go:build unix

package core

import (
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"devctl/internal/testenv"
)

const hangingUp = `
env.JOURNAL = "journal"
services.db = { command = "fixture serve", ports.http = "auto" }

[tasks.t]
dependencies = ["db"]
command = "$COMMAND"
cleanup = """
echo builtin
sh -c 'echo begun >> journal; fixture await closed && echo program && echo program >&2'
fixture get ${services.db.url}
echo cleaned >> journal
"""

[tasks.next]
command = "echo further >> journal"
`

func TestCleanupRunsToItsEndThoughTheTerminalCloses(t *testing.T) {
	t.Parallel()
	for name, moment := range map[string]struct{ command, sign string }{
		"in the command": {"fixture idle -name t", "start t\n"},
		"in the cleanup": {"true", "begun\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := testenv.NewProject(t, hangingUp)
			cmd := p.Command("run", "t", "next", "-e", "COMMAND="+moment.command)
			master, err := pty.Start(cmd)
			testenv.Must(t, err)
			t.Cleanup(func() { _ = cmd.Process.Kill() })
			p.AwaitFile("journal", moment.sign)
			testenv.Must(t, master.Close())

			// The shell that a terminal runs passes the hangup on to its jobs.
			p.AwaitFile("journal", "begun\n")
			testenv.Must(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGHUP))
			p.Write("closed", "")
			_ = cmd.Wait()
			if journal := p.Read("journal"); cmd.ProcessState.ExitCode() != 129 || !strings.HasSuffix(journal, "cleaned\nterm db\n") {
				t.Errorf("%v; want 129, the whole cleanup, and then only the service's stop:\n%s", cmd.ProcessState, journal)
			}
		})
	}
}
