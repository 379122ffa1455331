package plan

import (
	"fmt"
	"strings"

	"devctl/internal/config"
	"devctl/sys/redact"
)

// nodeName names a goal's node by the params that differ from their defaults.
// Secrets are masked, and nodes that differ only in those are numbered.
func (b *builder) nodeName(goal Goal) string {
	unmasked := b.spell(goal, func(_, value string) string { return value })
	masked := b.spell(goal, redact.Value)
	if masked == unmasked {
		return masked
	}
	name := masked
	for n := 2; b.unmasked[name] != "" && b.unmasked[name] != unmasked; n++ {
		name = fmt.Sprintf("%s,%d]", strings.TrimSuffix(masked, "]"), n)
	}
	b.unmasked[name] = unmasked
	return name
}

func (b *builder) spell(goal Goal, show func(param, value string) string) string {
	var given []string
	task := b.config.Tasks[goal.Name]
	for _, param := range config.Keys(goal.Params) {
		if goal.Params[param] == string(task.Params[param].Default) && task.Matrix[param] == nil {
			continue
		}
		value := show(param, goal.Params[param])
		if strings.ContainsAny(value, "\",=[]#\n\r\t ") {
			value = fmt.Sprintf("%q", value)
		}
		given = append(given, param+"="+value)
	}
	if len(given) == 0 {
		return goal.Name
	}
	return goal.Name + "[" + strings.Join(given, ",") + "]"
}
