//go:build unix

package dashboards

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"devctl/internal/testenv"
)

// A browser is headless Chromium with one tab, driven by the DevTools protocol on
// a pair of pipes. It is for one goroutine at a time.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *os.File
	reader   *bufio.Reader
	session  string
	lastID   int

	errors   []string // the page's exceptions, and its policy's complaints
	requests []string // every address that it has asked for
}

type params = map[string]any

func newBrowser(t *testing.T) *browser {
	chromium, profile := testenv.Program(t, "chromium"), t.TempDir()
	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--remote-debugging-pipe", "--user-data-dir=" + profile,
	}
	if os.Getuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	b := &browser{t: t}
	theirCommands, commands, err := os.Pipe()
	testenv.Must(b.t, err)
	replies, theirReplies, err := os.Pipe()
	testenv.Must(b.t, err)
	b.commands, b.replies, b.reader = commands, replies, bufio.NewReader(replies)
	cmd := exec.Command(chromium, append(flags, "about:blank")...)
	var said strings.Builder // Wait waits for this too, and so for all of its processes
	cmd.ExtraFiles, cmd.Stderr, cmd.WaitDelay = []*os.File{theirCommands, theirReplies}, &said, testenv.Patience
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	testenv.Must(b.t, cmd.Start())
	theirCommands.Close()
	theirReplies.Close()
	t.Cleanup(func() {
		defer time.AfterFunc(testenv.Patience, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }).Stop()
		commands.Close() // which makes it quit
		replies.Close()
		if _ = cmd.Wait(); b.session == "" {
			t.Log(said.String())
		}
	})

	var opened struct{ TargetID, SessionID string }
	testenv.Must(b.t, json.Unmarshal(b.call("Target.createTarget", params{"url": "about:blank"}), &opened))
	testenv.Must(b.t, json.Unmarshal(b.call("Target.attachToTarget", params{"targetId": opened.TargetID, "flatten": true}), &opened))
	b.session = opened.SessionID
	for _, domain := range []string{"Runtime", "Log", "Network"} {
		b.call(domain+".enable", nil)
	}
	b.call("Emulation.setDeviceMetricsOverride", params{"width": 1280, "height": 900, "deviceScaleFactor": 1, "mobile": false})
	return b
}

func (b *browser) call(method string, with params) json.RawMessage {
	b.t.Helper()
	b.lastID++
	command := params{"id": b.lastID, "method": method, "params": with}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	encoded, err := json.Marshal(command)
	testenv.Must(b.t, err)
	_, err = b.commands.Write(append(encoded, 0))
	testenv.Must(b.t, err)
	testenv.Must(b.t, b.replies.SetReadDeadline(time.Now().Add(testenv.Patience)))
	for {
		text, err := b.reader.ReadString(0)
		testenv.Must(b.t, err)
		var message struct {
			ID            int
			Method        string
			Result, Error json.RawMessage
			Params        struct {
				Request struct{ URL string }
				Entry   struct{ Source string }
			}
		}
		testenv.Must(b.t, json.Unmarshal([]byte(text[:len(text)-1]), &message))
		switch {
		case message.ID == b.lastID && message.Error != nil:
			b.t.Fatalf("%s: %s", method, message.Error)
		case message.ID == b.lastID:
			return message.Result
		case message.Method == "Runtime.exceptionThrown", message.Params.Entry.Source == "security":
			b.errors = append(b.errors, text)
		case message.Method == "Network.requestWillBeSent":
			b.requests = append(b.requests, message.Params.Request.URL)
		}
	}
}

// open begins a test's use of the tab. When that test ends, the page must have had
// no error, and have asked only its own server for anything.
func (b *browser) open(t *testing.T, url string) {
	outer := b.t
	b.t, b.errors, b.requests = t, nil, nil
	b.call("Page.navigate", params{"url": url})
	t.Cleanup(func() {
		b.call("Page.navigate", params{"url": "about:blank"})
		origin, _, _ := strings.Cut(url, "?")
		for _, address := range b.requests {
			if !strings.HasPrefix(address, origin) && !strings.HasPrefix(address, "data:") && address != "about:blank" {
				t.Errorf("the page asked for %s", address)
			}
		}
		for _, text := range b.errors {
			t.Error(text)
		}
		b.t = outer
	})
}

// eval gives an expression's value as text, or "undefined" if it throws.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	var reply struct{ Result struct{ Value string } }
	guarded := "(() => { try { return String(" + expression + ") } catch { return 'undefined' } })()"
	testenv.Must(b.t, json.Unmarshal(b.call("Runtime.evaluate", params{"expression": guarded}), &reply))
	return reply.Result.Value
}

// await waits for an expression's value to match a pattern.
func (b *browser) await(expression, pattern string) (value string) {
	b.t.Helper()
	re := regexp.MustCompile(pattern)
	if !testenv.Await(func() bool { value = b.eval(expression); return re.MatchString(value) }) {
		b.t.Fatalf("%s is %q, which doesn't match %q", expression, value, pattern)
	}
	return value
}

func element(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

// shows waits for an element's text to match a pattern.
func (b *browser) shows(selector, pattern string) {
	b.t.Helper()
	b.await("(e => e.innerText ?? e.textContent)("+element(selector)+")", pattern)
}

// click waits until an element is in sight and uncovered, and clicks what lies at its
// middle. It does both in one turn of the page, which a poll could otherwise rearrange.
func (b *browser) click(selector string) {
	b.t.Helper()
	b.await(`(e => {
		e.scrollIntoView({block: 'nearest'});
		const r = e.getBoundingClientRect(), hit = document.elementFromPoint(r.x + r.width / 2, r.y + r.height / 2);
		if (e.disabled || !e.contains(hit)) return 'out of reach';
		e.focus();
		hit.dispatchEvent(new MouseEvent('click', {bubbles: true, cancelable: true}));
		return 'clicked';
	})(`+element(selector)+")", `^clicked$`)
}

// enter replaces the text of an input.
func (b *browser) enter(selector, text string) {
	b.t.Helper()
	b.click(selector)
	b.eval(element(selector) + ".select()")
	b.call("Input.insertText", params{"text": text})
}
