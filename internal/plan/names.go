package plan

import (
	"fmt"
	"strings"

	"devctl/internal/config"
	"devctl/internal/plan/resolve"
)

// nodeNames gives each set of a task's params one name.
type nodeNames struct {
	shown    map[string]string // by the name with nothing masked
	unmasked map[string]string // by node, for those with a secret param
	alike    map[string]int    // how many nodes have each masked name
}

func newNodeNames() nodeNames {
	return nodeNames{shown: map[string]string{}, unmasked: map[string]string{}, alike: map[string]int{}}
}

// of names a target's node by the params that differ from their defaults.
// Secrets are masked, and nodes that differ only in those are numbered.
func (n nodeNames) of(task *config.Task, target resolve.Target) string {
	unmasked := spell(task, target.Params, func(_, value string) string { return value })
	if name, known := n.shown[unmasked]; known {
		return name
	}
	name := spell(task, target.Params, target.Show)
	if name != unmasked {
		n.alike[name]++
		if count := n.alike[name]; count > 1 {
			name = fmt.Sprintf("%s,%d]", strings.TrimSuffix(name, "]"), count)
		}
		n.unmasked[name] = unmasked
	}
	n.shown[unmasked] = name
	return name
}

func spell(task *config.Task, params map[string]string, show func(param, value string) string) string {
	var given []string
	for _, param := range config.Keys(params) {
		if !task.Leaves(param) && params[param] == string(task.Params[param].Default) && task.Matrix[param] == nil {
			continue
		}
		value := show(param, params[param])
		if strings.ContainsAny(value, "\",=[]#\n\r\t ") {
			value = fmt.Sprintf("%q", value)
		}
		given = append(given, param+"="+value)
	}
	if len(given) == 0 {
		return task.Name
	}
	return task.Name + "[" + strings.Join(given, ",") + "]"
}
