package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"devctl/internal/ui/display"
)

// A prompt is a question on the bottom line. Its functions may be nil.
type prompt struct {
	label   string
	yesOrNo bool // one key answers it
	secret  bool // the answer is shown as stars
	text    []rune
	cursor  int

	menu   []string // if set, the answer is one of these
	chosen int
	unset  string // if set, it is shown for the first of them

	stepped   func(by int) // by an arrow key, up or down
	changed   func(text string)
	accepted  func(text string) tea.Cmd
	cancelled func()
}

// shown gives the answer so far, as it is drawn.
func (p *prompt) shown() []rune {
	if p.menu != nil {
		return []rune(p.shownMenu())
	}
	if p.secret {
		return slices.Repeat([]rune{'*'}, len(p.text))
	}
	return p.text
}

// shownMenu starts just before the chosen item, so that a long menu scrolls.
func (p *prompt) shownMenu() string {
	const before, most = 2, 40
	var items []string
	first := max(p.chosen-before, 0)
	if first > 0 {
		items = append(items, "…")
	}
	for i := first; i < min(len(p.menu), first+most); i++ {
		item := display.OneLine(p.menu[i])
		if i == 0 && p.unset != "" {
			item = p.unset
		}
		if i == p.chosen {
			item = "[" + item + "]"
		}
		items = append(items, item)
	}
	return strings.Join(items, "  ") + "    ←→ choose"
}

func (p *prompt) choose(key string) {
	switch key {
	case "left", "up", "shift+tab", "h", "k":
		p.chosen = (p.chosen + len(p.menu) - 1) % len(p.menu)
	case "right", "down", "tab", "l", "j":
		p.chosen = (p.chosen + 1) % len(p.menu)
	}
}

func (p *prompt) answer() string {
	if p.menu != nil {
		return p.menu[p.chosen]
	}
	return string(p.text)
}

func (p *prompt) press(key tea.KeyPressMsg) (cmd tea.Cmd, over bool) {
	name := key.String()
	switch {
	case p.yesOrNo && (name == "y" || name == "Y"), !p.yesOrNo && name == "enter":
		if p.accepted != nil {
			cmd = p.accepted(p.answer())
		}
		return cmd, true
	case p.yesOrNo, name == "esc", name == "ctrl+c":
		if p.cancelled != nil {
			p.cancelled()
		}
		return nil, true
	case p.menu != nil:
		p.choose(name)
		return nil, false
	}
	switch name {
	case "up", "shift+tab":
		p.step(-1)
	case "down", "tab":
		p.step(1)
	case "left":
		p.cursor = max(p.cursor-1, 0)
	case "right":
		p.cursor = min(p.cursor+1, len(p.text))
	case "home", "ctrl+a":
		p.cursor = 0
	case "end", "ctrl+e":
		p.cursor = len(p.text)
	case "backspace", "ctrl+h":
		p.replace(max(p.cursor-1, 0), p.cursor, "")
	case "delete":
		p.replace(p.cursor, min(p.cursor+1, len(p.text)), "")
	case "ctrl+u":
		p.replace(0, p.cursor, "")
	default:
		p.insert(key.Text)
	}
	return nil, false
}

func (p *prompt) step(by int) {
	if p.stepped != nil {
		p.stepped(by)
	}
}

func (p *prompt) insert(text string) { p.replace(p.cursor, p.cursor, display.OneLine(text)) }

func (p *prompt) replace(from, to int, text string) {
	runes := []rune(text)
	p.text, p.cursor = slices.Replace(p.text, from, to, runes...), from+len(runes)
	if p.changed != nil {
		p.changed(string(p.text))
	}
}
