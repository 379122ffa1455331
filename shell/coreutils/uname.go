package coreutils

import (
	"runtime"
	"strconv"
	"strings"
)

// systemNames is what uname tells.
type systemNames struct{ kernel, node, release, version, machine, os string }

func uname(inv *invocation) {
	if len(inv.operands) > 0 {
		inv.fail("extra operand '%s'", inv.operands[0])
		return
	}
	names, err := describeSystem()
	if err != nil {
		inv.fail("%s", err)
		return
	}
	var parts []string
	for _, part := range []option{
		{"kernel-name", names.kernel}, {"nodename", names.node}, {"kernel-release", names.release},
		{"kernel-version", names.version}, {"machine", names.machine}, {"operating-system", names.os},
	} {
		if inv.has(part.name, "all") {
			parts = append(parts, part.value)
		}
	}
	if parts == nil {
		parts = []string{names.kernel}
	}
	inv.print(strings.Join(parts, " ") + "\n")
}

func nproc(inv *invocation) {
	if len(inv.operands) > 0 {
		inv.fail("extra operand '%s'", inv.operands[0])
		return
	}
	inv.print(strconv.Itoa(runtime.NumCPU()) + "\n")
}
