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
	m.log.show(m.snapshot.Lines, "")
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
	top           int    // the first of the table's rows that shows
	zoomed        bool   // the log has the table's room too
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
		m.snapshot, cmd = m.board.Snapshot(), nextTick()
		if _, found := m.snapshot.Node(m.selected); !found {
			m.selected = ""
		}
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
	m.log.show(m.snapshot.Lines, m.selected)
	m.arrange()
	m.view = m.draw()
	return m, cmd
}

// choices lists what can be selected, from the top down.
func (m *model) choices() []string {
	names := []string{""}
	for _, node := range m.snapshot.Nodes {
		if node.Kind != runner.RecipeNode {
			names = append(names, node.Name)
		}
	}
	return names
}

func (m *model) move(by int) {
	names := m.choices()
	m.selected = names[min(max(slices.Index(names, m.selected)+by, 0), len(names)-1)]
}

// node returns the selected one, which for the whole stack is the zero Node.
func (m *model) node() board.Node {
	node, _ := m.snapshot.Node(m.selected)
	return node
}
