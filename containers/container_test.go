package containers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"devctl/containers/mounts"
	"devctl/internal/testenv"
)

const idle = "exec sleep 1000"

// noise is binary data, with a line longer than any engine's buffer and no final newline.
func noise() string {
	data := make([]byte, 200_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data) + "\r\n\n\x10\x11" + strings.Repeat("é", 40_000) + "\nend"
}

func outputAndStatus(r *rig) {
	file := filepath.Join(r.TempDir(), "noise")
	writeFile(r, file, noise())
	c := r.start(r.spec("job", "cat /noise; printf oops >&2; exit 7", mounts.Mount{Kind: mounts.Bind, Source: file, Target: "/noise"}))
	// First as it is written, then from the engine's log.
	for i, handle := range []*Container{c, r.engine.Container(c.ID())} {
		w := r.watch(handle)
		r.exits(w, 7)
		got, want := w.stdout.String(), noise()
		if i == 1 && r.real.Kind == Docker { // before version 23, its log drops the end of a long line
			got, want = strings.Replace(got, "é\nend", "éend", 1), strings.Replace(want, "é\nend", "éend", 1)
		}
		if got != want {
			r.Errorf("reading %d: got %d bytes that are not the %d written", i, len(got), len(want))
		}
		equal(r, w.stderr.String(), "oops")
	}
	running, err := c.Running(r.ctx)
	r.ok(err)
	equal(r, running, false)
	r.ok(c.Signal(r.ctx, "TERM"))
	r.ok(c.Remove(r.ctx))
	r.ok(c.Remove(r.ctx))
	r.ok(c.Signal(r.ctx, ""))
}

func settings(r *rig) {
	spec := r.spec("app", "")
	spec.Entrypoint = []string{"sh", "-c"}
	spec.Command = []string{`echo "$(id -u):$(id -g) $PWD [$GREETING] [$EMPTY] [$CONTAINERS_CONF]"`}
	spec.Env = []string{"GREETING=a, b=c\n$d *", "EMPTY="}
	spec.User, spec.Workdir, spec.Memory, spec.CPUs = "12:34", "/tmp", 64<<20, 0.5
	c := r.start(spec)
	w := r.watch(c)
	r.exits(w, 0)
	equal(r, w.stdout.String(), "12:34 /tmp [a, b=c\n$d *] [] []\n")
	equal(r, r.real.CLI(r, "inspect", "--format", "{{.HostConfig.Memory}} {{.HostConfig.NanoCpus}}", c.ID()), "67108864 500000000")

	spec.Env = []string{"CONTAINERS_CONF"}
	_, err := r.engine.Start(r.ctx, spec)
	r.fails(err, "needs a name and a value")
}

func signals(r *rig) {
	// sleep has no handler, so as process 1 it would ignore TERM.
	for signal, status := range map[string]int{"": 143, "KILL": 137} {
		c := r.start(r.spec("sleeper", "echo up; "+idle))
		w := r.watch(c)
		r.sees(w, "up")
		if c.PID() == 0 {
			r.Error("a local container has no pid")
		}
		r.ok(c.Signal(r.ctx, signal))
		r.exits(w, status)
	}

	spec := r.spec("custom", "trap 'exit 5' USR1; printf 'no newline'; sleep 1000 & wait")
	spec.Image = "localhost/stop-signal:test"
	r.real.Import(r, spec.Image, r.real.Root(), "ENV PATH=/bin")
	base := r.real.CLI(r, "create", "--stop-signal", "SIGUSR1", spec.Image, "true")
	if r.real.Kind == Podman {
		r.real.CLI(r, "commit", "--change", "STOPSIGNAL SIGUSR1", base, spec.Image)
	} else {
		r.real.CLI(r, "commit", base, spec.Image)
	}
	c := r.start(spec)
	w := r.watch(c)
	r.sees(w, "no newline")
	if err := c.Signal(r.ctx, "NONSENSE"); err == nil {
		r.Error("an unknown signal was accepted")
	}
	r.ok(r.engine.Container(c.ID()).Signal(r.ctx, ""))
	r.exits(w, 5)
}

func noInitProgram(r *rig) {
	script := filepath.Join(r.TempDir(), "init")
	r.ok(os.WriteFile(script, []byte("#!/bin/sh\necho $$\n"), 0o755))
	spec := r.spec("s6", "", mounts.Mount{Kind: mounts.Bind, Source: script, Target: "/init"})
	spec.Command = []string{"/init"}
	equal(r, r.run(spec), "1\n")

	if r.real.Kind == Podman {
		link := r.real.InitPath()
		r.ok(os.Rename(link, link+".away"))
		defer os.Rename(link+".away", link) //nolint:errcheck // later scenarios would fail
		equal(r, r.run(r.spec("plain", "echo $$")), "1\n")
	}
}

func outOfMemory(r *rig) {
	spec := r.spec("hog", "exec tail /dev/zero")
	spec.Memory = 32 << 20
	c := r.start(spec)
	status, err := c.Follow(r.ctx, io.Discard, io.Discard)
	equal(r, status, 137)
	// The engine itself may not know the cause: Podman on cgroups v1, and Docker if it hears of the exit first.
	known := r.real.CLI(r, "inspect", "--format", "{{.State.OOMKilled}}", c.ID()) == "true"
	equal(r, errors.Is(err, errOutOfMemory), known)
}

func listening(r *rig) {
	first := testenv.Ports(r, 1)
	open, closed := Port{Host: first, Inner: 8080}, Port{Host: first + 1, Inner: 8081}
	spec := r.spec("web", "httpd -p 127.0.0.1:8081; echo up; "+idle)
	spec.Ports = []Port{open, closed}
	c := r.start(spec)
	r.sees(r.watch(c), "up")
	r.fails(c.Listening(r.ctx, open), "nothing listens on port 8080")
	r.fails(c.Listening(r.ctx, closed), "open only on 127.0.0.1")
	// What decides where the engine is in a VM.
	for _, port := range spec.Ports {
		if staysConnected(r.ctx, port, time.Minute) == nil {
			r.Errorf("fooled by the forwarder of port %d", port.Inner)
		}
	}

	r.exec(c, "httpd -p 8080 >/dev/null 2>&1")
	r.ok(r.engine.Container(c.ID()).Listening(r.ctx, open))
	r.ok(staysConnected(r.ctx, open, forwarderLag))
	equal(r, r.real.CLI(r, "port", c.ID(), "8080"), fmt.Sprintf("127.0.0.1:%d", open.Host))
}

func network(r *rig) {
	serve := func(r *rig) {
		spec := r.spec("web", "echo "+r.owner.Instance+" >/tmp/index.html; httpd -p 80 -h /tmp; echo up; "+idle)
		r.sees(r.watch(r.start(spec)), "up")
	}
	other := r.instance("b")
	serve(r)
	serve(other)
	equal(r, r.run(r.spec("client", fetch("web"))), "default\n")
	equal(r, other.run(other.spec("client", fetch("web"))), "b\n")

	r.ok(r.engine.Down(r.ctx, Owner{StackID: r.owner.StackID, Home: r.owner.Home}, false))
	equal(r, r.inventory(), "")
	equal(r, other.inventory(), "container-web network")
}

func oddNames(r *rig) {
	names := []string{"web:api", "Shop.v2/é", "My_db.v2"}
	var script string
	for _, name := range names {
		c := r.start(r.spec(name, "echo "+name+" >/tmp/index.html; httpd -p 80 -h /tmp; echo up; "+idle))
		r.sees(r.watch(c), "up")
		found, err := r.engine.Find(r.ctx, r.owner, name)
		r.ok(err)
		equal(r, found.ID(), c.ID())
		script += fetch(Hostname(name))
	}
	equal(r, r.run(r.spec("web-api", script)), strings.Join(names, "\n")+"\n")
}

// fetch retries, for Podman's name server learns of a container a moment after it starts.
func fetch(host string) string {
	return "until wget -qO- http://" + host + "/ 2>/dev/null; do sleep 0.05; done\n"
}

func execCommands(r *rig) {
	c := r.start(r.spec("box", idle))
	var stdout, stderr bytes.Buffer
	status, err := c.Exec(r.ctx, ExecOptions{
		Argv: []string{"sh", "-c", "cat; printf $WORD >&2; exit 3"}, Env: []string{"WORD=hello"},
		Stdin: strings.NewReader(noise()), Stdout: &stdout, Stderr: &stderr,
	})
	r.ok(err)
	equal(r, status, 3)
	equal(r, stdout.String() == noise(), true)
	equal(r, stderr.String(), "hello")

	status, err = c.Exec(r.ctx, ExecOptions{Argv: []string{"sh", "-c", "exit 4"}, Stdin: strings.NewReader(noise())})
	r.ok(err)
	equal(r, status, 4)

	if status, err := c.Exec(r.ctx, ExecOptions{Argv: []string{"no-such-program"}}); status == 0 {
		r.Errorf("a missing program gave status 0 and error %v", err)
	}

	stdout.Reset()
	status, err = c.Exec(r.ctx, ExecOptions{
		Argv: []string{"sh", "-c", `until [ "$(stty size 2>&1)" = "31 97" ]; do sleep 0.01; done; echo sized`},
		TTY:  true, Rows: 31, Cols: 97, Stdin: strings.NewReader(""), Stdout: &stdout,
	})
	r.ok(err)
	equal(r, status, 0)
	equal(r, stdout.String(), "sized\r\n")

	ctx, cancel := context.WithCancel(r.ctx)
	_, err = c.Exec(ctx, ExecOptions{Argv: []string{"sh", "-c", "echo; " + idle}, Stdout: writerFunc(cancel)})
	equal(r, err, context.Canceled)

	r.ok(c.Remove(r.ctx))
	_, err = c.Exec(r.ctx, ExecOptions{Argv: []string{"true"}})
	r.fails(err, "cannot run true in the container")
}

type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func terminal(r *rig) {
	spec := r.spec("repl", `printf 'name? '; read a; echo "got $a"; read b; stty size; exit 2`)
	spec.TTY = true
	c := r.start(spec)
	w := r.watch(c)
	r.sees(w, "name? ")
	r.ok(c.Resize(r.ctx, 40, 120))
	for _, step := range [][2]string{{"ada\n", "got ada\r\n"}, {"\n", "40 120\r\n"}} {
		input, err := r.engine.Container(c.ID()).Attach(r.ctx)
		r.ok(err)
		_, err = io.WriteString(input, step[0])
		r.ok(err)
		r.sees(w, step[1])
		r.ok(input.Close())
	}
	r.exits(w, 2)
	replay := r.watch(r.engine.Container(c.ID()))
	r.exits(replay, 2)
	equal(r, replay.stdout.String(), w.stdout.String())
	_, err := c.Attach(r.ctx)
	r.fails(err, "not running")
}

func leftoversAndStrangers(r *rig) {
	first := r.start(r.spec("db", idle))
	second := r.start(r.spec("db", idle))
	_, err := first.inspect(r.ctx)
	equal(r, err, errRemoved)
	found, err := r.engine.Find(r.ctx, r.owner, "db")
	r.ok(err)
	equal(r, found.ID(), second.ID())

	elsewhere := r.owner
	elsewhere.Home = r.TempDir()
	r.ok(r.engine.Down(r.ctx, elsewhere, true))
	equal(r, r.inventory(), "container-db network")
	r.ok(r.engine.RemoveLeftover(r.ctx, r.owner, "db"))
	found, err = r.engine.Find(r.ctx, r.owner, "db")
	r.ok(err)
	equal(r, found, nil)

	r.real.CLI(r, "create", "--name", r.owner.nameOf("db"), "--label", labelStack+"="+r.owner.StackID, r.real.Image, "true")
	r.real.CLI(r, "volume", "create", r.owner.nameOf("data"))
	_, err = r.engine.Start(r.ctx, r.spec("db", idle))
	r.fails(err, "that this stack did not create")
	r.fails(r.prepare(r.spec("db", idle, volume("data"))), "that this stack did not create")
	r.ok(r.engine.Down(r.ctx, r.owner, true))
	equal(r, r.inventory(), "container-db volume-data")
}

// A container of the user's own has joined the stack's network and mounted its volume.
func guest(r *rig) {
	r.ok(r.prepare(r.spec("db", idle, volume("data"))))
	id := r.real.CLI(r, "run", "--detach", "--init", "--network", r.owner.name(), "--volume", r.owner.nameOf("data")+":/data", r.real.Image, "sleep", "1000")
	err := r.engine.Down(r.ctx, r.owner, true)
	r.fails(err, "cannot remove network")
	r.fails(err, "cannot remove volume")
	running, err := r.engine.Container(id).Running(r.ctx)
	r.ok(err)
	equal(r, running, true)
	equal(r, r.inventory(), "network volume-data")
	r.ok(r.engine.Container(id).Remove(r.ctx))
}

func failedStarts(r *rig) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	r.ok(err)
	defer taken.Close()
	for want, change := range map[string]func(*Spec){
		"address already in use": func(s *Spec) { s.Ports = []Port{{Host: taken.Addr().(*net.TCPAddr).Port, Inner: 80}} },
		"nobody-here":            func(s *Spec) { s.User = "nobody-here" },
		"localhost/absent":       func(s *Spec) { s.Image = "localhost/absent" },
	} {
		spec := r.spec("app", idle)
		r.ok(r.prepare(spec))
		change(&spec)
		_, err := r.engine.Start(r.ctx, spec)
		r.fails(err, want)
	}
	equal(r, r.inventory(), "network")
}

func removedWhileFollowed(r *rig) {
	c := r.start(r.spec("app", "echo up; "+idle))
	w := r.watch(c)
	r.sees(w, "up")
	r.ok(r.engine.Container(c.ID()).Remove(r.ctx))
	<-w.done
	if !errors.Is(w.err, errRemoved) && (w.err != nil || w.status != 137) { // it may see the kill first
		r.Errorf("got status %d and error %v", w.status, w.err)
	}
	_, err := c.Follow(r.ctx, io.Discard, io.Discard)
	equal(r, err, errRemoved)
}

// The reader starts late, when every buffer on the way is full.
func slowReader(r *rig) {
	const lines = 100_000
	var want strings.Builder
	for i := range lines {
		fmt.Fprintln(&want, i+1)
	}
	c := r.start(r.spec("app", fmt.Sprint("seq ", lines)))
	r.ok(pause(r.ctx, 300*time.Millisecond))
	w := r.watch(c)
	r.exits(w, 0)
	equal(r, len(w.stdout.String()), want.Len())
	equal(r, w.stdout.String() == want.String(), true)
}

func engineAway(r *rig) {
	c := r.start(r.spec("app", "echo up; "+idle))
	for _, fail := range []func(*http.Request){
		func(*http.Request) { panic(http.ErrAbortHandler) },
		func(request *http.Request) { <-request.Context().Done(); panic(http.ErrAbortHandler) },
	} {
		var away atomic.Bool
		engine := r.through(func(request *http.Request) {
			if away.Load() {
				fail(request)
			}
		})
		engine.maxOutage = 50 * time.Millisecond
		seen := engine.Container(c.ID())
		equal(r, seen.PID() > 0, true)
		away.Store(true)

		// One that is seen to run is followed for as long as the caller likes.
		ctx, cancel := context.WithTimeout(r.ctx, 10*engine.maxOutage)
		_, err := seen.Follow(ctx, io.Discard, io.Discard)
		cancel()
		equal(r, err, context.DeadlineExceeded)

		status, err := engine.Container(c.ID()).Follow(r.ctx, io.Discard, io.Discard)
		r.fails(err, "the container engine does not answer")
		equal(r, status, -1)
	}
}

func engineRestart(r *rig) {
	r.engine.maxOutage = time.Hour
	dir := r.TempDir()
	script := `await() { until [ -e /steps/$1 ]; do sleep 0.02; done; }
		printf 'one\n\377tw'; echo E1 >&2; await 1; echo o; touch /steps/said; await 2; echo three; echo E2 >&2; exit 9`
	c := r.start(r.spec("app", script, mounts.Mount{Kind: mounts.Bind, Source: dir, Target: "/steps"}))
	w := r.watch(c)
	r.sees(w, "tw")

	r.real.Kill()
	_, err := c.Running(r.ctx)
	r.fails(err, "does not answer at unix://"+r.real.Socket)
	writeFile(r, filepath.Join(dir, "1"), "")
	r.eventually("output during the outage", func() bool {
		_, err := os.Stat(filepath.Join(dir, "said"))
		return err == nil
	})
	r.real.Serve(r)
	r.sees(w, "o\n")
	writeFile(r, filepath.Join(dir, "2"), "")
	r.exits(w, 9)
	equal(r, w.stdout.String(), "one\n\377two\nthree\n")
	equal(r, w.stderr.String(), "E1\nE2\n")
}
