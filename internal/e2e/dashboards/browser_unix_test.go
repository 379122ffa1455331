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
	b.call("Emulation.setFocusEmulationEnabled", params{"enabled": true})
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
	b.resize(1400, 900)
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

// holds waits for an expression to be true.
func (b *browser) holds(expression string) {
	b.t.Helper()
	b.await(expression, `^true$`)
}

func (b *browser) resize(width, height int) {
	b.t.Helper()
	b.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

// uncovered is a function of the page: whether an element is what lies at its own middle.
const uncovered = `(e => {
	const r = e.getBoundingClientRect();
	return r.width > 0 && e.contains(document.elementFromPoint(r.x + r.width / 2, r.y + r.height / 2));
})`

// sees waits until an element is in the window and uncovered, and its text matches a pattern.
func (b *browser) sees(selector, pattern string) {
	b.t.Helper()
	b.shows(selector, pattern)
	b.holds(uncovered + "(" + element(selector) + ")")
}

type point struct{ x, y float64 }

// reach waits until an element is usable and can be scrolled into sight, and gives its middle.
func (b *browser) reach(selector string) (at point) {
	b.t.Helper()
	middle := b.await(`(e => {
		e.scrollIntoView({block: 'nearest', inline: 'nearest'});
		const r = e.getBoundingClientRect();
		return e.ariaDisabled != 'true' && `+uncovered+`(e) ? (r.x + r.width / 2) + ' ' + (r.y + r.height / 2) : 'out of reach';
	})(`+element(selector)+")", `^\d`)
	_, err := fmt.Sscan(middle, &at.x, &at.y)
	testenv.Must(b.t, err)
	return at
}

// clickAt presses and releases the mouse. nth is 2 for the second half of a double click.
func (b *browser) clickAt(at point, nth int) {
	b.t.Helper()
	for _, event := range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", params{"type": event, "x": at.x, "y": at.y, "button": "left", "clickCount": nth})
	}
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.clickAt(b.reach(selector), 1)
}

func (b *browser) drag(from, to point) {
	b.t.Helper()
	b.call("Input.dispatchMouseEvent", params{"type": "mousePressed", "x": from.x, "y": from.y, "button": "left", "clickCount": 1})
	b.call("Input.dispatchMouseEvent", params{"type": "mouseMoved", "x": to.x, "y": to.y, "button": "left", "buttons": 1})
	b.call("Input.dispatchMouseEvent", params{"type": "mouseReleased", "x": to.x, "y": to.y, "button": "left", "clickCount": 1})
}

func (b *browser) wheel(selector string, down int) {
	b.t.Helper()
	at := b.reach(selector)
	b.call("Input.dispatchMouseEvent", params{"type": "mouseWheel", "x": at.x, "y": at.y, "deltaX": 0, "deltaY": down})
}

// press takes characters, and the names of other keys.
func (b *browser) press(keys ...string) {
	b.t.Helper()
	for _, key := range keys {
		code, named := map[string]int{"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "End": 35, "ArrowUp": 38, "ArrowDown": 40}[key]
		text := key
		if named {
			text = map[string]string{"Enter": "\r"}[key]
		}
		b.call("Input.dispatchKeyEvent", params{"type": "keyDown", "key": key, "text": text, "windowsVirtualKeyCode": code})
		b.call("Input.dispatchKeyEvent", params{"type": "keyUp", "key": key, "windowsVirtualKeyCode": code})
	}
}

// enter replaces the text of an input, as a paste would.
func (b *browser) enter(selector, text string) {
	b.t.Helper()
	b.click(selector)
	b.call("Input.dispatchKeyEvent", params{"type": "keyDown", "commands": []string{"selectAll"}})
	b.call("Input.insertText", params{"text": text})
}
