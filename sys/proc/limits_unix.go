//go:build unix

package proc

import (
	"encoding/json"
	"fmt"
	"os"
	"syscall"
)

// A umask or resource limit belongs to a whole process, and Go can run no code
// between fork and exec. Setting them in devctl would leak them into every
// other task. So a program with Limits starts as a copy of this executable
// under limiterName, which sets them and then becomes the program.
const limiterName = "devctl-limiter"

func throughLimiter(p Program) (Program, error) {
	limits, err := json.Marshal(p.Limits)
	if err != nil {
		return p, err
	}
	p.Args = append([]string{limiterName, string(limits), p.Path}, p.Args...)
	p.Path, err = executable()
	return p, err
}

func init() {
	if len(os.Args) > 3 && os.Args[0] == limiterName {
		err := execWithLimits(os.Args[1], os.Args[2], os.Args[3:])
		fmt.Fprintf(os.Stderr, "%s: %v\n", os.Args[3], err)
		os.Exit(126)
	}
}

// execWithLimits returns only if it fails.
func execWithLimits(encoded, path string, args []string) error {
	var limits Limits
	if err := json.Unmarshal([]byte(encoded), &limits); err != nil {
		return err
	}
	if limits.Umask != nil {
		syscall.Umask(*limits.Umask)
	}
	env := os.Environ()
	for resource, limit := range limits.Resources {
		if err := syscall.Setrlimit(resource, &syscall.Rlimit{Cur: limit.Soft, Max: limit.Hard}); err != nil {
			return fmt.Errorf("cannot apply ulimit: %w", err)
		}
	}
	return syscall.Exec(path, args, env)
}
