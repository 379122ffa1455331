package coreutils

import "strings"

func basename(inv *invocation) {
	if !inv.need(1, "NAME [SUFFIX]") {
		return
	}
	names, suffix := inv.operands, inv.last("suffix").value
	if !inv.has("multiple", "suffix") && len(names) > 1 {
		if len(names) > 2 {
			inv.fail("extra operand '%s'; use -a for several names", names[2])
			return
		}
		names, suffix = names[:1], names[1]
	}
	for _, name := range names {
		if name = base(name); name != suffix {
			name = strings.TrimSuffix(name, suffix)
		}
		inv.print(name + "\n")
	}
}

func dirname(inv *invocation) {
	inv.need(1, "NAME...")
	for _, name := range inv.operands {
		inv.print(parent(name) + "\n")
	}
}
