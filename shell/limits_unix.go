//go:build unix

package shell

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"devctl/shell/compat"
	"devctl/sys/proc"
)

// umask and ulimit change nothing in devctl. The shell keeps them, for its
// redirections and for the programs that it starts.

func (s *shell) umask(c call) int {
	flags, args, err := compat.ParseFlags(c.args, "pS")
	if err != nil {
		return s.fail(c, 2, "umask: %v", err)
	}
	if s.limits.Umask == nil && (len(args) == 0 || strings.Trim(args[0], "01234567") != "") {
		s.limits.Umask = new(ownUmask())
		if len(args) == 0 { // or every program would start through the limiter
			defer func() { s.limits.Umask = nil }()
		}
	}
	if len(args) > 0 {
		mask, ok := parseMask(args[0], s.limits.Umask)
		if !ok {
			return s.fail(c, 1, "umask: %q is not a mask such as 022 or u=rwx,go=rx", args[0])
		}
		s.limits.Umask = &mask
		if !flags.Has("S") {
			return 0
		}
	}
	text, command := fmt.Sprintf("%04o", *s.limits.Umask), "umask "
	if flags.Has("S") {
		allowed := func(shift int) string {
			return [...]string{"rwx", "rw", "rx", "r", "wx", "w", "x", ""}[*s.limits.Umask>>shift&7]
		}
		text, command = fmt.Sprintf("u=%s,g=%s,o=%s", allowed(6), allowed(3), allowed(0)), "umask -S "
	}
	if flags.Has("p") && len(args) == 0 {
		text = command + text
	}
	return s.write(c, "umask", text+"\n")
}

// parseMask reads an octal mask, or changes to the current one.
func parseMask(text string, current *int) (mask int, ok bool) {
	if strings.Trim(text, "01234567") == "" {
		n, err := strconv.ParseUint(text, 8, 12)
		return int(n) & 0o777, err == nil
	}
	bits := func(letters string, of map[rune]int) (sum int) {
		for _, letter := range letters {
			sum |= of[letter]
		}
		return sum
	}
	mask = *current
	for clause := range strings.SplitSeq(text, ",") {
		rest := strings.TrimLeft(clause, "ugoa")
		if strings.IndexAny(rest, "+-=") != 0 || strings.Trim(rest[1:], "rwx") != "" {
			return 0, false
		}
		who := cmp.Or(bits(strings.TrimSuffix(clause, rest), map[rune]int{'u': 0o700, 'g': 0o070, 'o': 0o007, 'a': 0o777}), 0o777)
		named := who & bits(rest, map[rune]int{'r': 0o444, 'w': 0o222, 'x': 0o111})
		switch rest[0] {
		case '+':
			mask &^= named
		case '-':
			mask |= named
		case '=':
			mask = (mask | who) &^ named
		}
	}
	return mask, true
}

// inheritedFileLimit asks a program for the soft limit on open files that it got. Go has
// raised devctl's own, and gives programs the one from before without telling what that is.
func (s *shell) inheritedFileLimit() (uint64, error) {
	var out strings.Builder
	job := Job{Command: Command{Argv: []string{"/bin/sh", "-c", "ulimit -Sn"}}, Dir: "/", Stdout: &out}
	if status, err := Run(s.ctx, job); status != 0 || err != nil {
		return 0, errors.New("only /bin/sh can tell the limit that programs get, and it didn't run")
	}
	if text := strings.TrimSpace(out.String()); text != "unlimited" {
		return strconv.ParseUint(text, 10, 64)
	}
	return unix.RLIM_INFINITY, nil
}

// resourceOf returns the resource of a ulimit flag, and its unit.
func resourceOf(flag rune) (resource int, unit uint64) {
	switch flag {
	case 'c':
		return unix.RLIMIT_CORE, 1024
	case 'd':
		return unix.RLIMIT_DATA, 1024
	case 'l':
		return unix.RLIMIT_MEMLOCK, 1024
	case 'm':
		return unix.RLIMIT_RSS, 1024
	case 'n':
		return unix.RLIMIT_NOFILE, 1
	case 's':
		return unix.RLIMIT_STACK, 1024
	case 't':
		return unix.RLIMIT_CPU, 1
	case 'u':
		return unix.RLIMIT_NPROC, 1
	case 'v':
		return unix.RLIMIT_AS, 1024
	}
	return unix.RLIMIT_FSIZE, 1024
}

func (s *shell) ulimit(c call) int {
	const resourceFlags = "cdflmnstuv"
	flags, values, err := compat.ParseFlags(c.args, "HS"+resourceFlags)
	if err != nil {
		return s.fail(c, 2, "ulimit: %v", err)
	}
	resource, unit := resourceOf('f')
	named := 0
	for _, flag := range resourceFlags {
		if flags.Has(string(flag)) {
			resource, unit = resourceOf(flag)
			named++
		}
	}
	if named > 1 || len(values) > 1 {
		s.in.Refuse("ulimit takes one limit at a time here; call it once for each")
		return 2
	}
	limit, isSet := s.limits.Resources[resource]
	if !isSet {
		var own unix.Rlimit
		if err := unix.Getrlimit(resource, &own); err != nil {
			return s.fail(c, 1, "ulimit: %v", err)
		}
		limit = proc.Limit{Soft: own.Cur, Hard: own.Max}
	}
	hard, soft := flags.Has("H"), flags.Has("S")
	showsSoft, keepsSoft := len(values) == 0 && !hard, len(values) > 0 && hard && !soft
	if resource == unix.RLIMIT_NOFILE && !isSet && (showsSoft || keepsSoft) {
		if limit.Soft, err = s.inheritedFileLimit(); err != nil {
			return s.fail(c, 1, "ulimit: %v", err)
		}
	}
	if len(values) == 0 {
		value := limit.Soft
		if hard {
			value = limit.Hard
		}
		if value == unix.RLIM_INFINITY {
			return s.write(c, "ulimit", "unlimited\n")
		}
		return s.write(c, "ulimit", fmt.Sprintln(value/unit))
	}

	value, err := strconv.ParseUint(values[0], 10, 53)
	switch {
	case values[0] == "unlimited":
		value = unix.RLIM_INFINITY
	case values[0] == "hard":
		value = limit.Hard
	case err != nil:
		return s.fail(c, 1, "ulimit: %q is not a number, hard or unlimited", values[0])
	default:
		value *= unit
	}
	if value > limit.Hard && (os.Geteuid() != 0 || soft && !hard) {
		return s.fail(c, 1, "ulimit: %s is above the hard limit, %d", values[0], limit.Hard/unit)
	}
	if hard || !soft {
		limit.Hard = value
	}
	if soft || !hard || limit.Soft > value {
		limit.Soft = value
	}
	resources := map[int]proc.Limit{}
	maps.Copy(resources, s.limits.Resources) // the parent shell has the same map
	resources[resource], s.limits.Resources = limit, resources
	return 0
}
