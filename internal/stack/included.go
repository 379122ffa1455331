package stack

import (
	"context"
	"os"
	"path/filepath"

	"devctl/internal/config"
	"devctl/slots"
	"devctl/sys/env"
)

// enclosing returns the stack that a command in own's folder works in: that of the
// outermost config of the same checkout that includes the folder, or else own.
func enclosing(ctx context.Context, own *Stack, o Options) (*Stack, error) {
	// What a standalone stack runs stays in that stack.
	if o.Standalone || filepath.FromSlash(env.List(o.Environ).Get("DEVCTL_ROOT")) == own.Root {
		return own, nil
	}
	root := ""
	for at := own.Root; at != filepath.Dir(at) && !isCheckoutTop(at); {
		at = filepath.Dir(at)
		if !sameOwner(filepath.Join(at, config.FileName), filepath.Join(own.Root, config.FileName)) {
			continue
		}
		// A config that can't be read may include the folder. Its errors are better
		// than a second stack, unless that is up already.
		included, sure := config.Includes(at, own.Root)
		if _, held := own.Held(); included || !sure && !held {
			root = at
		}
	}
	if root == "" {
		return own, nil
	}
	outer, err := identify(ctx, own.Home, root, o)
	if err != nil {
		return nil, err
	}
	outer.standalone = &own.Stack
	return outer, nil
}

// isCheckoutTop reports whether dir is the top of a clone or a worktree. A
// submodule is part of the checkout around it.
func isCheckoutTop(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, ".git"))
	return err == nil && (info.IsDir() || slots.Inspect(dir).Linked)
}

// AtRoot returns the stack as it is seen from its root, where every name is a full name.
func (s *Stack) AtRoot() *Stack {
	seen := *s
	seen.standalone, seen.from = nil, ""
	return &seen
}

// StandaloneIsUp reports whether the caller is in an included folder whose own
// stack is up beside this one.
func (s *Stack) StandaloneIsUp() bool {
	if s.standalone == nil {
		return false
	}
	_, held := s.standalone.Held()
	return held
}
