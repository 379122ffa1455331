// Package tui is `devctl ui`: a board on the terminal.
package tui

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"

	"devctl/internal/ui/board"
	"devctl/internal/ui/display"
	"devctl/runner"
)

// Run shows a board until the user quits or a signal arrives. devctl builds a devctl
// command for the same stack; it is used for operations that need the terminal.
func Run(b *board.Board, devctl func(ctx context.Context, args ...string) *exec.Cmd) error {
	// Such a command gets INT and HUP from the terminal, but TERM only through us.
	terminated, terminate := context.WithCancel(context.Background())
	defer terminate()
	command := func(args ...string) *exec.Cmd {
		cmd := devctl(terminated, args...)
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
		return cmd
	}
	m := &model{board: b, devctl: command, snapshot: b.Snapshot(), asked: map[int]bool{}, log: logPane{wrap: true}, view: tea.View{AltScreen: true}}
	program := tea.NewProgram(m, tea.WithOutput(output{os.Stdout}), tea.WithoutSignalHandler(), tea.WithFPS(30))

	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer close(signals)
	defer signal.Stop(signals)
	go func() {
		for caught := range signals {
			if caught == syscall.SIGTERM {
				terminate()
			}
			program.Send(runner.Interrupt{Signal: caught.(syscall.Signal)})
		}
	}()
	_, err := program.Run()
	return errors.Join(m.interrupted, err)
}

type model struct {
	board    *board.Board
	devctl   func(args ...string) *exec.Cmd
	snapshot *board.Snapshot
	view     tea.View // drawn only when something has changed

	width, height int
	selected      string // a node's name, or "" for the whole stack
	filter        string // only the names that fit it are listed
	listingRuns   bool   // the table has the runs, and not the nodes
	selectedRun   string // among those: an ID, or "" for the start-up
	search        search
	top           int  // the first of the table's rows that shows
	zoomed        bool // the log has the table's room too
	showingHelp   bool
	log           logPane
	prompt        *prompt      // nil unless something is being asked
	asked         map[int]bool // the operations' questions that have been put
	flash         message      // shows until the next key
	interrupted   error

	// lent is true from when a command is given the terminal until the next key. An INT in
	// that time was meant for the command.
	lent bool
}

// A message is a line for the user.
type message struct {
	text string
	tone board.Tone
}

type tick struct{}

func nextTick() tea.Cmd {
	return tea.Tick(board.FrameInterval, func(time.Time) tea.Msg { return tick{} })
}

func (m *model) Init() tea.Cmd { return nextTick() }

func (m *model) View() tea.View { return m.view }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tick:
		if m.board.Snapshot() == m.snapshot {
			return m, nextTick()
		}
		m.setSnapshot(m.board.Snapshot())
		cmd = nextTick()
	case searched:
		m.takeMatches(msg)
	case opened:
		m.takeExcerpt(msg)
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.KeyPressMsg:
		m.flash, m.lent = message{}, false
		cmd = m.press(msg)
	case tea.PasteMsg:
		if m.prompt != nil && m.prompt.menu == nil {
			m.prompt.insert(msg.Content)
		}
	case message:
		m.flash = msg
	case runner.Interrupt:
		if msg.Signal != syscall.SIGINT || !m.lent {
			m.interrupted, cmd = msg, tea.Quit
		}
	}
	m.askToConfirm()
	cmd = tea.Batch(cmd, m.updateSearch())
	m.arrange()
	m.fillLog()
	m.view = m.draw()
	return m, cmd
}

func (m *model) setSnapshot(snapshot *board.Snapshot) {
	before := m.newestRun()
	m.snapshot = snapshot
	if _, found := snapshot.Node(m.selected); !found {
		m.selected = ""
	}
	if _, found := snapshot.Run(m.selectedRun); !found {
		m.selectedRun = ""
	}
	if m.newestRun() != before && m.prompt == nil {
		m.find("") // or the matches would hide its output
	}
}

// newestRun gives the ID of the last run whose output belongs in the log, or "".
func (m *model) newestRun() string {
	if m.scope() == (board.Scope{}) && len(m.snapshot.Runs) > 0 {
		return m.snapshot.Runs[0].ID
	}
	return m.node().Run
}

// scope says whose output the selection asks for.
func (m *model) scope() board.Scope {
	if m.listingRuns {
		return board.Scope{Run: m.selectedRun}
	}
	return board.Scope{Source: m.selected}
}

func (m *model) fillLog() {
	run, _ := m.snapshot.Run(m.scope().Run)
	of := content{scope: m.scope(), ended: !run.End.IsZero()}
	if m.search.text != "" {
		m.showSearch(of)
		return
	}
	lines, err := m.board.Lines(of.scope)
	if err != nil {
		m.flash = message{display.OneLine(err.Error()), board.Bad}
	}
	m.log.pattern, m.log.current = nil, 0
	m.log.show(lines, of)
}

// selection points to the key of the table's selected row.
func (m *model) selection() *string {
	if m.listingRuns {
		return &m.selectedRun
	}
	return &m.selected
}

// choices lists the keys of what can be selected, from the top down.
func (m *model) choices() (keys []string) {
	for _, r := range m.rows() {
		if r.heading == "" {
			keys = append(keys, r.key())
		}
	}
	return keys
}

func (m *model) move(by int) {
	if keys := m.choices(); len(keys) > 0 {
		*m.selection() = keys[min(max(slices.Index(keys, *m.selection())+by, 0), len(keys)-1)]
	}
}

// askForName narrows the table to the names that fit what is typed, and selects one.
func (m *model) askForName() {
	before := m.selected
	m.listingRuns, m.zoomed = false, false
	m.prompt = &prompt{label: "find ", stepped: m.move}
	m.prompt.changed = func(text string) {
		m.filter = text
		if keys := m.choices(); slices.Contains(keys, text) {
			m.selected = text
		} else if len(keys) > 0 {
			m.selected = keys[0]
		}
	}
	m.prompt.accepted = func(string) tea.Cmd {
		m.filter = ""
		return nil
	}
	m.prompt.cancelled = func() { m.filter, m.selected = "", before }
}

// node returns the selected one, which for the whole stack, or among the runs, is the zero Node.
func (m *model) node() board.Node {
	node, _ := m.snapshot.Node(m.scope().Source)
	return node
}
