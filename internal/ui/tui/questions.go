package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"devctl/internal/stack"
	"devctl/internal/ui/board"
	"devctl/internal/ui/display"
)

// run asks for each of the params that remain, and then runs the task. One that
// is left as it was offered is not given, so its variable or default applies.
func (m *model) run(task board.Node, given map[string]string, remaining []stack.ListedParam) tea.Cmd {
	if len(remaining) == 0 {
		return m.begin(board.Request{Verb: board.RunTask, Name: task.Name, Params: given})
	}
	param := remaining[0]
	offered := display.OneLine(param.Default)
	if param.Env != "" {
		offered = ""
	}
	m.prompt = &prompt{label: "run " + task.Name + " " + param.Name + "=", secret: param.Secret, accepted: func(value string) tea.Cmd {
		if value != offered {
			given[param.Name] = value
		}
		return m.run(task, given, remaining[1:])
	}}
	if len(param.Choices) == 0 {
		m.prompt.insert(offered)
		return nil
	}
	m.prompt.menu = param.Choices
	if !slices.Contains(param.Choices, offered) && (!param.Required || param.Env != "") {
		m.prompt.menu, m.prompt.unset = append([]string{offered}, param.Choices...), unsetLabel(param)
	}
	m.prompt.chosen = max(slices.Index(m.prompt.menu, offered), 0)
	return nil
}

// unsetLabel says what comes of giving a param no value.
func unsetLabel(param stack.ListedParam) string {
	switch {
	case param.Matrix:
		return "(all)"
	case param.Env != "":
		return "($" + param.Env + ")"
	}
	return "(default)"
}

// askToConfirm puts the next open question of an operation, unless another is being asked.
func (m *model) askToConfirm() {
	for _, op := range m.inProgress() {
		if m.prompt == nil && op.Question.ID != 0 && !m.asked[op.Question.ID] {
			m.asked[op.Question.ID] = true
			m.confirm(op.Question.Text, func() tea.Cmd {
				m.board.Confirm(op.Question.ID)
				return nil
			})
			m.prompt.cancelled = func() { m.board.Cancel(op.Operation) }
		}
	}
}
