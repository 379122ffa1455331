package shell

import (
	"strconv"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// Commands that only rewritten scripts call.
const (
	internalPrefix = "devctl:"
	hookCommand    = internalPrefix + "hook"    // N: call that entry of the hook table
	builtinCommand = internalPrefix + "builtin" // NAME ARGS: one of our own builtins
	statusCommand  = internalPrefix + "status"  // N: have that status
	errTrapCommand = internalPrefix + "err"     // run the ERR trap
)

// hook is what runs in place of a node that the interpreter would get wrong.
type hook func(s *shell, c call) int

// hookTable holds one Process's hooks. Its shells share it.
type hookTable struct {
	mu    sync.RWMutex
	hooks []hook
}

func (t *hookTable) add(h hook) *syntax.CallExpr {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hooks = append(t.hooks, h)
	return callOf(hookCommand, strconv.Itoa(len(t.hooks)-1))
}

func (t *hookTable) get(number string) hook {
	t.mu.RLock()
	defer t.mu.RUnlock()
	n, _ := strconv.Atoi(number)
	return t.hooks[n]
}

func statusOf(status int) *syntax.Stmt {
	return statement(callOf(statusCommand, strconv.Itoa(status)))
}
