package tui

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"devctl/internal/ui/board"
	"devctl/internal/ui/display"
	"devctl/runner"
)

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	if asking := m.prompt; asking != nil {
		cmd, over := asking.press(key)
		if over && m.prompt == asking {
			m.prompt = nil
		}
		return cmd
	}
	name := key.String()
	if m.showingHelp && name != "ctrl+c" {
		m.showingHelp = false
		return nil
	}
	switch name {
	case "q", "ctrl+c":
		return m.quit()
	case "ctrl+z":
		return tea.Suspend
	case "?":
		m.showingHelp = true
	case "s", "enter":
		return m.start()
	case "r":
		return m.restart()
	case "x":
		return m.stop()
	case "c":
		m.cancel()
	case "a":
		return m.attach()
	default:
		m.navigate(name)
	}
	return nil
}

func (m *model) navigate(key string) {
	step, page := m.move, max(m.log.height-1, 1)
	if m.zoomed {
		step = m.log.scroll
	}
	switch key {
	case "up", "k":
		step(-1)
	case "down", "j":
		step(1)
	case "shift+tab":
		m.move(-1)
	case "tab":
		m.move(1)
	case "shift+up", "K":
		m.log.scroll(-1)
	case "shift+down", "J":
		m.log.scroll(1)
	case "pgup", "b", "ctrl+u":
		m.log.scroll(-page)
	case "pgdown", "space", "ctrl+d":
		m.log.scroll(page)
	case "home", "g":
		m.log.rewind()
	case "end", "G":
		m.log.follow()
	case "z":
		m.zoomed = !m.zoomed
	case "w":
		m.log.wrap = !m.log.wrap
	case "t":
		m.log.times = !m.log.times
	case "/":
		m.prompt = &prompt{label: "/", changed: m.log.find, cancelled: func() { m.log.find("") }}
		m.prompt.insert(m.log.search)
	case "esc":
		switch {
		case m.log.search != "":
			m.log.find("")
		case m.log.held != nil:
			m.log.follow()
		default:
			m.zoomed = false
		}
	}
}

func (m *model) quit() tea.Cmd {
	if !m.board.Busy() {
		return tea.Quit
	}
	return m.confirm("Cancel what is in progress, and quit?", func() tea.Cmd { return tea.Quit })
}

func (m *model) confirm(question string, then func() tea.Cmd) tea.Cmd {
	m.prompt = &prompt{label: question + " (y/n) ", yesOrNo: true, accepted: func(string) tea.Cmd { return then() }}
	return nil
}

func (m *model) start() tea.Cmd {
	if node := m.node(); node.Kind == runner.TaskNode {
		return m.run(node, map[string]string{}, node.Params)
	}
	return m.begin(board.Request{Verb: board.Start, Name: m.selected})
}

func (m *model) restart() tea.Cmd {
	if m.node().Kind == runner.TaskNode {
		return m.start()
	}
	return m.beginConfirmed(board.Restart, "Restart every service?")
}

func (m *model) stop() tea.Cmd {
	if m.node().Kind == runner.TaskNode {
		m.cancel()
		return nil
	}
	return m.beginConfirmed(board.Stop, "Stop every service?")
}

// beginConfirmed asks first if the request is for the whole stack, which is the
// initial selection.
func (m *model) beginConfirmed(verb board.Verb, question string) tea.Cmd {
	request := board.Request{Verb: verb, Name: m.selected}
	if request.Name != "" {
		return m.begin(request)
	}
	return m.confirm(question, func() tea.Cmd { return m.begin(request) })
}

func (m *model) begin(request board.Request) tea.Cmd {
	mayPrompt := func(node board.Node) bool {
		return node.MayPrompt && (node.Name == request.Name || request.Name == "" && node.Kind == runner.ServiceNode)
	}
	if request.Verb != board.Stop && slices.ContainsFunc(m.snapshot.Nodes, mayPrompt) {
		return m.runInTerminal(string(request.Verb), request.Words()...)
	}
	if _, err := m.board.Begin(request); err != nil {
		m.flash = message{display.OneLine(err.Error()), board.Bad}
	}
	m.log.follow()
	return nil
}

// cancel takes the newest operation on the selected node, or else the newest of all.
func (m *model) cancel() {
	running := m.inProgress()
	if own := slices.DeleteFunc(slices.Clone(running), func(op board.Operation) bool { return op.Name != m.selected }); len(own) > 0 {
		running = own
	}
	if len(running) == 0 {
		m.flash = message{"nothing that was begun here is in progress", board.Idle}
		return
	}
	m.board.Cancel(running[len(running)-1].ID)
}

func (m *model) inProgress() []board.Operation {
	return slices.DeleteFunc(slices.Clone(m.snapshot.Operations), func(op board.Operation) bool { return op.State != runner.Running })
}

func (m *model) attach() tea.Cmd {
	if m.node().Kind != runner.ServiceNode {
		m.flash = message{"select a service to attach to", board.Idle}
		return nil
	}
	return m.runInTerminal("attach", m.selected)
}

// runInTerminal suspends the dashboard while a devctl command uses the terminal.
func (m *model) runInTerminal(command string, words ...string) tea.Cmd {
	cmd := m.devctl(append([]string{command}, words...)...)
	cmd.Stdout = os.Stdout // the file itself, or it would get a pipe
	var stderr bytes.Buffer
	if command == "attach" { // it fails at once, too soon to be read
		cmd.Stderr = io.MultiWriter(os.Stderr, &stderr)
	}
	m.lent = true
	title := command + " all"
	if len(words) > 0 {
		title = command + " " + words[0]
	}
	return tea.ExecProcess(cmd, func(err error) tea.Msg {
		if err != nil {
			return message{title + " failed: " + display.OneLine(cmp.Or(strings.TrimPrefix(stderr.String(), "devctl: "), err.Error())), board.Bad}
		}
		return message{title + " ended", board.Good}
	})
}
