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
	if cmd, handled := m.pressInSearch(name); handled {
		return cmd
	}
	if m.listingRuns && slices.Contains([]string{"s", "enter", "r", "x", "a"}, name) {
		m.flash = message{"h goes back to the services and tasks", board.Idle}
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
		m.cancel(m.scope().Run == "")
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
	case "f":
		m.askForName()
	case "h":
		m.showRuns()
	case "/":
		m.prompt = &prompt{label: "/", changed: m.find, cancelled: func() { m.find("") }}
		m.prompt.insert(m.search.text)
	case "esc":
		switch {
		case m.log.held:
			m.log.follow()
		case m.zoomed:
			m.zoomed = false
		default:
			m.listingRuns = false
		}
	}
}

// showRuns switches between the nodes and the runs. It begins at the selected task's last.
func (m *model) showRuns() {
	m.selectedRun = m.node().Run
	m.listingRuns, m.zoomed, m.top = !m.listingRuns, false, 0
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
		m.cancel(false)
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
	m.find("")
	m.log.follow()
	return nil
}

// cancel takes the newest operation that is selected, or is on the selected node. If
// there is none and any will do, it takes the newest of all.
func (m *model) cancel(anyWillDo bool) {
	running := m.inProgress()
	other := func(run board.Run) bool { return run.Name != m.selected }
	if m.listingRuns {
		other = func(run board.Run) bool { return run.ID != m.selectedRun }
	}
	if own := slices.DeleteFunc(slices.Clone(running), other); len(own) > 0 || !anyWillDo {
		running = own
	}
	if len(running) == 0 {
		m.flash = message{"there is nothing to cancel that was begun here", board.Idle}
		return
	}
	m.board.Cancel(running[0].Operation)
}

// inProgress lists those that were begun here, newest first.
func (m *model) inProgress() []board.Run {
	return slices.DeleteFunc(slices.Clone(m.snapshot.Runs), func(run board.Run) bool { return !run.InProgress() || run.Operation == 0 })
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
