package core

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

func TestNoLogByteIsLost(t *testing.T) {
	p := testenv.NewProject(t, `
[services.loud]
command = "fixture lines 1000000 40; fixture lines 1 20000000; printf end; echo done > done; fixture await never"
`)
	p.OK("up")
	p.AwaitFile("done", "done")
	p.OK("down")

	want, got := sha256.New(), sha256.New()
	for _, args := range [][]string{{"lines", "1000000", "40"}, {"lines", "1", "20000000"}} {
		cmd := exec.Command(filepath.Join(testenv.Bin(t), "fixture"), args...)
		if cmd.Stdout = want; cmd.Run() != nil {
			t.Fatal("fixture failed")
		}
	}
	want.Write([]byte("end"))
	logs := p.Command("logs", "--raw", "loud")
	logs.Stdout = got
	if err := logs.Run(); err != nil || string(got.Sum(nil)) != string(want.Sum(nil)) {
		t.Errorf("the log differs from what was printed (%v)", err)
	}
}

func TestFollowingSurvivesRestarts(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `services.api = { command = "fixture serve", ports = { http = @P0@ } }`)
	p.OK("up")
	follow := p.Command("logs", "-f", "--json", "--grep", "^line")
	out, err := os.Create(filepath.Join(p.Dir, "followed"))
	testenv.Must(t, err)
	defer out.Close()
	if follow.Stdout = out; follow.Start() != nil {
		t.Fatal("cannot follow")
	}
	defer func() { _ = follow.Process.Kill(); _ = follow.Wait() }()

	upsets := []func(){
		func() { p.OK("restart") },
		func() { p.Kill(p.Status().Supervisor.PID) },
		func() { p.OK("up") },
		func() { p.OK("down"); p.OK("up") },
		func() {},
	}
	for i, upset := range upsets {
		testenv.Get(p.Port, fmt.Sprint("/say/line", i))
		upset()
	}
	p.AwaitFile("followed", "line4\"}\n")
	var lines, cursors []string
	for scanner := bufio.NewScanner(strings.NewReader(p.Read("followed"))); scanner.Scan(); {
		var record struct{ Cursor, Line string }
		testenv.Must(t, json.Unmarshal(scanner.Bytes(), &record))
		lines, cursors = append(lines, record.Line), append(cursors, record.Cursor)
	}
	if got := strings.Join(lines, " "); got != "line0 line1 line2 line3 line4" {
		t.Fatalf("followed %q", got)
	}
	if got := p.OK("logs", "--raw", "--grep", "^line", "--after-cursor", cursors[2]); got != "line3\nline4\n" {
		t.Errorf("after the cursor: %q", got)
	}
}
