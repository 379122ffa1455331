package engines

func taskTerminal(r *rig) { r.Skip("it needs a pty") }
