package tui

import (
	"slices"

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

	changed   func(text string)
	accepted  func(text string) tea.Cmd
	cancelled func()
}

// shown gives the answer so far, as it is drawn.
func (p *prompt) shown() []rune {
	if p.secret {
		return slices.Repeat([]rune{'*'}, len(p.text))
	}
	return p.text
}

func (p *prompt) press(key tea.KeyPressMsg) (cmd tea.Cmd, over bool) {
	name := key.String()
	switch {
	case p.yesOrNo && (name == "y" || name == "Y"), !p.yesOrNo && name == "enter":
		if p.accepted != nil {
			cmd = p.accepted(string(p.text))
		}
		return cmd, true
	case p.yesOrNo, name == "esc", name == "ctrl+c":
		if p.cancelled != nil {
			p.cancelled()
		}
		return nil, true
	}
	switch name {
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

func (p *prompt) insert(text string) { p.replace(p.cursor, p.cursor, display.OneLine(text)) }

func (p *prompt) replace(from, to int, text string) {
	runes := []rune(text)
	p.text, p.cursor = slices.Replace(p.text, from, to, runes...), from+len(runes)
	if p.changed != nil {
		p.changed(string(p.text))
	}
}
