//go:build unix

package shell

import (
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"devctl/sys/proc"
)

// umask and ulimit change nothing in devctl. The shell keeps them, for its
// redirections and for the programs that it starts.

func (s *shell) umask(c call) int {
	if len(c.args) == 0 {
		mask := s.limits.Umask
		if mask == nil {
			mask = new(ownUmask())
		}
		return s.write(c, "umask", fmt.Sprintf("%04o\n", *mask))
	}
	mask, err := strconv.ParseUint(c.args[0], 8, 9)
	if err != nil {
		return s.fail(c, 1, "umask: %q is not an octal mask such as 022", c.args[0])
	}
	s.limits.Umask = new(int(mask))
	return 0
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
	flags, values, err := parseFlags(c.args, "HS"+resourceFlags, "")
	if err != nil {
		return s.fail(c, 2, "ulimit: %v", err)
	}
	resource, unit := resourceOf('f')
	for _, flag := range resourceFlags {
		if flags[byte(flag)] != "" {
			resource, unit = resourceOf(flag)
		}
	}
	limit, isSet := s.limits.Resources[resource]
	if !isSet {
		var own unix.Rlimit
		if err := unix.Getrlimit(resource, &own); err != nil {
			return s.fail(c, 1, "ulimit: %v", err)
		}
		limit = proc.Limit{Soft: own.Cur, Hard: own.Max}
	}
	hard, soft := flags['H'] != "", flags['S'] != ""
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
	case err != nil || len(values) > 1:
		return s.fail(c, 1, "ulimit: %q is not one limit", strings.Join(values, " "))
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
