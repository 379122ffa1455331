package shell_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"devctl/shell"
)

func TestBatchArgumentsStayArguments(t *testing.T) {
	job := script(t, "")
	writeFile(t, job.Dir, "npm.cmd", "@\"%HELPER%\" args %*\r\n")
	writeFile(t, job.Dir, "npm", "#!/bin/sh\necho the wrong one\n")
	job.Env = append(job.Env, "Path="+job.Dir)
	args := []string{"plain", "", "a b", "x&echo", "a|b>c", "^(!)", `C:\a b\`, "a=b,c;d"}
	// Wine's cmd.exe expands what it has expanded, so nothing can protect a percent sign there.
	if underWine := syscall.NewLazyDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil; !underWine {
		args = append(args, "%HELPER%", "100%")
	}
	for _, arg := range args {
		job.Args = []string{arg, "last"}
		for _, job.Command = range []shell.Command{{Script: "npm"}, {Argv: []string{"./npm.cmd"}}} {
			expect(t, job, fmt.Sprintf("%q\n", job.Args), 0)
		}
	}
	for _, job.Args = range [][]string{
		{`{"a":1}`, "next"}, {`{"a b": "c & d|e", "f": ""}`, "x&echo"}, {`a"&echo`, "b c&echo", "", " d", `"`, "e&echo"}, {`\"a\\" \`, `""`, `" "`},
	} {
		expect(t, job, fmt.Sprintf("%q\n", job.Args), 0)
	}
	job.Args = []string{"a\necho"}
	if got := expect(t, job, "", 126); !strings.Contains(got.stderr, "line break") {
		t.Errorf("got %q", got.stderr)
	}
}

func TestLargeExitCodesFail(t *testing.T) {
	for _, code := range []string{"256", "65536", "-1"} {
		expect(t, script(t, `"$HELPER" exit `+code), "", 255)
	}
	job := script(t, "./fail")
	writeFile(t, job.Dir, "fail.bat", "@exit /b 3\r\n")
	expect(t, job, "", 3)
}

func TestEnvironmentKeepsItsNames(t *testing.T) {
	job := script(t, `path=a; tmp=b; export tmp; "$HELPER" getenv TMP; PATH="$PATH;y"; "$HELPER" getenv PATH; echo $windir $path`)
	job.Env = []string{"HELPER=" + self(), "Path=x", "TMP=t", "windir=w"}
	expect(t, job, "t\nx;y\nw a\n", 0)
}

func TestWindowsPaths(t *testing.T) {
	job := script(t, `echo "$PWD"; mkdir 'a b'; cd "$NATIVE\a b"; echo "$PWD"; echo hi >"$NATIVE\f.txt"; echo "$NATIVE"/*.txt; [ -x "$HELPER" ]`)
	job.Env = append(job.Env, "NATIVE="+job.Dir)
	dir := filepath.ToSlash(job.Dir)
	expect(t, job, dir+"\n"+dir+"/a b\n"+dir+"/f.txt\n", 0)
}

func TestOtherShebangsUsePATH(t *testing.T) {
	job := script(t, "./s.js a")
	writeFile(t, job.Dir, "s.js", "#!/usr/bin/env "+filepath.Base(self())+" args\n")
	job.Env = append(job.Env, "PATH="+filepath.Dir(self())+string(os.PathListSeparator))
	expect(t, job, fmt.Sprintf("%q\n", []string{filepath.Join(job.Dir, "s.js"), "a"}), 0)
}

func TestSignalEndsAProgram(t *testing.T) {
	for _, foreground := range []bool{false, true} {
		job := script(t, `"$HELPER" idle; echo no`)
		job.Foreground = foreground
		l := start(t, job)
		program := l.process()
		l.Signal(syscall.SIGTERM, false)
		if status := l.Wait(); status == 0 || program.Alive() {
			t.Errorf("status %d; alive: %v", status, program.Alive())
		}
	}
}
