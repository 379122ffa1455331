package shell

import "strings"

// Windows has neither a umask nor resource limits, so setting them does nothing.

func (s *shell) umask(c call) int {
	if len(c.args) > 0 {
		return 0
	}
	return s.write(c, "umask", "0022\n")
}

func (s *shell) ulimit(c call) int {
	if len(c.args) > 0 && !strings.HasPrefix(c.args[len(c.args)-1], "-") {
		return 0
	}
	return s.write(c, "ulimit", "unlimited\n")
}
