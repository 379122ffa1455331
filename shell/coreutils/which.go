package coreutils

func which(inv *invocation) {
	if len(inv.operands) == 0 {
		inv.status = 1
	}
	for _, name := range inv.operands {
		if path, err := inv.LookPath(name); err == nil {
			inv.print(path + "\n")
		} else {
			inv.status = 1
		}
	}
}
