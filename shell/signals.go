package shell

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
)

type namedSignal struct {
	name   string
	signal syscall.Signal
}

func signals() []namedSignal {
	return append([]namedSignal{
		{"HUP", syscall.SIGHUP}, {"INT", syscall.SIGINT}, {"QUIT", syscall.SIGQUIT}, {"ILL", syscall.SIGILL},
		{"TRAP", syscall.SIGTRAP}, {"ABRT", syscall.SIGABRT}, {"BUS", syscall.SIGBUS}, {"FPE", syscall.SIGFPE},
		{"KILL", syscall.SIGKILL}, {"SEGV", syscall.SIGSEGV}, {"PIPE", syscall.SIGPIPE}, {"ALRM", syscall.SIGALRM},
		{"TERM", syscall.SIGTERM},
	}, unixSignals()...)
}

// ParseSignal returns the signal with a name such as "TERM", "SIGINT" or "int".
// The same names are valid on every OS.
func ParseSignal(name string) (syscall.Signal, error) {
	bare := strings.TrimPrefix(strings.ToUpper(name), "SIG")
	for _, known := range signals() {
		if known.name == bare {
			return known.signal, nil
		}
	}
	return 0, fmt.Errorf("unknown signal %q; use a name such as TERM, INT, QUIT, HUP, USR1 or KILL", name)
}

func signalByNameOrNumber(name string) (syscall.Signal, error) {
	if n, err := strconv.ParseUint(name, 10, 6); err == nil {
		return syscall.Signal(n), nil
	}
	return ParseSignal(name)
}

func signalName(sig syscall.Signal) string {
	for _, known := range signals() {
		if known.signal == sig {
			return known.name
		}
	}
	return strconv.Itoa(int(sig))
}

// endsProcess reports whether sig ends a process that doesn't handle it.
func endsProcess(sig syscall.Signal) bool {
	switch signalName(sig) {
	case "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "WINCH":
		return false
	}
	return true
}
