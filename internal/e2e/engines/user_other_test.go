//go:build !linux

package engines

// Engines are started only on Linux.
func anotherUser(*rig) {}

func groupMember(r *rig) { r.Skip("it needs Linux") }
